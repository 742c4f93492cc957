// The rules for fences, and for post, start, complete and wait: MPI 4.0, sections 12.5.1
// and 12.5.2. Each call that may block must have its partners earlier in the text, so the order of
// the text is a schedule in which no rank waits, and no timing can deadlock.
#include <fmt/format.h>

#include "case/limits.h"
#include "case/text.h"
#include "case/window_state.h"

namespace mpirepro {

void WindowState::expose(const Facts& facts, Member& exposed) const {
  const bool was_filled = window_.step->op->find("memory") == nullptr && !window_.accesses.empty();
  if (was_filled && !exposed.has_been_exposed && facts.step->has_word("assert", "nostore")) {
    fail(facts, {"assert"},
         fmt::format(
             "nostore is not true: each rank has just given the cells of {} their first content",
             window_.name));
  }
  exposed.has_been_exposed = true;
}

void WindowState::end_exposure(Member& exposed) {
  exposed.active.each_call([&](const AccessCall& call) {
    widen(exposed.lately_used, call.cells());
    if (call.kind.stores) widen(exposed.lately_stored, call.cells());
  });
  exposed.active = {};
}

void WindowState::fence(const Facts& facts) {
  require_all_closed(fmt::format("the fence on line {}", facts.step->line));
  if (!facts.step->has_word("assert", "noprecede")) {
    recent_lock_ = recent_post_ = nullptr;
  } else if (fenced_access_ != nullptr) {
    fail(facts, {"assert"},
         fmt::format("noprecede is not true: this fence completes line {}",
                     fenced_access_->step->line));
  }
  for (int rank = 0; rank < size(); ++rank) {
    expose(facts, member(rank));
    complete_calls(facts, rank, HeldLock::on_all, false);
    end_exposure(member(rank));
  }
  last_fence_ = &facts;
  follows_fence_ = true;
  fenced_access_ = nullptr;
}

/// The ranks for which a condition on `peer` holds. A list of neighbours is read off as it stands.
std::set<int> WindowState::chosen_peers(const Facts& facts, std::string_view key,
                                        const Expr& condition, int rank) {
  const auto value = [&](const Expr& expr, int peer) {
    const auto result = value_at(expr, rank, size(), peer);
    if (!result) {
      fail(facts, {key},
           fmt::format("{}={} is undefined on rank {} of {}: it divides by zero, passes 64 bits or "
                       "indexes a table below 0",
                       key, print_expr(facts.step->expr(key)), rank, size()));
    }
    return *result;
  };
  std::set<int> peers;
  if (condition.kind == Expr::Kind::logical_or) {
    for (const Expr& part : condition.args) peers.merge(chosen_peers(facts, key, part, rank));
    return peers;
  }
  if (condition.kind == Expr::Kind::equal && condition.args[0] == Symbol::peer &&
      !contains(condition.args[1], Symbol::peer)) {
    const std::int64_t peer = value(condition.args[1], 0);
    if (peer >= 0 && peer < size()) peers.insert(static_cast<int>(peer));
    return peers;
  }
  if (!contains(condition, Symbol::peer) && value(condition, 0) == 0) return peers;
  if (size() > limits::all_to_all_ranks) {
    fail(facts, {},
         fmt::format("on more than {} ranks, write {} as peer==A||peer==B",
                     limits::all_to_all_ranks, key));
  }
  context_.races.spend(facts, size());
  for (int peer = 0; peer < size(); ++peer) {
    if (value(condition, peer) != 0) peers.insert(peers.end(), peer);
  }
  return peers;
}

void WindowState::post(const Facts& facts, int rank) {
  leave_fences(facts);
  Member& target = member(rank);
  if (target.post != nullptr)
    fail(facts, {},
         fmt::format("rank {} is still exposed by line {}; put win_wait first", rank,
                     target.post->step->line));
  const HeldLock* const own = lock_on(rank, rank);
  if (const Facts* lock = own != nullptr ? own->facts : recent_lock_) {
    fail(facts, {},
         fmt::format("the window may still be locked by line {}; put a barrier after the unlock",
                     lock->step->line));
  }
  expose(facts, target);
  target.post = recent_post_ = &facts;
  target.posted_at = context_.now;
  for (const int peer : chosen_peers(facts, "from", facts.step->expr("from"), rank))
    target.origins[peer] = Progress::posted;
}

void WindowState::start(const Facts& facts, int rank) {
  leave_fences(facts);
  Member& origin = member(rank);
  const HeldLock* held = lock_on(rank, HeldLock::on_all);
  if (const Facts* open = held != nullptr ? held->facts : origin.start)
    fail(facts, {},
         fmt::format("rank {} still has the epoch of line {} open; close it first", rank,
                     open->step->line));
  origin.start = &facts;
  origin.targets = chosen_peers(facts, "to", facts.step->expr("to"), rank);
  const bool nocheck = facts.step->has_word("assert", "nocheck");
  for (const int peer : origin.targets) {
    Member& target = member(peer);
    const auto progress = target.origins.find(rank);
    if (progress == target.origins.end() || progress->second != Progress::posted)
      fail(facts, {},
           fmt::format("rank {} has not posted to rank {}; put its win_post first", peer, rank));
    progress->second = Progress::started;
    // MPI 4.0, section 12.5.5: both sides say nocheck or neither, and then the post has returned.
    if (nocheck != target.post->step->has_word("assert", "nocheck")) {
      fail(nocheck ? facts : *target.post, {"assert"},
           fmt::format("nocheck must be on both the post of line {} and the start of line {}",
                       target.post->step->line, facts.step->line));
    }
    if (nocheck && peer != rank && target.posted_at > last_barrier_)
      fail(facts, {"assert"},
           fmt::format("nocheck needs a barrier after the post of line {}",
                       target.post->step->line));
  }
}

void WindowState::complete(const Facts& facts, int rank) {
  Member& origin = member(rank);
  if (origin.start == nullptr)
    fail(facts, {}, fmt::format("rank {} has no win_start to complete", rank));
  for (const int peer : origin.targets) member(peer).origins.at(rank) = Progress::completed;
  origin.start = nullptr;
  complete_calls(facts, rank, HeldLock::on_all, false);
}

void WindowState::wait(const Facts& facts, int rank) {
  Member& target = member(rank);
  if (target.post == nullptr)
    fail(facts, {}, fmt::format("rank {} has no win_post to wait for", rank));
  for (const auto& [peer, progress] : target.origins) {
    if (progress != Progress::completed)
      fail(facts, {},
           fmt::format("rank {} waits for rank {}; put the win_complete of that rank first", rank,
                       peer));
  }
  target.post = nullptr;
  target.origins.clear();
  end_exposure(target);
}

}  // namespace mpirepro
