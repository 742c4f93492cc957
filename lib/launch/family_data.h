// What mpirepro-job and mpirepro-rank must know about the families of MPI and their launchers.
#pragma once

#include <string>
#include <vector>

namespace mpirepro {

struct FamilyData {
  using Names = std::vector<std::string>;
  /// The variables in which launchers give a process its rank. The first that is set counts.
  Names rank_variables;
  Names port_variables;  ///< tell a rank to make its own connection to the launcher
  /// The variables that would make a local launcher start its ranks in the allocation around it.
  Names allocation_variables;
  /// The variables that name the folder for a launcher's session files, in place of TMPDIR.
  Names session_folder_variables;
  /// The variables that name the folder for a library's shared memory, in place of /dev/shm.
  Names shared_memory_folder_variables;
  /// How the names of a library's files in /dev/shm begin.
  Names shared_memory_prefixes;
};

/// For all families at once, because a launcher need not belong to the job's MPI.
FamilyData family_data();

}  // namespace mpirepro
