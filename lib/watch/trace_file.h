// Writes one rank's trace. It never fails: what cannot be stored is counted and dropped.
#pragma once

#include <cstring>

#include "trace/format.h"
#include "watch/core.h"
#include "watch/handle_table.h"

namespace mpirepro::watch {

/// Most of what is kept is one or two numbers, for which a call of memcpy is too slow.
inline void copy_kept(void* to, const void* from, std::size_t bytes) {
  if (bytes >= 4 && bytes <= 8) {
    std::memcpy(to, from, 4);
    std::memcpy(static_cast<char*>(to) + bytes - 4, static_cast<const char*>(from) + bytes - 4, 4);
  } else if (bytes > 0) {
    std::memcpy(to, from, bytes);
  }
}

/// Where an event lies, for as long as the ring has not come round to it.
struct Slot {
  trace::Event* event;
  const trace::SegmentHeader* segment;
  std::uint64_t serial;

  [[nodiscard]] bool is_held() const { return event != nullptr && segment->serial == serial; }
};

class TraceFile {
 public:
  /// Without a folder, or if the file cannot be made, only the header is kept, in memory.
  void open(const char* folder, int rank, int world, std::size_t cap_mb);
  [[nodiscard]] bool is_on_disk() const { return preamble_ != &unsaved_; }
  trace::Header& header() { return preamble_->header; }

  std::uint16_t site_of(WatchCaller caller);
  trace::Site& site(std::uint16_t number) { return preamble_->sites[number]; }

  /// Stores the event with its kept input, and leaves room for its output.
  Slot append(const trace::Event& event, const void* kept_input);

 private:
  int create(const char* folder, int rank);
  bool grow();
  void next_segment();
  std::uint16_t add_site(WatchCaller caller);

  trace::Preamble* preamble_;
  trace::SegmentHeader* segment_;
  std::uint64_t serial_;
  std::size_t most_segments_, ring_position_;
  int file_;
  std::uint64_t inode_;
  HandleTable<std::uint16_t, 4096> site_numbers_;
  trace::Preamble unsaved_;
};

}  // namespace mpirepro::watch
