#include "pursuit/pursuit.h"

#include <fmt/format.h>

#include "failure/as_replayed.h"
#include "support/text.h"

namespace mpirepro {
namespace {

/// Why a climb has given no C program.
std::string shortfall_of(const Climb& climbed) {
  if (!climbed.obstacle.empty()) return climbed.obstacle;
  if (climbed.chosen() != nullptr)
    return "A recorded case fails, but no C program made from it does.";
  if (!climbed.caveat_on_failure.empty()) return climbed.caveat_on_failure;
  const auto has = [&](Replay::Result result) {
    return std::ranges::count(climbed.replays, result, &Replay::result) > 0;
  };
  if (has(Replay::Result::other_failure))
    return "No recording shows the failure. One fails in another way, which may hide it.";
  if (!has(Replay::Result::passed)) return "No replay of a recording could be judged.";
  return "The program's MPI calls pass when they are replayed. So the failure needs something that "
         "a recording lacks, such as the program's own code, data or timing, or a language "
         "binding.";
}

Arguments next_steps_after(const Diagnosis& diagnosis, const Pursuit& pursuit) {
  Arguments steps;
  if (pursuit.kept && pursuit.kept->result == Replay::Result::other_failure)
    steps.emplace_back("Follow the recording's own failure, with mpirepro shrink on its case.");
  const Failure failure = diagnosis.failure.value_or(Failure());
  if (is_own_verdict(failure)) {
    steps.emplace_back(
        "Look at the check by which the program ends itself: no wrong value was seen in MPI.");
  } else if (may_be_damage(failure)) {
    steps.emplace_back(
        "Watch it on those ranks with --under valgrind, which may name the first bad access.");
  }
  steps.emplace_back("Build it with another MPI. If it passes there, this library is the suspect.");
  steps.emplace_back(
      "Make its input smaller: mpirepro shrink --param lowers a number in the command.");
  return steps;
}

class Pursuer {
 public:
  Pursuer(Means& means, Diagnosis& diagnosis, const Observer& observer, Pursuit& pursuit)
      : means_(means), diagnosis_(diagnosis), observer_(observer), pursuit_(pursuit) {}

  Pursuit::End run() {
    using enum Pursuit::End;
    if (diagnosis_.outcome() != Outcome::fail) return nothing_to_follow;
    if (diagnosis_.blame() == Party::program) return program_blamed;
    if (const Section* const first = diagnosis_.first_anomaly())
      observer_.note("following the failure: " + first->examples.at(0));
    const int ranks = static_cast<int>(diagnosis_.figures.at("ranks"));
    if (follow(diagnosis_, ranks)) return reproducer;

    observer_.note("no C program so far; shrinking the command's ranks");
    const ShrunkScale& shrunk = pursuit_.command.emplace(means_.shrink_command(diagnosis_)).shrunk;
    if (shrunk.stopped) throw BudgetSpent();
    std::string remark;
    if (shrunk.best.ranks < ranks) {
      const std::optional<Diagnosis> smaller = watch_until_it_fails(shrunk);
      if (smaller && follow(*smaller, shrunk.best.ranks)) return reproducer;
      if (!smaller)
        remark = fmt::format(" On {} it did not fail so while it was being recorded.",
                             counted(shrunk.best.ranks, "rank"));
    }
    pursuit_.why_no_c = shortfall_of(pursuit_.climbs.back()) + remark;
    pursuit_.next_steps = next_steps_after(diagnosis_, pursuit_);
    if (!diagnosis_.blame() && diagnosis_.replay.sentence.empty())
      diagnosis_.take_in({false, "No replay has settled it."});
    means_.keep_command(pursuit_.why_no_c);
    return command;
  }

 private:
  /// Whether the run's recording has led to a C program.
  bool follow(const Diagnosis& of_run, int ranks) {
    observer_.status("recording the run");
    observer_.enter(Stage::recording, launches_after_replay);
    Climb& climbed = pursuit_.climbs.emplace_back(Climb{ranks});
    climb(means_.executor(), means_.record(of_run), of_run, observer_, climbed);
    if (climbed.replays.empty()) return false;
    const Replay* const chosen = climbed.chosen();
    const Replay& kept =
        pursuit_.kept.emplace(chosen != nullptr ? *chosen : climbed.replays.back());
    means_.keep_case(kept.recorded);
    if (chosen != nullptr) pursuit_.finding = means_.shrink_case(kept);
    if (pursuit_.finding || !kept.came_along()) {
      const Blame blame = pursuit_.finding ? pursuit_.finding->blame(means_.executor().platform())
                                           : blame_for_command;
      diagnosis_.take_in(note_on(diagnosis_, kept, blame));
    }
    return pursuit_.finding.has_value();
  }

  std::optional<Diagnosis> watch_until_it_fails(const ShrunkScale& shrunk) {
    const int trials = std::max(trials_to_trust(shrunk.estimate.rate(), sampling::miss_in_search),
                                sampling::trials_if_dear);
    for (int trial = 0; trial < trials; ++trial) {
      observer_.note(fmt::format("watching it again, on {}", counted(shrunk.best.ranks, "rank")));
      Diagnosis again = means_.watch_again(shrunk.best);
      if (again.failure && again.blame() != Party::program &&
          shows_failure_of(diagnosis_, {Outcome::fail, *again.failure}))
        return again;
    }
    return std::nullopt;
  }

  Means& means_;
  Diagnosis& diagnosis_;
  const Observer& observer_;
  Pursuit& pursuit_;
};

}  // namespace

void pursue(Means& means, Diagnosis& diagnosis, const Observer& observer, Pursuit& pursuit) {
  pursuit.end = Pursuer(means, diagnosis, observer, pursuit).run();
}

}  // namespace mpirepro
