#include "fuzz/sweep.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "case/text.h"
#include "fuzz/selection.h"

namespace mpirepro::fuzz {
namespace {

TEST(Covering, HoldsEveryPairButThoseThatAreRefusedOrFailByThemselves) {
  Covering covering({3, 4, 5}, {{0, 1}, {0, 2}, {1, 2}}, true);
  const auto judge = [](const Row& row) {
    return row[0] == 1 && row[1] == 2 ? Covering::Ruling::illegal : Covering::Ruling::runs;
  };
  std::set<std::array<std::size_t, 4>> pairs;
  while (const auto pick = covering.next(judge)) {
    const Row& row = pick->row;
    ASSERT_EQ(judge(row), Covering::Ruling::runs);
    const bool passes = row[1] != 3 || row[2] != 4;
    covering.settle(*pick, passes);
    if (passes)
      pairs.insert({{0, 1, row[0], row[1]}, {0, 2, row[0], row[2]}, {1, 2, row[1], row[2]}});
  }
  EXPECT_EQ(pairs.size(), 12U + 15 + 20 - 2);
  EXPECT_EQ(covering.tally().covered, std::ssize(pairs));
  EXPECT_EQ(covering.tally().blocked, 1);
  EXPECT_EQ(covering.tally().open, 0);
}

class Sweeping : public ::testing::Test {
 protected:
  static std::vector<Profiled> rest_of(Sweep& sweep, std::size_t most = SIZE_MAX) {
    std::vector<Profiled> cases;
    while (cases.size() < most) {
      const auto item = sweep.next([](const auto&) { return false; });
      if (!item) break;
      sweep.settle(item->ticket, true);
      cases.push_back(item->input);
    }
    return cases;
  }

  Grammar grammar{.transfers = {find_operation("bcast")},
                  .algorithms = {{"bcast", "tree", {{"MPIR_CVAR_BCAST_INTRA_ALGORITHM", "tree"}}}},
                  .placements = {{{"MPIR_CVAR_NOLOCAL", "1"}}},
                  .thresholds = {{"bcast", 12288}, {"gather", 2048}}};
};

TEST_F(Sweeping, EveryCallOfTheTableHasALegalCaseInEachMode) {
  grammar.transfers = transfers_named({});
  grammar.persistent = grammar.has_isendrecv = true;
  for (const Form& form : forms_of(grammar)) {
    const Dimensions dimensions = dimensions_of(form, {3});
    EXPECT_NO_THROW(profiled(case_for(form, dimensions, Row(dimensions.size()), grammar), grammar))
        << form.name();
  }
}

TEST_F(Sweeping, LocksNoMemoryFromMalloc) {
  grammar.transfers = {find_operation("get")};
  const Form form = forms_of(grammar).front();
  const Dimensions dimensions = dimensions_of(form, {2});
  Row row(dimensions.size());
  for (std::size_t k = 0; k < row.size(); ++k) {
    const Arguments& values = dimensions[k].values;
    const auto wanted = std::ranges::find_if(values, [](const std::string& value) {
      return value == "create" || value.starts_with("win_lock");
    });
    if (wanted != values.end()) row[k] = static_cast<std::size_t>(wanted - values.begin());
  }
  const std::string text = print_case(case_for(form, dimensions, row, grammar));
  EXPECT_TRUE(text.find("win_lock") != std::string::npos &&
              text.find("memory=alloc_mem") != std::string::npos)
      << text;
}

TEST_F(Sweeping, ReachesBothSidesOfAThresholdAndForcesNothingUntilTheEnd) {
  Sweep sweep(grammar, {2, 3});
  std::set<std::int64_t> sizes;
  std::vector<int> kinds;
  for (const Profiled& each : rest_of(sweep)) {
    sizes.insert(each.bytes);
    kinds.push_back(grammar.forced_in(each.c) != nullptr ? 2 : each.c.env.empty() ? 0 : 1);
  }
  EXPECT_TRUE(sizes.contains(12284) && sizes.contains(12288) && sizes.contains(12292));
  EXPECT_FALSE(sizes.contains(2052));
  EXPECT_TRUE(std::ranges::is_sorted(kinds));
  EXPECT_EQ(std::set(kinds.begin(), kinds.end()).size(), 3U);
  EXPECT_EQ(sweep.tally().share_covered(), 1);
}

TEST_F(Sweeping, ReachesEachCollectiveWithEachOperationAfterEachOther) {
  const Grammar two{.transfers = {find_operation("scan"), find_operation("gather")}};
  Sweep sweep(two, {2, 3});
  const Case wanted = parse_case("mpir 1\nranks 3\ngather world\nscan world op=bxor");
  EXPECT_EQ(std::ranges::count(rest_of(sweep), wanted, &Profiled::c), 1);
}

TEST_F(Sweeping, TakesEachLargeRankCountInOneStretch) {
  grammar.algorithms = {};
  grammar.placements = {};
  Sweep sweep(grammar, {16, 8, 3, 2});
  std::vector<int> stretches;
  for (const Profiled& each : rest_of(sweep)) {
    const int ranks = std::max(each.c.ranks, 3);
    if (stretches.empty() || stretches.back() != ranks) stretches.push_back(ranks);
  }
  EXPECT_EQ(stretches, (std::vector{3, 16, 3, 8}));
}

TEST_F(Sweeping, GoesOnFromItsFileOfFormat1UnlessThePlatformHasChanged) {
  const ScratchFolder folder;
  const fs::path file = folder.path() / "sweep.json";
  fs::copy(TESTS_FOLDER "/fuzz/format1/sweep.json", file);
  Sweep first(grammar, {2});
  first.resume(file, "platform");
  rest_of(first, 50);
  first.save(file, "platform");
  Sweep second(grammar, {2});
  second.resume(file, "other platform");
  EXPECT_EQ(second.tally().covered, 0);
  second.resume(file, "platform");
  EXPECT_EQ(second.tally().covered, first.tally().covered);
  EXPECT_EQ(print_case(rest_of(second, 1).at(0).c), print_case(rest_of(first, 1).at(0).c));
}

TEST(Sweep, IsNotLeftOnOneRankByALargeCount) {
  const Grammar grammar{.transfers = transfers_named({"bcast"})};
  Sweep sweep(grammar, {16, 1});
  EXPECT_EQ(sweep.next([](const auto&) { return false; }).value().input.c.ranks, 16);
}

}  // namespace
}  // namespace mpirepro::fuzz
