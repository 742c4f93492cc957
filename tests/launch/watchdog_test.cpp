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

}  // namespace
}  // namespace mpirepro
