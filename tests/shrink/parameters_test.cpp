#include "shrink/parameters.h"

#include <gtest/gtest.h>

#include <random>

namespace mpirepro {
namespace {

Verdict exit_with(int status) {
  return status == 0 ? Verdict{Outcome::pass}
                     : Verdict{Outcome::fail,
                               {FailureKind::crash, "", "exit status " + std::to_string(status)}};
}

std::pair<Setting, int> minimum_of(const Setting& original,
                                   const std::function<int(const Setting&)>& program) {
  int launches = 0;
  const auto run = [&](const Setting& setting, const Verdict*) {
    ++launches;
    return exit_with(program(setting));
  };
  return {
      shrink_parameters({original, std::vector<std::int64_t>(original.values.size(), 1), run}).best,
      launches};
}

TEST(Parameters, ReachTheMinimumFromBelowAndKeepTheFailure) {
  const auto [best, launches] = minimum_of({150, 0, {1000, 64}}, [](const Setting& s) {
    return s.ranks < 3 ? 2 : s.ranks >= 5 && s.values[0] >= 70 ? 1 : 0;
  });
  EXPECT_EQ(best, (Setting{5, 0, {70, 1}}));
  EXPECT_EQ(launches, 38);
}

TEST(Parameters, FindTheStartOfARunOfFailingSizes) {
  EXPECT_EQ(minimum_of({1000}, [](const Setting& s) { return s.ranks >= 37 ? 1 : 0; }).first.ranks,
            37);
  EXPECT_EQ(minimum_of({30}, [](const Setting& s) { return s.ranks >= 14 && s.ranks < 32 ? 1 : 0; })
                .first.ranks,
            14);
}

TEST(Parameters, KeepTwoNodesWhereTheFailureNeedsThem) {
  EXPECT_EQ(
      minimum_of({48, 16}, [](const Setting& s) { return s.ranks_per_node > 0 ? 1 : 0; }).first,
      (Setting{2, 1}));
}

TEST(Parameters, ShrinkAFlakyFailure) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    const auto flaky = [&](const Setting& s) {
      return s.ranks >= 3 && s.values[0] >= 10 && random() % 10 < 4 ? 1 : 0;
    };
    EXPECT_EQ(minimum_of({64, 0, {100}}, flaky).first, (Setting{3, 0, {10}})) << seed;
  }
}

}  // namespace
}  // namespace mpirepro
