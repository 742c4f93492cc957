// The core's state. A wrapped function has no argument to carry it, so it is a global.
#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "trace/writer.h"
#include "verdict/record.h"
#include "watch/callers.h"
#include "watch/in_flight.h"
#include "watch/library.h"
#include "watch/objects.h"
#include "watch/other_threads.h"
#include "watch/spin_lock.h"

namespace mpirepro::watch {

struct Transfer;
struct Request;
struct Routine;
struct Window;

using Guard = std::lock_guard<SpinLock>;
using Role = ThreadTable::Role;

struct Thread {
  /// Calls that come meanwhile are those of the library, or of a preload behind ours.
  bool is_in_library;
  bool is_asking;  ///< the core itself is calling MPI
  /// The thread has made a call that is not local, so the rank hangs only if this thread waits too.
  bool is_living;
  bool is_waiting;
  int depth;                   ///< a callback can call MPI from within MPI
  const long* outermost_args;  ///< tells where on the stack its outermost call is
  std::uint32_t callbacks;
  trace::Place* place;                 ///< null until it is known
  std::array<std::uint64_t, 2> shown;  ///< which operations the place's events are copies of
  ThreadTable::Entry* entry;           ///< null without a record
  const struct Function* function;     ///< the innermost that it is in
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread this_thread;

/// A function as called from one place.
struct Site {
  std::uint16_t number;
  /// A loop makes the same call again and again, so what followed from the arguments is kept.
  std::shared_ptr<Transfer> transfer_cache = {};
  std::shared_ptr<Routine> routine = {};
};

/// A wrapped function, with what the table says of it.
struct Function : api::Function {
  static constexpr std::uint8_t absent = 255;
  int (*next)(long, long, long, long, long, long, long, long, long, long, long, long, long);
  FixedText<48> name;
  bool is_profiling;  ///< the program or its binding has called it as PMPI_
  std::array<std::uint8_t, static_cast<std::size_t>(api::Arg::roles)> positions;
  const void* last_caller = nullptr;
  Site* last_site = nullptr;
};

/// What the preload knows of this rank. Every member needs `state_lock`.
struct Watcher {
  Watcher(const char* folder_, const WatchWorld& world_, std::size_t cap_mb);

  Site& site_of(Function& function, const Caller& caller);
  trace::StoredSite& stored(std::uint16_t site) { return file.preamble().sites[site]; }
  /// Counts a handle or a request that is made at the site, or with -1, one that ends.
  void count_alive(std::uint16_t site, int step) {
    if (site != 0) stored(site).alive.add(step);
  }
  void set(trace::Figure figure) { file[figure].set(1); }
  bool is(trace::Figure figure) { return file[figure].value() != 0; }
  /// The precise clock costs as much as all the rest, so calls in quick succession share a reading.
  std::int64_t time() {
    timespec tick;
    ::clock_gettime(CLOCK_REALTIME_COARSE, &tick);
    if (++readings_ < precise_readings || readings_ % 16 == 0 || tick.tv_nsec != last_tick_ ||
        other_threads.have_grown())
      read_clock(tick.tv_nsec);
    return last_time_;
  }
  /// For a round of a routine. In a tight loop, even the coarse clock is read only now and then.
  std::int64_t time_in_loop() {
    return !is_in_tight_loop_ || ++rounds_ % 8 == 0 || other_threads.have_grown() ? time()
                                                                                  : last_time_;
  }
  /// An event on the object, with only its time left to fill in.
  [[nodiscard]] trace::Event event_on(const Object* object, api::CallId call,
                                      std::uint16_t site) const;
  /// Writes down what the rank has noticed about the call of `about`, as of `when`.
  void remark(trace::Event about, const trace::Remark& remark, std::int64_t when = record_time());
  /// Whether other ranks may write to the buffer, through a window.
  bool is_exposed(const Buffer& buffer);

  WatchWorld world;
  std::string folder;  ///< absolute
  trace::Writer file;
  bool reads_data = false;
  std::uint64_t precise_readings = 4096;  ///< so many calls of `time` come before any are shared
  OtherThreads other_threads;
  int users = 0;  ///< MPI_Init and the sessions that have not been finalized
  /// Counts the changes that can alter what a call's arguments mean.
  std::uint64_t generation = 0;
  std::uint64_t requests_made = 0;  ///< numbers requests and receives
  std::uint64_t frees_seen = 0;
  HandleMap<std::shared_ptr<Object>> comms;
  HandleMap<std::shared_ptr<Window>> windows;
  HandleMap<KnownType> types;
  HandleMap<api::Op> ops;
  HandleMap<std::shared_ptr<Request>> requests, matched_messages;
  /// For objects that are told apart by how many like them there were before.
  std::unordered_map<std::uint64_t, std::uint64_t> counts;
  InFlight in_flight;

 private:
  /// Every few milliseconds, also looks whether other threads are busy.
  void read_clock(std::int64_t tick);

  std::unordered_map<std::uint64_t, Site> sites_;
  std::int64_t last_tick_ = 0, last_time_ = 0;
  std::uint64_t readings_ = 0, rounds_ = 0;
  bool is_in_tight_loop_ = false;
};

/// Null before MPI_Init has returned, and in a forked child. It is never destroyed, because a
/// program may call MPI as it exits.
extern constinit Watcher* watcher;
/// Counts the program's calls of `free` while a buffer is in flight.
extern constinit std::atomic<std::uint64_t> frees;
extern constinit std::atomic<bool> has_flights;

/// Lets go of the lock, for a question to the library.
class Asking {
 public:
  Asking() {
    this_thread.is_asking = true;
    state_lock.unlock();
  }
  Asking(const Asking&) = delete;
  Asking& operator=(const Asking&) = delete;
  ~Asking() {
    state_lock.lock();
    this_thread.is_asking = false;
  }
};

}  // namespace mpirepro::watch
