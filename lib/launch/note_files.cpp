// A preload for the ranks of cases and reproducers. It notes the files that the MPI library makes
// by shm_open, so that they can be removed. MPICH 5 keeps one until MPI_Finalize, so where a job
// has no /dev/shm of its own, each failing launch would leave one. For a user's program, watch's
// preload does the same.
#include "launch/shm_open.h"
#include "verdict/record.h"

extern "C" [[gnu::visibility("default")]] int shm_open(const char* name, int oflag, mode_t mode) {
  return shm_open_and_note(name, oflag, mode, [](const char* file, int descriptor) {
    static mpirepro::RankRecord* const record = mpirepro::map_own_record();
    if (record != nullptr) note_shared_file(*record, file, descriptor);
  });
}
