// mpirepro fuzz
#include <fmt/format.h>

#include <cmath>
#include <random>
#include <regex>

#include "fuzz/engine.h"
#include "fuzz/pool.h"
#include "fuzz/selection.h"
#include "reporter.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

/// From "1-4,7", largest first: most bugs that show on few ranks show on more too.
std::vector<int> read_sizes(const std::string& text) {
  constexpr int most_ranks = 1024;
  static const std::regex range(R"(\s*(\d{1,9})(?:\s*(?:-|\.\.)\s*(\d{1,9}))?\s*)");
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

std::string status_line(const fuzz::Result& now) {
  const fuzz::Statistics& total = now.total;
  std::string line = fmt::format("{}, {:.0f}/s, ", counted(total.executions, "case"), now.rate);
  if (total.is_sweeping) line += fmt::format("{:.0f}% swept, ", 100 * total.sweep.share_covered());
  if (const auto [unit, reached] = total.coverage; unit != Coverage::Unit::none)
    line += counted(reached, unit == Coverage::Unit::edge ? "edge" : "function") + ", ";
  return line + fmt::format("{} features, {}{}{}", total.features,
                            counted(std::ssize(now.findings), "finding"),
                            now.doing.empty() ? "" : "; ", now.doing);
}

Arguments as_names(const std::vector<fs::path>& paths) { return {paths.begin(), paths.end()}; }

void print_summary(fuzz::Result result) {
  result.doing.clear();
  result.total.is_sweeping = false;
  fmt::print("{} in {:.0f} s\n", status_line(result), result.seconds);
  for (const fs::path& folder : result.findings) {
    const Json found = read_finding(folder);
    fmt::print("  {}\n    {}, on {}{}; blame: {}\n", folder.string(), found.value("signature", ""),
               counted(found.value("ranks", 0), "rank"),
               found.value("default_settings", Json()) == true ? " with default settings" : "",
               found.value("blame", ""));
    if (const Json location = found.value("location", Json()); location.is_string())
      fmt::print("    in {}\n", location.get<std::string>());
    for (const fs::path& special : fuzz::findings_in(folder / fuzz::special_cases_folder))
      fmt::print("    with the special case {}\n", special.filename().string());
    if (found.contains("awaits_survey"))
      fmt::print("    proven; the next run tries other MPIs and looks for a workaround\n");
  }
  for (const fs::path& file : result.pending)
    fmt::print("  {}\n    fails, and is not yet proven; the next run takes it up\n", file.string());
  for (const fs::path& file : result.unproven)
    fmt::print("  {}\n    failed, but too rarely, or not as a C program\n", file.string());
  if (result.total.unreplayed > 0) {
    fmt::print("{} did not show alone; a longer --time would replay the cases that went before.\n",
               counted(result.total.unreplayed, "failure"));
  }
  const fuzz::Tally& sweep = result.total.sweep;
  fmt::print(
      "The sweep has covered {:.0f}% of its combinations: {} pass, {} are blocked, {} are "
      "still to try.\n",
      std::floor(100 * sweep.share_covered()), sweep.covered, sweep.blocked, sweep.open);
  if (!result.total.avoided.empty()) fmt::print("Left out, to keep away from known failures:\n");
  for (const fuzz::Avoided& avoided : result.total.avoided)
    fmt::print("  {} with {}\n", counted(avoided.cases, "case"), fmt::join(avoided.trigger, ", "));
}

Json as_json(const fuzz::Result& result, std::uint64_t seed) {
  const fuzz::Statistics& total = result.total;
  const auto reached = [&](Coverage::Unit unit) {
    return total.coverage.unit == unit ? Json(total.coverage.reached) : Json();
  };
  Json avoided = Json::array();
  for (const auto& [trigger, finding, cases] : total.avoided) {
    avoided.push_back({{"trigger", trigger},
                       {"finding", finding.empty() ? Json() : Json(finding)},
                       {"cases", cases}});
  }
  return {{"executions", total.executions},
          {"calls", total.calls},
          {"bytes", total.bytes},
          {"seconds", result.seconds},
          {"findings", as_names(result.findings)},
          {"pending", as_names(result.pending)},
          {"unproven", as_names(result.unproven)},
          {"seed", seed},
          {"rate", result.rate},
          {"seconds_in_triage", total.seconds_in_triage},
          {"functions", reached(Coverage::Unit::function)},
          {"edges", reached(Coverage::Unit::edge)},
          {"features", total.features},
          {"sweep",
           {{"share_covered", total.sweep.share_covered()},
            {"covered", total.sweep.covered},
            {"blocked", total.sweep.blocked},
            {"open", total.sweep.open}}},
          {"avoided", avoided},
          {"dismissed", total.dismissed},
          {"unreplayed", total.unreplayed},
          {"inconclusive", total.inconclusive},
          {"interrupted", result.interrupted}};
}

}  // namespace

Action define_fuzz(CLI::App& command) {
  struct Options {
    LaunchOptions launch;
    std::string ranks = "1-4", out;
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
  options->launch.add_to(command, true);
  return [&command, options] {
    const LaunchOptions& launch = options->launch;
    fuzz::Plan plan{{options->out},
                    read_sizes(options->ranks),
                    fuzz::transfers_named(options->only),
                    launch.applied_to({})};
    Runner runner = launch.runner(plan.base.env, options->out);
    plan.effort = {.may_probe = command.count("--no-heap-probe") == 0,
                   .others = launch.others_to_survey(runner),
                   .sparing = true};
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
    Json object = as_json(result, seed);
    if (!result.interrupted) reporter.finish("the time is up", object);
    reporter.progress.clear();
    wants_json(command) ? print_json(object) : print_summary(result);
    return status_of(result.outcome());
  };
}

}  // namespace mpirepro::cli
