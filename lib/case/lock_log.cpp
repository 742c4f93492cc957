#include "case/lock_log.h"

#include <fmt/format.h>

#include "case/rules.h"

namespace mpirepro {
namespace {

/// A lock on one target is filed under this too, where a lock on all looks for it.
constexpr int on_some_target = -2;

[[noreturn]] void refuse_locks(const Analysis& analysis, const HeldLock& fragile,
                               const HeldLock& other) {
  const std::string rival = fmt::format("rank {} takes a conflicting lock on line {}", other.holder,
                                        other.facts->step->line);
  if (fragile.facts->step->has_word("assert", "nocheck")) {
    refuse(analysis, *fragile.facts, {"assert"},
           fmt::format("nocheck is not true on rank {}: {}; put a barrier between the two epochs",
                       fragile.holder, rival));
  }
  refuse(analysis, *(other.is_exclusive ? other : fragile).facts, {"kind"},
         fmt::format(
             "this can deadlock: rank {} waits for other ranks under the lock of line {}, and {}; "
             "unlock before the wait, or put a barrier between the two epochs",
             fragile.holder, fragile.facts->step->line, rival));
}

}  // namespace

void LockLog::add(Locks& locks, const HeldLock& lock) {
  for (const int place :
       {lock.target, lock.target == HeldLock::on_all ? lock.target : on_some_target}) {
    auto& kept = locks[{place, lock.is_exclusive}];
    if (kept.empty() || (kept.size() == 1 && kept[0].holder != lock.holder)) kept.push_back(lock);
  }
}

const HeldLock* LockLog::rival(const Locks& locks, const HeldLock& lock) {
  for (const int place :
       {lock.target, lock.target == HeldLock::on_all ? on_some_target : HeldLock::on_all}) {
    for (const bool is_exclusive : {true, !lock.is_exclusive}) {
      const auto found = locks.find({place, is_exclusive});
      if (found == locks.end()) continue;
      for (const HeldLock& other : found->second) {
        if (other.holder != lock.holder) return &other;
      }
    }
  }
  return nullptr;
}

void LockLog::note_taken(const Analysis& analysis, const HeldLock& lock) {
  if (const HeldLock* other = rival(fragile_, lock)) refuse_locks(analysis, *other, lock);
  add(taken_, lock);
}

void LockLog::note_fragile(const Analysis& analysis, const HeldLock& lock) {
  if (const HeldLock* other = rival(taken_, lock)) refuse_locks(analysis, lock, *other);
  add(fragile_, lock);
}

bool LockLog::is_reserved(int target) const {
  return rival(fragile_, {.holder = target, .target = target}) != nullptr;
}

}  // namespace mpirepro
