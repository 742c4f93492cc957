#include "launch/site.h"

#include <gtest/gtest.h>

#include "finding/budget.h"

namespace mpirepro {
namespace {

TEST(Site, ReadsSlurmsListOfCpus) {
  EXPECT_EQ(parse_cpus_per_node("4(x3),2"), (std::vector{4, 4, 4, 2}));
  EXPECT_EQ(parse_cpus_per_node("4(x"), std::vector<int>());
}

TEST(Site, SplitsWordsAsAShellDoesAndExpandsNothing) {
  EXPECT_EQ(split_words(R"( -x  'a b'"c\"" '' $HOME\ d)"),
            (Arguments{"-x", "a bc\"", "", "$HOME d"}));
  EXPECT_THROW(split_words("'open"), std::invalid_argument);
}

TEST(Site, FillsInATemplate) {
  const Site site("flux run -N{nodes} -n {ranks} --per={ranks_per_node} {command}", "-o 'a b'");
  EXPECT_TRUE(site.places() && site.is_remote());
  EXPECT_EQ(site.launcher({.ranks = 5, .ranks_per_node = 2}, "mpiexec").command,
            (Arguments{"flux", "run", "-N3", "-n", "5", "--per=2", "-o", "a b"}));
  EXPECT_FALSE(Site("jsrun -p {ranks}", "").places());
  for (const char* wrong : {"pbs", "run -n {ranks} {cores}", "run {command} -n {ranks}"})
    EXPECT_THROW(Site(wrong, ""), std::invalid_argument) << wrong;
}

TEST(Budget, IsATimeOrRankSeconds) {
  for (const auto& [text, seconds] : {std::pair{"90", 90},
                                      {"90S", 90},
                                      {" 1.5h", 5400},
                                      {"30m", 1800},
                                      {"2:05", 125},
                                      {"1:00:01", 3601}}) {
    EXPECT_EQ(parse_budget(text).amount, seconds) << text;
    EXPECT_FALSE(parse_budget(text).in_rank_seconds);
  }
  EXPECT_TRUE(parse_budget("5000rs").in_rank_seconds);
  for (const char* wrong : {"", "0", "-5", "5 days", "1e9"})
    EXPECT_THROW(parse_budget(wrong), std::invalid_argument) << wrong;
}

}  // namespace
}  // namespace mpirepro
