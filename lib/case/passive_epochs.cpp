// The rules for locks and flushes: MPI 4.0, sections 12.5.3 and 12.5.4.
#include <fmt/format.h>

#include "case/window_state.h"

namespace mpirepro {

/// With a target below 0, any lock of the rank.
const HeldLock* WindowState::lock_on(int rank, int target) const {
  const auto& locks = members_[static_cast<std::size_t>(rank)].locks;
  const auto found =
      target < 0 || locks.contains(HeldLock::on_all) ? locks.begin() : locks.find(target);
  return found != locks.end() ? &found->second : nullptr;
}

void WindowState::lock(const Facts& facts, int rank, int target) {
  leave_fences(facts);
  const HeldLock* held = lock_on(rank, target);
  if (const Facts* open = held != nullptr ? held->facts : member(rank).start)
    fail(facts, {},
         fmt::format("rank {} still has the epoch of line {} open; close it first", rank,
                     open->step->line));
  // A window must not be locked and exposed at once.
  if (recent_post_ != nullptr && (target != rank || member(rank).post != nullptr)) {
    fail(facts, {},
         fmt::format("the window may still be exposed by line {}; put a barrier after the win_wait",
                     recent_post_->step->line));
  }
  const HeldLock taken{&facts, rank, target, facts.step->word("kind") == "exclusive", context_.now};
  member(rank).locks[target] = taken;
  if (target != rank) recent_lock_ = &facts;  // a lock on itself is over before its own next post
  known_.is_locked = true;
  log_.note_taken(context_.analysis, taken);
  // A library may acquire a lock as late as its unlock, so of two locks either may be waited for.
  if (++context_.locks_held[world(rank)] > 1) context_.last_wait[world(rank)] = context_.now;
}

void WindowState::unlock(const Facts& facts, int rank, int target) {
  const auto held = member(rank).locks.extract(target);
  if (held.empty()) {
    fail(facts, {},
         target == HeldLock::on_all
             ? fmt::format("rank {} has no win_lock_all to end", rank)
             : fmt::format("rank {} has no win_lock on rank {} to end", rank, target));
  }
  const HeldLock& released = held.mapped();
  if (context_.last_wait[world(rank)] >= released.taken_at ||
      released.facts->step->has_word("assert", "nocheck"))
    log_.note_fragile(context_.analysis, released);
  --context_.locks_held[world(rank)];
  complete_calls(facts, rank, target, true);
}

/// Also for `win_sync`, which completes nothing.
void WindowState::flush(const Facts& facts, int rank, int target) {
  if (lock_on(rank, target) == nullptr) {
    fail(facts, {},
         fmt::format("{} needs a lock, and rank {} holds none{}", facts.step->op->name, rank,
                     target < 0 ? "" : fmt::format(" on rank {}", target)));
  }
  if (!facts.step->is("win_sync")) complete_calls(facts, rank, target, !facts.step->flag("local"));
}

}  // namespace mpirepro
