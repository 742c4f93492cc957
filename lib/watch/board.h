// What the ranks of one machine tell each other, without MPI, so that one-sided calls can be
// checked.
//
// The origin of such a call reads the target's memory through the kernel, and compares that with
// what MPI has fetched or was to store. A difference proves something only if nothing else can have
// changed that memory meanwhile. So each rank has a board in its trace file, which the others map.
// On it the rank says how far it has got on each window, and an origin posts a claim on the memory
// that it is about to write. A rank that is in doubt says nothing.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "watch/buffer.h"

namespace mpirepro::watch {

/// A rank's part of a window.
struct Exposure {
  std::atomic<std::uint64_t> window;  ///< its id; 0 if the entry is free
  std::uintptr_t base;
  std::int64_t bytes, unit;  ///< of a dynamic window, INT64_MAX and 1
  /// The program may store into this memory directly while it holds a lock on it. An exclusive one
  /// is called a turn: another rank's access comes wholly before its stores, or after them.
  std::atomic<std::uint32_t> turns_begun, turns_ended;
  /// Changes with each other call after which it may store there, or stop doing so.
  std::atomic<std::uint32_t> activity;
  std::atomic<std::int32_t> holders;  ///< the shared locks under which it may do so now
  std::atomic<std::uint32_t> fences;  ///< that the rank has entered
  std::array<std::atomic<std::uint16_t>, 128> posts;  ///< by origin, the calls of MPI_Win_post
};

enum class EpochKind : std::uint8_t { lock, fence, start };

/// What an origin says of its access.
struct Terms {
  std::uintptr_t low, high;
  std::uint64_t window;
  std::int64_t opened;
  EpochKind kind;
  bool is_exclusive;  ///< its lock
  bool is_in_turn;    ///< that lock is a turn
  /// Under a fence or MPI_Win_start only the target knows when the data has arrived, so it checks
  /// `digest`, if there is one.
  bool has_digest, counts_as_checked;
  std::uint16_t site;
  std::int32_t origin;  ///< as a member
  std::uint32_t epoch;  ///< the origin's fences so far, or its starts towards this target
  std::uint64_t digest;
};

struct Claim {
  static constexpr std::int64_t being_written = -1, open = INT64_MAX;
  std::atomic<std::int64_t> closed;  ///< when the write was complete; 0 if never used
  Terms terms;
};

/// The other writes that may have touched some memory during an access.
struct Rivals {
  bool are_concurrent = false;  ///< some may have come at any moment, or there may be unknown ones
  bool are_earlier = false;  ///< some are of earlier fence epochs, and may just have been arriving
  int exclusive = 0;         ///< writes of other origins under exclusive locks that are no turns

  [[nodiscard]] bool exist() const { return are_concurrent || are_earlier || exclusive > 0; }
};

class Board {
 public:
  /// Null if the window is not on this board. The id 0 finds a free entry.
  Exposure* exposure_of(std::uint64_t window);
  /// Null if the board is full, and then `withdraw` must follow all the same.
  Claim* post(const Terms& terms);
  void withdraw(Claim* claim, std::int64_t when);
  /// The claims other than `own` that overlap these terms, and have been open since `terms.opened`.
  [[nodiscard]] Rivals rivals_of(const Terms& terms, const Claim* own) const;
  /// Copies the block's data out of the board's rank. False if the kernel does not allow it.
  bool read(const Block& block, char* packed) const;

  std::uint64_t machine;  ///< equal for processes that can name each other by their ids
  std::int32_t process;
  std::atomic<std::int32_t> unlisted;   ///< open claims that found no room
  std::atomic<std::int64_t> forgotten;  ///< the latest time at which a claim that is gone was open
  std::atomic<std::uint64_t> posted;
  std::array<Exposure, 64> exposures;
  std::array<Claim, 256> claims;
};

/// The clock of the claims.
std::int64_t board_time();
void open_own_board();
/// Null if that rank is on another machine, or is not watched.
Board* board_of(int world_rank);

}  // namespace mpirepro::watch
