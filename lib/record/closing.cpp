// A run may end with requests in flight and epochs open, but a valid case may not. So each rank
// gets the waits, unlocks and fences that it lacks, after its last call.
#include <algorithm>

#include "record/run.h"

namespace mpirepro::record {
namespace {

/// What a rank has open on one window.
struct OpenEpochs {
  const Action* latest = nullptr;
  /// For each call that ends an epoch, with its target: whether the rank still has to make it.
  std::map<std::pair<std::string_view, std::int64_t>, bool> closers;
  bool has_fenced_accesses = false;
};

void follow_epoch(OpenEpochs& open, const Action& action) {
  using enum api::Epoch;
  const api::Call& row = action.row();
  const std::int64_t target = action.given->one(Arg::destination);
  open.latest = &action;
  if (row.is(lock, unlock))
    open.closers[{row.has(Arg::destination) ? "Win_unlock" : "Win_unlock_all", target}] =
        row.is(lock);
  if (row.is(start, complete)) open.closers[{"Win_complete", 0}] = row.is(start);
  if (row.is(post, wait)) open.closers[{"Win_wait", 0}] = row.is(post);
  if (row.is(fence)) open.has_fenced_accesses = false;
  if (action.kind == Action::Kind::access &&
      std::ranges::none_of(open.closers, [](const auto& closer) { return closer.second; }))
    open.has_fenced_accesses = true;
}

void close_epochs(Run& run, int rank) {
  auto& calls = run.calls[static_cast<std::size_t>(rank)];
  std::map<int, OpenEpochs> windows;
  for (const Action* action : calls) {
    if (action->kind == Action::Kind::access || action->row().as<api::Epoch>() != nullptr)
      follow_epoch(windows[action->group], *action);
    if (action->kind == Action::Kind::free_group) windows.erase(action->group);
  }
  for (auto& [window, open] : windows) {
    open.closers[{"Win_fence", 0}] = open.has_fenced_accesses;
    for (const auto& [closer, is_due] : open.closers) {
      if (!is_due) continue;
      const CallValues& values =
          run.add(CallValues::of(closer.first, {{Arg::destination, closer.second}}));
      calls.push_back(
          &run.add(Action{.kind = values.row().is(api::Epoch::fence) ? Action::Kind::collective
                                                                     : Action::Kind::epoch,
                          .rank = rank,
                          .given = &values,
                          .outcome = &values,
                          .group = window,
                          .member = open.latest->member,
                          .callers = window}));
      ++run.changed[function_name(values) + " is added, to end an epoch that the run left open"];
    }
  }
}

}  // namespace

void close_ranks(Run& run) {
  for (int number = 0; number < std::ssize(run.halves); ++number) {
    const Half& half = run.half(number);
    if (half.started_at < 0 || half.completed_at != INT64_MAX ||
        (half.is_message() && half.message < 0))
      continue;
    run.calls[static_cast<std::size_t>(half.action->rank)].push_back(
        &run.add_wait(half.action->rank, number));
    if (half.action->time != 0)
      ++run.changed[function_name(*half.action->given) +
                    " gets a wait at the end, as the program had none"];
  }
  for (int rank = 0; rank < run.ranks(); ++rank) close_epochs(run, rank);
}

}  // namespace mpirepro::record
