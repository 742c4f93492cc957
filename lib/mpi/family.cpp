#include "mpi/family.h"

#include <algorithm>

namespace mpirepro {
namespace {

bool begins_with_any(std::string_view name, const std::vector<std::string_view>& prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace

bool Family::has_setting(std::string_view variable) const {
  return begins_with_any(variable, setting_prefixes) && !not_settings.contains(variable);
}

const Family& family_of(std::string_view version) {
  for (const Family* family : families()) {
    if (family->has_version(version)) return *family;
  }
  return mpich_family();
}

bool is_mpi_setting(std::string_view name) {
  // The transports and collective libraries that any family may be built on.
  static const std::vector<std::string_view> layers = {
      "UCX_", "UCC_", "FI_", "PSM_", "PSM2_", "PSM3_", "HFI_", "HCOLL_", "SHARP_", "PMIX_MCA_"};
  return begins_with_any(name, layers) || std::ranges::any_of(families(), [&](const Family* each) {
           return each->has_setting(name);
         });
}

bool is_algorithm_variable(const std::string& name) {
  const auto all = families();
  return std::any_of(all.begin(), all.end(),
                     [&](const Family* family) { return family->algorithm_variable(name); });
}

std::set<std::string> forced_collectives(const Variables& env, const Family* family) {
  std::set<std::string> collectives;
  for (const Family* each : families()) {
    if (family != nullptr && each != family) continue;
    for (const auto& [name, value] : env) {
      const auto collective = each->algorithm_variable(name);
      if (collective && each->is_forcing(name, env)) collectives.insert(*collective);
    }
  }
  return collectives;
}

Variables launcher_defaults() {
  Variables all;
  for (const Family* family : families())
    all.insert(family->launcher_defaults.begin(), family->launcher_defaults.end());
  return all;
}

}  // namespace mpirepro
