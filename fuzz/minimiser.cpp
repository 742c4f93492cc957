#include "fuzz/minimiser.h"

#include "case/analysis.h"
#include "fuzz/confirm.h"
#include "fuzz/trigger.h"

namespace mpirepro::fuzz {
namespace {

/// With the launch that confirmed it, three failures in a row.
const Confidence twice_more = nearly_always(2, 0).without_retries();

bool sets_off(const std::vector<Profile>& profiles, const KnownBug& known) {
  return std::ranges::any_of(profiles, [&](const Profile& p) { return known.is_set_off_by(p); });
}

}  // namespace

/// A race strikes in another iteration of its loop each time, and mostly on ranks that are new.
bool Minimiser::is_race_in_loop(const Failing& confirmed) {
  const auto& steps = confirmed.c.steps;
  if (steps.size() != 1 || !steps[0].is("repeat") || confirmed.verdict.step <= 0) return false;
  const auto in_same_iteration = [&] {
    const Verdict again = testbed_.run_afresh(confirmed.c);
    return again.iteration == confirmed.verdict.iteration ? again : Verdict{Outcome::pass};
  };
  return measure(in_same_iteration, {}, twice_more).failures < twice_more.trials;
}

Reduced Minimiser::of(const Failing& confirmed, int most_launches) {
  most_launches_ = most_launches;
  testbed_.long_lived.drop_all();
  if (is_race_in_loop(confirmed)) {
    Failing body{unwrapped(confirmed.c, 0), confirmed.verdict};
    --body.verdict.step;
    return {minimise(body, Way::afresh_in_a_loop)};
  }
  if (measure(testbed_.long_lived, {confirmed.c, testbed_.conditions()},
              {confirmed.verdict.failure}, twice_more)
          .failures < twice_more.trials)
    return {minimise(confirmed, Way::afresh)};

  const Shrunk shrunk = minimise(confirmed, Way::on_long_lived_ranks);
  const Failing& minimal = shrunk.history.back();
  const Estimate fresh =
      measure(testbed_.fresh, {minimal.c, testbed_.conditions()}, {minimal.verdict.failure},
              until_failure(shrunk.is_flaky() ? sampling::trials_if_sure : 1));
  if (fresh.failures == 0) return {minimise(confirmed, Way::afresh)};
  // A second call or a setting may be there only for what it does to long-lived ranks.
  const bool has_idle_setting = grammar_.forced_in(minimal.c) != nullptr &&
                                !culprit_of(minimal.c, grammar_).particulars.contains("algorithm");
  if (transfer_count(minimal.c) <= 1 && !has_idle_setting)
    return {shrunk, true, testbed_.quick_start};
  return {minimise({minimal.c, fresh.shown}, Way::afresh)};
}

Shrunk Minimiser::minimise(const Failing& confirmed, Way way) {
  // A candidate that newly has a known bug's trigger would slip into that bug.
  std::vector<const KnownBug*> others;
  const std::vector<Profile> own = profiles_of(confirmed.c, grammar_);
  for (const KnownBug& known : known_bugs_.entries) {
    if (!sets_off(own, known)) others.push_back(&known);
  }
  // To write a tool's report, with its source lines, takes longer than a launch.
  const double seconds_per_report =
      confirmed.verdict.failure.is<symptom::ToolReport>() && way == Way::on_long_lived_ranks
          ? 2 * confirmed.verdict.seconds
          : 0;
  Executor& inner = way == Way::on_long_lived_ranks ? testbed_.long_lived : testbed_.fresh;
  WrappedExecutor steered(inner, [&](const Subject& subject, Conditions conditions) -> Verdict {
    if (clock_.seconds() >
        std::max(testbed_.seconds_for(most_launches_), most_launches_ * seconds_per_report))
      throw BudgetSpent();
    const std::vector<Profile> profiles = profiles_of(std::get<Case>(subject), grammar_);
    if (std::any_of(others.begin(), others.end(),
                    [&](const KnownBug* known) { return sets_off(profiles, *known); }))
      return {Outcome::pass};
    conditions.quick_start = testbed_.quick_start;
    conditions.patience = Patience::brief;
    return inner.run(subject, conditions);
  });
  // A miss only leaves a step in, and the campaign has other bugs waiting.
  constexpr double hurried_miss_chance = 0.3;
  return shrink(steered, {.original = confirmed.c,
                          .known_failure = confirmed.verdict,
                          .may_probe = may_probe_,
                          .may_force = false,
                          .may_retarget = false,
                          .most_work = flaky_work,
                          .needs_loop = way == Way::afresh_in_a_loop,
                          .miss_chance = hurried_miss_chance});
}

}  // namespace mpirepro::fuzz
