#include "fuzz/backlog.h"

#include <gtest/gtest.h>

#include <thread>

namespace mpirepro::fuzz {
namespace {

TEST(Backlog, TakesTheUrgentAndTheSmallFirstAndLetsTheDearKindsTakeTurns) {
  Backlog backlog;
  std::string order;
  const auto push = [&](Urgency urgency, char name, std::size_t size) {
    const auto job = [&order, name] {
      order += name;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));  // so that it has had some time
    };
    backlog.push(urgency, job, size);
  };
  push(Urgency::survey, 'g', 0);
  push(Urgency::hang, 'e', 0);
  push(Urgency::flaky, 'f', 2);
  push(Urgency::flaky, 'd', 1);
  push(Urgency::forced, 'c', 0);
  push(Urgency::forced, 'f', 1);
  push(Urgency::plain, 'a', 9);
  push(Urgency::plain, 'b', 9);
  while (!backlog.is_empty()) backlog.work();
  EXPECT_EQ(order, "abcdeffg");
}

TEST(Backlog, LetsSurveysTakeTurnsInALongCampaign) {
  Backlog backlog;
  backlog.charge(-1000);  // as if the search had had that long
  std::string order;
  for (const auto& [urgency, name] : {std::pair{Urgency::hang, 'h'}, {Urgency::survey, 's'}}) {
    const auto job = [&order, letter = name] {
      order += letter;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    };
    backlog.push(urgency, job);
    backlog.push(urgency, job);
  }
  backlog.work();
  backlog.work();
  EXPECT_EQ(order, "hs");
}

TEST(Backlog, GivesEachDearKindTheSameAllowance) {
  for (const Urgency urgency : {Urgency::forced, Urgency::flaky, Urgency::hang}) {
    Backlog backlog;
    backlog.push(urgency, [] {});
    EXPECT_FALSE(backlog.is_due(false));
    backlog.charge(50);  // which also makes the time of the search -50 s
    EXPECT_TRUE(backlog.is_due(true));
  }
}

TEST(Backlog, IsNotDueOnceTriageHasUsedItsAllowance) {
  Backlog backlog;
  backlog.push(Urgency::plain, [] {});
  EXPECT_TRUE(backlog.is_due(false));
  backlog.charge(1000);
  EXPECT_FALSE(backlog.is_due(true));
}

}  // namespace
}  // namespace mpirepro::fuzz
