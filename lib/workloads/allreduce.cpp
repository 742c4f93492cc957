// Allreduces over every combination of operation, type, count and data.
#include <fmt/format.h>

#include "case/types.h"
#include "workloads/catalogue.h"

namespace mpirepro {
namespace {

/// Data that is exact for this operation and type on any number of ranks.
std::string pattern_data(const std::string& pattern, const std::string& op, const Element& type,
                         int ranks) {
  const bool sum = op == "sum";
  if (pattern == "zero") return "0";
  if (pattern == "one-hot") return "rank==size-1";
  if (pattern == "edges")
    return sum ? "rank==size-1?[highest,lowest,topbit][i+iter]:0"
               : "[1,highest,lowest,topbit][rank+i+iter]";
  if (pattern != "rank") return "auto";
  const std::int64_t most = sum ? type.ceiling() / ranks : type.ceiling();
  return ranks - 1 <= most ? "rank" : most > 0 ? fmt::format("rank%{}", most + 1) : "rank==size-1";
}

std::string write_allreduce(const WorkloadSettings& settings) {
  std::string body;
  for (const std::string& op : settings.list("ops")) {
    for (const std::string& name : settings.list("types")) {
      const Element& type = *find_predefined_type(name);
      if ((find_reduction(op).groups & type.group) == 0) continue;
      for (const std::string& count : settings.list("counts")) {
        for (const std::string& pattern : settings.list("patterns")) {
          const std::string step =
              fmt::format("allreduce world op={} type={} count={} data={}", op, name, count,
                          pattern_data(pattern, op, type, settings.ranks));
          if (settings.word("inplace") != "yes") body += step + "\n";
          if (settings.word("inplace") != "no") body += step + " inplace\n";
        }
      }
    }
  }
  if (body.empty())
    throw std::invalid_argument(
        "MPI defines none of these ops for these types; lor needs an integer type or bool");
  return fmt::format("repeat {} {{\n{}}}\n", settings.number("iterations"), body);
}

}  // namespace

Workload allreduce_workload() {
  using namespace type_group;
  return {
      "allreduce",
      "One allreduce for each combination that MPI defines",
      {{"iterations", "3", "passes over all combinations"},
       {"ops", "lor,sum,max", "reductions", {"lor", "sum", "max"}, 0, true},
       {"types", "int8,int,double", "datatypes", type_names(integer | floating | logical), 0, true},
       {"counts", "1,17,1024", "elements in a call", {}, 0, true},
       {"patterns",
        "zero,mixed",
        "what the ranks contribute",
        {"zero", "mixed", "one-hot", "rank", "edges"},
        0,
        true},
       {"inplace", "both", "whether the input is MPI_IN_PLACE", {"no", "yes", "both"}}},
      write_allreduce};
}

}  // namespace mpirepro
