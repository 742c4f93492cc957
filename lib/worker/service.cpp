#include "worker/service.h"

#include <fmt/core.h>

#include "case/text.h"
#include "model/lower.h"
#include "worker/coverage.h"
#include "worker/machine.h"

namespace mpirepro {
namespace {

/// Exchanges the value with that of the library's variable.
bool swap_setting(Library& library, Mailbox::Setting& setting) {
  const std::array args = {as_argument(setting.name.bytes.data()), as_argument(&setting.value)};
  return library.function("swap_setting")(args.data()) == 0;
}

void run_posted_case(const Mailbox& mailbox, Library& library) {
  const Case c = parse_case({mailbox.text.data(), mailbox.length});
  // A handle is an int or a pointer, and the low bytes come first.
  std::int64_t world = library.constant("MPI_COMM_WORLD");
  if (mailbox.on_duplicate) library.call("MPI_Comm_dup", {world, as_argument(&world)});
  // After a failure the heap is not to be trusted, so only a case that ends is destroyed.
  auto* machine = new Machine(lower(c, checks_for(c.instruments)), c.instruments, library);
  machine->run(library.record.rank, {world, true});
  delete machine;
  if (mailbox.on_duplicate) library.call("MPI_Comm_free", {as_argument(&world)});
}

void run_with_settings(const Mailbox& mailbox, Library& library) {
  std::vector<Mailbox::Setting> swapped;
  for (std::size_t k = 0; k < mailbox.setting_count; ++k) {
    Mailbox::Setting setting = mailbox.settings.at(k);
    if (!swap_setting(library, setting)) {
      library.note("inconclusive", "",
                   fmt::format("{} cannot be set after MPI_Init", setting.name.get()));
      break;
    }
    swapped.push_back(setting);
  }
  if (swapped.size() == mailbox.setting_count) run_posted_case(mailbox, library);
  for (Mailbox::Setting& setting : swapped) swap_setting(library, setting);
}

}  // namespace

void serve(Mailbox& mailbox, Library& library) {
  RankRecord& record = library.record;
  const auto ranks = static_cast<std::uint32_t>(record.world);
  const Library::Function make_progress = library.function("make_progress");
  keep_freed_pages();
  if (mailbox.wants_coverage) mailbox.watched_functions = watch_functions(mailbox);
  for (std::uint32_t served = 0;; ++served) {
    if (record.failed_at != 0) ++mailbox.failed;
    if (++mailbox.done == ranks) announce_change(mailbox.done);
    // A peer that is still at work may need this rank to push a message on.
    for (long patience = 2; mailbox.posted == served;) {
      await_change(mailbox.posted, served, patience);
      if (mailbox.posted != served) break;
      const bool all_done = mailbox.done == ranks;
      if (!all_done) make_progress(nullptr);
      patience = all_done ? 1000 : 1;
    }
    if (mailbox.closing) return;
    record.kind.set("");
    record.failed_at = 0;
    record.step = -1;
    run_with_settings(mailbox, library);
  }
}

}  // namespace mpirepro
