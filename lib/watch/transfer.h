// The life of a collective call or a message, in its blocking, nonblocking and persistent forms.
//
// A family describes a call's arguments as a Transfer. Each of its operations is then begun, before
// the real call, and finished, once its buffers are the program's again. A blocking call does both;
// a request carries the operations from the one to the other, and a persistent one does so again
// and again.
#pragma once

#include "watch/call.h"

namespace mpirepro::watch {

/// A collective call, a send or a receive.
struct Operation {
  Event event = {};
  std::shared_ptr<Object> object;
  Buffer input, output;
  std::uint64_t first_result = 0;  ///< of a scattered reduction, where this rank's part begins
  bool reads_early = false;        ///< its input must be read before the real call
  bool is_matched = false;         ///< a receive that MPI_Mprobe has already begun
  /// What follows from the arguments alone, with which each execution starts.
  struct {
    std::uint32_t flags;
    int peer, tag;
    trace::Side room;  ///< of a receive
    Flight sent, received;
  } described = {};

  Flight sent, received;
  std::vector<char> kept;
  std::uint64_t stamp = 0;  ///< no other operation has the same
  std::uint64_t input_digest = 0, frees_at_start = 0;

  /// Undoes what the last execution wrote into `target`, which is this operation's event or a copy.
  void reset_to_arguments(Event& target) const;
};

struct Transfer {
  std::vector<Operation> operations;  ///< none for MPI_PROC_NULL, and two for MPI_Sendrecv
  bool is_understood = true;          ///< false if a handle or a peer is unknown or invalid

  /// For `Site::transfer_cache`, which holds while the arguments and `Watcher::generation` are
  /// these. Without a generation, the transfer is described afresh each time.
  std::array<long, api::most_arguments> args = {};
  std::optional<std::uint64_t> generation;
  bool is_in_use = false;
};

struct Access;

struct Request {
  Transfer transfer;
  std::shared_ptr<Access> access;  ///< of a one-sided call, which has no transfer
  std::uint16_t site = 0;
  bool is_persistent = false, is_active = false, is_cancelled = false;
  /// Calls that name the request. Each may complete it, which frees its handle for another.
  int calls_in_progress = 0;
};

using Describe = void (*)(Call& call, Transfer& transfer);
/// Makes the call in its own form: blocking, nonblocking or persistent.
int run_transfer(Call& call, Describe describe);

/// The two halves of MPI_Start, before and after the real call.
void begin(Call& call, Request& request);
void announce(Request& request);
/// `status` is null if there is none, or the request has failed.
void finish(Request& request, const void* status, Event::Stage stage, bool has_failed = false);
/// Takes the handle from the call's arguments.
void keep_request(const Call& call, std::shared_ptr<Request> request);

/// Room for the statuses that the program has asked not to be told.
class Statuses {
 public:
  /// Puts the room into the call's arguments, if it is needed.
  Statuses(const Call& call, std::size_t count);
  [[nodiscard]] const void* operator[](std::size_t index) const {
    return start_ + index * library.status_bytes;
  }

 private:
  const char* start_ = nullptr;
  std::array<std::uint64_t, 8> one_;
  std::vector<std::uint64_t> many_;
};

}  // namespace mpirepro::watch
