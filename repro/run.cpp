// mpirepro run
#include <fmt/core.h>

#include "cli.h"
#include "support/text.h"

namespace mpirepro::cli {

Action define_run(CLI::App& command) {
  struct Options {
    CaseOptions input;
    LaunchOptions launch;
    int repeat = 1;
  };
  const auto options = std::make_shared<Options>();
  options->input.add_to(command, true);
  command
      .add_option("--repeat", options->repeat,
                  "Launch this often; the first failure is the verdict")
      ->check(CLI::Range(1, 1 << 30));
  options->launch.add_to(command);
  return [&command, options] {
    const Case c = options->launch.applied_to(options->input.load());
    print_remarks(c);
    Runner runner = options->launch.runner();
    Verdict verdict{Outcome::pass};
    int launches = 0;
    while (verdict.passed() && launches < options->repeat) {
      ++launches;
      fmt::print(
          stderr, "running{} on {}{}\n", options->input.control ? " the control" : "",
          counted(c.ranks, "rank"),
          options->repeat > 1 ? fmt::format(", launch {} of {}", launches, options->repeat) : "");
      verdict = runner.run(c);
    }
    if (verdict.passed() && any_step_has(c, "unsafe")) {
      fmt::print(stderr,
                 "note: the case has unsafe steps that these instruments did not notice; try "
                 "--guard-pages, --under asan or --under valgrind\n");
    }
    Json object = to_json(c, verdict);
    object.update({{"control", options->input.control}, {"launches", launches}});
    wants_json(command) ? print_json(object) : fmt::print("{}", describe(c, verdict));
    return verdict.passed() ? fine : verdict.failed() ? failure_found : inconclusive;
  };
}

}  // namespace mpirepro::cli
