// The core's state, and the steps that every wrapped call takes. Internal to this room.
#pragma once

#include <sched.h>

#include <atomic>
#include <mutex>
#include <new>

#include "verdict/record.h"
#include "watch/payload.h"
#include "watch/trace_file.h"

namespace mpirepro::watch {

/// A communicator or a window.
struct Object {
  std::uint64_t id, calls, members;
  int member, size;
  std::uint16_t site;  ///< where it was made; 0 if MPI predefines it
  const void* memory;  ///< of a window, if that is the program's own
};

struct KnownType {
  WatchType type;
  std::uint16_t site;
};

struct Ticket {
  bool is_open, waits, progresses;
  std::uint16_t site;
  trace::Place outer;  ///< a callback can call MPI from within MPI
  Object object;       ///< its id is 0 if the call leaves no event
  trace::Event event;
  Slot slot;
  union {
    Payload payload;
    trace::Made made;
  };
};
static_assert(sizeof(Ticket) <= sizeof(WatchTicket));

/// Sets only what a call that is not recorded needs: this is on the path of every call.
inline Ticket& new_ticket(WatchTicket* storage) {
  Ticket& ticket = *new (storage) Ticket;
  ticket.is_open = false;
  ticket.object.id = 0;
  ticket.slot.event = nullptr;
  return ticket;
}
inline Ticket& ticket_in(WatchTicket* storage) {
  return *std::launder(reinterpret_cast<Ticket*>(storage));
}

/// A nonblocking collective in flight.
struct Request {
  std::uintptr_t handle;
  const void* claimed_by;  ///< another thread may get the same handle before a wait has returned
  Ticket ticket;
};

/// It is held for a few stores, and never across a call of MPI. Until `share` it does nothing: an
/// atomic step would wait for the library's own stores to reach the other ranks.
class SpinLock {
 public:
  void share() { is_shared_ = true; }
  void lock() {
    while (is_shared_.load(std::memory_order_relaxed) &&
           is_held_.exchange(true, std::memory_order_acquire))
      ::sched_yield();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_shared_, is_held_;
};
using Guard = std::lock_guard<SpinLock>;

/// A wrapped function has no argument to carry this, so there is one for the process.
struct Watcher {
  /// These need the lock. `enter` is false if the call is not to be recorded.
  bool enter(Ticket& ticket, WatchCaller caller, int manner, std::uint16_t known_site = 0);
  void leave(const Ticket& ticket);
  /// Starts an event on `object`, or counts the call as not understood if that is null.
  bool begin_event(Ticket& ticket, Object* object, int call, trace::Event& event);
  /// For an event that has all but its number and its time.
  void begin_event(Object& object, trace::Event& event);
  void wait_at(std::uint64_t object, std::uint64_t sequence);
  void list_survivors();
  std::int64_t time();

  std::atomic<bool> is_on;
  std::uint64_t generation;  ///< counts changes of the communicators and datatypes
  std::int64_t last_tick, last_time;
  SpinLock lock;
  Packer pack;
  RankRecord* record;
  HandleTable<Object, 8192> comms, windows;
  HandleTable<KnownType, 8192> types;
  HandleTable<int, 32> ops;
  HandleTable<std::uint64_t, 1024> group_counts;
  std::array<Request, 1024> requests;
  std::atomic<std::size_t> request_count;
  std::atomic<int> exposing_windows;
  TraceFile file;
};
extern Watcher watcher;

}  // namespace mpirepro::watch
