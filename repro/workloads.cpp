// mpirepro workloads
#include "workloads/workloads.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli.h"

namespace mpirepro::cli {

Action define_workloads(CLI::App& command) {
  return [&command] {
    Json list = Json::array();
    std::string text;
    for (const Workload& workload : workloads()) {
      Json parameters = Json::array();
      text += fmt::format("{}{}: {}\n", text.empty() ? "" : "\n", workload.name, workload.help);
      for (const WorkloadParameter& p : workload.parameters) {
        parameters.push_back({{"name", p.name},
                              {"default", p.fallback},
                              {"help", p.help},
                              {"choices", p.choices},
                              {"list", p.is_list}});
        text += fmt::format("  {:<32} {}{}\n", fmt::format("{}={}", p.name, p.fallback), p.help,
                            p.is_list ? " (a list)" : "");
        if (!p.choices.empty())
          text += fmt::format("  {:<32}   from: {}\n", "", fmt::join(p.choices, ", "));
      }
      list.push_back(
          {{"name", workload.name}, {"help", workload.help}, {"parameters", parameters}});
    }
    wants_json(command) ? print_json({{"workloads", list}}) : fmt::print("{}", text);
    return fine;
  };
}

}  // namespace mpirepro::cli
