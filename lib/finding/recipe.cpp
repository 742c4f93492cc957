#include "finding/recipe.h"

#include <fmt/format.h>

#include <cmath>

#include "support/text.h"

namespace mpirepro {

Recipe recipe_for(const Platform& platform, int ranks, int ranks_per_node, const Setup& setup,
                  double seconds) {
  const Site& site = platform.site;
  Recipe recipe{ranks,
                setup_on(platform.mpi, *platform.traits.family, setup),
                {},
                static_cast<int>(std::ceil(seconds)),
                site.places() ? ranks_per_node : 0};
  recipe.launcher = site.portable_command(ranks, recipe.ranks_per_node);
  for (const Setting& setting : in_effect(recipe.setup.env, platform.inherited))
    (setting.is_from_file() ? recipe.file_lines : recipe.setup.env)[setting.name] = setting.value;
  if (const auto inherited = recipe.setup.env.extract(preload_variable)) {
    // The loader searches for a bare name, and takes any other from the current folder.
    for (const std::string& name : split(inherited.mapped(), " :"))
      recipe.preloads.push_back(includes(name, "/") ? fs::absolute(name).lexically_normal().string()
                                                    : name);
  }
  recipe.preloads.insert(recipe.preloads.end(), platform.preloads.begin(), platform.preloads.end());
  return recipe;
}

Document stored_form(const Recipe& recipe, const Needs& needs) {
  const auto or_null = [](const std::optional<bool>& flag) {
    return flag ? Document(*flag) : Document();
  };
  Variables env = recipe.setup.env;
  Document settings = Document::array();
  for (const auto& [setting, is_needed] : needs.entries) {
    env.emplace(setting.name, setting.value);
    settings.push_back({{"name", setting.name},
                        {"value", setting.value},
                        {"from", name_of(setting.source)},
                        {"needed", or_null(is_needed)}});
  }
  return {{"ranks", recipe.ranks},
          {"nodes", nodes_for(recipe.ranks, recipe.ranks_per_node)},
          {"ranks_per_node", recipe.ranks_per_node},
          {"launcher", recipe.launcher},
          {"env", env},
          {"file_lines", recipe.file_lines},
          {"settings", settings},
          {"default_settings", or_null(needs.fails_by_default)},
          {"cflags", recipe.setup.cflags},
          {"preloads", recipe.preloads},
          {"malloc_checks", recipe.setup.malloc_checks},
          {"valgrind", recipe.setup.valgrind},
          {"timeout", recipe.seconds}};
}

Recipe read_recipe(const Document& finding) {
  Recipe recipe{finding.at("ranks"),
                {finding.at("cflags"), finding.at("env"), finding.at("malloc_checks"),
                 finding.at("valgrind")},
                finding.at("preloads"),
                finding.at("timeout"),
                finding.value("ranks_per_node", 0),
                finding.value("launcher", Arguments()),
                finding.value("file_lines", Variables())};
  for (const auto& [name, value] : recipe.file_lines) recipe.setup.env.erase(name);
  // A finding that lists its settings also has those of LD_PRELOAD among its preloads.
  if (finding.contains("settings")) recipe.setup.env.erase(preload_variable);
  return recipe;
}

std::string placement_of(const Recipe& recipe) {
  const int nodes = nodes_for(recipe.ranks, recipe.ranks_per_node);
  return counted(recipe.ranks, "rank") + (nodes == 1 ? "" : fmt::format(" across {} nodes", nodes));
}

}  // namespace mpirepro
