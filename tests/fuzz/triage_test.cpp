// Triage, from a failure on long-lived ranks to the campaign's folder, on the fake executor.
#include "fuzz/triage.h"

#include <gtest/gtest.h>

#include "exec/fake_executor.h"
#include "fuzz/baseline.h"
#include "fuzz/history.h"
#include "fuzz/overview.h"
#include "support/text.h"
#include "support/workspace.h"

namespace mpirepro::testing {
namespace {

using namespace fuzz;

class Triaging : public ::testing::Test {
 protected:
  void begin(const Rule& rule) {
    fresh.rule = long_lived.rule = search.rule = rule;
    long_lived.remembers_calls = true;
    grammar.algorithms = fresh.machine.traits.algorithms;
    lock = claim(folders, fresh.platform());
    recheck(folders, fresh, silent);
    triage.emplace(testbed, grammar, folders, Effort{.sparing = true}, Observer{silent, silent});
  }

  /// Runs a case as the campaign does, and says whether it failed.
  bool takes(const std::string& body, int ranks = 4) {
    const Case c = case_of(ranks, body);
    const Verdict verdict = search.run(c, {});
    if (verdict.failed()) triage.value().take({c, verdict}, search, true);
    return verdict.failed();
  }
  void work_off_backlog() {
    while (!triage.value().backlog.is_empty()) triage.value().backlog.work();
  }
  bool meets(const std::string& body, int ranks = 4) {
    const bool has_failed = takes(body, ranks);
    work_off_backlog();
    return has_failed;
  }
  /// As a run that has ended after the first finding's proof, and the one that follows it.
  void prove_and_begin_again(const std::function<void(const fs::path&)>& meanwhile) {
    ASSERT_TRUE(takes("allreduce world op=max"));
    while (findings().empty()) triage.value().backlog.work();
    meanwhile(folders.findings / findings().at(0));
    triage.emplace(testbed, grammar, folders, Effort{.sparing = true}, Observer{silent, silent});
    triage.value().resume();
    work_off_backlog();
  }

  [[nodiscard]] Arguments findings() const {
    Arguments names;
    for (const fs::path& finding : findings_in(folders.findings))
      names.push_back(finding.filename());
    return names;
  }

  const std::function<void(const std::string&)> silent = [](const std::string&) {};
  ScratchFolder scratch;
  Folders folders{scratch.path()};
  FakeExecutor fresh{{}}, long_lived{{}}, search{{}};
  Testbed testbed{fresh, long_lived};
  Grammar grammar;
  Descriptor lock;
  std::optional<Triage> triage;
};

std::optional<Failure> wrong_extremes(const FakeCall& call) {
  const std::string op(call.step.word("op"));
  if ((op != "max" && op != "min") || call.size < 2) return std::nullopt;
  return Failure{symptom::WrongData{op}, "MPI_" + std::string(call.step.op->function),
                 "wrong " + op};
}

TEST_F(Triaging, OneBugGetsOneFindingThatListsWhatShowsIt) {
  begin(wrong_extremes);
  ASSERT_TRUE(meets("barrier world\nallreduce world op=max count=9"));
  ASSERT_TRUE(meets("scan world op=min"));
  ASSERT_EQ(findings(), Arguments{"allreduce-max-wrong-result"});
  const Document found = read_finding(folders.findings / findings()[0]);
  EXPECT_EQ(found["ranks"], 2);
  EXPECT_EQ(found["steps"], 1);
  EXPECT_EQ(found["also"]["op"], Document::array({"max", "min"}));
}

TEST_F(Triaging, ABugThatAnyOperationShowsGetsOneFindingToo) {
  begin([](const FakeCall& call) -> std::optional<Failure> {
    if (!call.step.flag("inplace")) return std::nullopt;
    return Failure{symptom::WrongData{std::string(call.step.word("op"))}, "MPI_Allreduce", "wrong"};
  });
  ASSERT_TRUE(meets("allreduce world op=bor inplace"));
  ASSERT_TRUE(meets("allreduce world op=max inplace"));
  EXPECT_EQ(findings().size(), 1U);
}

TEST_F(Triaging, AFailureThatNoFreshLaunchShowsIsDismissed) {
  begin(wrong_extremes);
  fresh.rule = [](const FakeCall&) { return std::nullopt; };
  ASSERT_TRUE(meets("allreduce world op=max"));
  EXPECT_EQ(findings(), Arguments());
  EXPECT_EQ(triage.value().dismissed, 1);
}

TEST_F(Triaging, AForcedAlgorithmThatDeclinesTheCallIsNoFinding) {
  const std::string variable = "MPIR_CVAR_BCAST_INTRA_ALGORITHM";
  fresh.add_algorithms("bcast", variable, {"tree"});
  begin(fails_if({symptom::Assertion{"tree.c"}, "MPI_Bcast"},
                 [=](const FakeCall& call) { return call.env.contains(variable); }));
  ASSERT_TRUE(meets("env " + variable + "=tree\nbcast world", 3));
  EXPECT_EQ(findings(), Arguments());
  EXPECT_TRUE(fresh.launches.empty());
}

TEST_F(Triaging, AnAlgorithmThatDeclinesOneCallCanStillHaveABugInAnother) {
  const std::string variable = "MPIR_CVAR_BCAST_INTRA_ALGORITHM";
  fresh.add_algorithms("bcast", variable, {"tree"});
  begin([=](const FakeCall& call) -> std::optional<Failure> {
    if (!call.env.contains(variable) || call.size < 3) return std::nullopt;
    return call.size == 3 ? Failure{symptom::Assertion{"tree.c"}, "MPI_Bcast"}
                          : fake::crash_in("MPI_Bcast");
  });
  for (const int ranks : {3, 4})
    ASSERT_TRUE(meets("env " + variable + "=tree\nbcast world", ranks));
  EXPECT_EQ(findings(), Arguments{"bcast-tree-crash"});
}

TEST_F(Triaging, ABugOfTwoCallsDoesNotAnswerForACaseWithOnlyOneOfThem) {
  begin([](const FakeCall& call) -> std::optional<Failure> {
    if (!call.step.is("allreduce")) return std::nullopt;
    if (call.step.flag("inplace")) return fake::crash_in("MPI_Allreduce");
    const bool follows_a_bcast = call.previous != nullptr && call.previous->is("bcast");
    return follows_a_bcast ? std::optional(fake::wrong) : std::nullopt;
  });
  ASSERT_TRUE(meets("bcast world\nallreduce world"));
  ASSERT_TRUE(meets("allreduce world inplace"));
  EXPECT_EQ(findings().size(), 2U);
}

TEST_F(Triaging, ABugThatNeedsNoStepDoesNotAnswerForOtherCrashes) {
  begin(fails_if(fake::crash_in("MPI_Bcast"),
                 [](const FakeCall& call) { return call.step.is("bcast"); }));
  KnownBug in_finalize{.failures = {fake::crash_in("MPI_Finalize")}};
  in_finalize.set_minimal(case_of(1, ""), false);
  triage.value().known_bugs.entries.push_back(in_finalize);
  ASSERT_TRUE(meets("bcast world"));
  EXPECT_EQ(findings(), Arguments{"bcast-crash"});
}

TEST_F(Triaging, AFailureThatNeedsEarlierCasesIsFoundThoughOneOfThoseHadAKnownCrashsTrigger) {
  begin([](const FakeCall& call) -> std::optional<Failure> {
    if (call.step.is("bcast") && call.bytes == 12) return fake::crash_in("MPI_Bcast");
    return call.step.is("allreduce") && call.earlier == 2 && call.step.flag("inplace")
               ? std::optional(fake::wrong)
               : std::nullopt;
  });
  ASSERT_TRUE(meets("bcast world count=3"));
  search.drop_all();
  search.remembers_calls = true;
  // A loop round the last case would show it too, so that is made to pass.
  fresh.before_launch = [](const Subject& subject) {
    const auto* c = std::get_if<Case>(&subject);
    return c != nullptr && transfer_count(*c) == 1 ? std::optional(Verdict{Outcome::pass})
                                                   : std::nullopt;
  };
  for (const char* body : {"allreduce world", "bcast world count=4", "allreduce world"})
    ASSERT_FALSE(takes(body));
  ASSERT_TRUE(takes("allreduce world inplace"));
  EXPECT_EQ(triage.value().unreplayed, 1);
  work_off_backlog();
  EXPECT_EQ(triage.value().unreplayed, 0);
  EXPECT_EQ(findings().size(), 2U);
}

TEST_F(Triaging, AFindingListsNoCallThatOnlySetsItsBugUp) {
  begin(fails_if(fake::wrong, [](const FakeCall& call) {
    return call.step.is("reduce") && call.step.flag("inplace") && call.previous != nullptr &&
           call.previous->is("allreduce");
  }));
  ASSERT_TRUE(meets("allreduce world\nreduce world inplace"));
  EXPECT_EQ(read_finding(folders.findings / findings().at(0))["also"]["function"],
            Document::array({"MPI_Reduce"}));
}

TEST_F(Triaging, AHangWaitsInTheBacklogAndItsRepeatsCostNoLaunch) {
  begin(fails_if(fake::hang, [](const FakeCall& call) { return call.step.is("allreduce"); }));
  ASSERT_TRUE(takes("allreduce world"));
  EXPECT_FALSE(triage.value().backlog.is_due(false));
  EXPECT_TRUE(triage.value().backlog.is_due(true));
  fresh.launches.clear();
  ASSERT_TRUE(takes("allreduce world count=2"));
  EXPECT_TRUE(fresh.launches.empty());
  EXPECT_EQ(files_in(folders.pending, ".mpir").size(), 1U);
  work_off_backlog();
  EXPECT_EQ(findings(), Arguments{"allreduce-hang"});
  EXPECT_EQ(files_in(folders.pending, ".mpir").size(), 0U);
}

TEST_F(Triaging, AHangThatWaitsDoesNotAnswerForAnotherOfItsCall) {
  begin(fails_if(fake::hang, [](const FakeCall& call) {
    return call.step.is("gather") &&
           (call.step.flag("inplace") || call.step.word("mode") == "nonblocking");
  }));
  triage.value().note_pass(profiles_of(case_of(4, "gather world"), grammar));
  ASSERT_TRUE(takes("gather world inplace"));
  ASSERT_TRUE(takes("gather world mode=nonblocking"));
  work_off_backlog();
  EXPECT_EQ(findings().size(), 2U);
}

TEST_F(Triaging, ABugOfNeighbourhoodsGetsOneFindingHoweverTheTopologyIsMade) {
  begin(fails_if(fake::wrong,
                 [](const FakeCall& call) { return call.step.is("neighbor_alltoall"); }));
  ASSERT_TRUE(meets("comm c = edges world\nneighbor_alltoall c"));
  ASSERT_TRUE(meets("comm c = graph world\nneighbor_alltoall c"));
  EXPECT_EQ(findings().size(), 1U);
  ASSERT_TRUE(meets("comm c = cart world periodic=[1]\nneighbor_alltoall c"));
  const Arguments with_a_grid = findings();
  ASSERT_TRUE(meets("comm c = cart world periodic=[1]\ncomm d = sub c\nneighbor_alltoall d"));
  EXPECT_EQ(findings(), with_a_grid);
}

TEST_F(Triaging, ATruncationJoinsTheWrongDataThatNeedsLessButAnotherErrorDoesNot) {
  begin([](const FakeCall& call) -> std::optional<Failure> {
    if (!call.step.is("gather") || !call.step.flag("inplace")) return std::nullopt;
    if (call.bytes >= 256)
      return Failure{symptom::MpiError{"MPI_ERR_TRUNCATE"}, "MPI_Gather", "cut"};
    if (call.step.args.contains("root"))
      return Failure{symptom::MpiError{"MPI_ERR_ROOT"}, "MPI_Gather"};
    return Failure{symptom::WrongData{}, "MPI_Gather", "wrong"};
  });
  ASSERT_TRUE(meets("gather world inplace count=100"));
  ASSERT_TRUE(meets("gather world inplace"));
  EXPECT_EQ(findings(), Arguments{"gather-wrong-result"});
  ASSERT_TRUE(meets("gather world inplace root=1"));
  EXPECT_EQ(findings().size(), 2U);
}

TEST_F(Triaging, ASecondSymptomOfATriggerIsProvenOnlyInSpareTime) {
  begin([](const FakeCall& call) -> std::optional<Failure> {
    if (!call.step.flag("inplace") || !call.step.is("gather")) return std::nullopt;
    if (call.bytes > 8) return Failure{symptom::MpiError{"MPI_ERR_ROOT"}, "MPI_Gather", "root"};
    return Failure{symptom::WrongData{}, "MPI_Gather", "wrong"};
  });
  ASSERT_TRUE(meets("gather world inplace"));
  ASSERT_TRUE(takes("gather world inplace count=5"));
  triage.value().backlog.work();
  EXPECT_FALSE(triage.value().backlog.is_due(false));
  work_off_backlog();
  ASSERT_EQ(findings().size(), 1U);
  EXPECT_EQ(findings_in(folders.findings / findings()[0] / special_cases_folder).size(), 1U);
}

TEST_F(Triaging, AQuickStartThatMissesByLuckIsTriedAgain) {
  begin(wrong_extremes);
  // The first two launches have a quick start: the case itself, and the case with the heap probe.
  fresh.before_launch = [&](const Subject&) {
    return fresh.launches.size() <= 2 ? std::optional(Verdict{Outcome::pass}) : std::nullopt;
  };
  const auto confirmed = confirm_alone(testbed, case_of(2, "allreduce world op=max"), true, true);
  EXPECT_TRUE(confirmed.value().quick_start);
  EXPECT_FALSE(confirmed.value().is_sure);
}

TEST_F(Triaging, ACallThatIsOnlySlowGetsNoLongerLoopThanThereIsTimeFor) {
  double longest = 0;
  fresh.before_launch = [&](const Subject& subject) {
    constexpr double seconds_a_call = 0.02;
    const auto calls = profiled(std::get<Case>(subject), grammar).calls;
    Verdict verdict{Outcome::pass};
    verdict.seconds = seconds_a_call * static_cast<double>(calls);
    longest = std::max(longest, verdict.seconds);
    return verdict;
  };
  EXPECT_FALSE(confirm_alone(testbed, case_of(2, "allreduce world"), true, true));
  EXPECT_NEAR(longest, testbed.seconds_for(20), 0.1);
}

TEST_F(Triaging, AFailureThatAQuickStartHidesIsTriagedWithoutOne) {
  begin(wrong_extremes);
  WrappedExecutor hiding(fresh, [&](const Subject& subject, const Conditions& conditions) {
    return conditions.quick_start ? Verdict{Outcome::pass} : fresh.run(subject, conditions);
  });
  Testbed slow{hiding, long_lived};
  const auto confirmed = confirm_alone(slow, case_of(2, "allreduce world op=max"), true, true);
  EXPECT_FALSE(confirmed.value().quick_start);
  EXPECT_TRUE(confirmed.value().is_sure);
  EXPECT_FALSE(slow.quick_start);
}

TEST_F(Triaging, ABugBelowAnothersThresholdIsNotTakenForIt) {
  const Failure wrong{symptom::WrongData{}, "MPI_Bcast", "wrong"};
  begin(fails_if(wrong, [](const FakeCall& call) {
    return call.step.is("bcast") && (call.size >= 4 || call.step.word("mode") == "nonblocking");
  }));
  ASSERT_TRUE(meets("bcast world", 4));
  ASSERT_TRUE(meets("bcast world mode=nonblocking", 2));
  EXPECT_EQ(findings().size(), 2U);
}

Failure access_at(const std::string& location, const std::string& call) {
  Failure failure = fake::overflow;
  failure.call = call;
  failure.location = location;
  failure.library_stack = {"copy " + location, call};
  return failure;
}

TEST_F(Triaging, TheLineOfABadAccessJoinsAndPartsFindings) {
  begin([](const FakeCall& call) -> std::optional<Failure> {
    const std::string name = "MPI_" + std::string(call.step.op->function);
    if (call.bytes != 20 && call.bytes != 28) return std::nullopt;
    return access_at(call.bytes == 20 ? "pack.c:5" : "pack.c:7", name);
  });
  for (const char* body : {"bcast world count=5", "gather world count=5", "bcast world count=7"})
    ASSERT_TRUE(meets(body));
  ASSERT_EQ(findings(), (Arguments{"bcast-asan", "bcast-asan-2"}));
  const fs::path first = folders.findings / "bcast-asan";
  EXPECT_EQ(read_finding(first)["location"], "pack.c:5");
  EXPECT_EQ(findings_in(first / special_cases_folder).size(), 1U);
  EXPECT_TRUE(includes(read_file(first / "report.md"), "| MPI_Bcast, MPI_Gather |"));
}

TEST_F(Triaging, AHelpersLinesForTwoOperationsAreOneFindingIfTheirCallersAgree) {
  begin([](const FakeCall& call) -> std::optional<Failure> {
    if (!call.step.is("allreduce")) return std::nullopt;
    const std::map<std::string, Arguments> stacks = {{"band", {"ops.c:5", "reduce.c:1"}},
                                                     {"bor", {"ops.c:7", "reduce.c:1"}},
                                                     {"bxor", {"ops.c:9", "reduce.c:2"}}};
    const auto stack = stacks.find(std::string(call.step.word("op")));
    if (stack == stacks.end()) return std::nullopt;
    Failure failure = access_at(stack->second[0], "MPI_Allreduce");
    failure.library_stack = {failure.library_stack[0], "dispatch op.h:3", stack->second[1]};
    return failure;
  });
  for (const char* op : {"band", "bor", "bxor"})
    ASSERT_TRUE(meets(std::string("allreduce world op=") + op));
  ASSERT_EQ(findings(), (Arguments{"allreduce-band-asan", "allreduce-bxor-asan"}));
  const fs::path inner = folders.findings / "allreduce-band-asan" / special_cases_folder;
  EXPECT_EQ(read_finding(inner / "allreduce-bor-asan")["location"], "ops.c:7");
}

TEST_F(Triaging, TwoCallsWithOneCureAndOneNeedAreOneFinding) {
  fresh.machine.traits.switches = {{ComponentSwitch::Part::transport, {{"UCX_TLS", "tcp"}}}};
  begin([](const FakeCall& call) -> std::optional<Failure> {
    if (!call.step.flag("inplace") || call.env.contains("UCX_TLS")) return std::nullopt;
    return Failure{symptom::WrongData{}, "MPI_" + std::string(call.step.op->function), "wrong"};
  });
  ASSERT_TRUE(meets("gather world inplace"));
  ASSERT_TRUE(meets("alltoall world inplace"));
  EXPECT_EQ(findings().size(), 1U);
}

TEST_F(Triaging, ALaterRunSurveysAFindingAndKeepsTheUsersNotes) {
  begin(wrong_extremes);
  prove_and_begin_again([](const fs::path& finding) {
    EXPECT_EQ(read_finding(finding)["complete"], false);
    write_file(finding / "report.md", read_file(finding / "report.md") + "\nSent upstream.\n");
  });
  const fs::path finding = folders.findings / findings().at(0);
  EXPECT_EQ(read_finding(finding)["complete"], true);
  EXPECT_FALSE(read_finding(finding).contains("awaits_survey"));
  EXPECT_TRUE(read_file(finding / "report.md").ends_with("|\n\nSent upstream.\n"));
}

TEST_F(Triaging, ASurveyOverwritesNoEdit) {
  begin(wrong_extremes);
  prove_and_begin_again([](const fs::path& finding) { write_file(finding / "repro.c", "mine"); });
  const fs::path finding = folders.findings / findings().at(0);
  EXPECT_EQ(read_file(finding / "repro.c"), "mine");
  EXPECT_EQ(read_finding(finding / "surveyed")["complete"], true);
}

TEST_F(Triaging, AFindingStaysOnlyForAsLongAsChangedCodeStillShowsIt) {
  fresh.machine.identity = "first";
  begin(wrong_extremes);
  ASSERT_TRUE(meets("allreduce world op=max"));
  const auto recheck_as = [&](const char* identity) {
    fresh.machine.identity = identity;
    fresh.launches.clear();
    recheck(folders, fresh, silent);
    return std::pair(findings().size(), fresh.launches.size());
  };
  EXPECT_EQ(recheck_as("first"), std::pair(1UL, 0UL));
  EXPECT_EQ(recheck_as("rebuilt"), std::pair(1UL, 1UL));
  fresh.rule = [](const FakeCall&) { return std::nullopt; };
  EXPECT_EQ(recheck_as("mended"), std::pair(0UL, 12UL));
  EXPECT_EQ(findings_in(folders.gone).size(), 1U);
}

TEST_F(Triaging, ASpecialCaseThatIsMendedGoesThoughItsFindingStays) {
  const auto overruns_in = [](const std::set<std::string>& calls) -> Rule {
    return fails_if(access_at("pack.c:5", ""), [=](const FakeCall& call) {
      return call.bytes == 20 && calls.contains(std::string(call.step.op->name));
    });
  };
  begin(overruns_in({"bcast", "gather"}));
  for (const char* body : {"bcast world count=5", "gather world count=5"}) ASSERT_TRUE(meets(body));
  fresh.machine.identity = "half mended";
  fresh.rule = overruns_in({"bcast"});
  recheck(folders, fresh, silent);
  EXPECT_EQ(findings(), Arguments{"bcast-asan"});
  EXPECT_EQ(findings_in(folders.gone), std::vector{folders.gone / "gather-asan"});
}

TEST_F(Triaging, AFindingThatNowFailsInAnotherWayWaitsToBeShrunkAgain) {
  begin(wrong_extremes);
  ASSERT_TRUE(meets("allreduce world op=max"));
  fresh.machine.identity = "mended badly";
  fresh.rule = [](const FakeCall&) { return fake::hang; };
  recheck(folders, fresh, silent);
  EXPECT_EQ(findings(), Arguments());
  EXPECT_EQ(files_in(folders.pending, ".mpir").size(), 1U);
}

TEST_F(Triaging, AUsersNotesInAReportOutliveItsListOfVariants) {
  begin(wrong_extremes);
  ASSERT_TRUE(meets("allreduce world op=max"));
  ASSERT_TRUE(meets("allreduce world op=min"));
  const fs::path report = folders.findings / findings().at(0) / "report.md";
  write_file(report, read_file(report) + "\nSent upstream.\n");
  ASSERT_TRUE(meets("scan world op=min"));
  EXPECT_TRUE(includes(read_file(report), "| MPI_Allreduce, MPI_Scan |"));
  EXPECT_TRUE(read_file(report).ends_with("|\n\nSent upstream.\n"));
}

TEST_F(Triaging, ABaselineLacksOnlyWhatIsNewOrWider) {
  const auto wrong_if = [](const std::function<bool(const Step&)>& test) {
    return fails_if({symptom::WrongData{}, "", "wrong"},
                    [=](const FakeCall& call) { return test(call.step); });
  };
  begin(wrong_if([](const Step& step) { return step.is("gather") && step.flag("inplace"); }));
  ASSERT_TRUE(meets("gather world inplace"));
  const Baseline baseline(folders.root, fresh.machine.traits, grammar);
  EXPECT_TRUE(baseline.lacks(folders).empty());
  save_in(folders.pending, case_of(3, "gather world inplace count=9"));
  const fs::path other = save_in(folders.pending, case_of(3, "bcast world"));
  EXPECT_EQ(baseline.lacks(folders), std::set{other});
  fs::remove(other);
  fresh.rule = long_lived.rule = search.rule =
      wrong_if([](const Step& step) { return step.is("gather"); });
  ASSERT_TRUE(meets("gather world"));
  EXPECT_EQ(baseline.lacks(folders).size(), 1U) << "the old finding is now inside the wider one";
  EXPECT_THROW(Baseline(folders.corpus, {}, grammar), std::invalid_argument);
  EXPECT_THROW(Baseline(folders.root, {&open_mpi_family()}, grammar), std::invalid_argument);
}

TEST_F(Triaging, TheHistoryGoesOnFromRunToRunAndStaysShort) {
  begin(wrong_extremes);
  for (int run = 0; run < 3; ++run) {
    HistoryWriter history(folders);
    for (int second = 0; second < 400; ++second) history.note(second, {.executions = second}, 0);
    history.finish(400, {.executions = 400}, 0);
  }
  const Document overview = overview_of(folders);
  EXPECT_EQ(overview["verdict"], "0 findings, from 1200 cases in 1200 s.");
  EXPECT_EQ(overview["outcome"], "pass");
  EXPECT_LE(overview["progress"].size(), 302U);
  write_file(folders.overview, "mine");
  EXPECT_THROW(write_overview_page(folders, overview), NotOurs);
}

TEST_F(Triaging, AClaimRemovesOnlyTheScratchFoldersThatNobodyUses) {
  const Workspace in_use(folders.root);
  const fs::path left = folders.root / "mpirepro.00000001";
  const fs::path users = folders.root / "mpirepro.20261224";
  fs::copy(in_use.path(), left);
  make_folder(users);
  begin(wrong_extremes);
  EXPECT_FALSE(fs::exists(left));
  EXPECT_TRUE(fs::exists(users));
  EXPECT_TRUE(fs::exists(in_use.path()));
}

}  // namespace
}  // namespace mpirepro::testing
