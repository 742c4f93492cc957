#include "mpi/traits.h"

#include <regex>

#include "support/text.h"

namespace mpirepro {
namespace {

using Part = Detour::Part;

constexpr std::string_view mca_prefix = "OMPI_MCA_";
/// Without it Open MPI ignores the algorithms of its tuned component. Alone it changes nothing.
constexpr const char* dynamic_rules = "OMPI_MCA_coll_tuned_use_dynamic_rules";
/// From MPICH 4.1 the device's own collectives take over from a forced one after a few calls.
constexpr const char* device_collectives = "MPIR_CVAR_DEVICE_COLLECTIVES";

struct Described {
  std::string name, value;
  bool writable;
  std::string description;
  Arguments choices;  ///< "number=name"
};

/// The regression suite's CMake shortens a version by the same rule.
std::string short_version(const std::string& full) {
  static const std::regex filler(R"( +(Version *: *|v(?=\d)))");
  return trim(std::regex_replace(full.substr(0, full.find_first_of(",\n")), filler, " "));
}

void add_open_mpi_algorithms(const Described& setting, Traits& traits) {
  static const std::regex pattern("coll_(tuned|libnbc)_(\\w+)_algorithm");
  std::smatch match;
  if (!std::regex_match(setting.name, match, pattern)) return;
  const std::string variable = std::string(mca_prefix) + setting.name;
  for (const std::string& text : setting.choices) {
    const Arguments choice = split(text, "=");
    static const std::regex number(R"([1-9]\d{0,8})");
    if (choice.size() != 2 || !std::regex_match(choice[0], number)) continue;
    Algorithm algorithm{match[2], choice[1], {{variable, choice[0]}}};
    if (match[1] == "tuned") algorithm.env[dynamic_rules] = "1";
    traits.algorithms.push_back(std::move(algorithm));
    if (setting.writable) traits.numbers[variable][choice[0]] = std::stoi(choice[0]);
  }
}

void add_open_mpi_components(const std::vector<Described>& settings, Traits& traits) {
  static const std::regex pattern("(coll|op|osc|btl)_(\\w+)_major_version");
  const auto any_setting = [&](const std::string& prefix, const auto& test) {
    return std::any_of(settings.begin(), settings.end(),
                       [&](const Described& s) { return s.name.starts_with(prefix) && test(s); });
  };
  for (const Described& setting : settings) {
    std::smatch match;
    if (!std::regex_match(setting.name, match, pattern)) continue;
    const std::string framework = match[1];
    const std::string name = match[2];
    const std::string prefix = setting.name.substr(0, setting.name.rfind("major_version"));
    const std::string variable = std::string(mca_prefix) + framework;
    const auto add = [&](Part part, const std::string& value) {
      traits.detours.push_back({part, {{variable, value}}});
    };
    // Excluding one component would let in those that the site has excluded, so windows get a
    // list. Only sm makes shared windows.
    if (framework == "osc" && name != "sm" && name != "monitoring")
      add(Part::windows, "sm," + name);
    if (framework == "op") add(Part::reductions, "^" + name);
    if (framework == "btl" && name == "tcp") add(Part::transport, "self,tcp");
    if (framework == "coll" &&
        any_setting(prefix, [](const Described& s) { return s.name.ends_with("_algorithm"); }) &&
        !any_setting(prefix + "priority", [](const Described& s) { return s.value == "0"; }))
      add(Part::collectives, "^" + name);
  }
}

/// Some builds of MPICH 4.0 have lost the line ends, so each name is glued to the word before it.
Arguments lines_of(const std::string& description) {
  static const std::regex glued(
      R"( (\w*\)|algorithms\.|algorithms(?=sched_)|algorithm|Tree|Allgather|collectives|primitives|phase|receives|allreduce|barrier|bcast|reduce)([a-z][a-z0-9_]* +- ))");
  return split(
      includes(description, "|") ? description : std::regex_replace(description, glued, " $1|$2"),
      "|");
}

void add_mpich_setting(const Described& setting, Traits& traits) {
  static const std::regex pattern("MPIR_CVAR_(\\w+?)(_POSIX|_OFI)?_INTRA_ALGORITHM");
  static const std::regex choice(R"(^([a-z][a-z0-9_]*) +- )");
  if (setting.name == "MPIR_CVAR_NOLOCAL")
    traits.detours.push_back({Part::transport, {{setting.name, "1"}}});
  if (setting.name == device_collectives)
    traits.detours.push_back({Part::collectives, {{setting.name, "none"}}});
  std::smatch match;
  const bool is_algorithm = std::regex_match(setting.name, match, pattern);
  if (setting.name != device_collectives && (!is_algorithm || match[2] == "_OFI")) return;
  // MPICH has no enums: each line of the description begins with a name, and they count from 0.
  std::map<std::string, int>& numbers = traits.numbers[setting.name];
  for (const std::string& line : lines_of(setting.description)) {
    const std::string text = trim(line);
    std::smatch name;
    if (!std::regex_search(text, name, choice)) continue;
    numbers.emplace(name[1], static_cast<int>(numbers.size()));
    // "auto" and "sched_auto" leave the choice to the library.
    if (!is_algorithm || name[1].str().ends_with("auto")) continue;
    Algorithm algorithm{lower_case(match[1]), name[1], {{setting.name, name[1]}}};
    if (!match[2].matched) algorithm.env[device_collectives] = "none";
    traits.algorithms.push_back(std::move(algorithm));
  }
}

}  // namespace

bool forces_algorithm(const std::string& variable) {
  return includes(lower_case(variable), "_algorithm");
}

Traits::Writes Traits::take_writes(Variables& env) const {
  Writes writes;
  const auto rules = env.find(dynamic_rules);
  const bool has_rules =
      rules != env.end() ? rules->second == "1" : environment_value(dynamic_rules) == "1";
  std::erase_if(env, [&](const auto& setting) {
    const auto known = numbers.find(setting.first);
    if (known == numbers.end() || !known->second.contains(setting.second)) return false;
    const bool tuned = includes(setting.first, "_coll_tuned_");
    if (tuned && !has_rules) return true;
    writes.on_duplicate = writes.on_duplicate || tuned;
    writes.values[setting.first.substr(is_open_mpi() ? mca_prefix.size() : 0)] =
        known->second.at(setting.second);
    return true;
  });
  if (is_open_mpi()) env[dynamic_rules] = "1";
  return writes;
}

Variables quick_start_settings(const Traits& traits) {
  std::error_code ignored;
  for (const char* devices : {"/sys/class/infiniband", "/sys/class/cxi"}) {
    if (fs::directory_iterator(devices, ignored) != fs::directory_iterator()) return {};
  }
  Variables env = {{"UCX_MEM_EVENTS", "no"}, {"HWLOC_COMPONENTS", "-pci,-linuxio"}};
  for (const auto& [framework, chosen] : traits.selections) {
    const std::string variable = std::string(mca_prefix) + framework;
    if (!chosen.empty() && !chosen.starts_with('^')) continue;
    if (framework == "pml" && !includes(chosen, "ob1")) env[variable] = "ob1";
    if (framework == "btl") env[variable] = (chosen.empty() ? "^" : chosen + ",") + "uct,ofi";
  }

  return env;
}

Traits parse_traits(std::string_view description) {
  Traits traits;
  std::vector<Described> settings;
  for (const std::string& line : split(description, "\n")) {
    Arguments fields = split(line, "\t");
    if (fields.size() == 2 && fields[0] == "version") {
      traits.full_version = first_lines(replace_all(fields[1], "|", "\n"), 4);
      traits.version = short_version(traits.full_version);
    } else if (fields.size() == 2 && fields[0] == "persistent") {
      traits.has_persistent = fields[1] == "1";
    } else if (fields.size() == 3 && fields[0] == "selection") {
      traits.selections[fields[1]] = fields[2].substr(1);
    } else if (fields.size() >= 4 && fields[0] == "setting") {
      if (fields.size() == 4) fields.emplace_back();  // it has no description
      settings.push_back(
          {fields[1], fields[2], fields[3] == "1", fields[4], {fields.begin() + 5, fields.end()}});
    }
  }
  for (const Described& setting : settings) {
    add_open_mpi_algorithms(setting, traits);
    add_mpich_setting(setting, traits);
  }
  add_open_mpi_components(settings, traits);
  return traits;
}

}  // namespace mpirepro
