// mpirepro new
#include "case/limits.h"
#include "case/order.h"
#include "case/text.h"
#include "cli.h"
#include "workloads/workloads.h"

namespace mpirepro::cli {

Action define_new(CLI::App& command) {
  struct Options {
    std::string workload, output = "-";
    int ranks = 0;
    std::vector<std::string> settings;
  };
  const auto options = std::make_shared<Options>();
  command.add_option("workload", options->workload, "One of those that 'mpirepro workloads' lists")
      ->required();
  command.add_option("--ranks", options->ranks, "The number of ranks")
      ->required()
      ->check(CLI::Range(1, limits::ranks));
  command.add_option("--set", options->settings, "Set one of the workload's parameters")
      ->type_name("K=V")
      ->allow_extra_args(false);
  command.add_option("-o,--output", options->output,
                     "The case file to write (default: standard output)");
  return [&command, options] {
    const Case c = make_case(options->workload, options->ranks, options->settings);
    print_remarks(c);
    if (!wants_json(command) || options->output != "-")
      write_output(options->output, print_case(c));
    if (wants_json(command))
      print_json({{"file", options->output},
                  {"ranks", c.ranks},
                  {"steps", step_count(c)},
                  {"text", print_case(c)}});
    return fine;
  };
}

}  // namespace mpirepro::cli
