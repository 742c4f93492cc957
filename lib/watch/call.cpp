// Which call each thread is in, as the trace and the rank's record show it.
#include "watch/call.h"

#include <pthread.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "watch/rank_record.h"

namespace mpirepro::watch {
namespace {

using trace::Place;

/// The threads that have called MPI.
struct Threads {
  pthread_key_t farewell;      ///< its destructor tells us that a thread has ended
  int known, living, waiting;  ///< all so far, and those with `is_living` and `is_waiting`
  std::array<bool, std::tuple_size_v<decltype(trace::Preamble::places)>> has_place;
  trace::Place overflow;  ///< shared by the threads for which the trace has no place
};
constinit Threads threads = {};

/// While any thread of a rank is outside MPI, the rank may yet go on.
void publish_waiting() {
  record->in_call = threads.waiting > 0 && threads.waiting == threads.living;
}

void forget_thread(void*) {
  if (watcher == nullptr) return;
  const Guard guard(state_lock);
  threads.living -= this_thread.is_living ? 1 : 0;
  if (this_thread.place != &threads.overflow)
    threads.has_place[static_cast<std::size_t>(this_thread.place -
                                               watcher->file.preamble().places.data())] = false;
  this_thread.place = nullptr;
  this_thread.is_living = false;
  release_entry();
  if (record != nullptr) publish_waiting();
}

void count_thread_as_living() {
  this_thread.is_living = true;
  if (++threads.living == 1) return;
  watcher->set(Figure::has_threads);
  watcher->set(Figure::is_unordered);
}

/// Any call may let the library deliver, so this comes at both ends of each.
void look_at_guarded_buffers(bool after_library) {
  InFlight& in_flight = watcher->in_flight;
  if (!in_flight.has_guards()) return;
  if (watcher->frees_seen != frees.load(std::memory_order_relaxed)) return in_flight.drop_guards();
  after_library ? in_flight.look_after_library() : in_flight.look_after_program();
}

/// Hides an event or a remark that is about to be appended, so that a kill cannot leave it in both
/// the place and the trace. The slow `make_room` comes first, so that a kill rarely leaves it in
/// neither.
void hide_before_append(std::uint32_t flag, std::size_t bytes) {
  const std::uint64_t state = this_thread.place->state.value();
  if ((state & flag) == 0) return;
  watcher->file.make_room(bytes);
  set_place_state(state & ~std::uint64_t{flag});
}

}  // namespace

void meet_thread() {
  if (threads.known > 0) {
    state_lock.share();
    pool_lock.share();
  }
  const Guard guard(state_lock);
  if (threads.known++ == 0) ::pthread_key_create(&threads.farewell, forget_thread);
  auto* const spare = std::ranges::find(threads.has_place, false);
  if (spare != threads.has_place.end()) {
    *spare = true;
    this_thread.place =
        watcher->file.preamble().places.data() + (spare - threads.has_place.begin());
  } else {
    this_thread.place = &threads.overflow;
    watcher->set(Figure::has_blind_spot);
  }
  this_thread.shown = {};
  if (threads.known == 1) count_thread_as_living();
  claim_entry(Role::outside);
  ::pthread_setspecific(threads.farewell, &this_thread);
}

void forget_abandoned_calls() {
  const Guard guard(state_lock);
  Thread& thread = this_thread;
  threads.waiting -= std::exchange(thread.is_waiting, false) ? 1 : 0;
  thread.depth = 0;
  thread.function = nullptr;
  thread.place->state.set(0);
  watcher->set(Figure::has_blind_spot);
  if (record == nullptr) return;
  record->open_calls = 0;
  thread.entry->role = Role::outside;
  publish_waiting();
}

void note_callback(bool begins) {
  ++this_thread.callbacks;
  if (this_thread.place == nullptr || this_thread.depth == 0) return;
  trace::Sealed& state = this_thread.place->state;
  state.set((state.value() & ~std::uint64_t{Place::is_in_callback}) |
            (begins ? Place::is_in_callback : 0));
}

void show_in_place(const Event& event, std::uint64_t stamp, std::size_t slot) {
  if (std::exchange(this_thread.shown[slot], stamp) == stamp && stamp != 0) return;
  Event& shown = this_thread.place->events[slot];
  shown = event;
  shown.stage = Event::entered;
  shown.kept_in = shown.kept_out = 0;
  shown.flags &= ~(Event::has_input | Event::has_output);
  shown.checksum = trace::checksum_of(&shown, sizeof shown);
}

void append_event(const Event& event, const char* kept) {
  hide_before_append(flag_of_slot[slot_of(event)], event.bytes());
  watcher->file.append(event, kept);
}

Call::Call(Function& function_, long* args_, Site& site_, std::optional<int> code)
    : function(function_), row(*function.call), args(args_), site(site_), code_(code) {
  using namespace api::trait;
  Thread& thread = this_thread;
  outer_ = {std::exchange(thread.is_in_library, true), Role::outside, thread.callbacks,
            std::exchange(thread.function, &function),
            static_cast<std::uint16_t>(thread.place->state.value())};
  const bool may_wait = !row.has(local | polls | works);
  waits_ = may_wait && thread.depth == 0;
  if (thread.depth++ == 0)
    std::tie(thread.outermost_args, thread.is_waiting) = std::tie(args, waits_);
  ++watcher->stored(site.number).calls;
  state_ = site.number;
  set_place_state(state_);
  look_at_guarded_buffers(false);
  if (!thread.is_living && !row.has(local)) count_thread_as_living();
  threads.waiting += waits_ ? 1 : 0;
  if (record == nullptr) return;
  ++record->open_calls;
  outer_.role = may_wait ? std::exchange(thread.entry->role,
                                         row.has(uses_files) ? Role::in_slow_call : Role::in_call)
                         : thread.entry->role;
  if (row.has(polls)) ++thread.entry->polls;
  if (!row.has(local | polls)) {
    ++record->progress;
    publish_waiting();
  }
  name_operation(function);
}

Call::~Call() {
  Thread& thread = this_thread;
  set_place_state(outer_.site != 0 ? outer_.site | Place::is_in_callback : 0);
  thread.is_in_library = outer_.is_in_library;
  thread.function = outer_.function;
  if (--thread.depth == 0) thread.is_waiting = false;
  threads.waiting -= waits_ ? 1 : 0;
  has_flights.store(!watcher->in_flight.is_empty(), std::memory_order_relaxed);
  if (record == nullptr) return;
  --record->open_calls;
  thread.entry->role = outer_.role;
  if (thread.function != nullptr) name_operation(*thread.function);
  if (row.has(api::trait::local | api::trait::polls)) return;
  ++record->progress;
  publish_waiting();
}

void Call::object(const Remark& remark) {
  if (!objection_ || (objection_->needs_confirmation() && !remark.needs_confirmation()))
    objection_ = remark;
}

Event Call::event_on(const Object& object) {
  subject_ = {object.id, object.member, object.size};
  Event event = watcher->event_on(&object, row.id, site.number);
  if (function.form != api::Form::blocking || has(Arg::new_request))
    event.flags = Event::nonblocking;
  return event;
}

Event Call::remark_event() const {
  Event event = watcher->event_on(nullptr, row.id, site.number);
  if (subject_.id != 0)
    std::tie(event.object, event.member, event.size) =
        std::tie(subject_.id, subject_.member, subject_.size);
  event.stage = Event::remarked;
  return event;
}

void Call::show(const Event& event, std::uint64_t stamp) {
  const std::size_t slot = slot_of(event);
  state_ |= flag_of_slot[slot];
  this_thread.place->sequence.set(event.sequence);  // MPI_Sendrecv shows its receive last
  show_in_place(event, stamp, slot);
}

bool Call::show_awaited(std::uint64_t request, bool any_will_do) {
  auto& awaited = this_thread.place->awaited;
  if (state_ / Place::one_awaited == awaited.size()) return false;
  awaited[state_ / Place::one_awaited].set(request);
  state_ = (state_ + Place::one_awaited) | (any_will_do ? Place::awaits_any : 0);
  return true;
}

void Call::begin_sequenced(Object& object, Event& event) {
  event.sequence = ++object.calls;
  if (!state_lock.is_shared() || object.is_persistent) return;
  if (object.collective_thread == nullptr) {
    object.collective_thread = &this_thread;
    object.collective_site = site.number;
    sequenced_ = &object;
  } else if (object.collective_thread != &this_thread) {
    watcher->remark(event,
                    {.rule = Remark::concurrent_collectives, .other_site = object.collective_site});
  }
}

int Call::forward() {
  std::int64_t objected_at = 0;
  if (objection_) {
    Event& shown = this_thread.place->remark;
    shown = remark_event();
    shown.time = objected_at = objection_->needs_confirmation() ? watcher->time() : record_time();
    shown.remark = *objection_;
    shown.checksum = trace::checksum_of(&shown, sizeof shown);
    state_ |= Place::has_remark;
  }
  set_place_state(state_);
  state_lock.unlock();
  const int code = code_ ? *code_ : invoke(function, args);
  state_lock.lock();
  const bool needs_remark = code != 0 || (objection_ && !objection_->needs_confirmation());
  // The events and the remark stay shown until they are appended, unless a call within this one has
  // hidden them.
  const std::uint32_t still_shown = flags_of_slots | (needs_remark ? Place::has_remark : 0);
  set_place_state(site.number | Place::has_returned | (code != 0 ? Place::has_failed : 0) |
                  (this_thread.place->state.value() & still_shown));
  look_at_guarded_buffers(true);
  if (sequenced_ != nullptr) std::exchange(sequenced_, nullptr)->collective_thread = nullptr;
  if (!needs_remark) return code;
  // A function without a row may be one of MPI_T, whose codes are answers rather than errors.
  if (row.id == 0 && function.name.get().starts_with("MPI_T_")) return code;
  Event about = remark_event();
  about.flags = code != 0 ? Event::failed : 0U;
  hide_before_append(Place::has_remark, about.bytes());
  watcher->remark(about, objection_.value_or(Remark{.rule = Remark::error_returned, .value = code}),
                  objection_ ? objected_at : record_time());
  return code;
}

int Call::forward_as(Event& event) {
  event.time = watcher->time();
  show(event);
  const int code = forward();
  if (code != 0) event.flags |= Event::failed;
  append_event(event);
  return code;
}

}  // namespace mpirepro::watch
