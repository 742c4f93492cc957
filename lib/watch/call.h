// One wrapped call in progress: its arguments by role, where it shows in the trace, and the real
// call. Whoever has a Call holds the lock, except within `forward` and while `Asking`.
#pragma once

#include "watch/watcher.h"

namespace mpirepro::watch {

using api::Arg;
using trace::Event;
using trace::Figure;
using trace::Remark;

/// Calls the definition of the function that comes after the preload's.
inline int invoke(const Function& function, const long* a) {
  // Most of the calls that must be quick have all their arguments in registers, or all but one.
  if (const std::size_t count = function.args.count; count > 0 && count <= 7)
    return reinterpret_cast<int (*)(long, long, long, long, long, long, long)>(
        reinterpret_cast<void (*)()>(function.next))(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
  return function.next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                       a[12]);
}

/// The index in `Place::events` at which the event is shown. Receives have a slot of their own, so
/// that a loop of sends and receives copies nothing.
inline std::size_t slot_of(const Event& event) {
  return event.row().as<api::Message>() != nullptr && !event.has(Event::sends) ? 1 : 0;
}
inline constexpr std::array flag_of_slot = {trace::Place::has_first_event,
                                            trace::Place::has_second_event};
inline constexpr std::uint32_t flags_of_slots = flag_of_slot[0] | flag_of_slot[1];

/// Sets the state of the thread's place. The rank may be killed at any instruction, so the compiler
/// must move no write across this.
inline void set_place_state(std::uint64_t state) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.place->state.set(state);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

class Call {
 public:
  /// With a `code`, the real call has been made already, and has returned that.
  Call(Function& function_, long* args_, Site& site_, std::optional<int> code);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  [[nodiscard]] bool has(Arg role) const { return position(role) != Function::absent; }
  /// The first of the two that the call has.
  [[nodiscard]] Arg either(Arg own, Arg shared) const { return has(own) ? own : shared; }
  [[nodiscard]] long& word(Arg role) const { return args[position(role)]; }
  [[nodiscard]] int integer(Arg role) const { return static_cast<int>(word(role)); }
  [[nodiscard]] std::uintptr_t handle(Arg role) const { return as_handle(word(role)); }
  template <typename Value = char>
  [[nodiscard]] Value* pointer(Arg role) const {
    return reinterpret_cast<Value*>(word(role));
  }
  /// The handle that the argument points to, or 0.
  [[nodiscard]] std::uintptr_t handle_behind(Arg role) const {
    return word(role) != 0 ? handle_at(pointer(role)) : 0;
  }

  // These check an argument as MPI would, and object if it is invalid. They return what is safe to
  // go on with: a count of 0, a null pointer, or nothing.
  std::int64_t count(Arg role);
  std::int64_t checked_count(Arg role, std::int64_t value);
  std::shared_ptr<const Datatype> datatype(Arg role, std::uintptr_t handle);
  const std::shared_ptr<Object>& comm(Arg role = Arg::comm);
  const std::shared_ptr<Window>& window(Arg role = Arg::window);
  std::optional<int> rank(Arg role, int limit);
  api::Op op();
  /// Adds `count` elements at `offset` bytes into the buffer of this role. False if that cannot be
  /// done.
  bool add_block(Buffer& buffer, Arg role, std::int64_t offset, std::int64_t count,
                 const std::shared_ptr<const Datatype>& type, std::uint64_t edge = 0);
  /// Checks the arguments that matter on every rank, of a call that has no code of its own for
  /// that.
  void check_plain_arguments();

  /// The call breaks a rule. Only the first objection counts, and it is written once the call has
  /// returned, with whether the library rejected it too.
  void object(const Remark& remark);
  /// Whether an argument is invalid, or may be, so that no buffer is to be read.
  [[nodiscard]] bool has_bad_argument() const { return has_bad_argument_; }
  [[nodiscard]] const std::optional<Remark>& objection() const { return objection_; }

  /// An event of this call. Remarks on the call will name its object.
  Event event_on(const Object& object);
  /// Puts the event where the report finds it should the rank be killed before `append_event`. One
  /// with the `stamp` of the last is not copied again.
  void show(const Event& event, std::uint64_t stamp = 0);
  [[nodiscard]] bool shows_event() const { return (state_ & flags_of_slots) != 0; }
  /// Like `show`, for a request that the call waits for. False if there is no room for more.
  bool show_awaited(std::uint64_t request, bool any_will_do);
  void hide_awaited() { state_ %= trace::Place::one_awaited; }
  /// Numbers a call that all members make, and notices another thread in such a call. The
  /// caller keeps the object alive until `forward` has returned.
  void begin_sequenced(Object& object, Event& event);
  /// For a call whose object or datatype is unknown.
  void count_as_unknown() const { ++watcher->stored(site.number).unknown_calls; }

  /// Makes the real call.
  int forward();
  /// Makes the real call and appends the event, which is first shown.
  int forward_as(Event& event);
  /// The real call came before this Call, so an input that it overwrites is lost.
  [[nodiscard]] bool was_made_before() const { return code_.has_value(); }
  /// Whether a callback of the program has run within it.
  [[nodiscard]] bool ran_callback() const { return this_thread.callbacks != outer_.callbacks; }

  const Function& function;
  const api::Call& row;
  long* const args;
  Site& site;

 private:
  [[nodiscard]] std::uint8_t position(Arg role) const {
    return function.positions[static_cast<std::size_t>(role)];
  }
  void object_to_handle(Arg role, std::uintptr_t handle, std::uintptr_t null_handle);
  [[nodiscard]] Event remark_event() const;

  /// The thread's state before this call. A callback may make one call within another.
  struct {
    bool is_in_library;
    Role role;
    std::uint32_t callbacks;
    const Function* function;
    std::uint16_t site;
  } outer_;
  bool waits_;
  bool has_bad_argument_ = false;
  std::uint32_t state_ = 0;  ///< as `trace::Place::state`
  std::optional<int> code_;
  std::optional<Remark> objection_;
  /// Copied, because the call may free the object.
  struct Subject {
    std::uint64_t id;
    int member, size;
  } subject_ = {};
  Object* sequenced_ = nullptr;
};

/// Copies the event into this slot of the thread's place, unless its `stamp` says that it is there.
void show_in_place(const Event& event, std::uint64_t stamp, std::size_t slot);
/// Moves the event from the thread's place to the trace.
void append_event(const Event& event, const char* kept = nullptr);
/// Gives a thread, at its first call, a place in the trace and an entry in the record. Takes the
/// lock itself.
void meet_thread();
/// An error handler has left the thread's calls by `longjmp` or an exception. Needs no lock.
void forget_abandoned_calls();
/// Lets the thread's place say whether the program's code is running within its call.
void note_callback(bool begins);

}  // namespace mpirepro::watch
