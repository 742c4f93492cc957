#include "shrink/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "case/analysis.h"
#include "case/order.h"
#include "case/text.h"
#include "shrink/rewrites.h"

namespace mpirepro {
namespace {

/// Above this many ranks, launches are too dear to spend on measuring a failure that seems sure.
constexpr int cheap_ranks = 16;
constexpr int trials_if_sure = 4;
constexpr int trials_if_flaky = 12;
constexpr int trials_if_rare = 30;
constexpr int inconclusive_retries = 2;
constexpr int inconclusive_limit = 30;
constexpr double rare = 0.1;
constexpr double fairly_sure = 0.9;
constexpr double rate_in_a_loop = 0.7;

}  // namespace

int trials_to_trust(double rate, double chance) {
  return rate >= 1
             ? 1
             : static_cast<int>(std::ceil(std::log(chance) / std::log(1 - std::max(rate, rare))));
}

Search::Search(const ShrinkInput& input_, const Verdict& failure, int passes)
    : input(input_), target_(failure.signature) {
  tallies_[print_case(input.original)] = {passes + 1, 1, 0, failure};
  // A rough guess will do until a small case makes measuring cheap.
  if (passes > 0) rate_ = fairly_sure;
  if (input.needs_loop) {
    work_ = input.most_work;
    rate_ = rate_in_a_loop;
  }
  adopt(input.original, loop_within(input.original, work_), failure);
  trusted_ = {history_.size(), best_, work_};
}

bool Search::matches(const Verdict& verdict) const {
  return verdict.failed() && compare(target_, verdict.signature) != Likeness::different;
}

const Search::Tally* Search::sample(const Case& c, std::int64_t loop, int trials,
                                    bool until_failure) {
  const Case launched = looped(c, loop);
  if (loop > 1 && !is_valid(launched)) return nullptr;
  Tally& tally = tallies_[print_case(launched)];
  const auto decided = [&] { return until_failure && (tally.failures > 0 || tally.others > 2); };
  for (int retries = 0; tally.trials < trials && !decided();) {
    Verdict verdict = input.run(launched);
    if (verdict.outcome == Outcome::inconclusive) {
      if (++inconclusive_in_a_row_ == inconclusive_limit) {
        throw std::runtime_error("launch after launch is inconclusive: " + verdict.detail);
      }
      if (++retries > inconclusive_retries) return nullptr;
      continue;
    }
    inconclusive_in_a_row_ = 0;
    ++tally.trials;
    if (loop > 1 && verdict.step >= 0) --verdict.step;
    if (matches(verdict)) {
      if (++tally.failures == 1 || verdict.signature == target_) tally.failure = verdict;
    } else if (verdict.failed()) {
      ++tally.others;
      tally.other = verdict.signature;
      ++rivals_;
    }
  }
  return &tally;
}

const Search::Tally* Search::fails_often(const Case& c, std::int64_t loop, int trials, int misses) {
  const Tally* tally = nullptr;
  for (int k = 1; k <= trials; ++k) {
    tally = sample(c, loop, k, false);
    if (tally == nullptr || tally->trials - tally->failures > misses) return nullptr;
  }
  return tally;
}

Search::Answer Search::consider(const Case& candidate, Care care) {
  if (!simpler(candidate, best()) || !is_valid(candidate)) return Answer::passes;
  const int trials =
      care == Care::glance
          ? 1
          : trials_to_trust(rate_, input.miss_chance / (care == Care::great ? 10 : 1));
  const std::int64_t loop = loop_within(candidate, work_);
  const Tally* tally = sample(candidate, loop, trials, true);
  if (tally == nullptr) return Answer::unclear;
  if (tally->failures == 0) return tally->others > 0 ? Answer::unclear : Answer::passes;
  const bool trades_signature =
      verdict().signature == target_ && tally->failure.signature != target_;
  if (trades_signature && !lenient && !is_flaky()) return Answer::unclear;
  if (!needs_preloads(looped(candidate, loop), tally->failure)) return Answer::unclear;
  adopt(candidate, loop, tally->failure);
  return Answer::accepted;
}

bool Search::needs_preloads(const Case& launched, const Verdict& failure) {
  if (!input.run_bare || preloads_matter_ == false) return true;
  // The bug that a changed signature slipped into may be a flaky one.
  const int trials = failure.signature == target_ ? 1 : 3;
  Verdict bare{Outcome::pass};
  for (int k = 0; k < trials && !bare.failed(); ++k) bare = input.run_bare(launched);
  // Once a case passes without the preloads, its successors must: they are to show one bug only.
  const bool fails_bare = passed_bare_ ? bare.failed() : matches(bare);
  passed_bare_ = passed_bare_ || bare.passed();
  if (!preloads_matter_) {
    const Verdict original = fails_bare ? input.run_bare(input.original) : Verdict{};
    preloads_matter_ = !original.failed() || original.signature != target_;
  }
  return !fails_bare || !*preloads_matter_;
}

void Search::adopt(const Case& c, std::int64_t loop, const Verdict& failure) {
  Failing launched{looped(c, loop), failure};
  if (loop > 1 && failure.step >= 0) ++launched.verdict.step;
  best_ = {c, failure};
  history_.push_back(std::move(launched));
  ++epoch_;
  if (input.on_best) input.on_best(history_.back().c, history_.back().verdict);
}

void Search::calibrate() {
  if (best().ranks > cheap_ranks && !is_flaky() && rivals_ == 0) return;
  const std::int64_t loop = loop_within(best(), work_);
  const Tally* tally = sample(best(), loop, trials_if_sure, false);
  if (tally != nullptr && (tally->failures < tally->trials || is_flaky())) {
    if (input.on_phase) input.on_phase({"measuring a flaky failure", Activity::Kind::measuring});
    tally = sample(best(), loop, trials_if_flaky, false);
    if (tally != nullptr && tally->others > tally->failures &&
        !std::exchange(asked_original_, true)) {
      rival = other_failure_of_original(tally->other);
    }
    if (tally != nullptr && tally->failures == 1 && !rival)
      tally = sample(best(), loop, trials_if_rare, false);
    if (tally == nullptr || rival) return;
    // The case is the best because it failed once, so that failure says nothing of its rate.
    const double rate = (tally->failures - 1.0) / (tally->trials + 1.0);
    if (rate >= 0.7 || !raise_rate()) {
      if (rate <= 0 && trusted_.best.c != best()) return disown_best();
      if (trials_to_trust(rate, 0.05) > trials_to_trust(rate_, 0.05)) ++epoch_;
      rate_ = std::min(rate_, rate);
    }
  }
  trusted_ = {history_.size(), best_, work_};
}

std::optional<Verdict> Search::other_failure_of_original(const Signature& other) const {
  for (int k = 0; k < trials_if_flaky && input.may_retarget; ++k) {
    Verdict verdict = (input.confirm ? input.confirm : input.run)(input.original);
    if (verdict.failed() && compare(other, verdict.signature) != Likeness::different)
      return verdict;
  }
  return std::nullopt;
}

void Search::disown_best() {
  tallies_[print_case(history_.back().c)].failures = 0;
  history_.resize(trusted_.history - 1);
  work_ = trusted_.work;
  rate_ = std::min(rate_, fairly_sure);
  adopt(trusted_.best.c, loop_within(trusted_.best.c, work_), trusted_.best.verdict);
}

bool Search::raise_rate() {
  for (const std::int64_t work : {input.most_work / 10, input.most_work}) {
    const std::int64_t loop = loop_within(best(), work);
    const Tally* tally =
        loop > loop_within(best(), work_) ? fails_often(best(), loop, 8, 1) : nullptr;
    if (tally == nullptr) continue;
    work_ = work;
    rate_ = rate_in_a_loop;
    adopt(best(), loop, tally->failure);
    return true;
  }
  return false;
}

bool Search::probe_may_help() const {
  const FailureKind kind = target_.kind;
  return input.may_probe && !probe_tried_ && !best().instruments.heap_probe &&
         best().instruments.under == Under::nothing &&
         (kind == FailureKind::heap || kind == FailureKind::crash ||
          kind == FailureKind::mpi_error);
}

void Search::try_heap_probe() {
  if (!probe_may_help() || best().ranks == input.original.ranks) return;
  probe_tried_ = true;
  Case probed = best();
  probed.instruments.heap_probe = true;
  const std::int64_t loop = loop_within(probed, work_);
  const Tally* tally = fails_often(probed, loop, 1, 0);
  if (tally != nullptr && tally->failure.signature.kind == FailureKind::heap)
    adopt(probed, loop, tally->failure);
}

Shrunk Search::finish() {
  const auto switch_to = [&](const Case& c, std::int64_t loop, int trials, int misses) {
    const Tally* tally = fails_often(c, loop, trials, misses);
    if (tally != nullptr) adopt(c, loop, tally->failure);
    return tally != nullptr;
  };
  if (best().instruments != input.original.instruments) {
    Case plain = best();
    plain.instruments = input.original.instruments;
    switch_to(plain, loop_within(plain, work_), 3, 0);
  }
  for (std::int64_t loop = 1; work_ > 0 && loop <= loop_within(best(), input.most_work);
       loop *= 10) {
    if (switch_to(best(), loop, 10, 1)) break;
  }
  return result();
}

Shrunk Search::result() {
  const Tally& tally = tallies_[print_case(history_.back().c)];
  return {history_.front().verdict, history_, tally.failures, tally.trials,
          history_.back().c != best()};
}

}  // namespace mpirepro
