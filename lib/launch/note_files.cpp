// A preload for the ranks of cases and reproducers. It notes the files that the MPI library makes
// by shm_open, so that they can be removed. MPICH 5 keeps one until MPI_Finalize, so where a job
// has no /dev/shm of its own, each failing launch would leave one. For a user's program, watch's
// preload does the same.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "verdict/record.h"

namespace {

void note_in_record(const char* name, int descriptor) {
  using mpirepro::RankRecord;
  const char* path = std::getenv(mpirepro::record_variable);
  const int file = path != nullptr ? ::open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return;
  void* mapping = ::mmap(nullptr, sizeof(RankRecord), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (mapping == MAP_FAILED) return;
  note_shared_file(*static_cast<RankRecord*>(mapping), name, descriptor);
  ::munmap(mapping, sizeof(RankRecord));
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int shm_open(const char* name, int oflag, mode_t mode) {
  void* next = ::dlsym(RTLD_NEXT, "shm_open");
  // Before glibc 2.34 it is in librt, which a plugin may have loaded out of our sight.
  if (next == nullptr) next = ::dlsym(::dlopen("librt.so.1", RTLD_LAZY), "shm_open");
  const auto real_open = reinterpret_cast<decltype(&shm_open)>(next);
  if ((oflag & O_CREAT) == 0) return real_open(name, oflag, mode);
  // A file that is there already may be another job's.
  const int file = real_open(name, oflag | O_EXCL, mode);
  if (file < 0) return real_open(name, oflag, mode);
  note_in_record(name + std::strspn(name, "/"), file);
  return file;
}
