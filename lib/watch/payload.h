// What a collective sends and receives, as the sizes, digests and kept bytes of an event.
#pragma once

#include "watch/blocks.h"
#include "watch/trace_file.h"

namespace mpirepro::watch {

struct Payload {
  Blocks input, output;
  double input_magnitude;
  std::uint64_t first_digest;  ///< of a nonblocking call's input
  Packer pack;                 ///< null if the buffers are not to be read
};

/// Takes `event` with its call, op, member and size, and fills in what follows from the arguments.
void describe(const WatchCollective& collective, const WatchType& sent, const WatchType& received,
              Payload& payload, trace::Event& event);

/// Fills in what follows from the data that is sent. Returns the bytes to keep.
const void* take_input(Payload& payload, trace::Event& event);

/// Fills in the output's side. `kept` has room for `event.kept_out` bytes.
void take_output(const Payload& payload, trace::Event& event, char* kept);

}  // namespace mpirepro::watch
