// mpirepro keep
#include <fmt/core.h>

#include "cli.h"
#include "finding/suite.h"
#include "support/text.h"

namespace mpirepro::cli {

Action define_keep(CLI::App& command) {
  struct Options {
    std::string finding, suite, name;
  };
  const auto options = std::make_shared<Options>();
  command.add_option("finding", options->finding, "The folder that shrink wrote")->required();
  command.add_option("--into", options->suite, "The suite's folder, which is made if need be")
      ->required();
  command.add_option("--name", options->name, "The test's name (default: from the signature)");
  return [&command, options] {
    const Kept kept = keep_finding(options->finding, options->suite, options->name);
    if (wants_json(command)) {
      print_json({{"test", kept.folder.string()}, {"affected", kept.affected}});
    } else {
      fmt::print(
          "kept as {}, a known failure on {}\nrun it with: cmake -S {} -B build-regressions && "
          "ctest --test-dir build-regressions\n",
          kept.folder.string(), kept.affected, shell_quote(options->suite));
    }
    return fine;
  };
}

}  // namespace mpirepro::cli
