#include "mpi/traits.h"

#include <algorithm>

#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

/// The regression suite's script shortens a version by the same rule.
std::string short_version(const std::string& full) {
  static const std::regex filler = pattern_of(R"( +(Version *: *|v(?=\d)))");
  return trim(std::regex_replace(full.substr(0, full.find_first_of(",\n")), filler, " "));
}

void add_threshold(const std::string& name, const std::string& value, Traits& traits) {
  // Smaller numbers count other things, and larger messages take too long.
  constexpr unsigned long long least = 128, most = 4 << 20;
  const unsigned long long bytes = std::strtoull(value.c_str(), nullptr, 10);
  std::smatch match;
  if (bytes < least || bytes > most || !std::regex_match(name, match, traits.family->threshold))
    return;
  traits.thresholds.push_back({lower_case(match[1]), static_cast<std::int64_t>(bytes)});
}

}  // namespace

std::optional<int> Traits::number_of(const std::string& name, const std::string& value) const {
  const auto known = numbers.find(name);
  if (known == numbers.end() || !known->second.contains(value)) return std::nullopt;
  return known->second.at(value);
}

bool Traits::can_simulate_nodes(const Variables& settings) const {
  for (const Variables& placement : simulated_placements) {
    for (const auto& [name, value] : placement) {
      if (settings.contains(name)) return false;
    }
  }
  return !simulated_placements.empty();
}

Variables quick_start_settings(const Traits& traits) {
  std::error_code ignored;
  for (const char* devices : {"/sys/class/infiniband", "/sys/class/cxi"}) {
    if (fs::directory_iterator(devices, ignored) != fs::directory_iterator()) return {};
  }
  Variables env = traits.family->quick_start(traits);
  env.insert({{"UCX_MEM_EVENTS", "no"}, {"HWLOC_COMPONENTS", "-pci,-linuxio"}});
  return env;
}

Traits parse_traits(std::string_view description) {
  Traits traits;
  std::vector<ControlVariable> variables;
  for (const std::string& line : split(description, "\n")) {
    Arguments fields = split(line, "\t");
    if (fields.size() == 2 && fields[0] == "version") {
      traits.full_version = first_lines(replace_all(fields[1], "|", "\n"), 4);
      traits.version = short_version(traits.full_version);
      traits.family = &family_of(traits.version);
    } else if (fields.size() == 2 && fields[0] == "persistent") {
      traits.has_persistent = fields[1] == "1";
    } else if (!fields.empty() && fields[0] == "names") {
      traits.names.insert(fields.begin() + 1, fields.end());
    } else if (fields.size() == 2 && fields[0] == "module") {
      traits.modules.emplace_back(fields[1]);
    } else if (fields.size() == 3 && fields[0] == "text") {
      traits.texts[fields[1]] = fields[2].substr(1);  // an "=" keeps an empty value from vanishing
    } else if (fields.size() == 3 && fields[0] == "amount") {
      add_threshold(fields[1], fields[2], traits);
    } else if (fields.size() >= 4 && fields[0] == "setting") {
      if (fields.size() == 4) fields.emplace_back();  // the variable has no description
      variables.push_back(
          {fields[1], fields[2], fields[3] == "1", fields[4], {fields.begin() + 5, fields.end()}});
    }
  }
  traits.family->read_variables(variables, traits);
  for (Algorithm& algorithm : traits.algorithms) {
    Variables at_launch = algorithm.env;
    traits.take_writes(at_launch);
    algorithm.is_writable = std::ranges::none_of(
        at_launch, [](const auto& setting) { return is_algorithm_variable(setting.first); });
  }
  return traits;
}

}  // namespace mpirepro
