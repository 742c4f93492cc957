#include "worker/service.h"

#include <fmt/format.h>
#include <sched.h>

#include <utility>

#include "case/text.h"
#include "model/lower.h"
#include "worker/breakpoints.h"
#include "worker/edges.h"
#include "worker/machine.h"

namespace mpirepro {
namespace {

/// Exchanges the value with that of the library's variable.
bool swap_setting(Library& library, Mailbox::Setting& setting) {
  const std::array args = {as_argument(setting.name.bytes.data()), as_argument(&setting.value)};
  return library.function("swap_setting")(args.data()) == 0;
}

void run_case(const Case& c, bool on_duplicate, Library& library) {
  // A handle is an int or a pointer, and the low bytes come first.
  std::int64_t world = library.constant("MPI_COMM_WORLD");
  if (on_duplicate) library.call("MPI_Comm_dup", {world, as_argument(&world)});
  // After a failure the heap is not to be trusted, so only a case that ends is destroyed.
  auto* machine = new Machine(lower(c, checks_for(c.instruments)), c.instruments, library);
  machine->run(library.record.rank, {world, true});
  delete machine;
  if (on_duplicate) library.call("MPI_Comm_free", {as_argument(&world)});
}

void run_with_settings(Mailbox& mailbox, const Mailbox::Posting& posting, Library& library) {
  std::vector<Mailbox::Setting> swapped;
  ++mailbox.setting_up;
  for (std::size_t k = 0; k < posting.setting_count; ++k) {
    Mailbox::Setting setting = posting.settings.at(k);
    if (!swap_setting(library, setting)) {
      library.note(RankRecord::Note::cannot_run, "",
                   fmt::format("{} cannot be set after MPI_Init", setting.name.get()));
      break;
    }
    swapped.push_back(setting);
  }
  ++library.record.progress;
  --mailbox.setting_up;
  if (swapped.size() == posting.setting_count) {
    run_case(parse_case({&mailbox.text.at(posting.start), posting.length}), posting.on_duplicate,
             library);
  }
  for (Mailbox::Setting& setting : swapped) swap_setting(library, setting);
}

/// Run by the last rank to finish a case: begins the next case, or ends the batch.
void go_on_with_batch(Mailbox& mailbox) {
  Mailbox::Posting& posting = mailbox.postings.at(mailbox.current);
  posting.reached_count = mailbox.reached_count;
  posting.comparison_count = mailbox.comparison_count;
  if (mailbox.failed > 0 || mailbox.current + 1 >= mailbox.posting_count) {
    ++mailbox.batches_ended;
    announce_change(mailbox.batches_ended);
    return;
  }
  ++mailbox.current;
  mailbox.done = 0;
  ++mailbox.begun;
  announce_change(mailbox.begun);
}

void await_next_case(Mailbox& mailbox, std::uint32_t served, Library& library) {
  const auto all_are_done = [&] {
    return std::cmp_equal(mailbox.done.load(), library.record.world);
  };
  // The peers mostly finish sooner than a rank that sleeps could be woken.
  constexpr int yields_before_sleep = 100;
  for (int k = 0; k < yields_before_sleep && mailbox.begun == served && !all_are_done(); ++k)
    ::sched_yield();
  while (mailbox.begun == served) {
    library.record.is_idle = all_are_done() ? 1 : 0;
    await_change(mailbox.begun, served, library.record.is_idle != 0 ? 1000 : 1);
    library.record.is_idle = 0;
    // A peer that is still at work may need this rank to push a message on.
    if (mailbox.begun == served && !all_are_done()) library.function("make_progress")(nullptr);
  }
}

void start_coverage(Mailbox& mailbox, mpirepro_probe_hooks& probes) {
  mailbox.has_edges = probes.edge_count > 0;
  if (mailbox.has_edges) watch_edges(mailbox, probes);
  mailbox.watched_places = mailbox.has_edges ? probes.edge_count : watch_functions(mailbox);
}

}  // namespace

void serve(Mailbox& mailbox, Library& library, mpirepro_probe_hooks& probes) {
  RankRecord& record = library.record;
  keep_freed_pages();
  if (mailbox.wants_coverage) start_coverage(mailbox, probes);
  for (std::uint32_t served = 0;; ++served) {
    if (record.failed_at != 0) ++mailbox.failed;
    if (std::cmp_equal(++mailbox.done, record.world)) go_on_with_batch(mailbox);
    await_next_case(mailbox, served, library);
    record.note = RankRecord::Note::none;
    record.failed_at = 0;
    record.fault = 0;
    record.step = -1;
    if (mailbox.closing) return;
    ++record.progress;  // also on a rank that has no call in this case, so that it is observed anew
    const Mailbox::Posting& posting = mailbox.postings.at(mailbox.current);
    if (posting.watched[0] != 0) probes.watched = posting.watched.data();
    run_with_settings(mailbox, posting, library);
    probes.watched = nullptr;
  }
}

}  // namespace mpirepro
