#include "exec/platform.h"

#include <fmt/format.h>

#include "exec/code.h"
#include "mpi/cache.h"
#include "support/text.h"

namespace mpirepro {

bool Platform::forces_algorithm_of(const Case& c) const {
  const auto forced = forced_collectives(as_variables(in_effect(c.env, inherited)), traits.family);
  const auto steps = all_steps(c);
  return std::any_of(steps.begin(), steps.end(), [&](const Step* step) {
    return step->op->family == Operation::Family::collective &&
           (forced.contains("") || forced.contains(algorithm_family(*step)));
  });
}

Platform describe_platform(Installation mpi, Site site, std::vector<fs::path> preloads,
                           std::optional<double> timeout, const Variables& given) {
  // Where the library lies and which files it reads, but not what the user's settings make it
  // offer, nor what a preload makes it say.
  Variables env = given;
  env[preload_variable] = "";
  const Traits today = parse_traits(describe_afresh(mpi, env));
  Traits traits = parse_traits(description_of(mpi));
  traits.texts = today.texts;
  Settings inherited = inherited_settings(today, given);

  std::vector<fs::path> all_preloads = preloads;
  for (const std::string& name :
       split(as_variables(in_effect(given, inherited))[preload_variable], " :"))
    all_preloads.emplace_back(name);
  std::vector<fs::path> code = today.modules;
  code.insert(code.end(), {mpi.library, installed_file("libmpirepro-worker.so")});
  for (const fs::path& preload : all_preloads) {
    const std::vector<fs::path> linked = with_libraries(preload, given);
    code.insert(code.end(), linked.begin(), linked.end());
  }
  std::string identity =
      fmt::format("{}\n{}\n{} {}\n{}", mpi.recipe, digest_of_files(code), mpi.launcher.string(),
                  shell_words(site.portable_command(1, 0)), timeout.value_or(0));
  for (const Setting& setting : inherited)
    identity += fmt::format("\n{}={}", setting.name, setting.value);
  return {std::move(mpi),        std::move(traits),    std::move(site), std::move(preloads),
          !all_preloads.empty(), std::move(inherited), timeout,         digest(identity)};
}

}  // namespace mpirepro
