// A one-sided call, from when it is made until it is complete at the target.
#pragma once

#include "watch/window.h"

namespace mpirepro::watch {

struct Access {
  Event event = {};
  std::weak_ptr<Window> window;
  Buffer operand, result;
  Buffer target;  ///< in the target's addresses
  Flight operand_flight, result_flight;
  bool fetches = false, writes = false, is_locally_complete = false, is_complete = false;
  std::uint64_t frees_at_start = 0;
  std::optional<std::uint64_t> operand_digest;

  /// Null if the target's memory is out of reach.
  Board* board = nullptr;
  Exposure* exposure = nullptr;
  Terms terms = {};
  bool has_claimed = false;
  Claim* claim = nullptr;
  /// The counts of `exposure` as the call was made, and this rank's share of its `activity`.
  std::uint32_t turns_ended = 0, activity = 0, own_activity = 0;
  bool had_holders = false;
  bool was_exposed = false;  ///< the target had opened the epoch when `before` was read
  /// Digests of the target's data as the call was made, and of what it must become.
  std::optional<std::uint64_t> before, expected;
};

/// Finds the target's memory, claims it if the call writes, and reads it. `type` and `count` are
/// the target's, and `type` is null if it is unknown.
void claim_target(const Call& call, Window& window, Access& access, EpochKind kind,
                  const std::shared_ptr<const Datatype>& type, std::int64_t count);
/// The origin's buffers are the program's again. Without `is_sound`, nothing is checked.
void finish_locally(Access& access, bool is_sound);
/// The origin's epoch or flush has ended the access.
void finish_remotely(Window& window, Access& access, bool is_sound);
/// Just before the call that ends its epoch: one more try at reading what the access is to fetch.
void look_again(Access& access);
/// This rank has ended an epoch as a target. Checks what the origins have claimed to write in it.
void check_arrivals(Call& call, Window& window, EpochKind kind);

}  // namespace mpirepro::watch
