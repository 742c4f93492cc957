#include "shrink/search.h"

#include <algorithm>
#include <utility>

#include "case/analysis.h"
#include "case/order.h"
#include "case/text.h"
#include "failure/blame.h"

namespace mpirepro {
namespace {

using namespace sampling;

/// A candidate is given up after three inconclusive launches. Ten such candidates in a row mean a
/// broken machine.
constexpr int most_inconclusive_in_a_row = 30;
/// The rate that is assumed of a failure which has missed once. It asks for a second launch of each
/// candidate, until a small case makes measuring cheap.
constexpr double fairly_sure = 0.9;
/// A loop is taken if it fails in 7 of 8 launches, and is then trusted to this rate, which is what
/// `Estimate::cautious_rate` makes of that. A failure that is as likely without a loop needs none.
constexpr int trials_of_loop = 8;
constexpr double rate_in_a_loop = 0.7;

/// How many steps only move data, and move nothing but zeros. Memory that a library never filled
/// often holds zeros too, so such data would turn a sure wrong result into a flaky one.
std::ptrdiff_t steps_moving_zeros(const Case& c) {
  return std::ranges::count_if(all_steps(c), [](const Step* step) {
    return step->args.contains("data") && step->value("data") == Value(Expr(0)) &&
           !step->op->has(trait::reduces);
  });
}

// A loop round a case is its step 0, and moves the others up by one.
Verdict with_loop(Verdict verdict, std::int64_t loop) {
  if (loop > 1 && verdict.step >= 0) ++verdict.step;
  return verdict;
}
Verdict without_loop(Verdict verdict, std::int64_t loop) {
  if (loop > 1 && verdict.step >= 0) --verdict.step;
  return verdict;
}

}  // namespace

Search::Search(Executor& executor, const ShrinkInput& input_, const Verdict& failure, int passes)
    : input(input_),
      executor_(executor),
      target_(failure.failure),
      stand_ins_(executor, input, target_) {
  estimates_[print_case(input.original)] = {.trials = passes + 1, .failures = 1, .shown = failure};
  if (passes > 0) rate_ = fairly_sure;
  if (input.needs_loop) {
    work_ = input.most_work;
    rate_ = rate_in_a_loop;
  }
  const std::int64_t loop = loop_within(input.original, work_);
  adopt(input.original, loop, with_loop(failure, loop));
  trusted_ = {history_.size(), best_, work_};
}

bool Search::is_target(const Verdict& verdict) const {
  return likeness(target_, verdict.failure) == Likeness::same;
}

const Estimate* Search::sample(const Case& c, std::int64_t loop, const Confidence& confidence) {
  const Case launched = looped(c, loop);
  if (loop > 1 && !is_valid(launched)) return nullptr;
  Estimate& estimate = estimates_[print_case(launched)];
  // What was counted as the failure may since have proved to be another bug.
  if (estimate.failures > 0 && !stand_ins_.wanted().is_shown_by(estimate.shown)) {
    estimate.others += std::exchange(estimate.failures, 0);
    estimate.other = estimate.shown;
  }
  const auto launch = [&] {
    Verdict verdict = executor_.run(launched, {.patience = Patience::hasty});
    inconclusive_in_a_row_ =
        verdict.outcome == Outcome::inconclusive ? inconclusive_in_a_row_ + 1 : 0;
    if (inconclusive_in_a_row_ == most_inconclusive_in_a_row)
      throw std::runtime_error("launch after launch is inconclusive: " + verdict.detail);
    return verdict;
  };
  measure(launch, stand_ins_.wanted(), confidence, estimate);
  has_met_others_ = has_met_others_ || estimate.others > 0;
  return estimate.gave_up ? nullptr : &estimate;
}

Search::Answer Search::consider(const Case& candidate, Care care) {
  if (contradicted_) return Answer::unclear;
  if (!simpler(candidate, best()) || !is_valid(candidate)) return Answer::passes;
  if (target_.is<symptom::WrongData>() &&
      steps_moving_zeros(candidate) > steps_moving_zeros(best()))
    return Answer::passes;
  const Charge of_best{best(), platform().forces_algorithm_of(best()), &best_.verdict.failure};
  Charge of_candidate{candidate, platform().forces_algorithm_of(candidate)};
  if (gains_an_excuse(of_best, of_candidate)) return Answer::unclear;

  const int trials =
      care == Care::glance
          ? 1
          : trials_to_trust(rate_, input.miss_chance / (care == Care::great ? 10 : 1));
  const std::int64_t loop = loop_within(candidate, work_);
  const Estimate* estimate = sample(candidate, loop, until_failure(trials));
  if (estimate == nullptr) return Answer::unclear;
  if (estimate->failures == 0) return estimate->others > 0 ? Answer::unclear : Answer::passes;

  const Verdict shown = estimate->shown;
  const Failing launched{looped(candidate, loop), shown};
  of_candidate.failure = &shown.failure;
  const bool trades_symptom = is_target(verdict()) && !is_target(shown);
  const bool adds_setting = !std::includes(best().env.begin(), best().env.end(),
                                           candidate.env.begin(), candidate.env.end());
  if ((trades_symptom && !lenient && !is_flaky()) ||
      (adds_setting && !stand_ins_.is_vouched_for(shown.failure)) ||
      !keeps_blame(of_best, of_candidate) || !stand_ins_.needs_preloads_too(launched))
    return Answer::unclear;
  // Another bug may only have got there first, so the candidate gets its remaining trials. This
  // ends, because that bug no longer counts as the failure, and each round uses up a trial.
  if (!stand_ins_.is_same_bug(history_.back(), launched, trials_to_trust(rate_, input.miss_chance)))
    return consider(candidate, care);
  if (!has_same_needs(candidate)) return Answer::unclear;
  adopt(candidate, loop, shown);
  return Answer::accepted;
}

void Search::offer_default(std::size_t step, const Parameter& parameter) {
  Case c = best();
  Step& changed = *all_steps(c).at(step);
  if (changed.args.erase(parameter.key) == 0) return;
  const NeededArgument need{changed.op, parameter.key, best_, history_.size()};
  const auto is_known = [&](const NeededArgument& other) {
    return other.op == need.op && other.key == need.key;
  };
  if (consider(c, Care::usual) != Answer::passes) return;
  // `consider` also answers `passes`, without a launch, for a candidate that is invalid or no
  // simpler. Only launches that passed show a need.
  const auto launched = estimates_.find(print_case(c));
  if (launched != estimates_.end() && launched->second.always_passes() &&
      can_be_needed(parameter) && need.is_lacking_in(c) && std::ranges::none_of(needs_, is_known))
    needs_.push_back(need);
}

bool Search::has_same_needs(const Case& candidate) {
  // One launch shows a need only of a sure failure, and damage may show or not as the heap falls.
  if (is_flaky() || may_be_damage(target_)) return true;
  for (std::size_t k = 0; k < needs_.size(); ++k) {
    const NeededArgument& need = needs_[k];
    if (need.is_lacking_in(candidate)) {
      if (!need.is_tested_each_time) contradicted_ = k;
      return false;
    }
    const Case control = need.is_tested_each_time ? need.taken_from(candidate) : candidate;
    const Estimate* const estimate =
        control != candidate ? sample(control, 1, exactly(1)) : nullptr;
    if (estimate != nullptr && estimate->failures > 0) return false;
  }
  return true;
}

void Search::undo_slip() {
  if (!contradicted_) return;
  needs_.resize(*std::exchange(contradicted_, std::nullopt) + 1, needs_[0]);
  NeededArgument& need = needs_.back();
  need.is_tested_each_time = true;
  history_.resize(std::min(need.history - 1, history_.size()));
  adopt(need.shown_in.c, 1, need.shown_in.verdict);
  trusted_ = {history_.size(), best_, work_};
}

void Search::adopt(const Case& c, std::int64_t loop, const Verdict& failure) {
  if (!stand_ins_.wanted().is_shown_by(failure))
    throw std::logic_error("the shrinker has lost its failure");
  stand_ins_.vouch_for(failure.failure);
  history_.push_back({looped(c, loop), failure});
  best_ = {c, without_loop(failure, loop)};
  ++epoch_;
  if (input.on_best) input.on_best(history_.back().c, history_.back().verdict);
}

bool Search::switch_to(const Case& c, std::int64_t loop, int trials, int misses) {
  const Estimate* estimate = sample(c, loop, nearly_always(trials, misses));
  if (estimate == nullptr || estimate->trials - estimate->failures > misses) return false;
  // A long loop can wear out a library in ways of its own.
  if (!stand_ins_.is_same_bug(history_.back(), {looped(c, loop), estimate->shown}, 1)) return false;
  adopt(c, loop, estimate->shown);
  return true;
}

// A few launches tell whether the best fails every time. If not, a dozen measure its rate, and what
// follows depends on that:
//  - It mostly fails in another way. If the original can fail so too, that is a `rival`.
//  - It is low. A loop round the case is tried, which may raise it.
//  - It is nil, even after 30 launches. The best was a fluke, and the last trusted one returns.
//  - Otherwise it sets the launches for each candidate. If those are more than before, earlier
//    rejections were too hasty, and a new epoch has them tried again.
void Search::calibrate() {
  // Many ranks are dear, so there a failure is taken to be sure until something says otherwise.
  if (best().ranks > cheap_ranks && !is_flaky() && !has_met_others_) return;
  const std::int64_t loop = loop_within(best(), work_);
  const Estimate* estimate = sample(best(), loop, exactly(trials_if_sure));
  if (estimate != nullptr && (!estimate->always_fails() || is_flaky())) {
    if (input.on_phase) input.on_phase({"measuring a flaky failure", Activity::Kind::measuring});
    estimate = sample(best(), loop, exactly(trials_if_flaky));
    if (estimate != nullptr && estimate->others > estimate->failures &&
        !std::exchange(has_asked_original_, true)) {
      rival = other_failure_of_original(estimate->other.failure);
    }
    if (estimate != nullptr && estimate->failures == 1 && !rival)
      estimate = sample(best(), loop, exactly(trials_if_rare));
    if (estimate == nullptr || rival) return;
    const double rate = estimate->cautious_rate();
    if (rate >= rate_in_a_loop || !raise_rate()) {
      if (rate <= 0 && trusted_.best.c != best()) return disown_best();
      if (trials_to_trust(rate, miss_in_search) > trials_to_trust(rate_, miss_in_search)) ++epoch_;
      rate_ = std::min(rate_, rate);
    }
  }
  trusted_ = {history_.size(), best_, work_};
}

std::optional<Verdict> Search::other_failure_of_original(const Failure& other) {
  // One that could stand in for the target counts as other only once it has proved to be another
  // bug.
  if (!input.may_retarget || counts_as(target_, other)) return std::nullopt;
  const Estimate estimate = measure([&] { return executor_.run(input.original, {}); }, {other},
                                    {.trials = trials_if_flaky, .enough_failures = 1});
  return estimate.failures > 0 ? std::optional(estimate.shown) : std::nullopt;
}

void Search::disown_best() {
  estimates_[print_case(history_.back().c)].failures = 0;
  history_.resize(trusted_.history - 1);
  work_ = trusted_.work;
  rate_ = std::min(rate_, fairly_sure);
  const std::int64_t loop = loop_within(trusted_.best.c, work_);
  adopt(trusted_.best.c, loop, with_loop(trusted_.best.verdict, loop));
}

bool Search::raise_rate() {
  for (const std::int64_t work : {input.most_work / 10, input.most_work}) {
    const std::int64_t loop = loop_within(best(), work);
    if (loop <= loop_within(best(), work_) || !switch_to(best(), loop, trials_of_loop, 1)) continue;
    work_ = work;
    rate_ = rate_in_a_loop;
    return true;
  }
  return false;
}

bool Search::probe_may_help() const {
  return input.may_probe && !has_tried_probe_ && !best().instruments.heap_probe &&
         best().instruments.under == Under::nothing && may_be_damage(target_) &&
         !target_.is<symptom::StrayWrite>();
}

void Search::try_heap_probe() {
  if (!probe_may_help() || best().ranks == input.original.ranks) return;
  has_tried_probe_ = true;
  Case probed = best();
  probed.instruments.heap_probe = true;
  const std::int64_t loop = loop_within(probed, work_);
  const Estimate* estimate = sample(probed, loop, exactly(1));
  if (estimate != nullptr && estimate->failures > 0 &&
      estimate->shown.failure.is<symptom::HeapDamage>())
    adopt(probed, loop, estimate->shown);
}

bool Search::switch_if_as_likely(const Case& c, std::int64_t loop) {
  const Estimate* of_best =
      sample(best(), loop_within(best(), work_), exactly(trials_in_flaky_report));
  if (of_best == nullptr) return false;
  // Two rates that are measured so roughly can be a factor of three apart, and still be the same.
  const int needed = std::max(static_cast<int>(of_best->rate() * trials_in_flaky_report / 3), 2);
  const Estimate* estimate = sample(
      c, loop, {.trials = trials_in_flaky_report, .most_misses = trials_in_flaky_report - needed});
  if (estimate == nullptr || estimate->failures < needed ||
      !stand_ins_.is_same_bug(history_.back(), {looped(c, loop), estimate->shown}, 1))
    return false;
  adopt(c, loop, estimate->shown);
  return true;
}

Shrunk Search::finish() {
  // What the user will run should fail nearly every time: 3 times in 3 without the probe, and 9
  // in 10 in the shortest loop. A failure that stays flaky may have gained either by mere luck.
  if (best().instruments != input.original.instruments) {
    Case plain = best();
    plain.instruments = input.original.instruments;
    const std::int64_t loop = loop_within(plain, work_);
    if (!switch_to(plain, loop, 3, 0) && is_flaky()) switch_if_as_likely(plain, loop);
  }
  for (std::int64_t loop = 1; work_ > 0 && loop <= loop_within(best(), input.most_work);
       loop *= 10) {
    if (switch_to(best(), loop, 10, 1)) return result();
  }
  if (work_ > 0) switch_if_as_likely(best(), 1);
  return result();
}

Shrunk Search::result() {
  return {history_.front().verdict, history_, estimates_[print_case(history_.back().c)],
          history_.back().c != best(), stand_ins_.wanted().other_bugs};
}

}  // namespace mpirepro
