// mpirepro fuzz
#include <fmt/format.h>

#include <random>
#include <regex>

#include "fuzz/baseline.h"
#include "fuzz/engine.h"
#include "fuzz/selection.h"
#include "fuzz_text.h"
#include "reporter.h"
#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

/// From "1-4,7", largest first: most bugs that show on few ranks show on more too.
std::vector<int> read_sizes(const std::string& text) {
  constexpr int most_ranks = 1024;
  static const std::regex range = pattern_of(R"(\s*(\d{1,9})(?:\s*(?:-|\.\.)\s*(\d{1,9}))?\s*)");
  std::set<int> sizes;
  for (const std::string& part : split(text, ",")) {
    std::smatch match;
    const bool is_range = std::regex_match(part, match, range);
    const int low = is_range ? std::stoi(match[1]) : 0;
    const int high = match[2].matched ? std::stoi(match[2]) : low;
    if (low < 1 || high < low || high > most_ranks) {
      sizes.clear();
      break;
    }
    for (int size = low; size <= high; ++size) sizes.insert(size);
  }
  if (sizes.empty())
    throw std::invalid_argument(
        fmt::format("--ranks {}: write counts from 1 to {}, such as 1-4,7", text, most_ranks));
  return {sizes.rbegin(), sizes.rend()};
}

/// A log of an earlier run may lie in the folder too, and is appended to.
Arguments files_of_campaign(const fs::path& folder) {
  const std::vector<fs::path> files = files_in(folder, ".json");
  return {files.begin(), files.end()};
}

}  // namespace

Action define_fuzz(CLI::App& command) {
  struct Options {
    LaunchOptions launch;
    std::string ranks = "1-4", out, junit, baseline;
    std::vector<std::string> only;
    double seconds = 600;
    bool coverage = true;
  };
  const auto options = std::make_shared<Options>();
  command.add_option("--out", options->out, "The folder of the corpus and the findings")
      ->required();
  command.add_option("--ranks", options->ranks, "The rank counts, such as 1-4,7")
      ->capture_default_str();
  command.add_option("--time", options->seconds, "How long to run, shrinking included")
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(CLI::Range(0.1, 1e9));
  command
      .add_option("--only", options->only,
                  "Operations, workloads, or collectives, reductions, neighbors, windows, messages")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--coverage,!--no-coverage", options->coverage,
                   "Watch which of the library's code runs (default: on)");
  command.add_option("--junit", options->junit, "Also write the result as JUnit XML")
      ->type_name("FILE");
  command
      .add_option("--baseline", options->baseline,
                  "The folder of an earlier fuzz; only a bug that it lacks gives exit status 1")
      ->type_name("FOLDER");
  options->launch.add_to(command, true);
  command.get_option("--jobs")->description("Fuzzers at once (default: 1)");
  return [&command, options] {
    const LaunchOptions& launch = options->launch;
    for (const std::string& folder : {options->out, options->baseline})
      protect_folder("--junit", options->junit, folder);
    protect_inputs("--telemetry-log", launch.telemetry_log, files_of_campaign(options->out));
    fuzz::Plan plan{{options->out},
                    read_sizes(options->ranks),
                    fuzz::transfers_named(options->only),
                    launch.applied_to({})};
    Runner runner = launch.runner(plan.base.env, options->out);
    plan.effort = {.may_probe = command.count("--no-heap-probe") == 0,
                   .others = launch.others_to_survey(runner),
                   .sparing = true,
                   .label = label_by_catalogue};
    std::optional<fuzz::Baseline> baseline;
    if (command.count("--baseline") > 0)
      baseline.emplace(options->baseline, runner.traits(),
                       fuzz::grammar_of(runner.traits(), plan.transfers, {}));
    plan.seconds = options->seconds;
    plan.coverage = options->coverage;
    plan.jobs = std::max(launch.jobs, 1);
    const std::uint64_t seed =
        command.count("--seed") > 0 ? launch.seed : std::random_device()() % 1'000'000;
    plan.seed = fuzz::engine_seed(seed);

    Reporter reporter(command, launch, runner);
    Monitor& monitor = reporter.monitor;
    monitor.now = {.unit = "cases", .seconds_allowed = options->seconds};
    Progress& progress = reporter.progress;
    progress.note(fmt::format("fuzzing {} with --seed {}", runner.traits().version, seed));
    const auto show_progress = [&](const fuzz::Result& now) {
      progress.status(status_line(now));
      monitor.folder = plan.folders.root;
      monitor.now.stage = now.doing.empty() ? Stage::fuzzing : Stage::triage;
      monitor.now.detail = now.doing;
      monitor.now.done = now.total.executions;
      monitor.now.findings = now.findings.size();
      if (now.total.ranks > 0) monitor.now.ranks = now.total.ranks;
      monitor.update();
    };
    const fuzz::Result result = run_pool(
        runner, plan, {[&](const std::string& text) { progress.note(text); }, show_progress});
    const fuzz::Statistics& total = result.total;
    monitor.now.done = total.executions;
    monitor.now.findings = result.findings.size();
    const NewBugs new_bugs = baseline ? baseline->lacks(plan.folders) : NewBugs();
    Json object = as_json(result, seed, new_bugs);
    if (!result.interrupted) reporter.finish("the time is up", object);
    reporter.progress.clear();
    const Uninterrupted finishing;
    if (options->junit != "-") {
      wants_json(command) ? print_json(object)
                          : fmt::print("{}", summary_of(result, plan.folders, new_bugs));
    }
    if (!write_also(options->junit, [&] { return as_junit(result, plan.folders, new_bugs); }))
      return inconclusive;
    if (!new_bugs) return status_of(result.outcome());
    return !result.has_run() ? inconclusive : new_bugs->empty() ? fine : failure_found;
  };
}

}  // namespace mpirepro::cli
