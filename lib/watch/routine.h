// The quick way through a blocking call that a loop makes again with the same arguments.
//
// A small allreduce takes half a microsecond, and the general way would add half as much again. So
// once a call has gone that way and proved plain, its event serves as a model, and each further
// round only reads the buffers and appends a Repeat. Anything out of the ordinary, before the real
// call or after it, hands the round over to the general way.
#pragma once

#include "watch/watcher.h"

namespace mpirepro::watch {

struct Operation;

struct Routine {
  enum class Kind : std::uint8_t { send, receive, reduction, other_collective };
  Kind kind;
  Operation* operation;  ///< holds the model, and lives as long as the site's cache is unchanged
  std::uint64_t generation;
  std::array<long, api::most_arguments> args;
  std::uint64_t* counter;     ///< gives the sequence numbers; null for a send
  trace::Sealed place_state;  ///< during the real call
  std::size_t slot;           ///< as `slot_of` gives it
  const char *input, *output;
  std::size_t input_bytes, output_bytes;
  WatchStatus status;  ///< of a receive
  trace::Writer::Model model;
  std::array<std::uint64_t, 64> kept;
};

/// After a call that has gone the general way without an error. `status` is that of a receive.
void learn_routine(Site& site, Transfer& transfer, const void* status);

/// How far the quick way has got. After `called`, the real call has been made, and the general way
/// must record it.
struct Shortcut {
  enum Outcome : int { not_taken, called, done };
  Outcome outcome = not_taken;
  int code = 0;  ///< of the real call
};
/// Needs no lock, as it does nothing once the lock is shared.
Shortcut follow_routine(Function& function, Site& site, long* args,
                        std::array<std::uint64_t, 8>& spare_status);

}  // namespace mpirepro::watch
