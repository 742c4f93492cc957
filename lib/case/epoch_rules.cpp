// Follows a case in the order in which it runs, and hands each step to the windows that it matters
// to (see window_state.h). Only the windows whose synchronisation is spelled out are followed.
//
// A loop that synchronises or accesses such a window is followed twice, so that each of its steps
// meets each other one both in the same pass and in the next. A third pass would show nothing new:
// every opening of an epoch must alternate with its closing, and an older access races with nothing
// that the newer one of the same step does not race with.
#include <fmt/format.h>

#include "case/limits.h"
#include "case/rules.h"
#include "case/timeline.h"
#include "case/window_state.h"

namespace mpirepro {
namespace {

class EpochFollower {
 public:
  explicit EpochFollower(const Analysis& analysis) : analysis_(analysis), context_(analysis) {
    const Runners everyone(context_.last_contact.size(), true);
    for (const Facts& facts : analysis.steps) {
      if (is_open_access(*facts.step))
        context_.epochs.accesses[facts.number].is_determined = everyone;
      if (!is_synchronisation(*facts.step) || context_.epochs.windows.contains(facts.subject))
        continue;
      OpenWindow& known = context_.epochs.windows[facts.subject];
      known.unknown.assign(everyone.size(), no_cells);
      known.is_at_rest = known.may_read_cells = everyone;
    }
  }

  Epochs run() {
    Epochs& epochs = context_.epochs;
    if (epochs.windows.empty()) return {};
    follow(analysis_, {[this](const Facts& facts) { step(facts); },
                       [this](const Object& object, const Facts&) { end_of(object); },
                       [this] { return std::vector<std::int64_t>{last_followed_}; }});
    for (auto& [number, access] : epochs.accesses) {
      for (const auto& [completion, ranks] : access.completions)
        epochs.completed_by[completion].push_back(number);
      count_in_flight(analysis_.at(number), access);
    }
    for (const auto& [window, known] : epochs.windows) bound_contents(analysis_, *window, epochs);
    return std::move(epochs);
  }

 private:
  using Family = Operation::Family;

  void step(const Facts& facts) {
    const Step& step = *facts.step;
    ++context_.now;
    if (facts.declared != nullptr && context_.epochs.windows.contains(facts.declared))
      open(*facts.declared);
    if (is_open_access(step)) {
      last_followed_ = facts.number;
      context_.requests.erase(facts.number);
      const AccessKind kind = context_.races.kind_of(facts);
      for (WindowState& state : alive_.at(facts.subject->declared_at)) state.access(facts, kind);
    } else if (is_synchronisation(step)) {
      last_followed_ = facts.number;
      for (WindowState& state : alive_.at(facts.subject->declared_at)) state.synchronise(facts);
    }
    if (step.is("wait")) complete_requests(facts);
    if (communicates(facts)) note_contact(*facts.runners);
    if (step.is("barrier") && !step.flag("unsafe") && !step.is_request()) barrier(facts);
  }

  void open(const Object& window) {
    auto& states = alive_[window.declared_at];
    for (const auto& group : window.partition->groups) {
      if ((*window.holders)[static_cast<std::size_t>(group[0])])
        states.emplace_back(context_, window, group);
    }
  }

  void end_of(const Object& object) {
    ++context_.now;
    if (auto states = alive_.extract(object.declared_at)) {
      for (WindowState& state : states.mapped()) state.end();
    }
    if (may_wait_for_others(object) && !object.step->flag("keep")) note_contact(*object.holders);
  }

  /// Whether making, completing or freeing the object needs other ranks to take part.
  static bool may_wait_for_others(const Object& object) {
    return object.space != Space::type && object.space != Space::memory &&
           (object.step == nullptr || !is_open_access(*object.step));
  }

  static bool communicates(const Facts& facts) {
    const Step& step = *facts.step;
    switch (step.op->family) {
      case Family::collective:
      case Family::message: return true;
      case Family::declaration: return may_wait_for_others(*facts.declared);
      case Family::rma: return !is_open_access(step);
      case Family::epoch:
        return step.is("win_fence") || step.is("win_post") || step.is("win_start") ||
               step.is("win_complete") || step.is("win_wait");
      case Family::completion:
        return std::ranges::any_of(facts.named, [](const auto& named) {
          return std::ranges::any_of(
              named.second, [](const Object* request) { return may_wait_for_others(*request); });
        });
      case Family::block:
      case Family::lifetime: break;
    }
    return false;
  }

  void note_contact(const Runners& ranks) {
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if (ranks[rank]) context_.last_contact[rank] = context_.last_wait[rank] = context_.now;
    }
  }

  /// A wait ends a fetch. It ends a store only at the origin (MPI 4.0, section 12.3.5).
  void complete_requests(const Facts& facts) {
    for (const auto& [key, requests] : facts.named) {
      for (const Object* request : requests) {
        for (const auto& call : context_.requests[request->declared_at]) {
          if (!call->kind.stores && call->completed_at == 0 &&
              (*facts.runners)[static_cast<std::size_t>(call->origin)])
            call->completed_at = context_.now;
        }
      }
    }
  }

  /// A barrier counts for each window whose whole group lies within one of the barrier's groups.
  void barrier(const Facts& facts) {
    const Partition& partition = *facts.subject->partition;
    if (partition.is_inter()) return;  // its barrier holds a rank only for the other group
    std::vector<const std::vector<int>*> group_of(facts.runners->size());
    for (const auto& group : partition.groups) {
      for (const int rank : group) {
        if ((*facts.runners)[static_cast<std::size_t>(rank)])
          group_of[static_cast<std::size_t>(rank)] = &group;
      }
    }
    for (auto& [number, states] : alive_) {
      for (WindowState& state : states) {
        const auto* first = group_of[static_cast<std::size_t>(state.group()[0])];
        const auto is_with_first = [&](int rank) {
          return group_of[static_cast<std::size_t>(rank)] == first;
        };
        if (first != nullptr && std::ranges::all_of(state.group(), is_with_first))
          state.barrier(facts);
      }
    }
  }

  /// Sets `most_in_flight`. A step that completes the access does so once in each pass of the
  /// innermost block that holds them both, so only the executions of one such pass pile up.
  void count_in_flight(const Facts& facts, OpenAccess& access) const {
    std::map<int, std::int64_t> by_rank;
    for (const auto& [completion, ranks] : access.completions) {
      const int block = common_block(analysis_, facts.block, completion);
      const std::int64_t per_pass = facts.executions / analysis_.at(block + 1).executions;
      for (const int rank : ranks) {
        std::int64_t& least = by_rank.try_emplace(rank, per_pass).first->second;
        least = std::min(least, per_pass);
      }
    }
    for (const auto& [rank, count] : by_rank)
      access.most_in_flight = std::max(access.most_in_flight, count);
    const Layout& layout = facts.type->layout;
    const std::int64_t bytes = rma_count(*facts.step) * layout.extent * layout.element.bytes;
    if (facts.step->op->has(trait::fetches) &&
        bytes > limits::buffer_bytes / access.most_in_flight) {
      refuse(
          analysis_, facts, {"count"},
          fmt::format("{} fetches in flight need more than {} MiB; complete them inside the loop",
                      access.most_in_flight, limits::buffer_bytes >> 20));
    }
  }

  const Analysis& analysis_;
  EpochContext context_;
  std::map<int, std::vector<WindowState>> alive_;  ///< by the number of the window's declaration
  /// The number of the latest step that synchronised or accessed a window. As the follower's state,
  /// it makes the timeline give a second pass to a loop that holds such a step.
  int last_followed_ = -1;
};

}  // namespace

int common_block(const Analysis& analysis, int block, int number) {
  while (block >= 0 && !(block < number && number < analysis.at(block).end))
    block = analysis.at(block).block;
  return block;
}

Epochs follow_epochs(const Analysis& analysis) { return EpochFollower(analysis).run(); }

void check_epochs(const Analysis& analysis) {
  check_window_styles(analysis);
  follow_epochs(analysis);
}

}  // namespace mpirepro
