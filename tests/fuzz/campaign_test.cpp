// The whole search but for libFuzzer, on the fake executor.
#include "fuzz/campaign.h"

#include <gtest/gtest.h>

#include "exec/fake_executor.h"
#include "fuzz/selection.h"

namespace mpirepro::testing {
namespace {

/// Reports what a library with coverage would, that tests a count for being 4711.
class ComparingExecutor : public FakeExecutor {
 public:
  using FakeExecutor::FakeExecutor;
  std::vector<Ran> run_batch(std::span<const Case> cases, const Conditions& conditions) override {
    Ran ran{run(cases.front(), conditions)};
    const bool is_plain =
        cases.front().steps.size() == 1 && cases.front().steps[0] == Step("allgather", "world");
    if (is_plain && !std::exchange(has_compared_, true)) ran.comparisons = {{0, 4711}};
    return {ran};
  }

 private:
  bool has_compared_ = false;
};

class Campaigning : public ::testing::Test {
 protected:
  void begin(const Rule& rule, const std::string& only, double seconds = 1e6) {
    fresh.rule = long_lived.rule = search.rule = rule;
    const fuzz::Plan plan{folders,           sizes,  fuzz::transfers_named({only}), {},
                          {.sparing = true}, seconds};
    lock = fuzz::claim(folders, fresh.platform());
    const auto silent = [](const std::string&) {};
    campaign.emplace(search, testbed, plan, Observer{silent, silent});
  }

  /// Plays the engine. Returns the finding.json of each finding, once there are so many.
  std::vector<Document> run_until_findings(std::size_t count) {
    constexpr std::uint32_t most_turns = 450;
    for (std::uint32_t turn = 0; turn < most_turns; ++turn) {
      if (fuzz::findings_in(folders.findings).size() >= count) break;
      campaign.value().advance(corpus[turn % corpus.size()], "", turn);
      while (const auto novelty = campaign.value().take_novelty()) corpus.push_back(novelty->text);
    }
    std::vector<Document> findings;
    for (const fs::path& folder : fuzz::findings_in(folders.findings))
      findings.push_back(read_finding(folder));
    return findings;
  }

  ScratchFolder scratch;
  fuzz::Folders folders{scratch.path()};
  FakeExecutor fresh{{}}, long_lived{{}};
  ComparingExecutor search{{}};
  fuzz::Testbed testbed{fresh, long_lived};
  Descriptor lock;
  std::vector<int> sizes = {2};
  Arguments corpus = {""};
  std::optional<fuzz::Campaign> campaign;
};

TEST_F(Campaigning, ReachesAModeWithALargeSizeBesideABugThatItAvoids) {
  begin(either(
            fails_if(fake::crash_in("MPI_Bcast"),
                     [](const FakeCall& call) { return call.bytes == 0 && call.step.is("bcast"); }),
            fails_if({symptom::WrongData{}, "MPI_Bcast", "wrong"},
                     [](const FakeCall& call) {
                       return call.step.word("mode") == "nonblocking" && call.bytes > 200'000;
                     })),
        "bcast");
  std::set<std::string> kinds;
  for (const Document& found : run_until_findings(3)) kinds.insert(found["kind"]);
  EXPECT_EQ(kinds, (std::set<std::string>{"crash", "wrong-result"}));
}

TEST_F(Campaigning, GivesUpWhenNoCaseCanBePlaced) {
  begin([](const FakeCall&) { return std::nullopt; }, "barrier");
  search.before_launch = [](const Subject&) {
    return Verdict{.detail = "not here", .is_misplaced = true};
  };
  try {
    run_until_findings(1);
    ADD_FAILURE() << "the campaign went on";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "not here");
  }
}

TEST_F(Campaigning, TriesACountThatTheLibraryTestsFor) {
  begin(fails_if(fake::overflow, [](const FakeCall& call) { return call.bytes == 4711L * 4; }),
        "allgather");
  EXPECT_EQ(run_until_findings(1).size(), 1U);
}

TEST_F(Campaigning, RunsAnEarlierCorpusFirstAndGivesBackWhatIsNewAsItWasWritten) {
  begin(fails_if(fake::wrong, [](const FakeCall& call) { return call.bytes == 4L * 4321; }),
        "bcast");
  const std::string passing = "mpir 1\nranks 7 # of another run\nbcast world\n";
  for (const std::string& input :
       {passing, passing + "\n", std::string("mpir 1\nranks 2\nbcast world count=4321\n")})
    campaign.value().import_input(input);
  campaign.value().advance("", "", 0);
  EXPECT_EQ(campaign.value().take_novelty().value().text, passing);
  EXPECT_FALSE(campaign.value().take_novelty());
  campaign.value().advance("", "", 0);
  EXPECT_EQ(run_until_findings(1).size(), 1U);
}

TEST_F(Campaigning, RunsACaseOfTheCorpusOnItsOwnRanks) {
  sizes = {4, 3};
  begin([](const FakeCall&) { return std::nullopt; }, "bcast");
  campaign.value().import_input("mpir 1\nranks 3\nbcast world\n");
  campaign.value().advance("", "", 0);
  EXPECT_EQ(search.launches, std::vector{3});
}

TEST_F(Campaigning, MutatesOnceTheSweepHasHadHalfOfTheTime) {
  begin(fails_if(fake::wrong,
                 [](const FakeCall& call) {
                   return call.step.is("allreduce") && call.previous != nullptr &&
                          call.previous != &call.step && call.previous->is("allreduce");
                 }),
        "allreduce", 0);
  EXPECT_GE(run_until_findings(SIZE_MAX).size(), 1U);
  const fuzz::Statistics statistics = campaign.value().statistics();
  EXPECT_FALSE(statistics.is_sweeping);
  EXPECT_LT(statistics.sweep().share_covered(), 0.5);
  EXPECT_GT(corpus.size(), 10U);
}

}  // namespace
}  // namespace mpirepro::testing
