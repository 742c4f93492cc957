// mpirepro doctor
#include <fmt/format.h>

#include "cli.h"
#include "doctor/checkup.h"
#include "fuzz/engine.h"

namespace mpirepro::cli {
namespace {

void print_check(const Check& check) {
  fmt::print("{:<8} {}: {}\n", name_of(check.state), check.name, check.detail);
  if (!check.fix.empty()) fmt::print("{:<8} fix: {}\n", "", check.fix);
  (void)std::fflush(stdout);
}

/// Those that are named, or else all on PATH. An empty one is the default.
Arguments mpis_to_try(const LaunchOptions& options) {
  if (!options.mpis.empty()) return options.mpis;
  const std::vector<fs::path> wrappers = wrappers_on_path();
  return wrappers.empty() || !options.mpiexec.empty() ? Arguments{""}
                                                      : Arguments(wrappers.begin(), wrappers.end());
}

}  // namespace

Action define_doctor(CLI::App& command) {
  const auto options = std::make_shared<LaunchOptions>();
  options->add_mpi_to(command, true);
  return [&command, options] {
    Json checks = Json::array();
    Checkup checkup([&](const Check& check) {
      checks.push_back({{"name", check.name},
                        {"state", name_of(check.state)},
                        {"detail", check.detail},
                        {"fix", check.fix}});
      if (!wants_json(command)) print_check(check);
    });
    checkup.check_allocation(
        options->site(), options->work.empty() ? fs::current_path() : fs::absolute(options->work));
    LaunchOptions each = *options;
    each.timeout = 120;
    each.jobs = 1;
    for (const std::string& choice : mpis_to_try(*options)) {
      each.mpis = {choice};
      checkup.check_mpi(choice.empty() ? "MPI" : choice, [&] { return each.runner({}); });
      each.mpiexec.clear();  // it belongs to the first
    }
    checkup.check_tools(fuzz::has_engine());
    if (wants_json(command)) print_json({{"ok", !checkup.is_broken()}, {"checks", checks}});
    return checkup.is_broken() ? inconclusive : fine;
  };
}

}  // namespace mpirepro::cli
