#include "fuzz/mutator.h"

#include <gtest/gtest.h>

#include <set>

#include "case/analysis.h"
#include "case/text.h"
#include "model/lower.h"
#include "support/random_case.h"

namespace mpirepro::fuzz {
namespace {

Grammar whole_grammar() {
  return {transfers_named({}),
          true,
          {{"bcast", "ring", {{"BCAST_ALGORITHM", "ring"}}},
           {"iallreduce", "tree", {{"IALLREDUCE_ALGORITHM", "tree"}}}}};
}

/// Each case comes from earlier ones, as in a campaign.
std::vector<Case> lineage(const Grammar& grammar, int ranks, std::uint32_t length) {
  std::vector<Case> cases = {{.ranks = ranks}};
  for (std::uint32_t seed = 1; seed <= length; ++seed) {
    Dice dice(seed);
    const Case parent = dice.pick(cases);
    cases.push_back(seed % 5 == 0 ? cross(parent, dice.pick(cases), grammar, dice)
                                  : mutate(parent, grammar, dice));
  }
  return {cases.begin() + 1, cases.end()};
}

TEST(Mutator, WritesOnlyLegalCasesThatSurviveTheirText) {
  const Grammar grammar = whole_grammar();
  for (const int ranks : {1, 4, 7}) {
    for (const Case& c : lineage(grammar, ranks, 100)) {
      SCOPED_TRACE(print_case(c));
      ASSERT_FALSE(lower(c, {}).body.empty());
      ASSERT_FALSE(any_step_has(c, "unsafe"));
      ASSERT_TRUE(c.env.empty() || !strains_algorithms(c));
      ASSERT_EQ(conform(parse_case(print_case(c)), ranks, grammar), c);
    }
  }
}

TEST(Mutator, ReachesEveryOperationChoiceFlagAndType) {
  std::set<std::string> missing = {"BCAST_ALGORITHM", "IALLREDUCE_ALGORITHM"};
  for (const Operation& op : operations()) {
    missing.emplace(op.name);
    for (const Parameter& parameter : op.parameters) {
      missing.emplace(parameter.key);
      if (!parameter.choices.empty())
        missing.insert(parameter.choices.begin() + 1, parameter.choices.end());
    }
  }
  for (const Element& element : predefined_types()) missing.insert(element.name);
  for (const Case& c : lineage(whole_grammar(), 4, 2500)) {
    for (const auto& setting : c.env) missing.erase(setting.first);
    for (const Step* step : all_steps(c)) {
      missing.erase(std::string(step->op->name));
      for (const Parameter& parameter : step->op->parameters)
        missing.erase(std::string(step->word(parameter.key)));
      for (const auto& argument : step->args) missing.erase(std::string(argument.first));
    }
  }
  // Misuse, our own collective, and what belongs to a person's case.
  EXPECT_EQ(missing, (std::set<std::string>{"diagnostic", "doubling_allgather", "on", "release",
                                            "touch", "unsafe", "where"}));
}

TEST(Mutator, KeepsToItsGrammar) {
  const Grammar grammar{transfers_named({"MPI_Allreduces", "get"})};
  std::vector<Case> cases = lineage(grammar, 3, 100);
  for (std::uint64_t seed = 0; seed < 30; ++seed)
    cases.push_back(conform(testing::random_case(seed), 3, grammar));
  for (const Case& c : cases) {
    EXPECT_TRUE(c.env.empty() && is_valid(c)) << print_case(c);
    for (const Step* step : all_steps(c)) {
      EXPECT_TRUE(!is_transfer(*step) || step->is("allreduce") || step->is("get")) << print_case(c);
      EXPECT_NE(step->word("mode"), "persistent");
    }
  }
}

TEST(Mutator, OnlyNamesFamiliesAndWorkloads) {
  EXPECT_EQ(transfers_named({"windows"}).size(), 6U);
  EXPECT_EQ(transfers_named({"neighbors"}).size(), 5U);
  EXPECT_EQ(transfers_named({"hub-spoke"}),
            transfers_named({"barrier", "allgather", "allreduce", "put", "get"}));
  EXPECT_THROW(transfers_named({"sendrecv"}), std::invalid_argument);
}

}  // namespace
}  // namespace mpirepro::fuzz
