// mpirepro keep
#include <fmt/format.h>

#include "cli.h"
#include "finding/suite.h"
#include "support/text.h"

namespace mpirepro::cli {

namespace {

void print_kept(const Kept& kept, const std::string& suite) {
  fmt::print("kept as {}, a known failure on {}: {}\n", kept.folder.string(), kept.affected,
             kept.failure);
  for (const std::string& name : kept.scripts.updated)
    fmt::print("brought {} up to date\n", (fs::path(suite) / name).string());
  for (const std::string& name : kept.scripts.edited) {
    fmt::print("left {} alone, because it has been edited; the current version is {}\n",
               (fs::path(suite) / name).string(), installed_file("suite/" + name).string());
  }
  for (const fs::path& test : kept.without_failure) {
    fmt::print(
        "{} has no known-failure.txt, and no report.md that says how it fails; run it to see "
        "the line to put there\n",
        test.string());
  }
  fmt::print(
      "run it with: cmake -S {} -B build-regressions && ctest --test-dir build-regressions\n",
      shell_quote(suite));
}

}  // namespace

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
      print_json({{"test", kept.folder.string()},
                  {"affected", kept.affected},
                  {"failure", kept.failure},
                  {"updated", kept.scripts.updated},
                  {"edited", kept.scripts.edited},
                  {"without_failure",
                   Arguments(kept.without_failure.begin(), kept.without_failure.end())}});
    } else {
      print_kept(kept, options->suite);
    }
    return fine;
  };
}

}  // namespace mpirepro::cli
