#include "mpi/mpich_vendors.h"

#include <algorithm>

#include "support/text.h"

namespace mpirepro::mpich {
namespace {

/// From the enums of MVAPICH2 2.3's collectives. Those that need hardware, or are only for use
/// within a node, are left out.
void add_mvapich2_algorithms(Traits& traits) {
  struct Tuning {
    const char* function;
    const char* variable;
    std::map<int, const char*> names;
  };
  const std::array tunings = std::to_array<Tuning>({
      {"allgather",
       "MV2_INTER_ALLGATHER_TUNING",
       {{2, "recursive_doubling"}, {3, "bruck"}, {4, "ring"}}},
      {"allreduce",
       "MV2_INTER_ALLREDUCE_TUNING",
       {{1, "recursive_doubling"}, {2, "reduce_scatter_allgather"}}},
      {"alltoall",
       "MV2_ALLTOALL_TUNING",
       {{0, "bruck"}, {1, "recursive_doubling"}, {2, "scattered"}, {3, "pairwise"}}},
      {"reduce",
       "MV2_INTER_REDUCE_TUNING",
       {{1, "binomial"}, {2, "knomial"}, {5, "reduce_scatter_gather"}}},
  });
  for (const Tuning& tuning : tunings) {
    for (const auto& [number, name] : tuning.names)
      traits.algorithms.push_back(
          {tuning.function, name, {{tuning.variable, std::to_string(number)}}});
  }
}

/// Intel MPI numbers each collective's algorithms, or "presets", from 1. These are the first of
/// each, within the ranges that impi_info 2021.17 gives. Its manual does not describe the later
/// ones.
void add_intel_algorithms(Traits& traits) {
  const std::map<std::string, int> counts = {
      {"ALLGATHER", 5}, {"ALLGATHERV", 4},     {"ALLREDUCE", 12}, {"ALLTOALL", 4}, {"ALLTOALLV", 2},
      {"BARRIER", 9},   {"BCAST", 11},         {"EXSCAN", 2},     {"GATHER", 4},   {"GATHERV", 3},
      {"REDUCE", 11},   {"REDUCE_SCATTER", 5}, {"SCAN", 2},       {"SCATTER", 3},  {"SCATTERV", 2}};
  for (const auto& [collective, count] : counts) {
    for (int number = 1; number <= count; ++number) {
      traits.algorithms.push_back({lower_case(collective),
                                   "preset_" + std::to_string(number),
                                   {{"I_MPI_ADJUST_" + collective, std::to_string(number)}}});
    }
  }
}

}  // namespace

void add_vendors_algorithms(Traits& traits) {
  if (traits.version.starts_with("MVAPICH2")) add_mvapich2_algorithms(traits);
  if (traits.version.starts_with("Intel")) add_intel_algorithms(traits);
}

}  // namespace mpirepro::mpich
