// What a rank writes down about itself, in a mapped file of its own. It needs no collective and
// no flush, so it survives SIGKILL.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "support/fixed_text.h"
#include "verdict/activity.h"

namespace mpirepro {

struct RankRecord {
  enum class Phase : std::int32_t { starting, running, finalizing, finished };
  enum class Termination : std::int32_t { none, exit, signal };
  /// The first thing that went wrong in the rank, as far as the rank itself could tell.
  enum class Note : std::int32_t {
    none,
    cannot_run,   ///< for a reason that is no bug, such as a missing preload
    misplaced,    ///< the case is not legal on the nodes that its ranks are on
    our_mistake,  ///< the worker has broken an invariant of its own
    wrong_data,
    write_before_buffer,
    write_after_buffer,
    write_inside_buffer,
    mpi_error,  ///< `title` holds the start of MPI_Error_string's text
    abort_by_library,
    abort_by_program,
  };

  // Written by the worker, or by the preload that watches a program.
  std::int32_t world = 0;
  Phase phase = Phase::starting;
  std::int32_t step = -1;
  std::int32_t in_call = 0;
  std::int64_t iteration = 0;
  std::int64_t progress = 0;  ///< calls entered and left
  FixedText<48> operation = {};
  std::int64_t failed_at = 0;
  Note note = Note::none;
  std::int32_t abort_code = 0;
  FixedText<96> title = {};
  FixedText<512> detail = {};
  std::int32_t is_idle = 0;    ///< all long-lived ranks of its job wait for their next case
  std::int32_t fault = 0;      ///< the signal of a fault, once the worker's handler has seen it
  FixedText<2048> stack = {};  ///< at that fault, a frame a line

  // Written by the preloads alone.
  struct SharedFile {
    FixedText<56> name;
    std::uint64_t inode;
  };
  std::array<SharedFile, 8> shared_files = {};  ///< that the library made in /dev/shm
  ThreadTable threads = {};
  std::int32_t open_calls = 0;  ///< unlike `in_call`, this counts those that do not wait too

  // Written by the process that starts the rank and waits for it.
  std::int32_t rank = -1;
  Termination termination = Termination::none;
  std::int32_t status = 0;
  std::int64_t ended_at = 0;
  std::int32_t heartbeat = 0;  ///< counts on for as long as that process and its node live
  std::int32_t markers_lost = 0;
  Observations observed = {};

  [[nodiscard]] bool ended_badly() const {
    return termination == Termination::signal || status != 0;
  }
};

inline constexpr const char* shared_memory_folder = "/dev/shm/";

/// Whether the file is still there. Once it is removed, another job may take its name.
inline bool still_exists(const RankRecord::SharedFile& file) {
  std::array<char, 128> path = {};
  const std::string_view name = file.name.get();
  (void)std::snprintf(path.data(), path.size(), "%s%.*s", shared_memory_folder,
                      static_cast<int>(name.size()), name.data());
  struct stat status = {};
  return !name.empty() && ::lstat(path.data(), &status) == 0 && status.st_ino == file.inode;
}

/// Notes a file that the library has made in /dev/shm, in the place of one that is gone, or else of
/// the last.
inline void note_shared_file(RankRecord& record, const char* name, int descriptor) {
  struct stat status = {};
  if (::fstat(descriptor, &status) != 0) return;
  // Several threads of the library may make files at once.
  static pthread_mutex_t choosing = PTHREAD_MUTEX_INITIALIZER;
  ::pthread_mutex_lock(&choosing);
  RankRecord::SharedFile* place = &record.shared_files.back();
  for (RankRecord::SharedFile& file : record.shared_files) {
    if (!still_exists(file)) place = &file;
  }
  place->name.set(name);
  place->inode = status.st_ino;
  ::pthread_mutex_unlock(&choosing);
}

/// Names the file of the rank's record.
inline constexpr const char* record_variable = "MPIREPRO_RECORD";

/// The record of the rank that this process is. Null if mpirepro has not launched it.
inline RankRecord* map_own_record() {
  const char* path = std::getenv(record_variable);
  const int file = path != nullptr ? ::open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return nullptr;
  void* mapping = ::mmap(nullptr, sizeof(RankRecord), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  return mapping != MAP_FAILED ? static_cast<RankRecord*>(mapping) : nullptr;
}

/// The clock of `failed_at` and `ended_at`, in nanoseconds.
inline std::int64_t record_time() {
  timespec now = {};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace mpirepro
