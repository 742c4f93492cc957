// mpirepro check
#include <fmt/format.h>

#include "check/label.h"
#include "check/render.h"
#include "check/result.h"
#include "cli.h"
#include "progress.h"

namespace mpirepro::cli {
namespace {

struct CheckOptions {
  LaunchOptions launch;
  std::string junit, baseline;
  double seconds = 100;
};

/// All are found before any is run, so a wrong name costs no time.
std::vector<Runner> runners_of(LaunchOptions launch) {
  // A launch spends most of its time waiting for the library to start.
  constexpr int local_jobs = 3;
  // The slowest reproducer makes a thousand windows. A busy cluster is slow to start any job.
  constexpr double local_timeout = 15, remote_timeout = 120;
  const bool is_remote = launch.site().is_remote();
  if (launch.jobs == 0 && !is_remote) launch.jobs = local_jobs;
  if (launch.timeout == 0) launch.timeout = is_remote ? remote_timeout : local_timeout;
  if (!is_remote) launch.launcher = "local";  // also for the MPIs that lose --mpiexec below
  std::vector<Runner> runners;
  for (const std::string& mpi : launch.mpis.empty() ? Arguments{""} : Arguments(launch.mpis)) {
    launch.mpis = {mpi};
    runners.push_back(launch.runner({}));
    launch.mpiexec.clear();  // it belongs to the first
  }
  return runners;
}

}  // namespace

std::optional<KnownAs> label_by_catalogue(const Failing& minimal, Executor& executor) {
  static const std::vector<check::Entry> catalogue = check::read_catalogue();
  return check::label_of(minimal, catalogue, executor);
}

Action define_check(CLI::App& command) {
  const auto options = std::make_shared<CheckOptions>();
  command.add_option("--junit", options->junit, "Also write the result as JUnit XML")
      ->type_name("FILE");
  command
      .add_option("--baseline", options->baseline,
                  "An earlier --json; only a bug that it lacks gives exit status 1")
      ->type_name("FILE");
  command
      .add_option("--time", options->seconds,
                  "For each MPI; the sweep gets what the known bugs leave")
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(CLI::Range(0.0, 1e9));
  options->launch.add_mpi_to(command, true);
  options->launch.add_limits_to(command);
  command.get_option("--jobs")->description(
      "The most launches at once (default: 3, or as many as fill the allocation)");
  return [&command, options] {
    protect_inputs("--junit", options->junit, {options->baseline});
    std::optional<check::Baseline> baseline;
    if (command.count("--baseline") > 0) baseline.emplace(options->baseline);
    const std::vector<check::Entry> catalogue = check::read_catalogue();
    Progress progress;
    Json mpis = Json::array();
    std::vector<Runner> runners = runners_of(options->launch);
    for (Runner& runner : runners) {
      try {
        progress.note("checking " + runner.traits().version);
        mpis.push_back(check::check_mpi(runner, catalogue, options->seconds,
                                        [&](const std::string& text) { progress.status(text); }));
      } catch (const std::runtime_error& error) {
        if (runners.size() == 1 || was_interrupted()) throw;
        progress.note(
            fmt::format("leaving out {}: {}", runner.mpi().wrapper.string(), error.what()));
      }
    }
    progress.clear();
    const Json result = check::result_of(mpis, baseline, mpis.size() == runners.size());
    if (options->junit != "-")
      wants_json(command) ? print_json(result) : fmt::print("{}", check::as_table(result));
    if (!write_also(options->junit, [&] { return check::as_junit(result); })) return inconclusive;
    return status_of(result);
  };
}

}  // namespace mpirepro::cli
