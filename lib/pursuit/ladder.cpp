#include "pursuit/ladder.h"

#include <fmt/format.h>

#include "case/order.h"
#include "failure/as_replayed.h"
#include "support/text.h"

namespace mpirepro {
namespace {

/// A rung that waits is called hung early. A finding's proof waits in full, and only that settles
/// the blame.
const Conditions hasty_replay{.patience = Patience::hasty};

/// For the last rung. A dozen launches find a failure of one launch in five 14 times in 15. Where
/// they are dear, or cannot hold the failing call, fewer must do.
int trials_for_last(const Replay& replayed, const Ladder& ladder) {
  constexpr double cheap_seconds = 2;
  const bool is_cheap = replayed.recorded.c.ranks <= sampling::cheap_ranks &&
                        replayed.verdict().seconds <= cheap_seconds;
  return is_cheap && ladder.caveat_on_failure.empty() ? sampling::trials_if_flaky
                                                      : sampling::trials_if_sure;
}

}  // namespace

const Replay* Climb::chosen() const {
  for (const auto result : {Replay::Result::came_along, Replay::Result::lead}) {
    const auto found = std::ranges::find(replays, result, &Replay::result);
    if (found != replays.end()) return &*found;
  }
  return nullptr;
}

void climb(Executor& executor, const Ladder& ladder, const Diagnosis& diagnosis,
           const Observer& observer, Climb& so_far) {
  so_far.obstacle = ladder.obstacle;
  so_far.caveat_on_failure = ladder.caveat_on_failure;
  if (!ladder.obstacle.empty()) return;
  const auto launch = [&](Replay replayed, int trials) {
    observer.status("replaying " + replayed.recorded.extent);
    observer.enter(Stage::replaying, launches_after_replay);
    replay(executor, diagnosis, trials, hasty_replay, replayed);
    observer.note("replayed " + describe(replayed));
    return replayed;
  };
  // No rung can do better than a lead, if the program has only ended itself.
  const bool any_failure_will_do = diagnosis.failure && is_own_verdict(*diagnosis.failure);
  while (std::optional<RecordedRun> rung = ladder.next_rung()) {
    const Replay& replayed = so_far.replays.emplace_back(launch({std::move(*rung)}, 1));
    if (replayed.came_along() || (any_failure_will_do && replayed.verdict().failed())) return;
    observer.status("recording more of the run");
    observer.enter(Stage::recording, launches_after_replay);
  }
  if (so_far.replays.empty() || so_far.replays.back().result != Replay::Result::passed) return;
  Replay& last = so_far.replays.back();
  last = launch(last, trials_for_last(last, ladder));
}

std::string describe(const Replay& replayed) {
  const Case& c = replayed.recorded.c;
  std::string summary = first_lines(replayed.verdict().summary(), 1);
  const std::string result = [&]() -> std::string {
    switch (replayed.result) {
      case Replay::Result::came_along: return "the same failure, " + summary;
      case Replay::Result::lead: return "a failure that may be related, " + summary;
      case Replay::Result::other_failure:
        return "a failure that the program did not show, " + summary;
      case Replay::Result::passed: return "passes " + counted(replayed.estimate.trials, "launch");
      case Replay::Result::inconclusive: break;
    }
    return summary;
  }();
  return fmt::format("{} ({}, {}): {}", replayed.recorded.extent, counted(c.ranks, "rank"),
                     counted(step_count(c), "step"), result);
}

}  // namespace mpirepro
