#include "exec/slurm_plugin.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

/// `none` is the default of a site that has chosen nothing, and suits only a library that links
/// Slurm's own PMI.
constexpr const char* no_plugin = "none";

constexpr double seconds_for_an_answer = 20;

}  // namespace

std::string plugin_of_site() {
  if (std::string named = environment_value("SLURM_MPI_TYPE"); !named.empty()) return named;
  static const std::regex line = pattern_of(R"(\nMpiDefault *= *(\w+))");
  const std::string config =
      capture({"scontrol", "show", "config"}, {}, seconds_for_an_answer).output;
  std::smatch match;
  return std::regex_search(config, match, line) && match[1] != no_plugin ? match.str(1) : "";
}

Arguments listed_plugins(std::string_view listing) {
  // Slurm before 22.05 begins each line with "srun: ". Headings have several words.
  static const std::regex form = pattern_of(R"((?:srun:)?\s*([a-z]\w*)\s*)");
  Arguments plugins;
  for (const std::string& line : split(listing, "\n")) {
    if (std::smatch match; std::regex_match(line, match, form)) plugins.push_back(match[1]);
  }
  return plugins;
}

std::string choose_plugin(const std::string& usual,
                          const std::function<bool(const std::string&)>& works,
                          const std::function<void(const std::string&)>& note) {
  const std::string of_site = plugin_of_site();
  std::string first = of_site.empty() ? usual : of_site;
  if (works(first)) return first;
  Arguments others =
      listed_plugins(capture({"srun", "--mpi=list"}, {}, seconds_for_an_answer).output);
  std::erase(others, first);
  std::ranges::stable_sort(others, {}, [&](const std::string& plugin) {
    return std::pair(plugin != usual, plugin == no_plugin);
  });
  const auto found = std::ranges::find_if(others, works);
  if (found == others.end()) return first;
  note(fmt::format("srun --mpi={}{} does not start its ranks as one job; using --mpi={}", first,
                   of_site.empty() ? "" : ", the site's choice,", *found));
  return *found;
}

}  // namespace mpirepro
