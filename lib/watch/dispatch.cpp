// The way into the core: tells the program's calls from the library's own, and hands each to its
// family.
#include <cstdio>
#include <cstdlib>

#include "watch/families.h"
#include "watch/rank_record.h"
#include "watch/routine.h"
#include "watch/scribe.h"

namespace mpirepro::watch {
namespace {

static_assert(watch_most_arguments == api::most_arguments);

[[gnu::noinline]] Function& first_call_of(WatchFunction& wrapped) {
  static const bool is_described = (watch_describe_library(&library), true);
  (void)is_described;
  // Any thread may come here, before it is known whether the pool needs its lock.
  static constinit std::array<Function, 2048> functions = {};
  static constinit std::atomic<std::size_t> count = 0;
  const std::size_t number = count++;
  void* const next = library.next(wrapped.name);
  if (next == nullptr || number >= functions.size()) {
    (void)std::fprintf(stderr, "mpirepro: the library has no %s\n", wrapped.name);
    std::abort();
  }
  Function& function = functions[number];
  function.is_profiling = *wrapped.name == 'P';
  function.name.set(wrapped.name + (function.is_profiling ? 1 : 0));
  static_cast<api::Function&>(function) = api::function_named(function.name.get());
  function.next = reinterpret_cast<decltype(function.next)>(next);
  function.positions.fill(Function::absent);
  for (std::uint8_t k = 0; k < function.args.count; ++k)
    function.positions[static_cast<std::size_t>(function.args.roles[k])] = k;
  std::atomic_ref(wrapped.known).store(&function, std::memory_order_release);
  return function;
}

/// A call from within another. It is the library's own, unless it comes from a callback that we
/// could not relay; so a handle that it frees is forgotten, lest its next owner be taken for it.
[[gnu::noinline]] int pass_on(const Function& function, const long* args) {
  const api::Call& row = *function.call;
  if (row.is(api::Life::abort) && !function.is_profiling) note_abort(static_cast<int>(args[1]));
  if (row.is(api::Comm::free, api::Type::free) && watcher != nullptr && args[0] != 0 &&
      this_thread.place != nullptr && !this_thread.is_asking) {
    const Guard guard(state_lock);
    const std::uintptr_t freed = handle_at(reinterpret_cast<const void*>(args[0]));
    if (row.is(api::Type::free)) forget_type(freed);
    if (const auto* comm = row.is(api::Comm::free) ? watcher->comms.find(freed) : nullptr) {
      if ((*comm)->site != 0) watcher->count_alive((*comm)->site, -1);
      watcher->comms.erase(freed);
    }
    ++watcher->generation;
  }
  return invoke(function, args);
}

/// Threads of OpenMP ask for their rank under any level of threading, where the lock may be off.
bool is_bystander(const api::Call& row) {
  return this_thread.place == nullptr && !state_lock.is_shared() &&
         (row.has(api::trait::local) || row.id == 0) && row.is(api::Other::plain);
}

[[gnu::noinline]] int run_in_full(Function& function, long* args, Site& site, Shortcut shortcut) {
  const Guard guard(state_lock);
  const api::Call& row = *function.call;
  Call call(function, args, site,
            shortcut.outcome == Shortcut::called ? std::optional(shortcut.code) : std::nullopt);
  if (watcher->users == 0) {
    if (!row.has(api::trait::any_time) && !watcher->is(Figure::late_site))
      watcher->file[Figure::late_site].set(site.number);
    return call.forward();
  }
  if (!watcher->file.is_on_disk() && row.as<api::Life>() == nullptr) return call.forward();
  return std::visit([&](auto meaning) { return handle(call, meaning); }, row.meaning);
}

[[gnu::always_inline]] inline int run_at(Site& site, Function& function, long* args) {
  std::array<std::uint64_t, 8> spare_status;
  const Shortcut shortcut = site.routine != nullptr && !state_lock.is_shared()
                                ? follow_routine(function, site, args, spare_status)
                                : Shortcut();
  return shortcut.outcome == Shortcut::done ? 0 : run_in_full(function, args, site, shortcut);
}

/// For a call that does not come straight from where the function was last called.
[[gnu::noinline]] int run_from(const void* caller, Function& function, long* args) {
  using namespace api::trait;
  const api::Call& row = *function.call;
  if (row.is(api::Life::begin)) return begin_life(function, args);
  if (watcher == nullptr || is_bystander(row)) return invoke(function, args);
  if (row.is(api::Life::abort)) note_abort(static_cast<int>(args[1]));
  if (this_thread.place == nullptr) meet_thread();
  if (this_thread.depth > 0 && args >= this_thread.outermost_args) forget_abandoned_calls();
  if (row.has(takes_callbacks)) relay_callbacks(function, args);
  const bool is_quick = row.has(polls) || (row.has(local) && row.is(api::Other::plain));
  const Caller origin =
      watcher->file.is_on_disk() ? caller_behind(caller, args, !is_quick) : Caller{};
  state_lock.lock();
  Site& site = watcher->site_of(function, origin);
  state_lock.unlock();
  if (scribe == nullptr) return run_at(site, function, args);
  return run_scripted(function, args, site, [](Site& at, Function& called, long* words) {
    return run_at(at, called, words);
  });
}

}  // namespace

extern "C" int watch_call(WatchFunction* wrapped, long* args, const void* caller) {
  void* const known = std::atomic_ref(wrapped->known).load(std::memory_order_acquire);
  Function& function = known != nullptr ? *static_cast<Function*>(known) : first_call_of(*wrapped);
  if (this_thread.is_in_library && !is_in_binding(caller)) return pass_on(function, args);
  if (!state_lock.is_shared() && function.last_caller == caller &&
      function.last_site->routine != nullptr && watcher != nullptr && this_thread.place != nullptr)
    return run_at(*function.last_site, function, args);
  return run_from(caller, function, args);
}

}  // namespace mpirepro::watch
