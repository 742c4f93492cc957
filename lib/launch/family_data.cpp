#include "launch/family_data.h"

#include "mpi/family.h"

namespace mpirepro {

FamilyData family_data() {
  FamilyData data{.allocation_variables = {"SLURM_JOBID", "SLURM_JOB_ID", "SLURM_NODELIST",
                                           "SLURM_JOB_NODELIST"},
                  .shared_memory_prefixes = {"ucx_shm_"}};
  const auto append = [](FamilyData::Names& names, const Arguments& more) {
    names.insert(names.end(), more.begin(), more.end());
  };
  for (const Family* family : families()) {
    append(data.rank_variables, family->rank_variables);
    append(data.port_variables, family->port_variables);
    append(data.allocation_variables, family->allocation_variables);
    append(data.session_folder_variables, family->session_folder_variables);
    append(data.shared_memory_folder_variables, family->transport_folder_variables);
    append(data.shared_memory_folder_variables, family->window_folder_variables);
    append(data.shared_memory_prefixes, family->shared_memory_prefixes);
  }
  // These come last, because the ranks of another launcher inherit them from a batch script.
  append(data.rank_variables, {"SLURM_PROCID", "FLUX_TASK_RANK", "PALS_RANKID"});
  return data;
}

}  // namespace mpirepro
