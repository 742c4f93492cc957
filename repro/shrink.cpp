// mpirepro shrink
#include <fmt/format.h>

#include "finding_text.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

/// Runs `work` with its progress shown. If it is cut short, the error says how to resume.
void work_with_progress(const fs::path& folder, const Effort& effort, Reporter& reporter,
                        const std::function<void(const Observer&)>& work) {
  Monitor& monitor = reporter.monitor;
  const auto stopped = [&](const char* cause, const char* advice) {
    const fs::path best = folder / (fs::exists(folder / "case.mpir") ? "case.mpir" : "run.sh");
    monitor.finish(Stage::interrupted, cause);
    return std::runtime_error(fmt::format(
        "{}; {}{}", cause,
        fs::exists(best) ? fmt::format("the best so far is {}; ", best.string()) : "", advice));
  };
  try {
    work(observer_for(reporter, effort.budget));
  } catch (const BudgetSpent&) {
    throw stopped("the budget was spent before a proof", "run it again with more to resume");
  } catch (const Interrupted&) {
    throw stopped("interrupted", "run the same command to resume");
  } catch (const CannotWrite& error) {
    throw std::runtime_error(
        fmt::format("{}; mend that, and run the same command to resume", error.what()));
  } catch (const std::exception& error) {
    monitor.now.detail = error.what();
    throw;
  }
}

struct ShrinkOptions {
  CaseOptions input;
  LaunchOptions launch;
  std::string out, budget, fails_with;
  std::vector<std::string> ranges;
  double hang_after = Command().stall_seconds;
  int attempts = Effort().attempts;

  [[nodiscard]] Effort effort(const CLI::App& command) const {
    return {
        .attempts = attempts, .budget = budget_of(command, budget), .label = label_by_catalogue};
  }
};

Status show_finding(const CLI::App& command, const std::string& json, const std::string& text,
                    Reporter& reporter) {
  Json object = parse_document(json);
  reporter.monitor.now.findings = 1;
  reporter.finish(object["complete"] == true ? "the finding is written"
                                             : "the budget is spent, and the finding is written",
                  object);
  wants_json(command) ? print_json(object) : fmt::print("{}", text);
  return fine;
}

Status show_no_failure(const CLI::App& command, const Case& c, const Verdict& verdict,
                       const Runner& runner, Reporter& reporter) {
  const char* input = program_of(command).empty() ? "case" : "command";
  Json object = to_json(c, verdict);
  object["lost"] = runner.spent().lost;
  reporter.monitor.now.detail = verdict.summary();
  if (verdict.passed()) reporter.finish(fmt::format("the {} does not fail", input), object);
  reporter.progress.clear();
  if (wants_json(command)) {
    print_json(object);
  } else if (verdict.passed()) {
    fmt::print(
        "the {} passed {}, so there is nothing to shrink; try --attempts for a rare failure\n",
        input, counted(runner.spent().launches, "launch"));
  } else {
    fmt::print("{}", describe(c, verdict));
  }
  return verdict.passed() ? does_not_fail : inconclusive;
}

Status shrink_case(const CLI::App& command, const ShrinkOptions& options) {
  if (options.input.path.empty())
    throw std::invalid_argument("give a case to shrink, or a command after --");
  for (const char* option : {"--param", "--fails-with", "--hang-after"}) {
    if (command.count(option) > 0)
      throw std::invalid_argument(
          fmt::format("{} is for a command after --, not for a case", option));
  }
  protect_inputs("--telemetry-log", options.launch.telemetry_log, {options.input.file()});
  const Case c = options.launch.applied_to(options.input.load());
  print_remarks(c);
  const fs::path folder = options.out;
  Effort effort = options.effort(command);
  effort.may_probe = command.count("--no-heap-probe") == 0 || c.instruments.heap_probe;
  Runner runner = options.launch.runner(c.env, folder);
  effort.others = options.launch.others_to_survey(runner);
  Reporter reporter(command, options.launch, runner);
  Investigation result;
  work_with_progress(folder, effort, reporter, [&](const Observer& observer) {
    result = investigate(runner, c, folder, effort, observer);
  });
  if (result.finding)
    return show_finding(command, result.json, summarise(*result.finding, folder, runner), reporter);
  if (result.original.failed()) {
    throw std::runtime_error(
        fmt::format("{} fails under mpirepro run, but no C program made from it does, so there "
                    "is no proven finding",
                    (folder / "case.mpir").string()));
  }
  return show_no_failure(command, c, result.original, runner, reporter);
}

Status shrink_command(const CLI::App& command, const ShrinkOptions& options) {
  if (!options.input.path.empty())
    throw std::invalid_argument("give a case or a command after --, not both");
  if (options.input.ranks == 0)
    throw std::invalid_argument("a command needs --ranks, the size at which it fails");
  Command pattern = options.launch.command(command, options.input.ranks);
  protect_inputs("--telemetry-log", options.launch.telemetry_log, pattern.words);
  pattern.fails_with = options.fails_with;
  pattern.stall_seconds = options.hang_after;
  std::vector<Range> ranges;
  std::transform(options.ranges.begin(), options.ranges.end(), std::back_inserter(ranges),
                 parse_range);
  const fs::path folder = options.out;
  const Effort effort = options.effort(command);
  Runner runner = options.launch.runner(options.launch.applied_to({}).env, folder);
  Reporter reporter(command, options.launch, runner);
  CommandInvestigation found;
  work_with_progress(folder, effort, reporter, [&](const Observer& observer) {
    found = investigate(runner, pattern, ranges, folder, effort, observer);
  });
  const ShrunkScale& shrunk = found.shrunk;
  if (found.json.empty())
    return show_no_failure(command, {.ranks = pattern.ranks}, shrunk.original, runner, reporter);
  return show_finding(command, found.json, summarise(found, pattern.ranks, folder, runner.spent()),
                      reporter);
}

}  // namespace

Action define_shrink(CLI::App& command) {
  const auto options = std::make_shared<ShrinkOptions>();
  options->input.add_to(command, true);
  command.get_option("case")->required(false);
  command.add_option("--out", options->out, "The finding's folder")->required();
  command
      .add_option("--attempts", options->attempts,
                  "How often the input must pass to count as not failing")
      ->capture_default_str()
      ->check(CLI::Range(1, 1 << 30));
  add_budget_option(command, options->budget);
  command
      .add_option("--param", options->ranges,
                  "An integer to lower, which stands in the command as {NAME}")
      ->type_name("NAME=HIGH..LOW")
      ->allow_extra_args(false);
  command
      .add_option("--fails-with", options->fails_with,
                  "The command also fails if it prints a line that matches this")
      ->type_name("REGEX");
  add_hang_option(command, options->hang_after);
  options->launch.add_to(command, true);
  return [&command, options] {
    return program_of(command).empty() ? shrink_case(command, *options)
                                       : shrink_command(command, *options);
  };
}

}  // namespace mpirepro::cli
