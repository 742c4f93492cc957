// mpirepro fuzz
#include <fmt/core.h>

#include <random>
#include <regex>

#include "fuzz/crew.h"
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

std::string status_line(const fuzz::Result& now, std::size_t findings) {
  const fuzz::Statistics& total = now.total;
  return fmt::format("{}, {:.0f}/s, {}{} features, {}{}{}", counted(total.executions, "case"),
                     now.rate,
                     total.functions_watched > 0 ? counted(total.functions, "function") + ", " : "",
                     total.features, counted(static_cast<long long>(findings), "finding"),
                     now.doing.empty() ? "" : "; ", now.doing);
}

/// The fuzzer shares memory with its ranks, so from a login node it becomes a step itself.
[[noreturn]] void move_to_a_node() {
  if (!environment_value("SLURM_STEP_ID").empty())
    throw std::runtime_error("this machine is not a node of the allocation; use --launcher local");
  Arguments words = {"srun",
                     "--nodes=1",
                     "--ntasks=1",
                     "--overlap",
                     "--cpu-bind=none",
                     "--mpi=none",
                     fs::read_symlink("/proc/self/exe")};
  const Arguments own = split(read_file("/proc/self/cmdline"), std::string_view("\0", 1));
  words.insert(words.end(), own.begin() + 1, own.end());
  become(words);
}

Arguments as_names(const std::vector<fs::path>& paths) { return {paths.begin(), paths.end()}; }

void print_summary(fuzz::Result result, const std::vector<fs::path>& findings,
                   const std::vector<fs::path>& pending, const std::vector<fs::path>& unproven) {
  result.doing.clear();
  fmt::print("{} in {:.0f} s\n", status_line(result, findings.size()), result.seconds);
  for (const fs::path& folder : findings) {
    const Json found = read_finding(folder);
    fmt::print("  {}\n    {}, on {}; blame: {}\n", folder.string(), found.value("signature", ""),
               counted(found.value("ranks", 0), "rank"), found.value("blame", ""));
  }
  for (const fs::path& file : pending)
    fmt::print("  {}\n    fails, and is not yet shrunk; the next run takes it up\n", file.string());
  for (const fs::path& file : unproven)
    fmt::print("  {}\n    failed, but too rarely, or not as a C program\n", file.string());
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
                  "Operations, workloads, or collectives, reductions, neighbors, windows")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--coverage,!--no-coverage", options->coverage,
                   "Watch which of the library's functions run (default: on)");
  options->launch.add_to(command, true);
  return [&command, options] {
    const LaunchOptions& launch = options->launch;
    fuzz::Plan plan{{options->out},
                    read_sizes(options->ranks),
                    fuzz::transfers_named(options->only),
                    launch.applied_to({})};
    Runner runner = launch.runner(options->out);
    if (const Site& site = runner.settings().site;
        !site.allocation().nodes.empty() && site.own_node().empty())
      move_to_a_node();
    plan.effort = {.may_probe = command.count("--no-heap-probe") == 0,
                   .others = launch.others(runner),
                   .sparing = true};
    // Valgrind runs a translation of the code, which a breakpoint does not reach.
    plan.coverage = options->coverage && plan.base.instruments.under != Under::valgrind;
    // libFuzzer takes 31 bits, and 0 for "any".
    const std::uint64_t seed =
        command.count("--seed") > 0 ? launch.seed : std::random_device()() % 1'000'000;
    plan.seed = static_cast<std::uint32_t>(seed % 2'000'000'000 + 1);

    Reporter reporter(command, launch, runner);
    Monitor& monitor = reporter.monitor;
    monitor.now = {.unit = "cases", .seconds_allowed = options->seconds};
    fuzz::Result result;
    {
      Progress& progress = reporter.progress;
      progress.note(fmt::format(
          "fuzzing {} with --seed {}{}", runner.traits().version, seed,
          options->coverage && !plan.coverage ? "; there is no coverage under valgrind" : ""));
      result = run_crew(runner, plan, std::max(launch.jobs, 1), options->seconds,
                        {[&](const std::string& text) { progress.note(text); },
                         [&](const fuzz::Result& now) {
                           const std::size_t findings =
                               fuzz::findings_in(plan.folders.findings).size();
                           progress.status(status_line(now, findings));
                           monitor.folder = plan.folders.root;
                           monitor.now.stage = now.doing.empty() ? Stage::fuzzing : Stage::triage;
                           monitor.now.detail = now.doing;
                           monitor.now.done = now.total.executions;
                           monitor.now.findings = findings;
                           if (now.total.ranks > 0) monitor.now.ranks = now.total.ranks;
                           monitor.update();
                         }});
    }
    const auto findings = fuzz::findings_in(plan.folders.findings);
    const auto pending = files_in(plan.folders.pending, ".mpir");
    const auto unproven = files_in(plan.folders.unproven, ".mpir");
    const fuzz::Statistics& total = result.total;
    monitor.now.done = total.executions;
    monitor.now.findings = findings.size();
    Json object({{"executions", total.executions},
                 {"seconds", result.seconds},
                 {"findings", as_names(findings)},
                 {"pending", as_names(pending)},
                 {"unproven", as_names(unproven)},
                 {"seed", seed},
                 {"rate", result.rate},
                 {"seconds_in_triage", total.seconds_in_triage},
                 {"functions", total.functions_watched > 0 ? Json(total.functions) : Json()},
                 {"features", total.features},
                 {"dismissed", total.dismissed},
                 {"inconclusive", total.inconclusive},
                 {"interrupted", result.interrupted}});
    if (!result.interrupted) reporter.finish("the time is up", object);
    reporter.progress.clear();
    wants_json(command) ? print_json(object) : print_summary(result, findings, pending, unproven);
    if (result.interrupted) return inconclusive;
    if (!findings.empty() || !pending.empty()) return failure_found;
    return total.executions == 0 || !unproven.empty() ? inconclusive : fine;
  };
}

}  // namespace mpirepro::cli
