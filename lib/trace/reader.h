// Reads the traces of a watched run, a few kilobytes of each at a time.
#pragma once

#include <cstring>
#include <map>

#include "case/types.h"
#include "support/files.h"
#include "trace/format.h"

namespace mpirepro::trace {

/// An event, with its rank and its kept bytes.
struct Part {
  int rank = 0;
  Event event = {};
  std::string kept;

  [[nodiscard]] std::string_view input() const { return {kept.data(), event.kept_in}; }
  [[nodiscard]] std::string_view output() const {
    return {kept.data() + event.kept_in, event.kept_out};
  }
  /// What ends the kept bytes: a `Made`, an `Access` or `Totals`. Zeros if they are too few.
  template <typename Record>
  [[nodiscard]] Record last() const {
    Record record = {};
    if (kept.size() >= sizeof record)
      std::memcpy(&record, kept.data() + kept.size() - sizeof record, sizeof record);
    return record;
  }
};

std::string_view call_name(unsigned call);
/// Empty for a user operation.
std::string_view op_name(unsigned op);
/// Null for a mixture.
const Element* element_of(unsigned element);

/// A number in kept data, of at most 8 bytes. An unsigned one of 64 bits keeps its bits.
std::int64_t integer_at(std::string_view data, std::size_t offset, const Scalar& scalar);
double floating_at(std::string_view data, std::size_t offset, const Scalar& scalar);

struct CallSite {
  std::string function;
  fs::path module;
  std::uint64_t offset = 0;
};

class RankTrace {
 public:
  /// Throws std::invalid_argument for a format of the future.
  explicit RankTrace(fs::path path);

  /// False if the file is no trace, or too little of one to tell whose.
  [[nodiscard]] bool is_readable() const { return header_.world > 0; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const fs::path& path() const { return path_; }

  /// False at the end.
  bool next(Part& part);
  /// The places, before the event last read, where events are missing.
  [[nodiscard]] int gaps() const { return gaps_; }
  [[nodiscard]] std::uint64_t events_read() const { return events_read_; }
  /// Segments that are cut short or garbled.
  [[nodiscard]] int damaged() const { return damaged_; }

  [[nodiscard]] CallSite site(std::uint64_t number) const;
  /// By function.
  [[nodiscard]] std::map<std::string, std::uint64_t> unknown_calls() const;

  std::size_t buffer_bytes = segment_bytes;

 private:
  struct Segment {
    SegmentHeader header;
    std::size_t offset;
  };
  [[nodiscard]] std::string read(std::size_t offset, std::size_t bytes) const;
  void list_segments();
  bool fill(std::size_t bytes);
  [[nodiscard]] bool is_plausible(const Event& event) const;

  fs::path path_;
  Header header_ = {};
  std::vector<Segment> segments_;
  std::size_t segment_ = 0;
  std::size_t position_ = sizeof(SegmentHeader);  ///< in the segment
  std::string buffer_;
  std::size_t taken_ = 0;  ///< of the buffer
  std::uint64_t events_read_ = 0;
  int damaged_ = 0;
  int gaps_ = 0;
  std::uint64_t serial_ = 0;  ///< of the segment last begun
};

struct Run {
  int world = 0;
  std::vector<RankTrace> ranks;  ///< those that were watched, in order
  int unreadable = 0;            ///< files
  int strangers = 0;             ///< MPI processes of another world, such as a rank's children

  /// Null if it was not watched.
  [[nodiscard]] const RankTrace* find(int rank) const;
};

/// Takes the traces of this `world` size, or with 0, of the largest. Throws std::invalid_argument
/// if those are of several runs.
Run open_run(const fs::path& folder, int world = 0);

}  // namespace mpirepro::trace
