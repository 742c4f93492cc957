// Allgathers by the library's choice, by its recursive doubling, or by ours.
#include <fmt/format.h>

#include "case/types.h"
#include "workloads/catalogue.h"

namespace mpirepro {
namespace {

std::string write_allgather(const WorkloadSettings& settings) {
  const std::string& algorithm = settings.word("algorithm");
  std::string text;
  if (algorithm == "recursive-doubling") {
    for (const auto& [name, value] : forced_recursive_doubling())
      text += fmt::format("env {}={}\n", name, value);
  }
  text += fmt::format("repeat {} {{\n", settings.number("iterations"));
  for (const std::string& count : settings.list("counts")) {
    text += fmt::format("{} world type={} count={}\n",
                        algorithm == "own" ? "doubling_allgather" : "allgather",
                        settings.word("type"), count);
  }
  return text + "}\n";
}

}  // namespace

Environment forced_recursive_doubling() {
  return {{"OMPI_MCA_coll_tuned_use_dynamic_rules", "1"},
          {"OMPI_MCA_coll_tuned_allgather_algorithm", "recursive_doubling"},
          {"MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM", "recursive_doubling"},
          {"MPIR_CVAR_DEVICE_COLLECTIVES", "none"}};
}

Workload allgather_workload() {
  return {"allgather",
          "Allgathers of several sizes, by one of three algorithms",
          {{"iterations", "20", "passes over all counts"},
           {"algorithm",
            "default",
            "the library's choice, its recursive doubling, or ours over MPI_Sendrecv",
            {"default", "recursive-doubling", "own"}},
           {"type", "int", "the datatype", type_names(type_group::scalar)},
           {"counts", "1,3,1024", "elements from each rank", {}, 0, true}},
          write_allgather};
}

}  // namespace mpirepro
