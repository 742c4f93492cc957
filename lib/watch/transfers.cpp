// Collective calls, their datatypes and operations, and the requests that complete them.
#include <cstring>

#include "watch/watcher.h"

namespace mpirepro::watch {
namespace {

using trace::Event;

WatchType type_of(std::uintptr_t handle) {
  const KnownType* known = watcher.types.find(handle);
  return known != nullptr ? known->type : WatchType{.size = -1};
}

/// A loop makes the same call again and again, so what follows from its arguments is kept.
struct Habit {
  WatchCaller caller;
  WatchCollective collective;
  std::uint64_t generation;
  Object* comm;
  Event event;
  Payload payload;
};
constinit std::array<Habit, 32> habits = {};
static_assert(std::has_unique_object_representations_v<WatchCollective>);

bool begin_collective(Ticket& ticket, WatchCaller caller, const WatchCollective& collective) {
  Event& event = ticket.event;
  Habit& habit =
      habits[trace::mix(reinterpret_cast<std::uintptr_t>(caller.address), 0) % habits.size()];
  if (habit.generation == watcher.generation && habit.caller.address == caller.address &&
      habit.caller.function == caller.function &&
      std::memcmp(&habit.collective, &collective, sizeof collective) == 0) {
    if (!watcher.enter(ticket, caller, manner_waits, habit.event.site)) return false;
    event = habit.event;
    ticket.payload = habit.payload;
    watcher.begin_event(*habit.comm, event);
    return true;
  }
  Object* comm = watcher.comms.find(collective.comm);
  if (!watcher.enter(ticket, caller, manner_waits) ||
      !watcher.begin_event(ticket, comm, collective.call, event))
    return false;
  const int* op = trace::is_reduction(event.call) ? watcher.ops.find(collective.op) : nullptr;
  event.op = static_cast<std::uint8_t>(op != nullptr ? *op : op_user);
  event.root = trace::is_rooted(event.call) ? collective.root : 0;
  if (collective.is_nonblocking != 0) event.flags |= Event::nonblocking;
  if (collective.is_in_place != 0) event.flags |= Event::in_place;
  ticket.payload.pack = watcher.pack;
  describe(collective, type_of(collective.send.type), type_of(collective.receive.type),
           ticket.payload, event);
  // An array can change behind the same pointer.
  if (collective.send.counts == nullptr && collective.receive.counts == nullptr)
    habit = {caller, collective, watcher.generation, comm, event, ticket.payload};
  return true;
}

/// Reads the buffers, which may be large, outside the lock. Returns with the lock held.
void complete(Ticket& ticket, int code) {
  Event& event = ticket.event;
  std::array<char, trace::kept_whole + sizeof(trace::Totals)> kept;
  if (code == 0) take_output(ticket.payload, event, kept.data());
  watcher.lock.lock();
  if (!ticket.slot.is_held()) return;
  Event& stored = *ticket.slot.event;
  if (event.has(Event::has_output))
    copy_kept(reinterpret_cast<char*>(&stored + 1) + event.kept_in, kept.data(), event.kept_out);
  stored.output = event.output;
  std::atomic_signal_fence(std::memory_order_release);
  stored.flags = event.flags;
  stored.state = code == 0 ? Event::returned : Event::failed;
}

template <typename Test>
Request* find_request(const Test& test) {
  Request* const end = watcher.requests.data() + watcher.request_count;
  Request* const found = std::find_if(watcher.requests.data(), end, test);
  return found != end ? found : nullptr;
}

void forget(Request& request) { request = watcher.requests[--watcher.request_count]; }

void keep_in_flight(const Ticket& ticket, std::uintptr_t handle) {
  // Libraries give one handle to all calls that were complete at once.
  if (Request* twin = find_request(
          [&](const Request& r) { return r.handle == handle && r.claimed_by == nullptr; }))
    forget(*twin);
  if (watcher.request_count < watcher.requests.size())
    watcher.requests[watcher.request_count++] = {handle, nullptr, ticket};
}

}  // namespace

extern "C" {

void watch_add_op(std::uintptr_t handle, int op) {
  const Guard guard(watcher.lock);
  watcher.ops.insert(handle, op);
}

void watch_add_type(const WatchType* type, WatchCaller caller) {
  const Guard guard(watcher.lock);
  ++watcher.generation;
  watcher.types.insert(
      type->handle,
      {*type, caller.function != nullptr ? watcher.file.site_of(caller) : std::uint16_t{0}});
}

int watch_find_type(std::uintptr_t handle, WatchType* type) {
  const Guard guard(watcher.lock);
  *type = type_of(handle);
  return type->size >= 0 ? 1 : 0;
}

void watch_remove_type(std::uintptr_t handle) {
  const Guard guard(watcher.lock);
  ++watcher.generation;
  watcher.types.erase(handle);
}

void watch_collective(WatchTicket* storage, WatchCaller caller, const WatchCollective* collective) {
  Ticket& ticket = new_ticket(storage);
  if (!watcher.is_on) return;
  {
    const Guard guard(watcher.lock);
    if (!begin_collective(ticket, caller, *collective)) return;
  }
  const void* kept = take_input(ticket.payload, ticket.event);
  const Guard guard(watcher.lock);
  ticket.slot = watcher.file.append(ticket.event, kept);
}

void watch_collected(WatchTicket* storage, int code, std::uintptr_t request) {
  Ticket& ticket = ticket_in(storage);
  if (ticket.slot.event == nullptr) return watch_leave(storage, code);
  if (code == 0 && ticket.event.has(Event::nonblocking)) {
    watcher.lock.lock();
    keep_in_flight(ticket, request);
  } else {
    complete(ticket, code);
  }
  const Guard guard(watcher.lock, std::adopt_lock);
  watcher.leave(ticket);
}

int watch_has_requests() { return watcher.request_count > 0 ? 1 : 0; }

void watch_claim(std::uintptr_t handle, const void* slot) {
  const Guard guard(watcher.lock);
  Request* request =
      find_request([&](const Request& r) { return r.handle == handle && r.claimed_by == nullptr; });
  if (request == nullptr || watcher.file.header().phase == trace::Header::finished) return;
  request->claimed_by = slot;
  watcher.wait_at(request->ticket.event.object, request->ticket.event.sequence);
}

void watch_settle(const void* slot, int is_complete, int code) {
  Ticket ticket;
  {
    const Guard guard(watcher.lock);
    Request* request = find_request([&](const Request& r) { return r.claimed_by == slot; });
    if (request == nullptr) return;
    request->claimed_by = nullptr;
    if (is_complete == 0) return;
    ticket = request->ticket;
    forget(*request);
  }
  complete(ticket, code);
  watcher.lock.unlock();
}

}  // extern "C"
}  // namespace mpirepro::watch
