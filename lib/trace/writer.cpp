#include "trace/writer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <new>

#include "trace/disk.h"

namespace mpirepro::trace {

Writer::Writer(const char* folder, int rank, int world, std::size_t cap_mb, std::int64_t now)
    : rank_(rank),
      mapped_bytes_(cap_mb << 20U),
      summary_bytes_(sizeof(Summary) + std::min<std::size_t>(mapped_bytes_ / 8, 64 << 20)),
      most_segments_((mapped_bytes_ - sizeof(Preamble) - summary_bytes_) / segment_bytes) {
  if (const int error = folder != nullptr ? create(folder) : 0; error != 0) {
    (void)std::fprintf(stderr, "mpirepro: rank %d is not watched: cannot write in %s: %s\n", rank,
                       folder, std::strerror(error));
  }
  if (preamble_ == nullptr) {
    unsaved_ = std::make_unique<Preamble>();
    preamble_ = unsaved_.get();
    most_segments_ = 0;
  }
  Header& header = preamble_->header;
  header.version = format;
  header.version_check = ~format;
  header.identity = {0, rank, world, static_cast<std::uint32_t>(cap_mb), now};
  header.identity.checksum = checksum_of(&header.identity, sizeof header.identity);
  for (Sealed& figure : header.figures) figure.set(0);
  for (Place& place : preamble_->places) place.state.set(0);
  header[Figure::sites].set(1);
  keep_order_of_stores();
  header.signature = magic;
}

Writer::~Writer() {
  if (!is_on_disk()) return;
  ::munmap(preamble_, mapped_bytes_);
  ::close(file_);
}

int Writer::create(const char* folder) {
  std::array<char, PATH_MAX> path = {};
  ::mkdir(folder, 0777);
  (void)std::snprintf(path.data(), path.size(), "%s/rank-%d-%d%s", folder, rank_, ::getpid(),
                      extension);
  file_ = ::open(path.data(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file_ < 0) return errno;
  int error = allocate(file_, 0, sizeof(Preamble));
  if (error == 0) {
    void* mapping = ::mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
    if (mapping == MAP_FAILED) error = errno;
    if (mapping != MAP_FAILED) preamble_ = static_cast<Preamble*>(mapping);
  }
  inode_ = inode_of(file_);
  if (error != 0) {
    ::unlink(path.data());
    ::close(file_);
  }
  return error;
}

bool Writer::extend(std::size_t start, std::size_t bytes) {
  if ((*this)[Figure::write_error].value() != 0) return false;
  const int error = inode_of(file_) != inode_ ? EBADF : allocate(file_, start, bytes);
  (*this)[Figure::write_error].set(static_cast<std::uint64_t>(error));
#ifdef MADV_POPULATE_WRITE
  if (error == 0 && bytes == segment_bytes)
    ::madvise(reinterpret_cast<char*>(preamble_) + start, bytes, MADV_POPULATE_WRITE);
#endif
  return error == 0;
}

SegmentHeader* Writer::segment_at(std::size_t index) {
  return reinterpret_cast<SegmentHeader*>(reinterpret_cast<char*>(preamble_ + 1) +
                                          index * segment_bytes);
}

SegmentHeader* Writer::reuse_segment() {
  const std::size_t count = (*this)[Figure::segments].value();
  if (count == 0) return nullptr;
  SegmentHeader* const oldest = segment_at(count / 2 + ring_position_++ % (count - count / 2));
  const std::size_t summary_at = sizeof(Preamble) + count * segment_bytes;
  Sealed& stored_summary_at = (*this)[Figure::summary_at];
  if (stored_summary_at.value() != 0 || extend(summary_at, summary_bytes_)) {
    summarise(*oldest, rank_, *reinterpret_cast<Summary*>(segment_at(count)),
              (summary_bytes_ - sizeof(Summary)) / sizeof(Shortfall));
    stored_summary_at.set(summary_at);
  }
  keep_order_of_stores();
  oldest->serial.set(0);
  return oldest;
}

void Writer::next_segment() {
  const int program_errno = errno;
  const std::size_t count = (*this)[Figure::segments].value();
  const bool has_grown =
      count < most_segments_ && extend(sizeof(Preamble) + count * segment_bytes, segment_bytes);
  segment_ = has_grown ? segment_at(count) : reuse_segment();
  errno = program_errno;
  if (segment_ == nullptr) return;
  keep_order_of_stores();
  models_ = 0;
  used_ = sizeof *segment_;
  segment_->used.set(used_);
  keep_order_of_stores();
  segment_->serial.set(++serial_);
  keep_order_of_stores();
  if (has_grown) (*this)[Figure::segments].add(1);
}

void Writer::append(const Event& event, const char* kept) {
  const std::size_t bytes = event.bytes();
  make_room(bytes);
  if (segment_ == nullptr) return (*this)[Figure::events].add(1);
  char* const at = reinterpret_cast<char*>(segment_) + used_;
  auto* const stored = new (at) Event(event);
  if (bytes > sizeof event) std::memcpy(stored + 1, kept, bytes - sizeof event);
  stored->checksum = checksum_of(at, bytes);
  publish(bytes);
}

void Writer::append_model(Event event, const Round& round, const std::uint64_t* kept,
                          Model& model) {
  round.apply_to(event);
  make_room(event.bytes());
  if (models_ < Repeat::most_models) {
    event.flags |= Event::is_model;
    const std::size_t kept_word = Repeat::kept_at(event) / 8;
    model = {serial_,
             event.sequence,
             event.time,
             static_cast<std::uint8_t>(models_++),
             static_cast<std::uint8_t>(kept_word),
             static_cast<std::uint8_t>(kept_word + (event.bytes() - sizeof event) / 8)};
  }
  append(event, reinterpret_cast<const char*>(kept));
}

std::uint16_t Writer::add_site(std::string_view function, std::string_view module,
                               std::uint64_t offset, bool is_line) {
  const std::uint64_t number = (*this)[Figure::sites].value();
  if (number == preamble_->sites.size()) return 0;
  auto& modules = preamble_->modules;
  auto* const known = std::find_if(modules.begin(), modules.end(), [&](const auto& name) {
    return name.get().empty() || name.get() == module;
  });
  if (known != modules.end()) known->set(module);
  StoredSite& site = preamble_->sites[number];
  site.name = {0, static_cast<std::uint16_t>(known - modules.begin()), is_line,
               module.empty() ? 0 : offset};
  site.name.function.set(function);
  site.name.checksum = checksum_of(&site.name, sizeof site.name);
  site.alive.set(0);
  keep_order_of_stores();
  (*this)[Figure::sites].add(1);
  return static_cast<std::uint16_t>(number);
}

}  // namespace mpirepro::trace
