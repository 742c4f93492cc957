#include "pursuit/replay.h"

#include <fmt/format.h>

#include "failure/as_replayed.h"

namespace mpirepro {
namespace {

/// What a misuse leads to is not defined, so any failure from that step on may be its doing.
bool follows_misuse(const Case& c, const Verdict& verdict) {
  const auto steps = all_steps(c);
  const auto misuse = std::find_if(steps.begin(), steps.end(),
                                   [](const Step* step) { return step->flag("unsafe"); });
  const bool is_in_teardown = verdict.step < 0;
  return misuse != steps.end() &&
         (is_in_teardown || verdict.iteration > 0 || verdict.step >= misuse - steps.begin());
}

/// A run's error, such as "Negative count", may be the program's mistake or come of damage. It is
/// taken for damage if the replay shows damage in that very call.
Wanted wanted_for(Failure of_run) {
  of_run.in_legal_program = true;
  return {.failure = std::move(of_run), .in_same_call = true};
}

Replay::Result result_of(const Diagnosis& diagnosis, const Case& c, const Verdict& verdict) {
  using enum Replay::Result;
  if (!verdict.failed()) return verdict.passed() ? passed : inconclusive;
  if (diagnosis.blame() == Party::program && follows_misuse(c, verdict)) return came_along;
  if (!diagnosis.failure) return other_failure;
  const Failure& of_run = *diagnosis.failure;
  if (is_own_verdict(of_run)) return lead;
  if (shows_failure_of(diagnosis, verdict)) return came_along;
  // Where damage is noticed is often luck, but a library may also have two such bugs.
  return is_damage(of_run) && counts_as(of_run, verdict.failure) ? lead : other_failure;
}

/// The worker has checks that the program had not, and ends at the first that fails. So one of them
/// may hide the run's failure, as when a call both misplaces its data and writes into a gap.
/// Returns false if this failure is not of such a check.
bool switch_off_check(const Failure& seen, const Failure& of_run, Instruments& instruments) {
  if (seen.is<symptom::StrayWrite>()) return std::exchange(instruments.canaries, false);
  return seen.is<symptom::WrongData>() && !of_run.is<symptom::WrongData>() &&
         std::exchange(instruments.oracle, false);
}

}  // namespace

std::string_view name_of(Replay::Result result) {
  switch (result) {
    case Replay::Result::came_along: return "came-along";
    case Replay::Result::lead: return "lead";
    case Replay::Result::other_failure: return "other-failure";
    case Replay::Result::passed: return "passed";
    case Replay::Result::inconclusive: break;
  }
  return "inconclusive";
}

bool shows_failure_of(const Diagnosis& diagnosis, const Verdict& verdict) {
  return diagnosis.failure && wanted_for(*diagnosis.failure).is_shown_by(verdict);
}

void replay(Executor& executor, const Diagnosis& diagnosis, int trials,
            const Conditions& conditions, Replay& replayed) {
  const auto launch = [&](Replay& one, int times) {
    const Case& c = one.recorded.c;
    measure([&] { return executor.run(c, conditions); }, {}, until_failure(times).without_retries(),
            one.estimate);
    one.result = result_of(diagnosis, c, one.verdict());
  };
  launch(replayed, trials);
  if (!diagnosis.failure || replayed.result != Replay::Result::other_failure) return;
  Replay plainer = replayed;
  while (plainer.result == Replay::Result::other_failure &&
         switch_off_check(plainer.verdict().failure, *diagnosis.failure,
                          plainer.recorded.c.instruments)) {
    plainer.estimate = {};
    launch(plainer, 1);
  }
  if (plainer.came_along()) replayed = std::move(plainer);
}

ReplayNote note_on(const Diagnosis& diagnosis, const Replay& replayed, const Blame& blame) {
  if (replayed.came_along() && blame.party == Party::library)
    return {true, "A legal replay, with none of the program's code, shows the same failure."};
  if (diagnosis.blame()) return {};
  if (replayed.came_along())
    return {false, fmt::format("A replay shows the same failure, but settles nothing. {}",
                               blame.explanation())};
  return {false, replayed.result == Replay::Result::lead
                     ? "A replay of the program's calls fails too, perhaps of the same cause."
                     : "No replay has shown the same failure."};
}

Replay replay_whole(Executor& executor, RecordedRun recorded, Diagnosis& diagnosis) {
  Replay replayed{std::move(recorded)};
  // Each replay is at full size. A shrink will look harder for a failure that is rare.
  const int trials = diagnosis.outcome() == Outcome::fail ? sampling::trials_if_sure - 1 : 1;
  replay(executor, diagnosis, trials, {}, replayed);
  const Case& c = replayed.recorded.c;
  const Blame blamed =
      replayed.came_along()
          ? blame({c, executor.platform().forces_algorithm_of(c), &replayed.verdict().failure})
          : blame_for_command;
  diagnosis.take_in(note_on(diagnosis, replayed, blamed));
  return replayed;
}

}  // namespace mpirepro
