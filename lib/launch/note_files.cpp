// A preload for the ranks of cases and reproducers. It notes the files that the MPI library makes
// in /dev/shm, so that they can be removed. MPICH 5 keeps one until MPI_Finalize, so where a job
// has no /dev/shm of its own, each failing launch would leave one. For a user's program, watch's
// preload does the same.
#include <atomic>

#include "launch/made_files.h"
#include "verdict/record.h"

static void note_made_file(const char* name, int descriptor) {
  // A guarded static would bring in the C++ runtime, which allocates and so moves the rank's heap.
  static constinit std::atomic<mpirepro::RankRecord*> record = nullptr;
  if (record == nullptr) record = mpirepro::map_own_record();
  if (record != nullptr) note_shared_file(*record, name, descriptor);
}
