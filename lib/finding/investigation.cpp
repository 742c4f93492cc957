#include "finding/investigation.h"

#include <fmt/core.h>

#include "case/order.h"
#include "case/text.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr const char* journal_name = "journal.jsonl";

/// All that a verdict depends on.
std::string input_identity(Runner& runner, const Case& c) {
  std::string text = fmt::format("{}{}\n{}\n", print_case(c), runner.mpi().library.string(),
                                 runner.traits().full_version);
  for (const fs::path& preload : runner.settings().preloads)
    text += fs::is_regular_file(preload) ? digest(read_file(preload)) : "missing";
  for (const auto& [name, value] : inherited_settings())
    text += fmt::format("\n{}={}", name, value);
  return digest(text);
}

void claim_folder(const fs::path& folder) {
  for (const char* name : {"case.mpir", "repro.c", "run.sh", "report.md", "finding.json"}) {
    if (fs::exists(folder / name) && !fs::exists(folder / journal_name)) {
      throw std::invalid_argument(fmt::format(
          "{} is not from a shrink of this case, and would be overwritten; give another --out",
          (folder / name).string()));
    }
  }
  make_folder(folder);
}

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

Stage stage_of(const Activity& activity) {
  constexpr std::array stages = {Stage::confirming, Stage::measuring, Stage::reducing_ranks,
                                 Stage::simplifying};
  return stages.at(static_cast<std::size_t>(activity.kind));
}

/// `launches_left` is a generous guess.
void enter(const Observer& observer, Stage stage, int launches_left) {
  if (observer.monitor == nullptr) return;
  Snapshot& now = observer.monitor->now;
  now.stage = stage;
  now.total = now.done + launches_left;
  observer.monitor->update();
}

/// Holds the dispatcher to a budget for as long as it lives.
class Purse {
 public:
  Purse(Dispatcher& dispatcher, const Budget& budget) : dispatcher_(dispatcher), budget_(budget) {
    if (budget.amount == 0) return;
    dispatcher.is_over_budget = [this] {
      return (budget_.in_rank_seconds ? dispatcher_.rank_seconds() : clock_.seconds()) + reserve_ >=
             budget_.amount;
    };
  }
  Purse(const Purse&) = delete;
  Purse& operator=(const Purse&) = delete;
  ~Purse() { dispatcher_.is_over_budget = {}; }

  /// Sets aside what the proof of this failure will take.
  void reserve_for(const Case& c, const Verdict& verdict) {
    constexpr double launches = 5;
    constexpr double compiling = 1;
    reserve_ = std::max(budget_.amount / 10, budget_.in_rank_seconds
                                                 ? launches * verdict.seconds * c.ranks
                                                 : launches * verdict.seconds + compiling);
    // Early on the best is large, and a few small launches will change that.
    reserve_ = std::min(reserve_, budget_.amount / 2);
  }
  void release() { reserve_ = 0; }

 private:
  Dispatcher& dispatcher_;
  Budget budget_;
  Stopwatch clock_;
  double reserve_ = 0;
};

Shrunk shrink_into(Runner& runner, const Case& c, const fs::path& folder, const Effort& effort,
                   const Observer& observer, Purse& purse) {
  Activity phase{""};
  std::optional<std::pair<int, int>> announced;
  Snapshot unseen;
  Snapshot& now = observer.monitor != nullptr ? observer.monitor->now : unseen;
  ShrinkInput input = shrink_input(runner, c, [&](const Case& candidate) {
    now.ranks = candidate.ranks;
    observer.status(fmt::format("{} ({}, {})", phase.name, counted(candidate.ranks, "rank"),
                                counted(step_count(candidate), "step")));
    enter(observer, stage_of(phase), 60 + 8 * std::min(now.best_steps.value_or(step_count(c)), 50));
  });
  input.attempts = effort.attempts;
  input.may_probe = effort.may_probe;
  input.on_phase = [&](const Activity& activity) { phase = activity; };
  const bool finished_before = fs::exists(folder / "finding.json");
  input.on_best = [&](const Case& best, const Verdict& verdict) {
    if (!finished_before) write_file(folder / "case.mpir", print_case(best));
    purse.reserve_for(best, verdict);
    now.best_ranks = best.ranks;
    now.best_steps = step_count(best);
    now.signature = verdict.signature.text();
    const std::pair size(best.ranks, step_count(best));
    if (std::exchange(announced, size) == size) return;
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

Investigation conclude(Runner& runner, const Shrunk& shrunk, const fs::path& folder,
                       const Effort& effort, const Observer& observer) {
  observer.note("proving it with a C program");
  enter(observer, Stage::proving, 50);
  std::optional<Proof> proof = prove(runner, shrunk, effort.sparing || shrunk.stopped);
  if (!proof) return {shrunk.original};
  observer.note(fmt::format("repro.c fails in {} of {}; climbing the instruments", proof->failures,
                            counted(proof->trials, "launch")));
  Finding finding{shrunk.history.front(), std::move(*proof),    {},
                  shrunk.given_up,        inherited_settings(), shrunk.looped};
  finding.complete = false;
  try {
    enter(observer, Stage::instruments, 45);
    finding.readings = take_readings(runner, finding.proof, effort.sparing, observer.status);
    observer.status("trying the other MPIs");
    enter(observer, Stage::surveying, 25);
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
  Dispatcher& dispatcher = runner.dispatcher();
  Purse purse(dispatcher, effort.budget);
  const std::string identity = input_identity(runner, c);
  c = runner.placed(std::move(c));
  const bool existed = fs::exists(folder);
  claim_folder(folder);
  dispatcher.keep_journal(folder / journal_name, identity);
  sweep_leftovers(folder);
  if (observer.monitor != nullptr) observer.monitor->folder = folder;
  Observer counting = observer;
  counting.status = [&](const std::string& what) {
    observer.status(fmt::format("launch {}: {}", runner.spent().launches + 1, what));
  };
  const Shrunk shrunk = shrink_into(runner, c, folder, effort, counting, purse);
  purse.release();
  if (shrunk.stopped) observer.note("the budget is nearly spent, so the search stops here");
  if (shrunk.original.failed()) return conclude(runner, shrunk, folder, effort, counting);
  if (shrunk.original.passed() || runner.spent().launches == 1) {
    // There is nothing to resume, and the next try should launch afresh.
    dispatcher.settle();
    if (observer.monitor != nullptr) observer.monitor->folder.clear();
    std::error_code ignored;
    if (fs::exists(folder / "case.mpir")) return {shrunk.original};
    for (const char* name : {journal_name, status_file}) fs::remove(folder / name, ignored);
    if (!existed) fs::remove(folder, ignored);
  }
  return {shrunk.original};
}

}  // namespace mpirepro
