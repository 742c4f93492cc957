// The part of a trace that stands for the events which its ring has dropped.
#pragma once

#include "trace/tally.h"

namespace mpirepro::trace {

/// The layout in the file, where `Counts::shortfalls` records of type `Shortfall` follow it.
struct Summary {
  struct Tally {
    std::uint32_t checksum;
    Kind kind;
    std::uint64_t site;  ///< of the latest such call
    std::array<Cell, cells_per_kind> cells;
  };
  struct Counts {
    std::uint32_t checksum;
    std::uint32_t tallies, remarks, shortfalls;
    std::uint64_t last_serial;  ///< of the segments that it stands for
    std::uint64_t events, calls;
    std::uint64_t has_lost_terms;  ///< the tallies ran out of room, or a dropped call failed
    std::uint32_t has_lost_shortfalls, has_lost_remarks;
  };
  Sealed is_changing;  ///< if a rank is killed meanwhile, the summary is of no use
  Counts counts;
  std::array<Event, 32> remarks;  ///< one for each rule and site
  std::array<Tally, 32> tallies;
};

/// Adds the events of a segment that is about to be reused.
void summarise(const SegmentHeader& segment, int rank, Summary& summary,
               std::size_t most_shortfalls);

}  // namespace mpirepro::trace
