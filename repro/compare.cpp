// mpirepro compare
#include "runner/compare.h"

#include <fmt/core.h>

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
    const Case full = options->launch.applied_to(options->input.load());
    const Case control = without_diagnostics(full);
    validate(control);
    print_remarks(full);
    if (control == full)
      fmt::print(stderr, "note: no step is marked diagnostic, so the control is the same case\n");
    Runner runner = options->launch.runner();
    Reporter reporter(command, options->launch, runner);
    reporter.monitor.now = {
        .stage = Stage::running, .ranks = full.ranks, .total = 2 * std::max(options->repeat, 3)};
    const Comparison result = compare_with_control(
        [&](bool is_control) {
          fmt::print(stderr, "running {} on {}\n", is_control ? "the control" : "with diagnostics",
                     counted(full.ranks, "rank"));
          return runner.run(runner.placed(is_control ? control : full));
        },
        options->repeat);

    Json object = {{"verdict", result.verdict}, {"advice", result.advice}};
    std::string text;
    const auto add = [&](const char* key, const char* title, const Case& c,
                         const Comparison::Arm& arm) {
      if (arm.trials == 0 && arm.verdict.detail.empty()) return;
      object[key] = to_json(c, arm.verdict);
      object[key].update({{"failures", arm.failures}, {"trials", arm.trials}});
      text += fmt::format("{} (failed {} of {}): {}", title, arm.failures, arm.trials,
                          describe(c, arm.verdict));
    };
    add("full", "with diagnostics", full, result.full);
    add("control", "control", control, result.control);
    reporter.finish(std::string(result.verdict), object);
    wants_json(command) ? print_json(object)
                        : fmt::print("{}\n{}: {}\n", text, result.verdict, result.advice);
    return result.verdict == "clean"          ? fine
           : result.verdict == "inconclusive" ? inconclusive
                                              : failure_found;
  };
}

}  // namespace mpirepro::cli
