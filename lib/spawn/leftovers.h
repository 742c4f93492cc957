// Removes the files that an MPI library leaves in /dev/shm when its rank is killed. Other jobs have
// files of like names there, so only those that a rank of this job made or holds are touched.
#pragma once

#include <unistd.h>

#include <string>

#include "launch/family_data.h"
#include "verdict/record.h"

namespace mpirepro {

/// Those that a preload saw the library make.
inline void remove_recorded_files(const RankRecord& record) {
  for (const RankRecord::SharedFile& file : record.shared_files) {
    if (still_exists(file)) ::unlink((shared_memory_folder + std::string(file.name.get())).c_str());
  }
}

/// Those among a rank's open and mapped files that are named as a library names them.
inline void remove_held_files(const std::vector<std::string>& paths, const FamilyData& family) {
  for (const std::string& path : paths) {
    for (const std::string& prefix : family.shared_memory_prefixes) {
      if (path.starts_with(shared_memory_folder + prefix)) ::unlink(path.c_str());
    }
  }
}

}  // namespace mpirepro
