// mpirepro run
#include <fmt/format.h>

#include "reporter.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

struct RunOptions {
  CaseOptions input;
  LaunchOptions launch;
  int repeat = 1;
};

/// The first verdict that is no pass, and the launches made.
std::pair<Verdict, int> run_repeatedly(Runner& runner, const Case& c, const RunOptions& options,
                                       Reporter& reporter) {
  Snapshot& now = reporter.monitor.now;
  now.stage = Stage::running;
  now.ranks = c.ranks;
  reporter.update();
  now.total = options.repeat * std::max<std::int64_t>(std::ssize(options.launch.mpis), 1);
  int launches = 0;
  WrappedExecutor announcing(runner, [&](const Subject& subject, const Conditions& conditions) {
    ++launches;
    fmt::print(
        stderr, "running{} on {}{}\n", options.input.control ? " the control" : "",
        counted(c.ranks, "rank"),
        options.repeat > 1 ? fmt::format(", launch {} of {}", launches, options.repeat) : "");
    return runner.run(subject, conditions);
  });
  const Estimate estimate =
      measure(announcing, {c}, {}, until_failure(options.repeat).without_retries());
  runner.expect({});
  return {estimate.last, launches};
}

/// It fails if any MPI does, and passes only if all do.
Status run_on_each(const CLI::App& command, const Case& c, Runner& first, const RunOptions& options,
                   Reporter& reporter) {
  const auto others = options.launch.others(first);
  std::vector<Runner*> runners = {&first};
  for (const auto& other : others) runners.push_back(other.get());
  if (!first.options().preloads.empty())
    fmt::print(stderr, "note: only the first MPI gets the preloads\n");
  std::vector<Reading> rows;
  Json each = Json::array();
  Verdict worst{Outcome::pass};
  int total = 0;
  for (Runner* runner : runners) {
    const auto [verdict, launches] = run_repeatedly(*runner, c, options, reporter);
    rows.push_back({runner->traits().version, verdict});
    each.push_back({{"mpi", runner->traits().version}, {"launches", launches}});
    each.back().update(to_json(c, verdict));
    worst = graver_of(worst, verdict);
    total += launches;
  }
  Json object = to_json(c, worst);
  object.update({{"control", options.input.control},
                 {"launches", total},
                 {"mpis", each},
                 {"lost", first.spent().lost}});
  reporter.finish(worst.summary(), object);
  wants_json(command) ? print_json(object) : fmt::print("{}", mpi_table(rows, ""));
  return status_of(worst.outcome);
}

}  // namespace

Action define_run(CLI::App& command) {
  const auto options = std::make_shared<RunOptions>();
  options->input.add_to(command, true);
  command
      .add_option("--repeat", options->repeat,
                  "Launch this often; the first failure is the verdict")
      ->check(CLI::Range(1, 1 << 30));
  options->launch.add_to(command, true);
  return [&command, options] {
    protect_inputs("--telemetry-log", options->launch.telemetry_log, {options->input.file()});
    const Case given = options->launch.applied_to(options->input.load());
    print_remarks(given);
    Runner runner = options->launch.runner(given.env);
    const Case c = runner.placed(given);
    Reporter reporter(command, options->launch, runner);
    if (options->launch.mpis.size() > 1) return run_on_each(command, c, runner, *options, reporter);
    const auto [verdict, launches] = run_repeatedly(runner, c, *options, reporter);
    if (verdict.passed() && any_step_has(c, "unsafe")) {
      fmt::print(stderr,
                 "note: the case has unsafe steps that these instruments did not notice; try "
                 "--guard-pages, --under asan or --under valgrind\n");
    }
    Json object = to_json(c, verdict);
    object.update({{"control", options->input.control},
                   {"launches", launches},
                   {"lost", runner.spent().lost}});
    reporter.finish(verdict.summary(), object);
    wants_json(command) ? print_json(object) : fmt::print("{}", describe(c, verdict));
    return status_of(verdict.outcome);
  };
}

}  // namespace mpirepro::cli
