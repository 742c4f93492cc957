// A rank's trace file: a header, a table of call sites, and segments of events. It is written
// through a mapping, in the machine's byte order, so that it needs no flush and survives SIGKILL.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/fixed_text.h"
#include "trace/vocabulary.h"

namespace mpirepro::trace {

inline constexpr std::uint32_t format = 1;
inline constexpr std::array<char, 8> magic = {'m', 'p', 'i', 'r', 't', 'r', 'c', '\n'};
inline constexpr const char* extension = ".trace";

inline constexpr const char* folder_variable = "MPIREPRO_WATCH";
inline constexpr const char* cap_variable = "MPIREPRO_WATCH_MB";
inline constexpr const char* data_variable = "MPIREPRO_WATCH_DATA";
inline constexpr int default_cap_mb = 16;
inline constexpr int highest_cap_mb = 65536;

/// A buffer of up to this many bytes is kept whole. Of a larger one, its start is.
inline constexpr std::size_t kept_whole = 1024;
inline constexpr std::size_t kept_start = 64;

inline constexpr std::uint64_t world_id = 1;

/// An MPI function, as called from one address. Number 0 stands for none.
struct Site {
  FixedText<44> function;
  std::uint32_t module;
  std::uint64_t offset;
  std::uint64_t unknown_calls;  ///< that were passed on and not understood
};

/// The call that a thread is in.
struct Place {
  std::uint64_t object;
  std::uint64_t sequence;
  std::uint64_t site;
};

/// A handle that had not been freed by the end of MPI_Finalize.
struct Survivor {
  enum Kind : std::uint16_t { none, communicator, datatype, window, request };
  Kind kind;
  std::uint16_t site;
};

struct Header {
  enum Phase : std::uint32_t { running, finalizing, finished };
  std::array<char, 8> signature;
  std::uint32_t version;
  std::int32_t rank, world;
  Phase phase;
  std::int64_t started;  ///< nanoseconds since 1970, as all times
  std::uint64_t events;  ///< also those that were dropped
  std::uint32_t cap_mb;
  std::uint32_t segments;
  std::int32_t write_error;  ///< errno, if the file could not grow
  std::uint16_t sites;
  std::uint16_t late_site;  ///< of a call after MPI_Finalize
  std::uint8_t has_threads, has_exited, has_aborted, reads_data;
  std::int32_t abort_code;
  std::array<Place, 16> places;
  std::array<Survivor, 32> survivors;
};

struct Preamble {
  alignas(1024) Header header;
  alignas(1024) std::array<FixedText<512>, 30> modules;
  alignas(1024) std::array<Site, 1024> sites;
};

/// The first half of a full file's segments stays. The rest is a ring.
inline constexpr std::size_t segment_bytes = 64 << 10;
struct SegmentHeader {
  std::uint64_t serial;  ///< counts from 1
  std::uint64_t used;    ///< with this header
};

/// One rank's part in a call. `kept_in` and then `kept_out` bytes follow it.
struct Event {
  enum State : std::uint8_t { entered, returned, failed };
  enum Flag : std::uint16_t {
    nonblocking = 1,
    in_place = 2,
    sized = 4,  ///< its datatypes were known, so `sent` and `received` hold
    has_input = 8,
    has_output = 16,
    not_boolean = 32,    ///< a logical reduction's input is neither 0 nor 1
    input_changed = 64,  ///< while the call was in flight
    derived_type = 128,
  };
  /// The same on all ranks of a communicator or window, though they never exchange it.
  std::uint64_t object;
  std::uint64_t sequence;  ///< counts the collective calls on the object, from 1; else 0
  std::int64_t time;
  std::int32_t member, size;  ///< this rank in the object, and the object's ranks
  std::int32_t root;          ///< or the target
  std::uint16_t site, flags;
  std::uint16_t kept_in, kept_out;
  std::uint8_t call;
  State state;
  std::uint8_t op, sent_element, received_element;
  std::array<std::uint8_t, 7> spare;
  /// The bytes of a block. For an array of counts: the sum of `mix(bytes, tag)`.
  std::uint64_t sent, received;
  /// Sums of the blocks' digests, so that those of senders and receivers must add up alike.
  std::uint64_t input, output;

  [[nodiscard]] bool has(unsigned wanted) const { return (flags & wanted) == wanted; }
  [[nodiscard]] std::size_t bytes() const { return (sizeof(Event) + kept_in + kept_out + 7) & ~7U; }
};

/// The kept output of a call that makes a communicator or a window.
struct Made {
  std::uint64_t object;   ///< 0 for none
  std::uint64_t members;  ///< a digest of their world ranks
  std::int32_t member, size;
  std::int32_t colour, key;
  std::int32_t repeated;  ///< a world rank that it holds twice, or -1
  std::int32_t unit;      ///< of a window's displacements
  std::int64_t bytes;     ///< of this rank's part of a window
};

/// The kept input of a one-sided call: it covers bytes `low` up to `high` from its displacement.
struct Access {
  std::int64_t displacement, low, high;
};

/// Ends the kept output of a floating-point allreduce that is too large to be kept whole.
struct Totals {
  double input_magnitude, output_sum;
};

static_assert(sizeof(Event) == 88 && sizeof(Preamble) == 80 << 10 && sizeof(Made) == 48);

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  std::uint64_t x = (a ^ (a >> 31U)) * 0x9e3779b97f4a7c15U + b;
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  return x ^ (x >> 27U);
}

inline std::uint64_t self_id(int rank) { return mix(0, static_cast<std::uint64_t>(rank) + 2); }

inline bool is_collective(unsigned call) { return call <= call_exscan; }
inline bool is_reduction(unsigned call) { return call >= call_reduce && call <= call_exscan; }
inline bool is_rooted(unsigned call) {
  return (call >= call_bcast && call <= call_scatterv) || call == call_reduce;
}
inline bool makes_window(unsigned call) {
  return call >= call_win_allocate && call <= call_win_dynamic;
}
inline bool makes_communicator(unsigned call) {
  return (call >= call_comm_dup && call <= call_comm_create) || call == call_comm_create_group;
}
inline bool is_access(unsigned call) { return call >= call_put && call <= call_compare_and_swap; }
inline bool is_logical(unsigned op) { return op >= op_land && op <= op_lxor; }

}  // namespace mpirepro::trace
