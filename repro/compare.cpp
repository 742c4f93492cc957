// mpirepro compare
#include "exec/compare.h"

#include <fmt/format.h>

#include "case/analysis.h"
#include "reporter.h"
#include "support/text.h"

namespace mpirepro::cli {

Action define_compare(CLI::App& command) {
  struct Options {
    CaseOptions input;
    LaunchOptions launch;
    int repeat = 1;
  };
  const auto options = std::make_shared<Options>();
  options->input.add_to(command, false);
  command
      .add_option("--repeat", options->repeat,
                  "Launch each side this often before it counts as passing")
      ->check(CLI::Range(1, 1 << 30));
  options->launch.add_to(command, false);
  return [&command, options] {
    protect_inputs("--telemetry-log", options->launch.telemetry_log, {options->input.file()});
    const Case full = options->launch.applied_to(options->input.load());
    const Case control = without_diagnostics(full);
    validate(control);
    print_remarks(full);
    if (control == full)
      fmt::print(stderr, "note: no step is marked diagnostic, so the control is the same case\n");
    Runner runner = options->launch.runner(full.env);
    Reporter reporter(command, options->launch, runner);
    reporter.monitor.now = {.stage = Stage::running,
                            .ranks = full.ranks,
                            .total = std::int64_t{2} * std::max(options->repeat, 3)};
    const Case placed_full = runner.placed(full);
    WrappedExecutor announcing(runner, [&](const Subject& subject, const Conditions& conditions) {
      fmt::print(stderr, "running {} on {}\n",
                 std::get<Case>(subject) == placed_full ? "with diagnostics" : "the control",
                 counted(full.ranks, "rank"));
      return runner.run(subject, conditions);
    });
    const Comparison result =
        compare_with_control(announcing, placed_full, runner.placed(control), options->repeat);

    Json object = {{"verdict", result.name()}, {"advice", result.advice()}};
    std::string text;
    const auto add = [&](const char* key, const char* title, const Case& c, const Estimate& arm) {
      if (arm.trials == 0 && !arm.gave_up) return;
      const Verdict& verdict = arm.gave_up ? arm.last : arm.verdict();
      object[key] = to_json(c, verdict);
      object[key].update({{"failures", arm.failures}, {"trials", arm.trials}});
      text += fmt::format("{} (failed {} of {}): {}", title, arm.failures, arm.trials,
                          describe(c, verdict));
    };
    add("full", "with diagnostics", full, result.full);
    add("control", "control", control, result.control);
    reporter.finish(std::string(result.name()), object);
    wants_json(command) ? print_json(object)
                        : fmt::print("{}\n{}: {}\n", text, result.name(), result.advice());
    return status_of(result.outcome());
  };
}

}  // namespace mpirepro::cli
