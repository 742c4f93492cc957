// MPI's calls, declared once. A row of the table in calls.cpp says what a call means and gives each
// argument a role. The preload's wrappers, the worker's thunks and every question about a call's
// arguments come from that row.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

namespace mpirepro::api {

/// What an argument is for. Traces store these numbers, so a new role goes before `roles`.
enum class Arg : std::uint8_t {
  // A buffer is described by the arguments of its side. Where it lacks one, as both sides of a
  // reduction do for their count, the plain `buffer`, `count` or `type` serves.
  buffer,
  count,
  type,
  send_buffer,
  send_count,
  send_counts,
  send_displs,
  send_type,
  send_types,
  receive_buffer,
  receive_count,
  receive_counts,
  receive_displs,
  receive_type,
  receive_types,
  partitions,
  op,
  root,
  comm,
  peer_comm,  ///< one that matters on some ranks only
  window,
  group,
  info,
  handler,
  destination,  ///< also the target of a one-sided call
  source,
  send_tag,
  receive_tag,
  // One-sided calls.
  displacement,
  target_count,
  target_type,
  compared,  ///< the buffer that MPI_Compare_and_swap compares with
  assertion,
  lock_kind,
  base,
  new_base,
  bytes,
  new_bytes,
  unit,
  // Requests.
  length,  ///< of the array of requests, or of ranks
  requests,
  request_value,  ///< a request that is passed by value
  statuses,
  flag,
  index,
  done_count,
  indices,
  message,
  // Making and freeing. All but the first five point to a handle.
  colour,
  key,
  label,  ///< a text that tells communicators of one group apart
  ranks,
  old_type,  ///< need not be committed
  new_request,
  new_comm,
  new_window,
  new_type,
  new_session,
  comm_slot,
  window_slot,
  type_slot,
  session_slot,
  // Functions of the program that the library will call.
  callback,
  error_callback,
  // Arguments that nothing asks about, beyond their C type and their sign.
  integer,
  amount,  ///< a count that may not be negative
  address,
  pointer,
  // Arguments that only the script asks about. An array is as long as the last `entries` or
  // `length` before it says.
  entries,  ///< an `amount`
  integers,
  numbers,  ///< MPI_Count in a `_c` form
  addresses,
  types,
  distributions,
  array_order,
  kept_dimensions,  ///< of MPI_Cart_sub
  weights,
  detached,  ///< the base of MPI_Win_detach
  new_op,
  new_memory,
  roles,
};

/// Who sends to whom. The `v` and `w` forms differ only in the roles of their arguments.
enum class Collective : std::uint8_t {
  barrier,
  broadcast,
  gather,
  scatter,
  allgather,
  alltoall,
  neighbour_allgather,
  neighbour_alltoall,
  reduce,
  allreduce,
  reduce_scatter,
  scan,
  exscan,
};
enum class Message : std::uint8_t {
  send,
  buffered_send,
  receive,
  exchange,
  probe,
  matching_probe,
  matched_receive,
  partitioned_send,
  partitioned_receive,
};
enum class Request : std::uint8_t {
  start,
  complete_all,
  complete_any,
  complete_some,
  cancel,
  free
};
enum class Comm : std::uint8_t {
  duplicate,
  split,
  derive,      ///< all ranks of the parent call it, and the result has other members or a topology
  join,        ///< all ranks of two parents call it
  from_group,  ///< only the members of the result call it
  free,
};
enum class Window : std::uint8_t {
  create,
  allocate,
  allocate_shared,
  create_dynamic,
  attach,
  query_shared,
  free,
};
enum class Epoch : std::uint8_t {
  fence,
  lock,
  unlock,
  flush,
  flush_local,
  post,
  start,
  complete,
  wait,
  sync,
};
enum class Access : std::uint8_t { put, get, accumulate, get_accumulate, compare_and_swap };
enum class Type : std::uint8_t { make, make_committed, commit, free };
enum class Life : std::uint8_t { begin, end, abort };
enum class Other : std::uint8_t { plain, list_ranks, free_memory };

/// The family of a call, and what it does there. Code that deals with a family switches over its
/// enum, so the compiler lists the places that a new meaning has yet to reach.
using Meaning =
    std::variant<Collective, Message, Request, Comm, Window, Epoch, Access, Type, Life, Other>;

namespace trait {
/// The further functions that a row stands for: MPI_Iname, MPI_Rname and MPI_Name_init.
inline constexpr unsigned has_immediate = 1, has_request_form = 2, has_persistent = 4;
/// How long the call takes. With none of these it may wait for another rank.
inline constexpr unsigned local = 8;   ///< returns at once
inline constexpr unsigned polls = 16;  ///< returns at once, and is called until something happens
inline constexpr unsigned works = 32;  ///< may take long without waiting for a rank
inline constexpr unsigned uses_files = 128;  ///< may wait for a rank, or for a file system
// Other properties.
inline constexpr unsigned any_time = 64;      ///< allowed after MPI_Finalize
inline constexpr unsigned byte_displs = 256;  ///< displacements are MPI_Aint in every form
inline constexpr unsigned takes_callbacks = 512;
/// A recording needs the call, though its meaning is `Other::plain`.
inline constexpr unsigned is_scripted = 1024;
inline constexpr unsigned makes_graph = 2048;  ///< whose neighbours only the library can list
}  // namespace trait

inline constexpr std::size_t most_arguments = 13;

/// A list of roles that fits in a constant table.
struct Args {
  constexpr Args(std::initializer_list<Arg> list) {
    for (const Arg role : list) roles.at(count++) = role;
  }
  [[nodiscard]] constexpr const Arg* begin() const { return roles.data(); }
  [[nodiscard]] constexpr const Arg* end() const { return roles.data() + count; }

  std::array<Arg, most_arguments> roles = {};
  std::uint8_t count = 0;
};

/// Traces store it, so a call keeps its id for ever. 0 stands for a function without a row.
using CallId = std::uint16_t;

struct Call {
  CallId id;
  std::string_view name;  ///< without "MPI_"
  Meaning meaning;
  unsigned traits;
  Args args;

  template <typename Family>
  [[nodiscard]] constexpr const Family* as() const {
    return std::get_if<Family>(&meaning);
  }
  template <typename... Members>
  [[nodiscard]] constexpr bool is(Members... members) const {
    return ((as<Members>() != nullptr && *as<Members>() == members) || ...);
  }
  [[nodiscard]] constexpr bool has(Arg wanted) const {
    for (const Arg role : args) {
      if (role == wanted) return true;
    }
    return false;
  }
  [[nodiscard]] constexpr bool has(unsigned trait) const { return (traits & trait) != 0; }

  [[nodiscard]] constexpr bool is_reduction() const {
    using enum Collective;
    return is(reduce, allreduce, reduce_scatter, scan, exscan);
  }
  /// Every receiver gets the same blocks.
  [[nodiscard]] constexpr bool is_broadcast() const {
    return is(Collective::broadcast, Collective::allgather);
  }
  /// A collective whose blocks need not all have one size.
  [[nodiscard]] constexpr bool varies() const {
    return has(Arg::send_counts) || has(Arg::receive_counts) ||
           is(Collective::neighbour_allgather, Collective::neighbour_alltoall);
  }
  /// MPI_IN_PLACE must be given on all ranks or on none (MPI 4.0, sections 6.7 to 6.10).
  [[nodiscard]] constexpr bool shares_in_place() const {
    using enum Collective;
    return is(allgather, alltoall, allreduce) || (is(reduce_scatter) && !varies());
  }
  /// All ranks of the communicator or window make the call, and make such calls in one order.
  [[nodiscard]] constexpr bool is_sequenced() const {
    return as<Collective>() != nullptr || (as<Comm>() != nullptr && !is(Comm::from_group)) ||
           has(Arg::new_window) || is(Window::free, Epoch::fence);
  }
  [[nodiscard]] constexpr bool moves_data() const {
    return (as<Collective>() != nullptr && !is(Collective::barrier)) || as<Access>() != nullptr ||
           (as<Message>() != nullptr && !is(Message::probe, Message::matching_probe));
  }
};

std::span<const Call> calls();
/// The row with this id, or row 0 if there is none.
const Call& call_of(unsigned id);

enum class Form : std::uint8_t { blocking, nonblocking, persistent };

/// One C function: a row in one of its forms.
struct Function {
  const Call* call;
  Form form;
  bool is_wide;  ///< a `_c` form, whose counts have 64 bits
  Args args;
};

Function function_of(const Call& call, Form form, bool is_wide);
/// Takes a C name such as "MPI_Ibcast_c". A function without a row gets row 0, with no arguments.
Function function_named(std::string_view name);

/// "the send count", for messages.
std::string_view words_for(Arg role);

}  // namespace mpirepro::api
