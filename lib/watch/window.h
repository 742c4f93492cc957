// A window, its epochs, and the one-sided calls that they have yet to complete.
#pragma once

#include <map>

#include "watch/board.h"
#include "watch/call.h"

namespace mpirepro::watch {

struct Access;

struct Window {
  Object object;
  std::uintptr_t low = 0, high = 0;  ///< the span of the memory that this rank can reach directly
  Exposure* exposure = nullptr;      ///< null if the board is full
  bool is_shared = false, is_unified = false;

  bool is_fenced = false;  ///< a fence has come, and has not said that it is the last
  bool has_ended = false;  ///< the last call on it was such a fence, or MPI_Win_wait
  bool holds_all = false, is_started = false, is_posted = false;
  std::uint32_t fences = 0;
  /// As an origin, towards one member.
  struct Target {
    bool is_locked = false, is_exclusive = false, is_started = false;
    bool was_awaited = false;  ///< we have waited for it to put the window on its board
    std::uint16_t starts = 0;
    std::uint32_t own_activity = 0;  ///< this rank's share of the `activity` there
    std::vector<std::shared_ptr<Access>> pending;
    std::size_t locally_complete = 0;  ///< so many at the start of `pending` are locally complete
  };
  std::map<int, Target> targets;
  int locks = 0;
  bool has_locked_nobody = false;  ///< a lock on MPI_PROC_NULL opens an epoch too
  std::size_t pending = 0;

  /// Empty outside any epoch that allows an access to the member.
  [[nodiscard]] std::optional<EpochKind> epoch_towards(int member) const;
  [[nodiscard]] bool has_open_epoch() const {
    return holds_all || locks > 0 || is_started || is_posted || pending > 0;
  }
};

/// At MPI_Finalize.
void object_to_open_epochs(Call& call);
/// The program frees memory, which may be that of a window.
void note_freed_memory(const void* block, std::size_t bytes, std::uint16_t site);
void forget_exposed_memory();

}  // namespace mpirepro::watch
