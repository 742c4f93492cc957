// Communicators that come and go, so that the state which one leaves meets the next.
#include <fmt/format.h>

#include "workloads/catalogue.h"

namespace mpirepro {
namespace {

std::string write_comm_churn(const WorkloadSettings& settings) {
  return fmt::format(R"(repeat {0} {{
comm part = split world by=rank%{1}
allreduce part op=sum type=int count={2}
comm copy = dup part
free part
allgather copy type=int count={2}
comm reversed = split world by=rank/{1} key=-rank
free copy
bcast reversed type=int count={2} root=size-1
comm whole = dup world
allreduce whole op=lor type=int8 count={2}
free reversed
allreduce world op=max type=int count={2}
free whole
}}
)",
                     settings.number("iterations"), settings.number("groups"),
                     settings.number("count"));
}

}  // namespace

Workload comm_churn_workload() {
  return {"comm-churn",
          "Communicators are split, duplicated and freed between collectives",
          {{"iterations", "20", "rounds"},
           {"groups", "2", "colours of the first split"},
           {"count", "4", "elements in a collective", {}, 0}},
          write_comm_churn};
}

}  // namespace mpirepro
