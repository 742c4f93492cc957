#include "fuzz/minimiser.h"

#include "case/analysis.h"
#include "case/text.h"
#include "fuzz/trigger.h"

namespace mpirepro::fuzz {
namespace {

bool holds_twice(const std::function<bool()>& test) {
  const bool once = test();
  return once && test();
}

}  // namespace

Reduced Minimiser::of(const Failing& confirmed) {
  sessions_.drop_all();
  // A race strikes at another pass of its loop each time, and mostly on ranks that are new.
  if (const auto& steps = confirmed.c.steps;
      steps.size() == 1 && steps[0].is("repeat") && confirmed.verdict.step > 0) {
    const auto agrees = [&] {
      const Verdict again = runner_.run(confirmed.c, {.hasty = true});
      return again.failed() && again.iteration == confirmed.verdict.iteration;
    };
    if (!holds_twice(agrees)) {
      Failing body{unwrapped(confirmed.c, 0), confirmed.verdict};
      --body.verdict.step;
      return {minimise(body, Way::afresh_in_a_loop)};
    }
  }
  // Long-lived ranks must show it again and again, or it depends on how long they have lived.
  const auto repeats = [&] { return sessions_.run(confirmed.c).failed(); };
  if (!holds_twice(repeats)) return {minimise(confirmed, Way::afresh)};
  // There a candidate can also fail, or fail otherwise, by what an earlier one left behind.
  const Shrunk shrunk = minimise(confirmed, Way::on_long_lived_ranks);
  const Failing& minimal = shrunk.history.back();
  for (int k = is_flaky(shrunk) ? 4 : 1; k > 0; --k) {
    const Verdict fresh = runner_.run(minimal.c, {.hasty = true});
    if (!fresh.failed() ||
        compare(minimal.verdict.signature, fresh.signature) == Likeness::different)
      continue;
    const bool idle_setting = grammar_.forced_in(minimal.c) != nullptr &&
                              !culprit_of(minimal.c, grammar_).particulars.contains("algorithm");
    if (transfer_count(minimal.c) <= 1 && !idle_setting) return {shrunk, true};
    return {minimise({minimal.c, fresh}, Way::afresh)};
  }
  return {minimise(confirmed, Way::afresh)};
}

Shrunk Minimiser::minimise(const Failing& confirmed, Way way) {
  // A candidate that newly has a known bug's trigger would slip into that bug.
  std::vector<const Known*> others;
  const std::vector<Profile> own = profiles_of(confirmed.c, grammar_);
  for (const Known& known : ledger_.entries) {
    if (!any_has(own, known.trigger)) others.push_back(&known);
  }
  // Wrong data of another reduction counts as the same here: one bug is to have one minimum.
  const Signature& target = confirmed.verdict.signature;
  std::map<std::string, std::string> true_titles;
  // One failure must not keep the fuzzer from the rest, so a slow search stops short of the
  // minimum.
  const double most_seconds =
      std::max(40.0, 120 * sessions_.seconds_starting() / sessions_.starts());
  const auto trial = [&](Manner manner) -> Trial {
    return [&, manner](const Case& c) -> Verdict {
      if (clock_.seconds() > most_seconds) throw StopSearch();
      const std::vector<Profile> profiles = profiles_of(c, grammar_);
      if (std::any_of(others.begin(), others.end(),
                      [&](const Known* k) { return any_has(profiles, k->trigger); }))
        return {Outcome::pass};
      Verdict verdict =
          way != Way::on_long_lived_ranks ? runner_.run(c, manner) : sessions_.run(c, manner);
      Signature& seen = verdict.signature;
      if (verdict.failed() && seen.kind == FailureKind::wrong_result && seen.kind == target.kind)
        true_titles[print_case(c)] = std::exchange(seen.title, target.title);
      return verdict;
    };
  };
  ShrinkInput input{confirmed.c, trial({.hasty = true}),
                    [&](const Case&) { return confirmed.verdict; }};
  if (!runner_.settings().preloads.empty())
    input.run_bare = trial({.preloads = false, .hasty = true});
  input.may_probe = may_probe_;
  input.may_retarget = false;
  input.most_work = flaky_work;
  input.miss_chance = 0.3;
  input.needs_loop = way == Way::afresh_in_a_loop;
  Shrunk shrunk = shrink(input);
  for (Failing& failing : shrunk.history) {
    if (const auto title = true_titles.find(print_case(failing.c)); title != true_titles.end())
      failing.verdict.signature.title = title->second;
  }
  return shrunk;
}

}  // namespace mpirepro::fuzz
