#include "watch/trace_file.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace mpirepro::watch {
namespace {

using trace::segment_bytes;

/// A store to a page that has no disk behind it would kill the program, so each is allocated first.
int allocate(int file, std::size_t start, std::size_t bytes) {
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

std::uint64_t inode_of(int file) {
  struct stat status = {};
  return ::fstat(file, &status) == 0 ? trace::mix(status.st_dev, status.st_ino) : 0;
}

struct Origin {
  std::uintptr_t address;
  std::array<char, PATH_MAX> path;
};

/// Makes the address relative to its module.
int find_module(dl_phdr_info* module, std::size_t, void* wanted) {
  Origin& origin = *static_cast<Origin*>(wanted);
  for (int k = 0; k < module->dlpi_phnum; ++k) {
    const auto& part = module->dlpi_phdr[k];
    if (part.p_type != PT_LOAD || origin.address - module->dlpi_addr - part.p_vaddr >= part.p_memsz)
      continue;
    origin.address -= module->dlpi_addr;
    const char* name = *module->dlpi_name != '\0' ? module->dlpi_name : "/proc/self/exe";
    if (::realpath(name, origin.path.data()) == nullptr) origin.path[0] = '\0';
    return 1;
  }
  return 0;
}

}  // namespace

int TraceFile::create(const char* folder, int rank) {
  std::array<char, PATH_MAX> path = {};
  ::mkdir(folder, 0777);
  (void)std::snprintf(path.data(), path.size(), "%s/rank-%d-%d%s", folder, rank, ::getpid(),
                      trace::extension);
  file_ = ::open(path.data(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file_ < 0) return errno;
  int error = allocate(file_, 0, sizeof(trace::Preamble));
  if (error == 0) {
    void* mapping = ::mmap(nullptr, sizeof(trace::Preamble) + most_segments_ * segment_bytes,
                           PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
    if (mapping == MAP_FAILED) error = errno;
    if (mapping != MAP_FAILED) preamble_ = static_cast<trace::Preamble*>(mapping);
  }
  if (error != 0) {
    ::unlink(path.data());
    ::close(file_);
  }
  inode_ = inode_of(file_);
  return error;
}

void TraceFile::open(const char* folder, int rank, int world, std::size_t cap_mb) {
  preamble_ = &unsaved_;
  most_segments_ = ((cap_mb << 20U) - sizeof(trace::Preamble)) / segment_bytes;
  if (const int error = folder != nullptr ? create(folder, rank) : 0; error != 0) {
    (void)std::fprintf(stderr, "mpirepro: rank %d is not watched: cannot write in %s: %s\n", rank,
                       folder, std::strerror(error));
  }
  if (!is_on_disk()) most_segments_ = 0;
  header().version = trace::format;
  header().rank = rank;
  header().world = world;
  header().cap_mb = static_cast<std::uint32_t>(cap_mb);
  header().sites = 1;
  header().signature = trace::magic;
}

bool TraceFile::grow() {
  const std::size_t start = sizeof(trace::Preamble) + header().segments * segment_bytes;
  // A program that closes every descriptor may have given our number to a file of its own.
  header().write_error = inode_of(file_) != inode_ ? EBADF : allocate(file_, start, segment_bytes);
  if (header().write_error != 0) {
    most_segments_ = header().segments;
    return false;
  }
#ifdef MADV_POPULATE_WRITE
  ::madvise(reinterpret_cast<char*>(preamble_) + start, segment_bytes, MADV_POPULATE_WRITE);
#endif
  ++header().segments;
  return true;
}

void TraceFile::next_segment() {
  const int program_errno = errno;
  const bool has_grown = header().segments < most_segments_ && grow();
  errno = program_errno;
  const std::size_t count = header().segments;
  if (count == 0) return;
  const std::size_t index =
      has_grown ? count - 1 : count / 2 + ring_position_++ % (count - count / 2);
  segment_ = reinterpret_cast<trace::SegmentHeader*>(reinterpret_cast<char*>(preamble_ + 1) +
                                                     index * segment_bytes);
  segment_->used = sizeof *segment_;
  std::atomic_signal_fence(std::memory_order_release);
  segment_->serial = ++serial_;
}

Slot TraceFile::append(const trace::Event& event, const void* kept_input) {
  if (segment_ == nullptr || segment_->used + event.bytes() > segment_bytes) next_segment();
  if (segment_ == nullptr) {
    ++header().events;
    return {};
  }
  auto* stored =
      reinterpret_cast<trace::Event*>(reinterpret_cast<char*>(segment_) + segment_->used);
  *stored = event;
  copy_kept(stored + 1, kept_input, event.kept_in);
  __builtin_prefetch(stored + 4, 1);
  __builtin_prefetch(reinterpret_cast<char*>(stored + 4) + 64, 1);
  // A kill between two of these stores must leave no half of an event.
  std::atomic_signal_fence(std::memory_order_release);
  segment_->used += event.bytes();
  ++header().events;
  return {stored, segment_, serial_};
}

std::uint16_t TraceFile::site_of(WatchCaller caller) {
  // Once the table is nearly full, calls are told apart by their function alone.
  constexpr std::size_t most_with_addresses = 700;
  const auto key = [&] {
    return trace::mix(reinterpret_cast<std::uintptr_t>(caller.function),
                      reinterpret_cast<std::uintptr_t>(caller.address));
  };
  if (const std::uint16_t* known = site_numbers_.find(key())) return *known;
  if (header().sites >= most_with_addresses && caller.address != nullptr)
    return site_of({caller.function, nullptr});
  if (header().sites == preamble_->sites.size()) return 0;
  const std::uint16_t number = add_site(caller);
  site_numbers_.insert(key(), number);
  return number;
}

std::uint16_t TraceFile::add_site(WatchCaller caller) {
  const int program_errno = errno;
  Origin origin{reinterpret_cast<std::uintptr_t>(caller.address), {}};
  if (is_on_disk()) ::dl_iterate_phdr(find_module, &origin);
  errno = program_errno;
  auto& modules = preamble_->modules;
  const std::string_view path = origin.path.data();
  auto* module = std::find_if(modules.begin(), modules.end(),
                              [&](const auto& m) { return m.get().empty() || m.get() == path; });
  if (module != modules.end()) module->set(path);
  trace::Site& added = site(header().sites);
  added.function.set(caller.function);
  added.module = static_cast<std::uint32_t>(module - modules.begin());
  added.offset = path.empty() ? 0 : origin.address;
  return header().sites++;
}

}  // namespace mpirepro::watch
