// The catalogue, and all that goes by it, on the fake executor.
#include <gtest/gtest.h>

#include <deque>

#include "check/label.h"
#include "check/render.h"
#include "check/result.h"
#include "check/short_sweep.h"
#include "exec/fake_executor.h"
#include "support/bug_table.h"

namespace mpirepro::testing {
namespace {

using check::Answer;
using check::Entry;

const std::vector<Entry>& catalogue() {
  static const std::vector<Entry> entries = check::read_catalogue(TESTS_FOLDER "/regressions");
  return entries;
}

const Entry& entry_named(const std::string& name) {
  return *std::ranges::find(catalogue(), name, &Entry::name);
}

void quiet(const std::string& /*status*/) {}

Answer answer_of(FakeExecutor& mpi, const std::string& name) {
  return check::try_entries(mpi, {entry_named(name)}, quiet).at(0);
}

TEST(Catalogue, HasEachKeptTestAsItsScriptAndTheManualHaveIt) {
  std::set<std::string> folders, names;
  for (const auto& folder : fs::directory_iterator(TESTS_FOLDER "/regressions")) {
    if (fs::exists(folder.path() / "repro.c")) folders.insert(folder.path().filename());
  }
  const BugTable manual = read_bug_table();
  EXPECT_EQ(manual.size(), catalogue().size());
  for (const Entry& entry : catalogue()) {
    SCOPED_TRACE(entry.name);
    names.insert(entry.name);
    const std::string script = read_file(TESTS_FOLDER "/regressions/" + entry.name + "/run.sh");
    EXPECT_EQ(includes(script, "-fsanitize=address"), !entry.program.setup.cflags.empty());
    EXPECT_FALSE(includes(script, "valgrind") || includes(script, "MALLOC_"));
    EXPECT_FALSE(entry.failures.empty());
    const BugRow& row = manual.at(entry.name);
    EXPECT_EQ(row.summary, entry.summary);
    EXPECT_EQ(row.ranks, entry.program.origin.ranks);
    for (const auto& [version, mark] : row.marks)
      EXPECT_EQ(mark == "x", std::ranges::count(entry.affected, version) > 0) << version;
  }
  EXPECT_EQ(names, folders);
}

TEST(Trials, GoByTheRunAndNotByTheVersion) {
  FakeExecutor listed(fails_in("bcast", fake::wrong));
  listed.machine.traits.version = entry_named("max-uint8").affected.at(0);
  EXPECT_EQ(answer_of(listed, "max-uint8").state, Answer::State::passes);
  FakeExecutor unlisted(fails_in("allreduce", fake::wrong));
  EXPECT_EQ(answer_of(unlisted, "max-uint8").state, Answer::State::fails);
}

TEST(Trials, SkipWhatTheLibraryLacksWithTheReason) {
  FakeExecutor mpi(fails_in("allgather", fake::wrong));
  EXPECT_EQ(answer_of(mpi, "allgather-init").detail, "it has no persistent collectives");
  EXPECT_EQ(answer_of(mpi, "allgather-recexch-gaps").state, Answer::State::skipped);
  mpi.add_algorithms("allgather", "MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM", {"recexch_halving"});
  EXPECT_EQ(answer_of(mpi, "allgather-recexch-gaps").state, Answer::State::fails);
  mpi.rule = fails_in("allgather", {symptom::Assertion{"recexch.c"}, "", "assertion in recexch.c"});
  EXPECT_TRUE(includes(answer_of(mpi, "allgather-recexch-gaps").detail, "declines"));
}

TEST(Trials, BlameNoLibraryForWhatAnEmptyProgramShowsToo) {
  FakeExecutor mpi(fails_in("bcast", fake::wrong));
  mpi.before_launch = [](const Subject& subject) {
    return std::holds_alternative<Program>(subject)
               ? std::optional(Verdict{Outcome::fail, fake::overflow})
               : std::nullopt;
  };
  const Answer answer = answer_of(mpi, "allreduce-true-lower-bound");
  EXPECT_EQ(answer.state, Answer::State::skipped);
  EXPECT_TRUE(includes(answer.detail, "an empty program"));
  mpi.before_launch = [](const Subject&) { return Verdict{.detail = "no launcher"}; };
  EXPECT_THROW(answer_of(mpi, "max-uint8"), std::runtime_error);
}

TEST(Trials, CallACrashThatDoesNotComeAgainNeitherAFailureNorAPass) {
  int runs = 0;
  FakeExecutor mpi(fails_if(fake::crash_in(""), [&](const FakeCall&) { return runs++ == 0; }));
  EXPECT_EQ(answer_of(mpi, "reduce-in-place").state, Answer::State::skipped);
}

TEST(Trials, LetNoLaterPassTakeBackWrongData) {
  FakeExecutor mpi(fails_in("bcast", fake::wrong));
  std::deque<Verdict> verdicts = {
      {Outcome::pass}, {.detail = "lost"}, {Outcome::fail, fake::wrong}};
  mpi.before_launch = [&](const Subject&) {
    Verdict next = verdicts.empty() ? Verdict{Outcome::pass} : verdicts.front();
    if (!verdicts.empty()) verdicts.pop_front();
    return next;
  };
  const Answer answer = answer_of(mpi, "sibling-windows");
  EXPECT_EQ(answer.state, Answer::State::fails);
  EXPECT_FALSE(answer.is_as_known);
}

TEST(Trials, AreNotPutOffByALauncherThatLosesAnError) {
  FakeExecutor mpi(fails_in("reduce", fake::crash_in("")));
  mpi.before_launch = [&](const Subject&) {
    return mpi.launches.size() % 3 != 1 ? std::optional(Verdict{.detail = "no words"})
                                        : std::nullopt;
  };
  EXPECT_EQ(answer_of(mpi, "reduce-in-place").state, Answer::State::fails);
}

TEST(Trials, SkipAFailureThatTheUsersForcedAlgorithmExcuses) {
  FakeExecutor mpi(fails_in("reduce_scatter_block", fake::wrong));
  mpi.machine.inherited = {
      {"MPIR_CVAR_REDUCE_SCATTER_BLOCK_INTRA_ALGORITHM", "pairwise", Setting::Source::environment}};
  EXPECT_TRUE(includes(answer_of(mpi, "reduce-scatter-ordered-gaps").detail, "disputed"));
}

TEST(Trials, TakeASlowProgramForNoHang) {
  FakeExecutor mpi(
      fails_if(fake::hang, [](const FakeCall& call) { return call.program != nullptr; }));
  EXPECT_EQ(answer_of(mpi, "sibling-windows").state, Answer::State::passes);
  EXPECT_EQ(answer_of(mpi, "bcast-empty-type-hang").state, Answer::State::skipped);
  mpi.rule = fails_in("bcast", fake::hang);
  EXPECT_EQ(answer_of(mpi, "bcast-empty-type-hang").state, Answer::State::fails);
}

TEST(Trials, OfferSettingsOnlyWhereTheyCure) {
  FakeExecutor mpi(fails_in("reduce", fake::crash_in("")));
  EXPECT_FALSE(answer_of(mpi, "reduce-in-place").is_cured);
  mpi.rule = fails_if(fake::crash_in(""), [](const FakeCall& call) {
    return !call.env.contains("MPIR_CVAR_REDUCE_INTRA_ALGORITHM");
  });
  EXPECT_TRUE(answer_of(mpi, "reduce-in-place").is_cured);
}

TEST(ShortSweep, ReportsTheCaseThatFailsAloneAndNotTheKnownOnes) {
  FakeExecutor mpi(fails_if(fake::wrong, [](const FakeCall& call) {
    return (call.step.is("gather") || call.step.is("scan")) && call.step.flag("inplace");
  }));
  const check::Swept swept =
      check::short_sweep(mpi, {case_of(2, "scan world inplace")}, 1000, quiet);
  ASSERT_EQ(swept.failures.size(), 1U);
  EXPECT_EQ(swept.failures[0].summary, "A case with MPI_Gather gives wrong data.");
  EXPECT_EQ(swept.failures[0].failing.c, case_of(2, "gather world inplace"));
  EXPECT_FALSE(swept.is_out_of_time);
  EXPECT_GT(swept.passed, 1000);
  EXPECT_LT(mpi.launches.size(), 100U);
}

TEST(Label, NeedsTheTagsTheSymptomAndALibraryThatHasTheBug) {
  FakeExecutor mpi(fails_if(fake::wrong, [](const FakeCall& call) { return call.bytes == 8; }));
  const auto label = [&](const std::string& body, const Failure& failure) {
    const auto known =
        check::label_of({case_of(2, body), {Outcome::fail, failure}}, catalogue(), mpi);
    return known ? known->name : "";
  };
  EXPECT_EQ(label("scan world op=min type=uint64", fake::wrong), "max-unsigned-long");
  EXPECT_EQ(label("scan world op=min type=uint64", fake::hang), "");
  EXPECT_EQ(label("allreduce world op=lor", fake::wrong), "");
  EXPECT_EQ(label("allreduce world op=max type=unsigned_long inplace", fake::wrong), "");
  EXPECT_EQ(label("reduce world count=513 root=1 inplace", fake::crash_in("MPI_Reduce")), "");
  mpi.machine.traits.version = "MPICH 4.0.2";
  EXPECT_EQ(label("reduce world count=513 root=1 inplace", fake::crash_in("MPI_Reduce")),
            "reduce-in-place");
}

class Results : public ::testing::Test {
 protected:
  /// The result of checking a library that has a bug in `call`.
  static Document result_with(const char* call, const std::string& version,
                              const std::optional<check::Baseline>& baseline = {}) {
    FakeExecutor mpi(fails_if(
        {symptom::WrongData{}, "", "<\xff & \x01\"wrong\">"},
        [call](const FakeCall& each) { return each.program != nullptr && each.step.is(call); }));
    mpi.machine.traits.version = version;
    const std::vector entries = {entry_named("max-uint8"), entry_named("reduce-in-place"),
                                 entry_named("allgather-init")};
    return check::result_of(Document::array({check::check_mpi(mpi, entries, 0, quiet)}), baseline);
  }
  check::Baseline baseline_of(const std::string& text) {
    write_file(scratch_.path() / "baseline.json", text);
    return check::Baseline(scratch_.path() / "baseline.json");
  }

 private:
  ScratchFolder scratch_;
};

TEST_F(Results, FailOnlyForABugThatTheBaselineLacks) {
  const std::string earlier = text_of(result_with("allreduce", "Fake 1"));
  EXPECT_EQ(Document::parse(earlier)["outcome"], "fail");
  const check::Baseline baseline = baseline_of("\xEF\xBB\xBF" + replace_all(earlier, "\n", "\r\n"));
  EXPECT_EQ(result_with("allreduce", "Fake 1", baseline)["outcome"], "pass");
  EXPECT_EQ(result_with("allreduce", "Fake 2", baseline)["outcome"], "pass");
  const Document worse = result_with("reduce", "Fake 2", baseline);
  EXPECT_EQ(worse["outcome"], "fail");
  EXPECT_TRUE(includes(check::as_table(worse), "Not in the baseline: reduce-in-place"));
}

TEST_F(Results, AreInconclusiveIfNothingCouldBeTried) {
  FakeExecutor mpi(fails_in("bcast", fake::wrong));
  mpi.before_launch = [&](const Subject&) {
    return mpi.launches.size() == 1 ? Verdict{Outcome::pass}
                                    : Verdict{.detail = "the disk is full"};
  };
  const Document checked = check::check_mpi(mpi, {entry_named("max-uint8")}, 100, quiet);
  EXPECT_EQ(check::result_of(Document::array({checked}), {})["outcome"], "inconclusive");
  EXPECT_TRUE(includes(checked["sweep"]["trouble"].dump(), "the disk is full"));
}

TEST_F(Results, OfTheFirstFormatStayABaseline) {
  const check::Baseline baseline(TESTS_FOLDER "/check/format1.json");
  EXPECT_FALSE(baseline.is_new("MPICH 4.0.2", 3, {{"name", "max-uint8"}}));
  EXPECT_TRUE(baseline.is_new("MPICH 4.0.2", 3, {{"name", "real-sum"}}));
  // Its sweep was stopped after 400 cases.
  EXPECT_TRUE(baseline.is_new("MPICH 4.0.2", 0, {{"name", "sweep-x"}, {"position", 399}}));
  EXPECT_FALSE(baseline.is_new("MPICH 4.0.2", 0, {{"name", "sweep-x"}, {"position", 401}}));
}

TEST_F(Results, RefuseADamagedBaseline) {
  for (const char* text :
       {"", "[]", R"({"error": "x"})", R"({"format": 2, "mpis": []})", R"({"format": 1})",
        R"({"format": 1, "mpis": null})", R"({"format": 1, "mpis": [{"mpi": "x", "bugs": [1]}]})"})
    EXPECT_THROW(baseline_of(text), std::invalid_argument) << text;
}

TEST_F(Results, KeepALibrarysWordsAsTextInJunit) {
  const std::string xml = check::as_junit(result_with("allreduce", "A<B"));
  EXPECT_TRUE(includes(xml, R"(name="A&#60;B" tests="4" failures="1" errors="0" skipped="2")"))
      << xml;
  EXPECT_TRUE(includes(xml, "&#60;\xEF\xBF\xBD &#38; ?&#34;wrong&#34;&#62;")) << xml;
  EXPECT_TRUE(includes(xml, R"(<testcase name="reduce-in-place" classname="A&#60;B"/>)")) << xml;
}

}  // namespace
}  // namespace mpirepro::testing
