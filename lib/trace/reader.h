// Reads the traces of a watched run, a few kilobytes of each at a time.
#pragma once

#include <memory>

#include "trace/decoder.h"
#include "trace/summary.h"

namespace mpirepro::trace {

/// What a trace's summary holds.
struct Dropped {
  Summary::Counts counts;
  std::vector<Summary::Tally> tallies;
  std::vector<Shortfall> shortfalls;
};

/// A trace is read up to its first damage. What came before that is sound, and what the rank did
/// afterwards counts as unknown, as if it had been killed there.
class RankTrace {
 public:
  /// Throws std::invalid_argument for a format of the future.
  explicit RankTrace(fs::path path);

  /// False if the file is no trace, or too little of one to tell whose.
  [[nodiscard]] bool is_readable() const { return state().world > 0; }
  [[nodiscard]] const RankState& state() const { return opening_.state; }
  [[nodiscard]] const fs::path& path() const { return path_; }

  /// Reads the next event. The last are those of the calls that the rank was still in. False at
  /// the end of the trace.
  bool next(RankEvent& part);
  /// At how many places events are missing, up to the event last read.
  [[nodiscard]] int gaps() const { return gaps_; }
  [[nodiscard]] std::uint64_t records_read() const { return records_read_; }
  [[nodiscard]] bool is_damaged() const { return opening_.is_damaged; }
  /// Whether a call that is not in the trace, or in its summary, was not made.
  [[nodiscard]] bool is_whole() const {
    return !is_damaged() && !state().has_blind_spot && state().write_error == 0;
  }

  [[nodiscard]] CallSite site(std::uint64_t number) const;
  std::vector<SiteUse> uses();
  /// Empty if there is no summary, or none that can be used.
  std::optional<Dropped> dropped();

  std::size_t buffer_bytes = segment_bytes;

 private:
  [[nodiscard]] std::string read(std::size_t offset, std::size_t bytes) const;
  [[nodiscard]] ReadBytes reader() const;
  /// Marks the trace as damaged, and forgets what its header says of how the rank ended.
  void give_up();
  void list_segments();
  bool fill(std::size_t bytes);
  bool read_record();
  /// At a gap, hands out the remarks that the summary has kept of the dropped events.
  void recall_remarks();
  void end();

  fs::path path_;
  const Decoder* decoder_ = nullptr;
  Opening opening_;
  std::optional<Summary::Counts> summary_;
  std::vector<Segment> segments_;
  std::size_t segment_ = 0;
  std::size_t position_ = sizeof(SegmentHeader);  ///< in the segment
  std::string buffer_;
  std::size_t taken_ = 0;  ///< bytes of the buffer that have been read
  std::vector<Event> models_;
  std::deque<RankEvent> decoded_;
  std::uint64_t records_read_ = 0;
  std::int64_t last_time_ = 0;
  int gaps_ = 0;
  std::uint64_t serial_ = 0;  ///< of the segment last begun
  bool has_ended_ = false;
};

struct Run {
  int world = 0;
  std::vector<RankTrace> ranks;  ///< those that were watched, in order
  int unreadable = 0;            ///< files that are no trace
  int strangers = 0;             ///< MPI processes of another world, such as a rank's children

  /// Null if that rank was not watched.
  [[nodiscard]] const RankTrace* find(int rank) const;
};

/// Takes the traces of this `world` size, or with 0, of the largest. Throws std::invalid_argument
/// if those are of several runs.
Run open_run(const fs::path& folder, int world = 0);

}  // namespace mpirepro::trace
