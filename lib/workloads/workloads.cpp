#include "workloads/workloads.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "case/analysis.h"
#include "case/limits.h"
#include "case/spelling.h"
#include "case/text.h"
#include "case/types.h"
#include "support/text.h"
#include "workloads/catalogue.h"

namespace mpirepro {
namespace {

template <typename Entry>
const Entry& find_named(const std::vector<Entry>& entries, const std::string& name,
                        std::string_view what) {
  std::vector<std::string_view> names;
  for (const Entry& entry : entries) {
    if (entry.name == name) return entry;
    names.push_back(entry.name);
  }
  throw std::invalid_argument(
      fmt::format("there is no {} '{}'; use one of {}", what, name, fmt::join(names, ", ")));
}

std::vector<std::string> read_values(const WorkloadParameter& parameter, std::string_view text) {
  std::vector<std::string> values = split(lower_case(std::string(text)), ", \t");
  const std::size_t most = parameter.is_list ? limits::list_entries : 1;
  if (values.empty() || values.size() > most) {
    throw std::invalid_argument(
        fmt::format("{} takes {}, not '{}'", parameter.name,
                    most == 1 ? "one value" : fmt::format("1 to {} values", most), text));
  }
  for (std::string& value : values) {
    if (!parameter.choices.empty()) {
      value = chosen_word(value, parameter.choices);
      if (std::find(parameter.choices.begin(), parameter.choices.end(), value) !=
          parameter.choices.end())
        continue;
      throw std::invalid_argument(fmt::format("{} cannot be '{}'; use {}", parameter.name, value,
                                              fmt::join(parameter.choices, ", ")));
    }
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    if (error != std::errc() || end != value.data() + value.size() || number < parameter.least ||
        number > limits::executions) {
      throw std::invalid_argument(fmt::format("{} must be a whole number from {} to {}, not '{}'",
                                              parameter.name, parameter.least, limits::executions,
                                              value));
    }
  }
  return values;
}

}  // namespace

std::vector<std::string_view> type_names(unsigned groups) {
  std::vector<std::string_view> names;
  for (const Element& type : predefined_types()) {
    if ((type.group & groups) != 0 && !type.is_optional) names.emplace_back(type.name);
  }
  return names;
}

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all = {hub_spoke_workload(), allreduce_workload(),
                                            allgather_workload(), rma_window_workload(),
                                            comm_churn_workload()};
  return all;
}

Case make_case(const std::string& workload, int ranks, const std::vector<std::string>& settings) {
  std::vector<std::string_view> names;
  for (const Workload& known : workloads()) names.push_back(known.name);
  const std::string name = chosen_word(lower_case(workload), names);
  return make_case(find_named(workloads(), name, "workload"), ranks, settings);
}

Case make_case(const Workload& chosen, int ranks, const std::vector<std::string>& settings) {
  const std::string workload(chosen.name);
  WorkloadSettings complete{.ranks = ranks};
  for (const WorkloadParameter& parameter : chosen.parameters) {
    complete.values[std::string(parameter.name)] = read_values(parameter, parameter.fallback);
  }
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos)
      throw std::invalid_argument(fmt::format("--set {}: write NAME=VALUE", setting));
    const std::string name = lower_case(trim(setting.substr(0, equals)));
    complete.values[name] = read_values(
        find_named(chosen.parameters, name, workload + " parameter"), setting.substr(equals + 1));
  }
  Case c = parse_case(
      fmt::format("mpir {}\nranks {}\n{}", case_format, ranks, chosen.write(complete)), workload);
  validate(c);
  return c;
}

std::vector<std::string> remarks_on(const Case& c) {
  const auto forced = [&](const auto& setting) {
    const auto found = c.env.find(setting.first);
    return found != c.env.end() && found->second == setting.second;
  };
  const Environment doubling = forced_recursive_doubling();
  // Each of the two libraries needs two of the settings.
  if (std::count_if(doubling.begin(), doubling.end(), forced) < 2) return {};
  for (const Facts& facts : analyse(c).steps) {
    for (const int size : facts.sizes) {
      if (!facts.step->is("allgather") || std::has_single_bit(static_cast<unsigned>(size)))
        continue;
      return {
          fmt::format("the library's recursive doubling does not apply to {} ranks, which is not a "
                      "power of two, so the library will use another algorithm; algorithm=own "
                      "doubles at every size",
                      size)};
    }
  }
  return {};
}

}  // namespace mpirepro
