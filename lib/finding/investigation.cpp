#include "finding/investigation.h"

#include <fmt/core.h>

#include "case/order.h"
#include "case/text.h"
#include "finding/folder.h"
#include "support/text.h"

namespace mpirepro {
namespace {

Manner manner_of(Query::Kind kind) {
  return {kind != Query::Kind::bare, kind != Query::Kind::confirm};
}

ShrinkInput shrink_input(Runner& runner, const Case& c,
                         const std::function<void(const Case&)>& before_launch) {
  const auto trial = [&runner, before_launch](Query::Kind kind) {
    return [&runner, before_launch, kind](const Case& candidate) {
      before_launch(candidate);
      try {
        return runner.run(candidate, manner_of(kind));
      } catch (const BudgetSpent&) {
        throw StopSearch();
      }
    };
  };
  ShrinkInput input{c, trial(Query::Kind::run), trial(Query::Kind::confirm)};
  if (!runner.settings().preloads.empty()) input.run_bare = trial(Query::Kind::bare);
  input.algorithms = [&runner](const std::string& function) {
    std::vector<Environment> settings;
    for (const Algorithm& algorithm : runner.traits().algorithms) {
      if (algorithm.function == function) settings.push_back(algorithm.env);
    }
    return settings;
  };
  input.places = runner.dispatcher().site.places();
  input.lookahead = runner.dispatcher().jobs;
  input.foresee = [&runner](const std::vector<Query>& queries) {
    std::vector<Order> orders;
    orders.reserve(queries.size());
    for (const Query& query : queries)
      orders.push_back(runner.order(query.c, manner_of(query.kind)));
    runner.dispatcher().anticipate(std::move(orders));
  };
  return input;
}

Shrunk shrink_into(Runner& runner, const Case& c, const fs::path& folder, const Effort& effort,
                   const Observer& observer, Purse& purse, std::vector<Milestone>& descent) {
  Activity phase{""};
  std::optional<std::pair<int, int>> announced;
  Snapshot unseen;
  Snapshot& now = observer.monitor != nullptr ? observer.monitor->now : unseen;
  ShrinkInput input = shrink_input(runner, c, [&](const Case& candidate) {
    now.ranks = candidate.ranks;
    observer.status(fmt::format("{} ({}, {})", phase.name, counted(candidate.ranks, "rank"),
                                counted(step_count(candidate), "step")));
    observer.enter(stage_of(phase), 60 + 8 * std::min(now.best_steps.value_or(step_count(c)), 50));
  });
  input.attempts = effort.attempts;
  input.may_probe = effort.may_probe;
  input.on_phase = [&](const Activity& activity) { phase = activity; };
  const bool finished_before = fs::exists(folder / "finding.json");
  input.on_best = [&](const Case& best, const Verdict& verdict) {
    if (!finished_before) write_file(folder / "case.mpir", print_case(best));
    purse.reserve_for(best.ranks, verdict.seconds);
    now.best_ranks = best.ranks;
    now.best_steps = step_count(best);
    now.signature = verdict.signature.text();
    const std::pair size(best.ranks, step_count(best));
    if (std::exchange(announced, size) == size) return;
    descent.push_back({runner.spent().launches, size.first, size.second});
    observer.note(fmt::format("{}, {}: {}", counted(size.first, "rank"),
                              counted(size.second, "step"), verdict.signature.text()));
  };
  try {
    return shrink(input);
  } catch (const StopSearch&) {
    throw BudgetSpent();  // before the original had failed
  }
}

}  // namespace

Stage stage_of(const Activity& activity) {
  constexpr std::array stages = {Stage::confirming, Stage::measuring, Stage::reducing_ranks,
                                 Stage::simplifying};
  return stages.at(static_cast<std::size_t>(activity.kind));
}

void Observer::enter(Stage stage, int launches_left) const {
  if (monitor == nullptr) return;
  monitor->now.stage = stage;
  monitor->now.total = monitor->now.done + launches_left;
  monitor->update();
}

Investigation conclude(Runner& runner, const Shrunk& shrunk, const fs::path& folder,
                       const Effort& effort, const Observer& observer,
                       std::vector<Milestone> descent) {
  observer.note("proving it with a C program");
  observer.enter(Stage::proving, 50);
  std::optional<Proof> proof = prove(runner, shrunk, effort.sparing || shrunk.stopped);
  if (!proof) return {shrunk.original};
  observer.note(fmt::format("repro.c fails in {} of {}; climbing the instruments", proof->failures,
                            counted(proof->trials, "launch")));
  Finding finding{shrunk.history.front(), std::move(*proof), {}, shrunk.given_up, shrunk.looped};
  finding.complete = false;
  finding.descent = std::move(descent);
  try {
    observer.enter(Stage::instruments, 45);
    finding.readings = take_readings(runner, finding.proof, effort.sparing, observer.status);
    observer.status("trying the other MPIs");
    observer.enter(Stage::surveying, 25);
    finding.elsewhere = run_elsewhere(runner, finding.proof, effort.others);
    observer.status("looking for a workaround");
    if (blame(finding.proof.source.c).first != "program")
      finding.workaround = find_workaround(runner, finding.proof, effort.screen);
    finding.complete = !shrunk.stopped;
  } catch (const BudgetSpent&) {
    observer.note("the budget is spent");
  } catch (const Interrupted&) {
    const Uninterrupted finishing;
    write_finding(folder, finding, runner);
    throw;
  }
  runner.dispatcher().anticipate({});
  const Uninterrupted finishing;
  std::string json = write_finding(folder, finding, runner);
  return {shrunk.original, std::move(finding), std::move(json)};
}

Investigation investigate(Runner& runner, Case c, const fs::path& folder, const Effort& effort,
                          const Observer& observer) {
  Purse purse(runner.dispatcher(), effort.budget);
  const std::string input = print_case(c);
  c = runner.placed(std::move(c));
  ShrinkFolder claimed(runner, folder, input, observer);
  Observer counting = observer;
  counting.status = [&](const std::string& what) {
    observer.status(fmt::format("launch {}: {}", runner.spent().launches + 1, what));
  };
  std::vector<Milestone> descent;
  const Shrunk shrunk = shrink_into(runner, c, folder, effort, counting, purse, descent);
  purse.release();
  if (shrunk.stopped) observer.note("the budget is nearly spent, so the search stops here");
  if (shrunk.original.failed()) return conclude(runner, shrunk, folder, effort, counting, descent);
  claimed.abandon(shrunk.original);
  return {shrunk.original};
}

}  // namespace mpirepro
