// Communicators and windows: their making and freeing, one-sided calls, and a window's memory.
#include <cstring>

#include "watch/watcher.h"

namespace mpirepro::watch {
namespace {

using trace::Made;

/// Holds the lock while it starts a call's event.
class Entry {
 public:
  Entry(WatchTicket* storage, WatchCaller caller) : ticket(new_ticket(storage)) {
    if (!watcher.is_on) return;
    guard_ = std::unique_lock(watcher.lock);
    watcher.enter(ticket, caller, manner_waits);
  }

  template <typename Table>
  bool begins(Table& table, std::uintptr_t handle, int call) {
    return ticket.is_open && watcher.begin_event(ticket, table.find(handle), call, ticket.event);
  }

  /// The event of a call that makes something says what, as far as that is known yet.
  void append(const Made& made) {
    ticket.made = made;
    ticket.event.kept_out = sizeof made;
    ticket.slot = watcher.file.append(ticket.event, nullptr);
    if (ticket.slot.is_held()) std::memcpy(ticket.slot.event + 1, &made, sizeof made);
  }

  Ticket& ticket;

 private:
  std::unique_lock<SpinLock> guard_;
};

/// The first entry that has come before, or -1.
int first_repeat(const int* ranks, int count) {
  // In passes over ranges of values, which need no memory from the heap.
  constexpr int span = 1 << 16;
  const int highest = count > 0 ? *std::max_element(ranks, ranks + count) : -1;
  for (std::int64_t low = 0; low <= highest && low < std::int64_t{span} << 8U; low += span) {
    std::array<std::uint8_t, span / 8> seen = {};
    for (int k = 0; k < count; ++k) {
      const auto bit = static_cast<std::size_t>(ranks[k] - low);
      if (bit >= span) continue;
      if ((seen[bit / 8] >> bit % 8 & 1) != 0) return ranks[k];
      seen[bit / 8] |= static_cast<std::uint8_t>(1U << bit % 8);
    }
  }
  return -1;
}

void describe_group(const WatchGroup& group, const Object& parent, Made& made) {
  made.member = group.ranks != nullptr ? group.member : parent.member;
  made.size = group.ranks != nullptr ? group.size : parent.size;
  made.members = group.ranks != nullptr ? 0 : parent.members;
  if (group.ranks == nullptr) return;
  for (int k = 0; k < group.size; ++k)
    made.members = trace::mix(made.members + 1, static_cast<std::uint64_t>(group.ranks[k]));
  made.repeated = first_repeat(group.ranks, group.size);
}

/// 0 if it cannot be told.
std::uint64_t id_of_comm(const Ticket& ticket) {
  const std::uint64_t family = trace::mix(ticket.object.id, ticket.made.members);
  if (ticket.event.call != call_comm_create_group) return trace::mix(family, ticket.event.sequence);
  // Only the group calls this, so it is numbered among the calls of that group and tag.
  const std::uint64_t tagged = trace::mix(~family, static_cast<std::uint64_t>(ticket.made.key));
  std::uint64_t* count = watcher.group_counts.find(tagged);
  if (count == nullptr) count = watcher.group_counts.insert(tagged, 0);
  return count != nullptr ? trace::mix(tagged, ++*count) : 0;
}

/// An event that stands for no call on the object.
void remark(WatchCaller caller, const Object& object, int call, int subject) {
  watcher.file.append({.object = object.id,
                       .time = record_time(),
                       .member = object.member,
                       .size = object.size,
                       .root = subject,
                       .site = watcher.file.site_of(caller),
                       .call = static_cast<std::uint8_t>(call),
                       .state = trace::Event::returned},
                      nullptr);
}

void unexpose(Object& window) {
  if (window.memory != nullptr) --watcher.exposing_windows;
  window.memory = nullptr;
}

}  // namespace

extern "C" {

void watch_making_comm(WatchTicket* storage, WatchCaller caller, int call, std::uintptr_t parent,
                       int colour, int key) {
  if (Entry entry(storage, caller); entry.begins(watcher.comms, parent, call)) {
    if (std::strstr(caller.function, "idup") != nullptr)
      entry.ticket.event.flags = trace::Event::nonblocking;
    entry.append({.colour = colour, .key = key, .repeated = -1});
  }
}

void watch_made_comm(WatchTicket* storage, int code, std::uintptr_t comm, const WatchGroup* group) {
  Ticket& ticket = ticket_in(storage);
  if (ticket.object.id != 0 && group != nullptr) {
    Made& made = ticket.made;
    describe_group(*group, ticket.object, made);
    const Guard guard(watcher.lock);
    ++watcher.generation;
    made.object = id_of_comm(ticket);
    if (made.object != 0 && watcher.comms.insert(comm, {made.object, 0, made.members, made.member,
                                                        made.size, ticket.site}) == nullptr)
      made.object = 0;
    if (ticket.slot.is_held()) std::memcpy(ticket.slot.event + 1, &made, sizeof made);
  }
  watch_leave(storage, code);
}

void watch_group(WatchCaller caller, const int* ranks, int count) {
  const int repeated = watcher.is_on && ranks != nullptr ? first_repeat(ranks, count) : -1;
  if (repeated < 0) return;
  const Guard guard(watcher.lock);
  const trace::Header& header = watcher.file.header();
  remark(caller, {trace::world_id, 0, 0, header.rank, header.world}, call_group_repeats, repeated);
}

void watch_making_window(WatchTicket* storage, WatchCaller caller, int call, std::uintptr_t comm,
                         std::int64_t bytes, std::int64_t unit) {
  if (Entry entry(storage, caller); entry.begins(watcher.comms, comm, call)) {
    const Object& parent = entry.ticket.object;
    entry.append({.object = trace::mix(~parent.id, entry.ticket.event.sequence),
                  .members = parent.members,
                  .member = parent.member,
                  .size = parent.size,
                  .repeated = -1,
                  .unit = unit <= INT32_MAX ? static_cast<std::int32_t>(unit) : 0,
                  .bytes = bytes});
  }
}

void watch_made_window(WatchTicket* storage, int code, std::uintptr_t window, const void* base) {
  const Ticket& ticket = ticket_in(storage);
  if (ticket.object.id != 0 && code == 0) {
    const Made& made = ticket.made;
    const Guard guard(watcher.lock);
    const Object* added =
        watcher.windows.insert(window, {made.object, 0, made.members, made.member, made.size,
                                        ticket.site, made.bytes > 0 ? base : nullptr});
    if (added != nullptr && added->memory != nullptr) ++watcher.exposing_windows;
  }
  watch_leave(storage, code);
}

void watch_object_call(WatchTicket* storage, WatchCaller caller, int call, std::uintptr_t object) {
  auto& table = call == call_comm_free ? watcher.comms : watcher.windows;
  Entry entry(storage, caller);
  if (!entry.begins(table, object, call)) return;
  entry.ticket.slot = watcher.file.append(entry.ticket.event, nullptr);
  if (call != call_comm_free && call != call_win_free) return;
  // Before the call, after which another thread may be given the handle.
  unexpose(*table.find(object));
  table.erase(object);
  ++watcher.generation;
}

void watch_access(WatchTicket* storage, WatchCaller caller, int call, std::uintptr_t window,
                  int target, std::int64_t displacement, std::int64_t count, std::uintptr_t type,
                  std::uintptr_t op) {
  Entry entry(storage, caller);
  if (!entry.begins(watcher.windows, window, call)) return;
  trace::Event& event = entry.ticket.event;
  event.root = target;
  if (const int* known = watcher.ops.find(op)) event.op = static_cast<std::uint8_t>(*known);
  trace::Access access{displacement, 0, 0};
  if (const KnownType* known = watcher.types.find(type); known != nullptr && count >= 0) {
    const WatchType& t = known->type;
    const std::int64_t last = (count - 1) * t.extent;
    access.low = t.true_low + std::min<std::int64_t>(last, 0);
    access.high = t.true_low + t.true_extent + std::max<std::int64_t>(last, 0);
    event.flags = trace::Event::sized;
    event.sent = static_cast<std::uint64_t>(count * t.size);
    event.sent_element = static_cast<std::uint8_t>(t.element);
  }
  event.kept_in = sizeof access;
  entry.ticket.slot = watcher.file.append(event, &access);
}

int watch_has_exposed_memory() { return watcher.exposing_windows > 0 ? 1 : 0; }

void watch_freeing(WatchCaller caller, const void* block, std::size_t bytes) {
  const auto holds = [&](const Object& window) {
    return window.memory != nullptr && reinterpret_cast<std::uintptr_t>(window.memory) -
                                               reinterpret_cast<std::uintptr_t>(block) <
                                           bytes;
  };
  // libc may free something while this thread holds the lock, so the first look is without it.
  bool is_exposed = false;
  watcher.windows.for_each([&](const Object& window) { is_exposed = is_exposed || holds(window); });
  if (!is_exposed) return;
  watcher.lock.share();  // any thread may free
  const Guard guard(watcher.lock);
  watcher.windows.for_each([&](Object& window) {
    if (!holds(window)) return;
    unexpose(window);
    remark(caller, window, call_memory_freed, 0);
  });
}

}  // extern "C"
}  // namespace mpirepro::watch
