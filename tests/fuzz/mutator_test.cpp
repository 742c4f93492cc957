#include "fuzz/mutator.h"

#include <gtest/gtest.h>

#include <regex>
#include <set>

#include "case/analysis.h"
#include "case/text.h"
#include "finding/survey.h"
#include "fuzz/admission.h"
#include "fuzz/profile.h"
#include "fuzz/selection.h"
#include "model/lower.h"
#include "support/random_case.h"

namespace mpirepro::fuzz {
namespace {

Grammar whole_grammar() {
  Grammar grammar{
      .transfers = transfers_named({}),
      .persistent = true,
      .algorithms = {{"bcast", "ring", {{"MPIR_CVAR_BCAST_INTRA_ALGORITHM", "ring"}}},
                     {"iallreduce", "tree", {{"MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM", "tree"}}}},
      .has_large_counts = true,
      .has_isendrecv = true,
      .has_idup_with_info = true};
  for (const Element& type : predefined_types()) {
    if (type.is_optional) grammar.optional_types.insert(type.name);
  }
  return grammar;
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
      ASSERT_TRUE(unportably_locked_windows(c).empty());
      ASSERT_FALSE(profiles_of(c, grammar).empty());
      for (const Step* step : all_steps(c))
        ASSERT_TRUE(!step->flag("keep") || step->op->declares == Space::type || step->is("attach"));
      ASSERT_TRUE(c.env.empty() || !strains_algorithms(c));
      ASSERT_EQ(conform(parse_case(print_case(c)), ranks, grammar), c);
    }
  }
}

TEST(Mutator, ReachesEveryOperationChoiceFlagAndType) {
  std::set<std::string> missing = {"MPIR_CVAR_BCAST_INTRA_ALGORITHM",
                                   "MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM"};
  for (const Operation& op : operations()) {
    missing.emplace(op.name);
    for (const Parameter& parameter : op.parameters) {
      missing.emplace(parameter.key);
      if (!parameter.choices.empty())
        missing.insert(parameter.choices.begin() + 1, parameter.choices.end());
    }
  }
  for (const Element& element : predefined_types()) missing.insert(element.name);
  Grammar grammar = whole_grammar();
  grammar.elaborate_share = 1;
  for (const Case& c : lineage(grammar, 4, 2500)) {
    for (const auto& setting : c.env) missing.erase(setting.first);
    for (const Step* step : all_steps(c)) {
      missing.erase(std::string(step->op->name));
      for (const Parameter& parameter : step->op->parameters) {
        for (const std::string& word : step->words(parameter.key)) missing.erase(word);
      }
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
      EXPECT_TRUE(!is_transfer(*step) || step->is("allreduce") || step->is("get") ||
                  *step == Step("barrier", "world"))
          << print_case(c);
      EXPECT_NE(step->word("mode"), "persistent");
    }
  }
}

TEST(Mutator, WritesNothingThatTheLibraryLacks) {
  Traits mpi3;
  const Case sample = parse_case(R"(mpir 1
ranks 2
sendrecv world mode=nonblocking
bcast world type=real wide)");
  mpi3.names = {"MPI_Bcast", "MPI_Type_size"};
  EXPECT_EQ(first_lacking(mpi3, sample), "MPI_Isendrecv");
  EXPECT_THROW(grammar_of(mpi3, transfers_named({"partitioned"})), std::invalid_argument);
  Grammar grammar = grammar_of(mpi3, transfers_named({}));
  grammar.elaborate_share = 1;
  std::vector<Case> cases = lineage(grammar, 3, 150);
  cases.push_back(conform(sample, 3, grammar));
  const std::regex of_mpi4(
      "MPI_(.*_c|Isendrecv.*|Psend_init|Comm_idup_with_info|Type_create_f90.*|(?!Recv|[BSR]send|"
      "Send).*_init)");
  for (const Case& c : cases) {
    plan::walk(lower(c, {}).body, [&](const plan::Statement& statement) {
      const auto* call = std::get_if<plan::Call>(&statement);
      EXPECT_FALSE(call != nullptr && std::regex_match(call->function, of_mpi4)) << print_case(c);
    });
    for (const Object& object : analyse(c).objects)
      EXPECT_FALSE(object.layout.element.is_optional) << print_case(c);
  }
}

TEST(Grammar, GivesUpJustTheAssumptionThatFailed) {
  const Case c = parse_case(R"(mpir 1
ranks 2
comm grid = cart world reorder
win w = shared grid type=real)");
  std::vector<std::string> needs;  // the type's size, the order of ranks, one node
  plan::walk(lower(c, {}).body, [&](const plan::Statement& statement) {
    const auto* assumption = std::get_if<plan::Require>(&statement);
    if (assumption != nullptr && std::ranges::count(needs, assumption->need) == 0)
      needs.push_back(assumption->need);
  });
  ASSERT_EQ(needs.size(), 3U);
  for (std::size_t k = 0; k < needs.size(); ++k) {
    Grammar grammar = whole_grammar();
    EXPECT_TRUE(give_up_assumption(grammar, c, needs[k]).has_value());
    EXPECT_EQ(grammar.optional_types.contains("real"), k != 0);
    EXPECT_EQ(grammar.optional_types.contains("real_pair"), k != 0);
    EXPECT_EQ(grammar.keeps_order, k != 1);
    EXPECT_EQ(grammar.has_shared_windows, k != 2);
    EXPECT_FALSE(give_up_assumption(grammar, c, needs[k]).has_value());
  }
}

TEST(Mutator, WritesNoSharedWindowIfTheGrammarHasNone) {
  const Grammar grammar{.transfers = transfers_named({"windows"}), .has_shared_windows = false};
  const Case shared = parse_case("mpir 1\nranks 3\nwin w = shared world count=4\nput w count=4");
  std::vector<Case> cases = lineage(plain_part_of(grammar), 3, 40);
  cases.push_back(conform(shared, 3, grammar));
  EXPECT_EQ(transfer_count(cases.back()), 1);
  Dice dice(1);
  for (int k = 0; k < 20; ++k)
    cases.push_back(cross(mutate(shared, grammar, dice), shared, grammar, dice));
  for (const Case& c : cases) {
    for (const Step* step : all_steps(c)) EXPECT_FALSE(step->is("shared")) << print_case(c);
  }
}

TEST(Mutator, ACaseStaysLegalWhenAnIdleStepHadPutItInOrder) {
  const Case c = parse_case(R"(mpir 1
ranks 2
win w = allocate world count=4
win idle = allocate world count=4
win_lock_all w
put w target=rank==0?1:-1 count=1 sync=open
win_flush_all w
win_fence idle assert=nosucceed
get w target=rank==1?1:-1 count=1 sync=open
win_unlock_all w
)");
  ASSERT_TRUE(is_valid(c));
  EXPECT_TRUE(is_valid(tidied(c, whole_grammar()).value()));
}

TEST(Mutator, OnlyNamesFamiliesAndWorkloads) {
  EXPECT_EQ(transfers_named({"windows"}).size(), 6U);
  EXPECT_EQ(transfers_named({"messages"}), transfers_named({"send", "sendrecv", "partitioned"}));
  EXPECT_EQ(transfers_named({"neighbors"}).size(), 5U);
  EXPECT_EQ(transfers_named({"hub-spoke"}),
            transfers_named({"barrier", "allgather", "allreduce", "put", "get"}));
  EXPECT_THROW(transfers_named({"doubling_allgather"}), std::invalid_argument);
}

}  // namespace
}  // namespace mpirepro::fuzz
