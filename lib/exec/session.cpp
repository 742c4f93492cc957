#include "exec/session.h"

#include <algorithm>

#include "case/analysis.h"
#include "case/text.h"

namespace mpirepro {
namespace {

constexpr double start_patience = 30;  ///< seconds, for what loads libraries

/// Picks a step, returns its number, and fills `watched` with its count and the sizes that a
/// library is likely to work out from that, so that comparisons with them can be reported. A small
/// or a round count would be mistaken for the library's own numbers, so a case may have no such
/// step; the result is then -1.
int watch_a_count(const Case& c, std::array<std::uint64_t, 4>& watched) {
  constexpr std::int64_t least_count = 11;
  for (const Facts& facts : analyse(c).steps) {
    const Step& step = *facts.step;
    if (facts.type == nullptr || facts.sizes.empty() || step.op->declares != Space::none ||
        step.op->find("count") == nullptr || !step.expr("count").is_number() ||
        step.number("count") < least_count || step.number("count") % 4 == 0)
      continue;
    const Layout& layout = facts.type->layout;
    const auto count = static_cast<std::uint64_t>(step.number("count"));
    const auto bytes =
        count * static_cast<std::uint64_t>(std::max<std::int64_t>(layout.elements, 1) *
                                           layout.element.bytes);
    const auto ranks = static_cast<std::uint64_t>(facts.sizes.back());
    watched = {count, bytes, count * ranks, bytes * ranks};
    return facts.number;
  }
  return -1;
}

}  // namespace

Session::Session(Runner& runner, Case shell_, Conditions conditions_, CoverageMap* coverage)
    : shell(std::move(shell_)),
      conditions(std::move(conditions_)),
      coverage_(coverage),
      folder_(runner.dispatcher().workspace()) {
  const fs::path path = folder_.path() / ("cases" + std::string(mailbox_suffix));
  write_file(path, "");
  fs::resize_file(path, sizeof(Mailbox));
  file_.emplace(path, sizeof(Mailbox));
  mailbox().wants_coverage = coverage != nullptr;
  if (coverage != nullptr) std::ranges::copy(coverage->covered, mailbox().covered.begin());
  try {
    job_ = runner.serve(shell, conditions, path);
  } catch (const Interrupted&) {
    throw;
  } catch (const CannotWrite&) {
    throw;
  } catch (const std::runtime_error& error) {
    launch_error_ = error.what();
  }
}

Verdict Session::await_start() {
  if (!job_) {
    is_alive_ = false;
    return {.detail = launch_error_};
  }
  Verdict verdict = await([&] { return stall_seconds(shell, start_patience); });
  if (verdict.failed()) return {.detail = "ranks failed before any case: " + verdict.summary()};
  if (coverage_ != nullptr && mailbox().watched_places > 0)
    coverage_->sum.unit = mailbox().has_edges ? Coverage::Unit::edge : Coverage::Unit::function;
  return verdict;
}

bool Session::add(const Case& c, const Writes& writes) {
  Mailbox& box = mailbox();
  std::string text = print_case(c);
  if (added_.size() == box.postings.size() || text.size() > box.text.size() - text_used_ ||
      writes.values.size() > box.postings[0].settings.size())
    return false;
  Mailbox::Posting& posting = box.postings.at(added_.size());
  posting.start = text_used_;
  posting.length = static_cast<std::uint32_t>(text.copy(&box.text.at(text_used_), text.size()));
  text_used_ += posting.length;
  posting.on_duplicate = writes.on_duplicate;
  posting.setting_count = 0;
  for (const auto& [name, value] : writes.values) {
    Mailbox::Setting& setting = posting.settings.at(posting.setting_count++);
    setting.name.set(name);
    setting.value = value;
  }
  posting.watched = {};
  added_.push_back({&c, box.has_edges ? watch_a_count(c, posting.watched) : -1});
  history.push_back(std::move(text));
  return true;
}

std::vector<Ran> Session::run_batch() {
  Mailbox& box = mailbox();
  const Stopwatch clock;
  post(added_.size());
  const Verdict last = await([&] {
    // Open MPI loads all its plugins at the first use of MPI_T, which must not pass for a hang.
    const bool is_loading = box.setting_up > 0;
    return stall_seconds(*added_.at(box.current).c,
                         is_loading ? start_patience : brief_stall_seconds(shell.ranks));
  });
  std::vector<Ran> ran(box.current + 1, {{Outcome::pass}});
  ran.back().verdict = last;
  for (std::size_t k = 0; k < ran.size(); ++k) collect(k, k + 1 < ran.size() || is_alive_, ran[k]);
  // Only a case that ends its ranks takes long enough to be told from the others.
  const double dying = is_alive_ ? 0 : since_case_began_.seconds();
  for (Ran& each : ran)
    each.verdict.seconds = (clock.seconds() - dying) / static_cast<double>(ran.size());
  ran.back().verdict.seconds += dying;
  history.resize(history.size() - added_.size() + ran.size());
  added_.clear();
  text_used_ = 0;
  return ran;
}

void Session::collect(std::size_t position, bool has_ended, Ran& ran) {
  if (coverage_ == nullptr) return;
  const Mailbox& box = mailbox();
  const Mailbox::Posting& posting = box.postings.at(position);
  while (reached_ < (has_ended ? posting.reached_count : box.reached_count.load())) {
    const std::uint32_t slot = box.reached.at(reached_++);
    if (coverage_->covered.at(slot)) continue;
    coverage_->covered[slot] = true;
    ++coverage_->sum.reached;
    ran.reached.push_back(slot);
  }
  while (comparisons_ < (has_ended ? posting.comparison_count : box.comparison_count.load())) {
    const Mailbox::Comparison seen = box.comparisons[comparisons_++ % box.comparisons.size()];
    if (added_[position].watched_step < 0) continue;
    const std::uint64_t factor = posting.watched.at(seen.watched) / posting.watched[0];
    ran.comparisons.push_back(
        {added_[position].watched_step, static_cast<std::int64_t>(seen.other / factor)});
  }
}

Verdict Session::close() {
  mailbox().closing = true;
  job_->set_patience(stall_seconds(shell, shell.ranks + 2));
  post(0);
  while (!job_->look(0.05)) continue;
  return end();
}

void Session::abandon() {
  is_alive_ = false;
  if (job_) job_->ask_to_end();
}

void Session::post(std::size_t cases) {
  Mailbox& box = mailbox();
  box.posting_count = static_cast<std::uint32_t>(cases);
  box.current = 0;
  box.done = 0;
  box.failed = 0;
  ++batches_;
  ++box.begun;
  announce_change(box.begun);
}

Verdict Session::await(const std::function<double()>& patience) {
  Mailbox& box = mailbox();
  since_case_began_ = {};
  for (std::uint32_t begun = box.begun; box.batches_ended != batches_;) {
    await_change(box.batches_ended, batches_ - 1, 10);
    throw_if_interrupted();
    // Ranks that have gone on to another case need no look.
    const std::uint32_t before = std::exchange(begun, box.begun.load());
    if (before != begun) since_case_began_ = {};
    if (box.batches_ended == batches_ || before != begun) continue;
    job_->set_patience(patience());
    if (job_->look(0)) return end();
  }
  return box.failed > 0 ? judge(job_->evidence()) : Verdict{Outcome::pass};
}

Verdict Session::end() {
  // Before the job is ended, so that nothing that our own signals cause counts as evidence.
  const Evidence evidence = job_->evidence();
  abandon();
  Verdict verdict = judge(evidence);
  // A verdict here only raises a suspicion. Fresh launches then show whether the library has done
  // the damage, or the mistake is ours.
  if (verdict.is_worker_damaged) {
    verdict.outcome = Outcome::fail;
    verdict.failure = {symptom::HeapDamage{}, "", "the worker's own data is damaged"};
  }
  return verdict;
}

}  // namespace mpirepro
