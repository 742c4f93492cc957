#include "pursuit/watched_program.h"

#include <fmt/format.h>

#include "case/text.h"
#include "diagnose/launch_summary.h"
#include "diagnose/watched.h"
#include "exec/code.h"
#include "exec/rank_files.h"
#include "finding/folder.h"
#include "finding/private_text.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr const char* replay_journal = "replays.jsonl";

/// A digest of all that the run and its replays depend on.
std::string digest_of_input(const Watching& watching, const Platform& platform) {
  Command program = watching.program;
  program.code = code_of(program);
  return digest(fmt::format("{}\n{}\n{}\n{} {} {}\n{}", identity_of(program),
                            fs::current_path().string(), platform.identity, program.stall_seconds,
                            watching.traces.cap_mb, watching.traces.reads_data,
                            print_case(watching.with_options({}))));
}

/// A launch's own verdict, unless its traces show that something went wrong before.
Verdict verdict_with(const Diagnosis& diagnosis, const Verdict& own) {
  const Section* const first = diagnosis.first_anomaly();
  if (first == nullptr || own.lost) return own;
  // On other ranks the program may well make mistakes, and what follows one is no evidence.
  if (diagnosis.blame() == Party::program)
    return {.detail = diagnosis.verdict(), .seconds = own.seconds};
  const bool is_ending = first == &diagnosis[Topic::hang] || first == &diagnosis[Topic::crash];
  if (is_ending || !diagnosis.failure) return own;
  return {.outcome = Outcome::fail,
          .failure = *diagnosis.failure,
          .detail = first->examples.at(0),
          .rank = diagnosis.culprit ? diagnosis.culprit->rank : -1,
          .seconds = own.seconds};
}

Verdict judge_traces(const fs::path& traces, int ranks, const Verdict& own) {
  write_launch_summary(traces, {ranks, own});
  return verdict_with(diagnose_run(traces, {}), own);
}

LaunchSummary launch_in(const fs::path& folder) {
  const std::optional<LaunchSummary> launch = read_launch_summary(folder);
  if (launch) return *launch;
  throw std::runtime_error(fmt::format("{} is gone", (folder / launch_summary_file).string()));
}

void remove_run(const fs::path& folder) {
  if (identity_of_run(folder).empty()) return;
  remove_rank_files(folder);
  for (const char* name : {launch_summary_file, "watch.lock"}) fs::remove(folder / name);
  std::error_code ignored;
  fs::remove(folder, ignored);
}

}  // namespace

Ladder ladder_of(const fs::path& folder, const Diagnosis& diagnosis, const Watching& watching) {
  const auto recorder = std::make_shared<Recorder>(folder, diagnosis);
  return {recorder->obstacle(), recorder->caveat_on_failure(),
          [recorder, with_options = watching.with_options] {
            std::optional<RecordedRun> rung = recorder->next_rung();
            if (rung) rung->c = with_options(std::move(rung->c));
            return rung;
          }};
}

Verdict run_placed(Runner& runner, const Subject& subject, const Conditions& conditions) {
  try {
    return runner.run(runner.placed(std::get<Case>(subject)), conditions);
  } catch (const CaseError& error) {
    return {.detail = error.what(), .is_misplaced = true};
  }
}

void save_replay_note(const fs::path& folder, const Diagnosis& diagnosis) {
  if (diagnosis.replay.sentence.empty()) return;
  LaunchSummary launch = launch_in(folder);
  launch.replay = diagnosis.replay;
  write_launch_summary(folder, launch);
}

WatchedProgram::WatchedProgram(Runner& runner, WatchFolder& folder, Watching watching,
                               Effort effort, const Observer& observer)
    : runner_(runner),
      folder_(folder),
      watching_(std::move(watching)),
      latest_run_(folder.path),
      effort_(std::move(effort)),
      observer_(observer),
      replayer_(runner, [this](const Subject& subject, const Conditions& conditions) {
        const BudgetKeeper budget(runner_.dispatcher(), effort_left().budget);
        if (observer_.monitor != nullptr) observer_.monitor->now.ranks = ranks_of(subject);
        return run_placed(runner_, subject, conditions);
      }) {
  const fs::path& path = folder_.path;
  const std::optional<Checkpoint> earlier = read_checkpoint(path);
  check_status_file(path);
  // A finding that the user has made there with `shrink` is theirs.
  for (const char* name : {finding_folder, command_folder})
    check_replaceable(path / name, earlier.has_value());
  if (fs::exists(path / replay_journal) && !(earlier && is_journal(path / replay_journal)))
    throw NotOurs(path / replay_journal);
  if (fs::exists(path / second_run_folder) && !earlier) throw NotOurs(path / second_run_folder);

  checkpoint_.input = digest_of_input(watching_, runner_.platform());
  if (earlier && earlier->input == checkpoint_.input && !earlier->is_finished &&
      !earlier->first_run.empty() && earlier->first_run == identity_of_run(path))
    checkpoint_ = *earlier;
  remove_leftovers(path);
  if (observer_.monitor != nullptr) observer_.monitor->folder = path;
}

Effort WatchedProgram::effort_left() const {
  constexpr double instant = 1e-9;  // an amount of 0 would mean no limit
  Effort effort = effort_;
  if (Budget& budget = effort.budget; budget.amount > 0 && !budget.in_rank_seconds)
    budget.amount = std::max(budget.amount - clock_.seconds(), instant);
  return effort;
}

bool WatchedProgram::watch() {
  if (!checkpoint_.first_run.empty()) {
    observer_.note("going on from the run in " + folder_.path.string());
    return true;
  }
  save();
  const BudgetKeeper budget(runner_.dispatcher(), effort_left().budget);
  if (!folder_.run(runner_, watching_.program, watching_.traces)) return false;
  checkpoint_.first_run = identity_of_run(folder_.path);
  save();
  return true;
}

void WatchedProgram::finish() {
  checkpoint_.is_finished = true;
  save();
}

void WatchedProgram::remove_earlier_results() {
  for (const char* name : {finding_folder, command_folder}) remove_finding(folder_.path / name);
  remove_run(folder_.path / second_run_folder);
  fs::remove(folder_.path / replay_journal);
  folder_.remove_case();
  checkpoint_.has_cleared = true;
  save();
}

Ladder WatchedProgram::record(const Diagnosis& diagnosis) {
  if (!checkpoint_.has_cleared) remove_earlier_results();
  runner_.dispatcher().keep_journal(folder_.path / replay_journal,
                                    {checkpoint_.input, [] { return std::string(); }});
  return ladder_of(latest_run_, diagnosis, watching_);
}

void WatchedProgram::keep_case(const RecordedRun& recorded) {
  folder_.files.write(recorded_case_file, recorded.text());
}

std::optional<Finding> WatchedProgram::shrink_case(const Replay& replayed) {
  const Case& c = replayed.recorded.c;
  const std::string identity = digest(print_case(c));
  if (checkpoint_.unproven.contains(identity)) return std::nullopt;
  if (checkpoint_.finding_of != identity) {
    remove_finding(folder_.path / finding_folder);
    checkpoint_.finding_of = identity;
    save();
  }
  Effort effort = effort_left();
  effort.known_failure = replayed.verdict();
  Investigation found = investigate(runner_, c, folder_.path / finding_folder, effort, observer_);
  if (!found.finding) {
    checkpoint_.unproven.insert(identity);
    save();
  }
  return std::move(found.finding);
}

CommandInvestigation WatchedProgram::shrink_command(const Diagnosis& diagnosis) {
  Effort effort = effort_left();
  effort.known_failure = verdict_with(diagnosis, launch_in(folder_.path).verdict);
  if (!effort.known_failure->failed())
    throw std::runtime_error("the run has no failure that another launch could be compared with");
  Command pattern = watching_.program;
  pattern.on_output = {};
  pattern.input = Input::whole_file;
  TraceOptions traces = watching_.traces;
  traces.writes_scripts = false;
  pattern.check = {traces.settings(), judge_traces};
  return investigate(runner_, pattern, {}, folder_.path / command_folder, effort, observer_);
}

Diagnosis WatchedProgram::watch_again(const Scale& scale) {
  const fs::path path = folder_.path / second_run_folder;
  const bool is_first_try = std::exchange(latest_run_, path) != path;
  if (is_first_try) {
    Command& program = watching_.program;
    // A command with no ranks_per_node would be spread over the allocation again.
    const bool was_placed = runner_.placed(program).ranks_per_node > 0;
    program.ranks = scale.ranks;
    program.ranks_per_node =
        scale.ranks_per_node == 0 && was_placed ? scale.ranks : scale.ranks_per_node;
    program.on_output = {};
    program.input = Input::whole_file;
    watching_.with_options = [of_first_run = watching_.with_options,
                              per_node = program.ranks_per_node](Case c) {
      c = of_first_run(std::move(c));
      c.ranks_per_node = per_node;
      return c;
    };
  }
  const bool is_there = is_first_try && !checkpoint_.second_run.empty() &&
                        checkpoint_.second_run == identity_of_run(path) &&
                        launch_in(path).ranks == scale.ranks;
  if (!is_there) {
    if (observer_.monitor != nullptr) observer_.monitor->now.ranks = scale.ranks;
    observer_.enter(Stage::running, launches_after_replay);
    const BudgetKeeper budget(runner_.dispatcher(), effort_left().budget);
    const bool has_ended =
        WatchFolder(path, false).run(runner_, watching_.program, watching_.traces);
    throw_if_interrupted();
    if (!has_ended) throw BudgetSpent();
    checkpoint_.second_run = identity_of_run(path);
    save();
  }
  return diagnose_run(path, {});
}

void WatchedProgram::keep_command(const std::string& why_no_c) {
  const fs::path source = folder_.path / command_folder;
  Document summary = read_finding(source);
  summary["why_no_c"] = why_no_c;
  checkpoint_.finding_of.clear();
  save();
  replace_finding(folder_.path / finding_folder, read_file(source / "run.sh"),
                  fmt::format("{}\n## Why there is no C program\n\n{}\n",
                              read_file(source / "report.md"), anonymous(why_no_c)),
                  text_of(summary));
}

}  // namespace mpirepro
