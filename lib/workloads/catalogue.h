// The workloads, each in a file of its own. Internal to this room.
#pragma once

#include "workloads/workloads.h"

namespace mpirepro {

Workload hub_spoke_workload();
Workload allreduce_workload();
Workload allgather_workload();
Workload rma_window_workload();
Workload comm_churn_workload();

/// The settings that make Open MPI and MPICH gather by recursive doubling.
Environment forced_recursive_doubling();

/// The names of the predefined datatypes in these groups.
std::vector<std::string_view> type_names(unsigned groups);

}  // namespace mpirepro
