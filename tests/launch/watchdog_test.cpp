#include "launch/watchdog.h"

#include <gtest/gtest.h>

namespace mpirepro {
namespace {

TEST(Watchdog, GivesUpAStepThatStartsNoRankUnlessItQueues) {
  const Job job{.ranks = 2};
  Watchdog step({.is_remote = true, .start_patience = 12});
  EXPECT_EQ(step.look(job, {}, 11), std::nullopt);
  EXPECT_EQ(step.look(job, {}, 13), Evidence::Ending::vanished);
  EXPECT_EQ(Watchdog({.is_remote = true}).look(job, {}, 1e6), std::nullopt);
}

TEST(Watchdog, GivesUpAJobWhoseNodeFallsSilentInMpiInit) {
  const Job job{.ranks = 2};
  std::vector<RankEvidence> ranks = {{{.rank = 0}}, {{.rank = 1}}};
  Watchdog watchdog({.is_remote = true});
  for (int second = 0; second <= 20; ++second) {
    ++ranks[0].record.heartbeat;
    if (second <= 5) ++ranks[1].record.heartbeat;
    EXPECT_EQ(watchdog.look(job, ranks, second) == Evidence::Ending::vanished, second > 17)
        << second;
  }
}

TEST(Watchdog, DoesNotWaitOutAReproducerThatIsStuckInGlibcsAbort) {
  const Job job{.ranks = 1, .kind = JobKind::reproducer, .stall_seconds = 100};
  std::vector<RankEvidence> ranks = {{{.rank = 0}}};
  Watchdog watchdog{Launcher{}};
  ranks[0].output = "double free or corruption (!prev)\n";
  EXPECT_EQ(watchdog.look(job, ranks, 1), std::nullopt);
  EXPECT_EQ(watchdog.look(job, ranks, 5), std::nullopt);
  ranks[0].output += "[host:1] Signal: Aborted (6)\n";
  EXPECT_EQ(watchdog.look(job, ranks, 6), std::nullopt);
  EXPECT_EQ(watchdog.look(job, ranks, 9), Evidence::Ending::cut_short);
}

/// Two ranks that stand in an MPI call, and a clock that goes in tenths of a second.
struct StandingJob {
  using Change = std::function<void(Observations&)>;
  static void wait(Observations& seen) { seen.waited_seconds += 0.1; }
  static Change show(RankActivity activity) {
    return [activity](Observations& seen) {
      seen = {activity, seen.active_looks + 1, seen.waited_seconds};
    };
  }

  explicit StandingJob(JobKind kind, std::optional<double> timeout = {})
      : job{.ranks = 2, .kind = kind, .stall_seconds = 2, .timeout = timeout} {
    for (const int rank : {0, 1})
      ranks.push_back({{.phase = RankRecord::Phase::running, .in_call = 1, .rank = rank}});
  }

  /// Rank 0 waits, and rank 1 is seen as `change` has it.
  std::optional<Evidence::Ending> run_until(double end, const Change& change) {
    while (now < end) {
      now += 0.1;
      wait(ranks[0].record.observed);
      change(ranks[1].record.observed);
      if (const auto ending = watchdog.look(job, ranks, now)) return ending;
    }
    return std::nullopt;
  }

  Job job;
  std::vector<RankEvidence> ranks;
  Watchdog watchdog{Launcher{}};
  double now = 0;
};

constexpr std::array all_kinds = {JobKind::worker, JobKind::reproducer, JobKind::command};

TEST(Watchdog, CallsAHangOnTimeWhenAllRanksWait) {
  for (const JobKind kind : all_kinds) {
    StandingJob standing(kind);
    EXPECT_EQ(standing.run_until(9, StandingJob::wait), Evidence::Ending::stalled);
    EXPECT_NEAR(standing.now, 2.15, 0.2);
  }
}

TEST(Watchdog, WaitsForARankThatIsHeldOrStarvedAndThenStillSeesAHang) {
  const StandingJob::Change starved = [](Observations& seen) { seen.waited_seconds += 1e-5; };
  const StandingJob::Change unseen = [](Observations&) {};
  for (const JobKind kind : all_kinds) {
    for (const auto& change : {StandingJob::show(RankActivity::stopped),
                               StandingJob::show(RankActivity::in_disk_wait), starved, unseen}) {
      StandingJob standing(kind);
      EXPECT_EQ(standing.run_until(500, change), std::nullopt);
      EXPECT_EQ(standing.run_until(503, StandingJob::wait), Evidence::Ending::stalled);
    }
  }
}

TEST(Watchdog, EndsAJobWhoseLauncherHasKilledTheRanksAndThenHangs) {
  for (const JobKind kind : all_kinds) {
    StandingJob standing(kind);
    for (RankEvidence& rank : standing.ranks) rank.is_unattended = true;
    EXPECT_EQ(standing.run_until(9, [](Observations&) {}), Evidence::Ending::cut_short);
  }
}

TEST(Watchdog, ATimeoutSaysWhatTheRanksWereDoing) {
  for (const JobKind kind : all_kinds) {
    StandingJob copying(kind, 50);
    EXPECT_EQ(copying.run_until(99, StandingJob::show(RankActivity::moving_data)),
              Evidence::Ending::timed_out);
    EXPECT_NEAR(copying.now, 50, 0.2);
    EXPECT_EQ(copying.watchdog.activities(), "rank 1 was moving data");
    StandingJob starved(kind, 5);
    EXPECT_EQ(starved.run_until(9, [](Observations&) {}), Evidence::Ending::timed_out);
    EXPECT_EQ(starved.watchdog.activities(), "rank 1 was suspended, or starved of CPU time");
  }
}

TEST(Watchdog, GivesUpOneCallThatWorksForEverButNeverAProgramsThread) {
  EXPECT_EQ(
      StandingJob(JobKind::worker).run_until(99, StandingJob::show(RankActivity::moving_data)),
      Evidence::Ending::timed_out);
  EXPECT_EQ(
      StandingJob(JobKind::command).run_until(99, StandingJob::show(RankActivity::in_callback)),
      Evidence::Ending::timed_out);
  EXPECT_EQ(
      StandingJob(JobKind::command).run_until(999, StandingJob::show(RankActivity::computing)),
      std::nullopt);
}

}  // namespace
}  // namespace mpirepro
