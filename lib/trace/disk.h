// What the writers of the preload's mapped files share.
#pragma once

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "trace/format.h"

namespace mpirepro::trace {

/// A store to a page that has no disk behind it would kill the program, so each is allocated first.
inline int allocate(int file, std::size_t start, std::size_t bytes) {
  rlimit limit = {};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && start + bytes > limit.rlim_cur) return EFBIG;
  static std::array<char, segment_bytes> zeros;
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t written = ::pwrite(file, zeros.data(), std::min(zeros.size(), bytes - done),
                                     static_cast<off_t>(start + done));
    if (written < 0 && errno != EINTR) return errno;
    done += static_cast<std::size_t>(std::max<ssize_t>(written, 0));
  }
  return 0;
}

/// Identifies the file behind a descriptor. A program that closes every descriptor may have given
/// our number to a file of its own.
inline std::uint64_t inode_of(int file) {
  struct stat status = {};
  return ::fstat(file, &status) == 0 ? mix(status.st_dev, status.st_ino) : 0;
}

/// A kill between two stores must leave no half of a record.
inline void keep_order_of_stores() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace mpirepro::trace
