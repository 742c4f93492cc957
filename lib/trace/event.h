// An event: one rank's part in one call, as the preload writes it and as the checks read it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "api/calls.h"
#include "api/datatypes.h"

namespace mpirepro::trace {

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  std::uint64_t x = (a ^ (a >> 31U)) * 0x9e3779b97f4a7c15U + b;
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  return x ^ (x >> 27U);
}

inline constexpr std::uint64_t world_id = 1;
inline std::uint64_t self_id(int rank) { return mix(0, static_cast<std::uint64_t>(rank) + 2); }

/// As the source or the tag of a receive; and as the root of a rank that takes no part.
inline constexpr int any = -1;

/// What a rank sends, or receives. A buffer is made of blocks, one for each peer. The sums are of
/// numbers that are mixed with the block's sender and receiver, so over all ranks those of the
/// senders must come to those of the receivers.
struct Side {
  std::uint64_t bytes;   ///< of one block; of all, for a call whose blocks vary
  std::uint64_t digest;  ///< the sum of the blocks' digests
  std::uint32_t shape;   ///< the sum of their sizes
  /// The signature of a block, which is equal for datatypes that match, or the sum of those if the
  /// blocks vary. `untyped` matches all.
  std::uint32_t signature;
};
inline constexpr std::uint32_t untyped = 0;

struct Sides {
  Side sent, received;
};

/// A new communicator, window or persistent collective.
struct Made {
  std::uint64_t object;   ///< 0 for none
  std::uint64_t members;  ///< a digest of the members' world ranks
  std::int32_t member, size;
  std::int32_t colour, key;
  std::int32_t repeated;  ///< a world rank that the object holds twice, or -1
  std::int32_t unit;      ///< of a window's displacements
  std::int64_t bytes;     ///< of this rank's part of a window
};

/// A one-sided call or an attachment, which covers bytes `low` up to `high` from its displacement.
struct Reach {
  std::int64_t displacement, low, high;
  std::uint64_t bytes;
};

/// Something that a rank has noticed by itself. diagnose/remarks.cpp puts each into words.
struct Remark {
  enum Rule : std::uint8_t {
    // Arguments. `value` is the argument, and `limit` what it must stay below.
    negative,
    out_of_range,
    null_argument,
    misplaced_in_place,
    uncommitted_type,
    no_topology,
    unknown_handle,
    unsuited_op,
    sides_differ,  ///< of a one-sided call: `value` bytes here, and `limit` at the target
    // Buffers. `other_site` is the other call.
    overlap,
    changed_input,  ///< `value` is 1 if other ranks could write there too
    // Epochs.
    outside_epoch,
    not_locked,
    locked_twice,
    not_started,
    not_posted,
    epoch_left_open,
    false_assertion,
    // The rest.
    concurrent_collectives,
    memory_freed,
    idle_memory_freed,  ///< after the last epoch has ended
    rank_listed_twice,
    error_returned,
    // Results. `value` is the peer's world rank, and `limit` is 1 if unseen writes may explain it.
    wrong_fetch,
    wrong_update,
    wrong_update_here,  ///< seen by the target; `other_site` is in the origin's trace
    rules,
  };
  Rule rule;
  api::Arg role;
  std::uint16_t other_site;
  std::int64_t value, limit;

  /// The preload may be wrong about these, or the library lenient, so they count only if the
  /// library rejects the call too.
  [[nodiscard]] bool needs_confirmation() const {
    return rule == unknown_handle || rule == unsuited_op || rule == null_argument;
  }
};

/// `kept_in` and then `kept_out` bytes of data follow it in the trace.
struct Event {
  enum Stage : std::uint8_t {
    returned,   ///< a call that is over
    entered,    ///< a call that the rank was still in when it ended
    started,    ///< a request, which a later event ends
    completed,  ///< the request is complete
    abandoned,  ///< it was freed, or is otherwise out of sight
    remarked,   ///< holds a `remark`
    stages,
  };
  enum Flag : std::uint32_t {
    nonblocking = 1U << 0U,
    persistent = 1U << 1U,
    in_place = 1U << 2U,
    sends = 1U << 3U,
    receives = 1U << 4U,
    sized = 1U << 5U,  ///< the datatypes were known, so sizes and signatures hold
    has_input = 1U << 6U,
    has_output = 1U << 7U,
    failed = 1U << 8U,  ///< the call returned an error
    cancelled = 1U << 9U,
    derived_type = 1U << 10U,
    not_boolean = 1U << 11U,  ///< a logical reduction's input is neither 0 nor 1
    /// The program has broken a rule on these buffers, so their data proves nothing.
    misused = 1U << 12U,
    /// Something other than the library could have written the buffers during the call.
    unguarded = 1U << 13U,
    /// The library delivered into the buffer, and it changed again between two MPI calls.
    overwritten = 1U << 14U,
    packed = 1U << 15U,      ///< MPI_PACKED, whose bytes need not be those of the data
    filled = 1U << 16U,      ///< the message is as long as the receive buffer
    makes = 1U << 17U,       ///< holds a `made`
    start_only = 1U << 18U,  ///< of a large reduction only the first elements were kept
    exclusive = 1U << 19U,   ///< a lock
    no_precede = 1U << 20U,
    no_succeed = 1U << 21U,
    partly_untyped = 1U << 22U,  ///< some block is untyped, so a sum of signatures says nothing
    unmeasured = 1U << 23U,      ///< how long the message was is not known
    is_model = 1U << 24U,        ///< later records of its segment repeat it
  };

  std::uint32_t checksum;
  std::uint16_t kept_in, kept_out;
  api::CallId call;
  std::uint16_t site;
  Stage stage;
  api::Op op;
  std::uint8_t sent_element, received_element;  ///< positions in api::elements()
  std::uint32_t flags;
  /// The root or the target, as a member. For a message, the other end's world rank.
  std::int32_t peer;
  std::int32_t tag;
  /// The members of an intercommunicator are numbered through both groups, of which the first has
  /// this many. 0 for any other object.
  std::int32_t first_group;
  std::int32_t member, size;  ///< this rank in the object, and the object's ranks
  /// Identifies the communicator or window. All its ranks compute the same number, with no message.
  std::uint64_t object;
  /// For a call that all members make, its number among those, from 1. For a receive, its number
  /// among all that the rank has posted.
  std::uint64_t sequence;
  std::uint64_t request;  ///< the same in the events that start and end one; else 0
  std::int64_t time;      ///< at which the call began, in nanoseconds since 1970
  union {
    Sides data;
    Made made;
    Reach reach;
    Remark remark;
  };

  [[nodiscard]] bool has(unsigned wanted) const { return (flags & wanted) == wanted; }
  [[nodiscard]] bool has_any(unsigned wanted) const { return (flags & wanted) != 0; }
  [[nodiscard]] bool creates_persistent_collective() const { return has(makes | persistent); }
  [[nodiscard]] std::size_t bytes() const { return (sizeof(Event) + kept_in + kept_out + 7) & ~7U; }
  [[nodiscard]] const api::Call& row() const { return api::call_of(call); }
  /// Whether the event stands for a call of its own, rather than ending or commenting on one.
  [[nodiscard]] bool is_call() const {
    return stage == returned || stage == entered || stage == started;
  }
  [[nodiscard]] bool is_in_first_group() const { return member < first_group; }
  /// How many members can be this rank's peers.
  [[nodiscard]] int peers() const {
    return is_in_first_group() ? size - first_group : first_group > 0 ? first_group : size;
  }
};
static_assert(sizeof(Event) == 120 && sizeof(Made) == sizeof(Sides));

/// The part of a block's contribution to a sum that names its sender and receiver.
inline std::uint64_t edge(int from, int to) {
  return static_cast<std::uint64_t>(from) << 32U | static_cast<std::uint32_t>(to);
}

/// The signature of a block that holds only numbers of one kind. Only a difference that changes the
/// data's meaning counts: programs mix MPI_INT and MPI_UNSIGNED, or MPI_BYTE and anything.
inline std::uint32_t signature_of(api::Number number) {
  using Form = api::Number::Form;
  if (number.form == Form::untyped || number.form == Form::none) return untyped;
  return number.bytes + (number.is_floating() || number.form == Form::quadruple ? 32U : 0U);
}

}  // namespace mpirepro::trace
