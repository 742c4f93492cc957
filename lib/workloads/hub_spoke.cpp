// The traffic of a hub-and-spoke optimiser such as mpi-sppy. The ranks form a grid. A column, or
// "cylinder", runs one algorithm, and its ranks vote on whether to stop with a logical-or
// allreduce. A row, or "stratum", has one rank of each cylinder, and shares arrays ("fields")
// through a window.
#include <fmt/format.h>

#include "workloads/catalogue.h"

namespace mpirepro {
namespace {

constexpr std::int64_t field_alignment = 8;

std::string write_hub_spoke(const WorkloadSettings& settings) {
  std::string puts;
  std::string gets;
  std::int64_t cells = field_alignment;  // cells that no Put covers are the canaries
  for (const std::string& field : settings.list("fields")) {
    puts += fmt::format("put fields target=self at={} count={} lock=exclusive memory=alloc_mem\n",
                        cells, field);
    gets += fmt::format("get fields target=next at={} count={} lock=shared memory=alloc_mem\n",
                        cells, field);
    cells += (std::stoll(field) + field_alignment - 1) / field_alignment * field_alignment +
             field_alignment;
  }
  // The ranks of a cylinder of 60,000 add up to 1.8e9, a little below the highest int.
  const bool sum_fits_int = settings.ranks / settings.number("cylinders") < 60'000;
  const bool window_first = settings.word("teardown") == "window-first";
  return fmt::format(R"(comm strata = split world by=rank/{cylinders}
comm cylinder = split world by=rank%{cylinders}
win fields = allocate strata type=double count={cells}
repeat {iterations} {{
{puts}{gets}allreduce cylinder op=sum type=int count=1 data=0 diagnostic
allreduce cylinder op=max type=int count=1 data=0 diagnostic
allreduce cylinder op=sum type={sum_type} count=1 data=rank diagnostic
allgather cylinder type=int count=3 data=[world,rank,0][i] diagnostic
allreduce cylinder op=lor type=int8 count=1 data=0
}}
barrier world
{free_first}free cylinder
free strata
{free_last})",
                     fmt::arg("cylinders", settings.number("cylinders")), fmt::arg("cells", cells),
                     fmt::arg("iterations", settings.number("iterations")), fmt::arg("puts", puts),
                     fmt::arg("gets", gets), fmt::arg("sum_type", sum_fits_int ? "int" : "long"),
                     fmt::arg("free_first", window_first ? "free fields\n" : ""),
                     fmt::arg("free_last", window_first ? "" : "free fields\n"));
}

}  // namespace

Workload hub_spoke_workload() {
  return {
      "hub-spoke",
      "Strata share fields through a window; each cylinder votes with an LOR and four diagnostics",
      {{"iterations", "20", "rounds of Put, Get and vote"},
       {"cylinders", "3", "ranks in a stratum"},
       {.name = "fields",
        .fallback = "16",
        .help = "doubles in each field of the window",
        .is_list = true},
       {"teardown",
        "window-first",
        "what is freed first after the last barrier",
        {"window-first", "comms-first"}}},
      write_hub_spoke};
}

}  // namespace mpirepro
