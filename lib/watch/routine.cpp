#include "watch/routine.h"

#include <algorithm>
#include <cstring>

#include "watch/payload.h"
#include "watch/rank_record.h"
#include "watch/scribe.h"

namespace mpirepro::watch {
namespace {

/// Most of what is kept is one number, for which a call of memcpy is too slow.
[[gnu::always_inline]] inline void copy_kept(void* to, const void* from, std::size_t bytes) {
  bytes == 8   ? std::memcpy(to, from, 8)
  : bytes == 4 ? std::memcpy(to, from, 4)
               : std::memcpy(to, from, bytes);
}

bool has_same_arguments(const Routine& routine, const Function& function, const long* args) {
  long difference = 0;
  // One by one, because wider loads would have to wait for the wrapper's stores.
  for (std::size_t k = 0; k < function.args.count; ++k)
    difference |= *static_cast<const volatile long*>(args + k) ^ routine.args[k];
  return difference == 0;
}

bool is_as_expected(const Routine& routine, const void* stored) {
  WatchStatus status;
  library.read_status(stored, &status);
  return status.source == routine.status.source && status.tag == routine.status.tag &&
         status.bytes == routine.status.bytes && status.is_cancelled == 0;
}

/// Does what a Call does round the real call, for the only thread and outside any other call. It
/// leaves the event shown.
int forward_plainly(Function& function, const Routine& routine, const long* args) {
  Thread& thread = this_thread;
  RankRecord* const own = record;
  thread.is_in_library = true;
  thread.depth = 1;
  thread.outermost_args = args;
  thread.function = &function;
  if (own != nullptr) {
    name_operation(function);
    thread.entry->role = Role::in_call;
    own->in_call = 1;
    ++own->progress;
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  thread.place->state = routine.place_state;
  const int code = invoke(function, args);
  // Not `place_state` again: a call within a callback may have taken the event's slot.
  thread.place->state.set(thread.place->state.value() | trace::Place::has_returned);
  thread.is_in_library = false;
  thread.depth = 0;
  thread.function = nullptr;
  if (own != nullptr) {
    thread.entry->role = Role::outside;
    own->in_call = 0;
  }
  return code;
}

}  // namespace

void learn_routine(Site& site, Transfer& transfer, const void* status) {
  constexpr std::int64_t most_bytes = 64 << 10;
  if (state_lock.is_shared() || !transfer.generation || transfer.operations.size() != 1 ||
      &transfer != site.transfer_cache.get())
    return;
  Operation& operation = transfer.operations[0];
  const Event& event = operation.event;
  const api::Call& row = event.row();
  const bool is_message = row.as<api::Message>() != nullptr;
  const auto is_plain = [&](const Buffer& buffer) {
    return buffer.bytes() <= most_bytes &&
           (buffer.bytes() == 0 || (buffer.is_solid() && buffer.blocks()[0].type->is_dense));
  };
  const unsigned read = !is_message               ? Event::has_input | Event::has_output
                        : event.has(Event::sends) ? Event::has_input
                                                  : Event::has_output;
  if (!event.has(read) || event.has(Event::misused) || row.is(api::Message::exchange) ||
      (row.moves_data() && !event.has_any(Event::sends | Event::receives)) ||
      !is_plain(operation.input) || !is_plain(operation.output) ||
      event.bytes() - sizeof event > sizeof(Routine::kept) ||
      (row.is_reduction() && event.data.sent.bytes > trace::kept_whole))
    return;
  if (scribe != nullptr) return;  // the quick way would pass the script by
  using enum Routine::Kind;
  const Routine::Kind kind = row.is_reduction()        ? reduction
                             : !is_message             ? other_collective
                             : event.has(Event::sends) ? send
                                                       : receive;
  if (site.routine == nullptr) site.routine = std::make_shared<Routine>();
  Routine& routine = *site.routine;
  routine.kind = kind;
  routine.operation = &operation;
  routine.generation = *transfer.generation;
  routine.args = transfer.args;
  routine.counter = kind == send      ? nullptr
                    : kind == receive ? &watcher->requests_made
                                      : &operation.object->calls;
  routine.slot = slot_of(event);
  routine.place_state.set(site.number | flag_of_slot[routine.slot]);
  routine.input = reinterpret_cast<const char*>(operation.input.low());
  routine.output = reinterpret_cast<const char*>(operation.output.low());
  routine.input_bytes = kind == send ? event.data.sent.bytes : event.kept_in;
  routine.output_bytes = kind == receive ? event.data.received.bytes : event.kept_out;
  if (kind == receive) library.read_status(status, &routine.status);
  routine.model = {};
}

Shortcut follow_routine(Function& function, Site& site, long* args,
                        std::array<std::uint64_t, 8>& spare_status) {
  using enum Routine::Kind;
  Routine& routine = *site.routine;
  Watcher& state = *watcher;
  const std::int64_t time = state.time_in_loop();  // first, because it may begin a generation
  if (routine.operation == nullptr || routine.generation != state.generation ||
      this_thread.depth != 0 || !state.in_flight.is_empty() ||
      !has_same_arguments(routine, function, args))
    return {};
  Operation& operation = *routine.operation;
  char* const kept = reinterpret_cast<char*>(routine.kept.data());
  trace::Round round{routine.counter != nullptr ? *routine.counter + 1 : 0, time};
  if (routine.kind == reduction || routine.kind == other_collective)
    copy_kept(kept, routine.input, routine.input_bytes);
  if (routine.kind == other_collective) round.sent_digest = operation.input.digest();
  if (api::is_logical(operation.event.op) &&
      is_boolean(kept, routine.input_bytes, api::elements()[operation.event.sent_element].first) ==
          operation.event.has(Event::not_boolean))
    return {};
  long* const status = routine.kind == receive ? &args[function.args.count - 1] : nullptr;
  if (status != nullptr && static_cast<std::uintptr_t>(*status) == library.ignored_status)
    *status = reinterpret_cast<long>(spare_status.data());
  if (const std::size_t slot = routine.slot; this_thread.shown[slot] != operation.stamp) {
    Event begun = operation.event;
    operation.reset_to_arguments(begun);
    show_in_place(begun, operation.stamp, slot);
  }
  this_thread.place->sequence.set(round.sequence);
  const std::uint32_t callbacks = this_thread.callbacks;
  const int code = forward_plainly(function, routine, args);
  if (code != 0 || this_thread.callbacks != callbacks || state_lock.is_shared() ||
      (status != nullptr && !is_as_expected(routine, reinterpret_cast<void*>(*status)))) {
    set_place_state(0);  // or Call's constructor would take this call for an enclosing one
    return {Shortcut::called, code};
  }
  switch (routine.kind) {
    case send: round.sent_digest = digest_of(routine.input, routine.input_bytes); break;
    case receive: round.received_digest = digest_of(routine.output, routine.output_bytes); break;
    case reduction:
      copy_kept(kept + routine.input_bytes, routine.output, routine.output_bytes);
      break;
    case other_collective: round.received_digest = operation.output.digest();
  }
  if (routine.counter != nullptr) *routine.counter = round.sequence;
  ++state.stored(site.number).calls;
  if (operation.event.has_any(Event::sends | Event::receives)) state.file[Figure::transfers].add(1);
  state.file.make_room(operation.event.bytes());
  set_place_state(0);
  state.file.repeat(operation.event, round, routine.kept.data(), routine.model);
  return {Shortcut::done, code};
}

}  // namespace mpirepro::watch
