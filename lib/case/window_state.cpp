// What all kinds of epoch share: the accesses in them, barriers, and the window's end.
#include "case/window_state.h"

#include <fmt/format.h>

#include "case/rules.h"

namespace mpirepro {

void WindowState::fail(const Facts& facts, std::vector<std::string_view> suspects,
                       const std::string& cause) const {
  refuse(context_.analysis, facts, std::move(suspects), cause);
}

void WindowState::synchronise(const Facts& facts) {
  const Step& step = *facts.step;
  const bool has_target = step.op->find("target") != nullptr;
  for (int rank = 0; rank < size(); ++rank) {
    if (!(*facts.runners)[world(rank)]) continue;
    if (step.is("win_fence")) return fence(facts);
    const int target =
        has_target ? target_of(facts, group_, static_cast<std::size_t>(rank)) : HeldLock::on_all;
    if (has_target && target < 0) continue;
    if (step.is_win_lock()) {
      lock(facts, rank, target);
    } else if (step.is("win_unlock") || step.is("win_unlock_all")) {
      unlock(facts, rank, target);
    } else if (step.is("win_post")) {
      post(facts, rank);
    } else if (step.is("win_start")) {
      start(facts, rank);
    } else if (step.is("win_complete")) {
      complete(facts, rank);
    } else if (step.is("win_wait")) {
      wait(facts, rank);
    } else {
      flush(facts, rank, target);
    }
  }
}

void WindowState::access(const Facts& facts, const AccessKind& kind) {
  if (!(*facts.runners)[world(0)]) return;
  for (int rank = 0; rank < size(); ++rank) {
    const int target = target_of(facts, group_, static_cast<std::size_t>(rank));
    if (target < 0 && !facts.step->flag("null")) continue;
    const HeldLock* held = require_epoch(facts, rank, target);
    // MPI 4.0, section 12.3.5.
    if (held == nullptr && facts.step->args.contains("mode"))
      fail(facts, {"mode"},
           fmt::format("mode=nonblocking needs a lock, and rank {} holds none", rank));
    if (target < 0) continue;
    for (const Facts* opening : {last_fence_, member(target).post}) {
      if (kind.stores && opening != nullptr && opening->step->has_word("assert", "noput"))
        fail(*opening, {"assert"},
             fmt::format("noput is not true: line {} writes to rank {}", facts.step->line, target));
    }
    note_access(kind, rank, target, held);
  }
}

/// A call with MPI_PROC_NULL needs an epoch too, but any will do (MPI 4.0, section 12.3).
const HeldLock* WindowState::require_epoch(const Facts& facts, int rank, int target) {
  const Member& origin = member(rank);
  if (const HeldLock* held = lock_on(rank, target)) return held;
  if (origin.start != nullptr && (target < 0 || origin.targets.contains(target))) return nullptr;
  if (!follows_fence_) {
    fail(facts, {target < 0 ? "null" : ""},
         fmt::format("rank {} has no epoch open to {}; put win_fence, win_lock or win_start first",
                     rank, target < 0 ? "MPI_PROC_NULL" : fmt::format("rank {}", target)));
  }
  if (last_fence_->step->has_word("assert", "nosucceed"))
    fail(*last_fence_, {"assert"},
         fmt::format("nosucceed is not true: line {} follows", facts.step->line));
  // Only a fence that asserts noprecede, and so need be no barrier, leaves these set.
  for (const Facts* recent : {recent_lock_, recent_post_}) {
    if (recent == nullptr) continue;
    fail(
        *last_fence_, {"assert"},
        fmt::format(
            "with noprecede this fence need not wait for the epoch of line {}; put a barrier first",
            recent->step->line));
  }
  fenced_access_ = &facts;
  return nullptr;
}

void WindowState::note_access(const AccessKind& kind, int rank, int target, const HeldLock* held) {
  using Lock = AccessCall::Lock;
  const Step& step = *kind.facts->step;
  const auto call = std::make_shared<AccessCall>(
      AccessCall{kind, static_cast<int>(world(rank)), static_cast<int>(world(target)),
                 step.number("at") + rank * step.number("stride"),
                 held == nullptr      ? Lock::none
                 : held->is_exclusive ? Lock::exclusive
                                      : Lock::shared});
  if (step.is_request()) context_.requests[kind.facts->number].push_back(call);
  if (step.is_request() || !step.args.contains("mode")) {
    member(rank).using_buffers[target].push_back(call);
  } else if (!kind.stores) {
    call->completed_at = context_.now;
  }
  if (kind.footprint->elements == 0) return;
  Member& owner = member(target);
  context_.races.compare(owner.active, *call);
  context_.races.compare(owner.passive, *call);
  if (held == nullptr) return owner.active.add(call);
  owner.passive.add(call);
  if (kind.fetches && intersect(call->cells(), owner.lately_stored))
    context_.races.make_undetermined(kind.facts->number, call->origin);
  if (!kind.stores) return;
  context_.races.make_unknown(*call, owner.lately_used);
  member(rank).storing[target].push_back(call);
  known_.has_passive_store = true;
}

void WindowState::complete_calls(const Facts& facts, int rank, int target, bool at_target) {
  const auto drain = [&](Calls& calls, const auto& use) {
    const auto [first, last] = target == HeldLock::on_all ? std::pair(calls.begin(), calls.end())
                                                          : calls.equal_range(target);
    std::for_each(first, last, [&](const auto& to_target) {
      for (const auto& call : to_target.second) use(*call);
    });
    calls.erase(first, last);
  };
  drain(member(rank).using_buffers, [&](AccessCall& call) {
    if (!call.kind.stores && call.completed_at == 0) call.completed_at = context_.now;
    if (call.kind.facts->step->is_request()) return;  // its buffers are free only after its wait
    context_.epochs.accesses.at(call.kind.facts->number)
        .completions[facts.number]
        .push_back(call.origin);
  });
  if (at_target)
    drain(member(rank).storing, [&](AccessCall& call) { call.completed_at = context_.now; });
}

/// MPI 4.0, section 12.5: a process's access epochs on one window must be disjoint.
void WindowState::leave_fences(const Facts& facts) {
  if (fenced_access_ != nullptr) {
    fail(facts, {},
         fmt::format("the access on line {} is still in a fence's epoch; put win_fence first",
                     fenced_access_->step->line));
  }
  follows_fence_ = false;
}

void WindowState::barrier(const Facts& facts) {
  last_barrier_ = context_.now;
  recent_lock_ = recent_post_ = nullptr;
  LockLog next;
  for (Member& each : members_) {
    for (const auto& [target, held] : each.locks) {
      log_.note_fragile(context_.analysis, held);
      next.note_taken(context_.analysis, held);
      recent_lock_ = held.facts;
    }
    if (each.post != nullptr) recent_post_ = each.post;
    context_.races.spend(facts, each.passive.forget_completed());
    each.lately_stored = each.lately_used = no_cells;
  }
  log_ = std::move(next);
}

void WindowState::require_all_closed(const std::string& before) const {
  for (std::size_t rank = 0; rank < members_.size(); ++rank) {
    const Member& each = members_[rank];
    const Facts* open = !each.locks.empty()     ? each.locks.begin()->second.facts
                        : each.start != nullptr ? each.start
                                                : each.post;
    if (open != nullptr)
      fail(*open, {}, fmt::format("rank {} must close this epoch before {}", rank, before));
  }
}

/// MPI 4.0, section 12.2.5: a process must have finished its part in all epochs.
void WindowState::end() {
  require_all_closed(window_.name + " ends");
  if (fenced_access_ != nullptr)
    fail(*fenced_access_, {},
         fmt::format("no fence completes this access before {} ends; add win_fence", window_.name));
  for (int rank = 0; rank < size(); ++rank) {
    if (log_.is_reserved(rank)) known_.may_read_cells[world(rank)] = false;
    member(rank).passive.each_call([&](const AccessCall& call) {
      if (call.origin == call.target) return;
      known_.is_at_rest[world(rank)] = false;
      if (call.kind.stores) known_.may_read_cells[world(rank)] = false;
    });
  }
}

}  // namespace mpirepro
