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

/// Reads the buffers, which may be large, outside the lock. Returns with the lock held.
void complete(const Ticket& ticket, Event event, int code) {
  std::array<char, trace::kept_whole + sizeof(trace::Totals)> kept;
  if (code == 0) take_output(ticket.payload, event, kept.data());
  watcher.lock.lock();
  if (!ticket.slot.is_held()) return;
  Event& stored = *ticket.slot.event;
  if (event.has(Event::has_output))
    std::memcpy(reinterpret_cast<char*>(&stored + 1) + event.kept_in, kept.data(), event.kept_out);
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
  watcher.types.erase(handle);
}

void watch_collective(WatchTicket* storage, WatchCaller caller, const WatchCollective* collective) {
  Ticket& ticket = new_ticket(storage);
  if (!watcher.is_on) return;
  Event& event = ticket.event;
  WatchType sent;
  WatchType received;
  {
    const Guard guard(watcher.lock);
    if (!watcher.enter(ticket, caller, manner_waits) ||
        !watcher.begin_event(ticket, watcher.comms.find(collective->comm), collective->call, event))
      return;
    sent = type_of(collective->send.type);
    received = type_of(collective->receive.type);
    const int* op = trace::is_reduction(event.call) ? watcher.ops.find(collective->op) : nullptr;
    event.op = static_cast<std::uint8_t>(op != nullptr ? *op : op_user);
  }
  event.root = trace::is_rooted(event.call) ? collective->root : 0;
  if (collective->is_nonblocking != 0) event.flags |= Event::nonblocking;
  if (collective->is_in_place != 0) event.flags |= Event::in_place;
  ticket.payload.pack = watcher.pack;
  const void* kept = take_input(*collective, sent, received, ticket.payload, event);
  const Guard guard(watcher.lock);
  ticket.slot = watcher.file.append(event, kept);
}

void watch_collected(WatchTicket* storage, int code, std::uintptr_t request) {
  const Ticket& ticket = ticket_in(storage);
  if (ticket.slot.event == nullptr) return watch_leave(storage, code);
  if (code == 0 && ticket.event.has(Event::nonblocking)) {
    watcher.lock.lock();
    keep_in_flight(ticket, request);
  } else {
    complete(ticket, ticket.event, code);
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
  complete(ticket, ticket.event, code);
  watcher.lock.unlock();
}

}  // extern "C"
}  // namespace mpirepro::watch
