#include "finding/investigation.h"

#include <fmt/format.h>

#include "case/order.h"
#include "case/text.h"
#include "finding/folder.h"
#include "finding/system.h"
#include "support/text.h"

namespace mpirepro {
namespace {

/// Shrinks the case, and meanwhile keeps the observer, the budget and the folder up to date.
Shrunk shrink_aloud(Runner& runner, const Case& c, const Effort& effort, const Observer& observer,
                    const std::function<void(const Case&, const Verdict&)>& on_best,
                    std::vector<Milestone>& descent) {
  Activity phase{""};
  Snapshot unseen;
  Snapshot& now = observer.monitor != nullptr ? observer.monitor->now : unseen;
  WrappedExecutor announcing(runner, [&](const Subject& subject, const Conditions& conditions) {
    const Case& candidate = std::get<Case>(subject);
    now.ranks = candidate.ranks;
    observer.status(fmt::format("{} ({}, {})", phase.name, counted(candidate.ranks, "rank"),
                                counted(step_count(candidate), "step")));
    observer.enter(stage_of(phase), 90 + 8 * std::min(now.best_steps.value_or(step_count(c)), 50));
    return runner.run(subject, conditions);
  });
  ShrinkInput input{.original = c,
                    .known_failure = effort.known_failure,
                    .attempts = effort.attempts,
                    .may_probe = effort.may_probe};
  input.may_retarget = !effort.known_failure;
  input.on_phase = [&](const Activity& activity) { phase = activity; };
  input.on_best = [&](const Case& best, const Verdict& verdict) {
    on_best(best, verdict);
    const Milestone reached{runner.spent().launches, best.ranks, step_count(best)};
    now.best_ranks = reached.ranks;
    now.best_steps = reached.steps;
    now.signature = verdict.failure.signature();
    if (!descent.empty() && descent.back().ranks == reached.ranks &&
        descent.back().steps == reached.steps)
      return;
    descent.push_back(reached);
    observer.note(fmt::format("{}, {}: {}", counted(reached.ranks, "rank"),
                              counted(reached.steps, "step"), verdict.failure.signature()));
  };
  return shrink(announcing, input);
}

/// Names the known bug, if the finding is one. An error in that must not lose the proof, so it is
/// ignored; an interrupt or a spent budget shows again at the next launch.
void add_label(Executor& executor, Finding& finding, const Effort& effort) {
  try {
    if (effort.label) finding.known = effort.label(finding.proof.source, executor);
  } catch (const std::exception& error) {
    if (is_our_mistake(error)) throw;
  }
}

}  // namespace

Stage stage_of(const Activity& activity) {
  switch (activity.kind) {
    case Activity::Kind::confirming: return Stage::confirming;
    case Activity::Kind::measuring: return Stage::measuring;
    case Activity::Kind::reducing_ranks: return Stage::reducing_ranks;
    case Activity::Kind::simplifying: break;
  }
  return Stage::simplifying;
}

void Observer::enter(Stage stage, int launches_left) const {
  if (monitor == nullptr) return;
  monitor->now.stage = stage;
  monitor->now.total = monitor->now.done + launches_left;
  monitor->update();
}

std::optional<Finding> proven(Executor& executor, const Shrunk& shrunk, const Effort& effort) {
  system_facts(executor.platform());  // now, so that an interrupt later need not wait for them
  const std::optional<Proof> proof = prove(executor, shrunk, effort.sparing || shrunk.stopped);
  if (!proof) return std::nullopt;
  Finding finding{shrunk.history.front(), *proof,
                  untried_needs(proof->source.c.env, executor.platform()), shrunk.given_up,
                  shrunk.looped};
  if (!executor.platform().has_preloads) add_label(executor, finding, effort);
  return finding;
}

void survey(Executor& executor, Finding& finding, const Effort& effort, const Observer& observer) {
  observer.enter(Stage::instruments, 75);
  finding.readings = take_readings(executor, finding.proof, effort.sparing, observer.status);
  // A preload's bug may look just like one of the library's.
  if (std::ranges::any_of(finding.readings, [](const Reading& reading) {
        return reading.is_without_preloads && reading.verdict.failed();
      }))
    add_label(executor, finding, effort);
  const Witnesses witnesses = witnesses_of(finding.proof, finding.readings);
  observer.status("trying it without each setting");
  observer.enter(Stage::surveying, 55);
  find_needs(executor, witnesses, finding.needs);
  observer.status("trying the other MPIs");
  finding.elsewhere = run_elsewhere(finding.proof, effort.others);
  finding.access_elsewhere = find_access(finding.proof, executor.platform(), effort.others);
  if (finding.blame(executor.platform()).party == Party::program) return;
  observer.status("looking for a workaround");
  finding.workaround = find_workaround(executor, finding.proof.source.c, witnesses, effort.screen);
}

Investigation conclude(Executor& executor, const Shrunk& shrunk, const FileWriter& write,
                       const Effort& effort, const Observer& observer,
                       std::vector<Milestone> descent) {
  observer.note("proving it with a C program");
  observer.enter(Stage::proving, 80);
  std::optional<Finding> found = proven(executor, shrunk, effort);
  if (!found) return {shrunk.original};
  Finding& finding = *found;
  finding.descent = std::move(descent);
  const Estimate& estimate = finding.proof.estimate;
  observer.note(fmt::format("repro.c fails in {} of {}; climbing the instruments",
                            estimate.failures, counted(estimate.trials, "launch")));
  try {
    survey(executor, finding, effort, observer);
    finding.complete = !shrunk.stopped;
  } catch (const BudgetSpent&) {
    observer.note("the budget is spent");
  } catch (const Interrupted&) {
    const Uninterrupted finishing;
    write_finding(write, finding, executor);
    throw;
  }
  executor.expect({});
  const Uninterrupted finishing;
  std::string json = write_finding(write, finding, executor);
  return {shrunk.original, std::move(finding), std::move(json)};
}

Investigation investigate(Runner& runner, Case c, const fs::path& folder, const Effort& effort,
                          const Observer& observer) {
  BudgetKeeper budget(runner.dispatcher(), effort.budget);
  std::string input = print_case(c);
  c = runner.placed(std::move(c));
  ShrinkFolder claimed(
      runner, folder, input, [&] { return input; }, observer);
  Observer counting = observer;
  counting.status = [&](const std::string& what) {
    observer.status(fmt::format("launch {}: {}", runner.spent().launches + 1, what));
  };
  // A finished finding stays whole until the next one replaces all of it.
  const bool finished_before = fs::exists(folder / "finding.json");
  const auto keep_best = [&](const Case& best, const Verdict& verdict) {
    if (!finished_before) claimed.files.write("case.mpir", print_case(best));
    budget.reserve_for(best.ranks, verdict.seconds);
  };
  std::vector<Milestone> descent;
  const Shrunk shrunk = shrink_aloud(runner, c, effort, counting, keep_best, descent);
  budget.release();
  if (shrunk.stopped) observer.note("the budget is nearly spent, so the search stops here");
  if (shrunk.original.failed())
    return conclude(runner, shrunk, claimed.files.writer(), effort, counting, descent);
  claimed.abandon(shrunk.original);
  return {shrunk.original};
}

}  // namespace mpirepro
