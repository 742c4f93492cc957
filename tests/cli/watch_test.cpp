// watch, its report and its recorder, and shrinking a command: on real programs and real MPI.
#include <fmt/format.h>

#include "support/watching.h"

namespace mpirepro::testing {
namespace {

class Watching : public WithPrograms {
 protected:
  Outcome mistake(const std::string& name, const std::string& options = "", int ranks = 2) {
    if (!fs::exists(path("mistakes"))) build("watch/mistakes.c", "mistakes");
    return with_program(fmt::format("watch --ranks {} --out run {}", ranks, options),
                        "./mistakes " + name);
  }
};
ON_BOTH_MPIS(Watching);

TEST_P(Watching, EachMistakeIsBlamedOnTheProgram) {
  struct Row {
    const char *name, *section, *words;
    int status = 1;
  };
  for (const Row& row : std::vector<Row>{
           {"wide", "H1", "has 2 ranks, but 1 were expected"},
           {"not_boolean", "H2", "rank 1 contributes 17", 0},
           {"twice", "H4", "lists 1 twice"},
           {"order", "order", "rank 0 calls that, but rank 1 calls MPI_Reduce at mistakes.c:"},
           {"crossed", "order", "each may wait for the next"},
           {"root", "mismatch", "rank 1 names root 1, but rank 0 root 0"},
           {"operation", "mismatch", "rank 1 uses MPI_MAX, but rank 0 MPI_SUM"},
           {"type", "mismatch", "rank 1 expects 2 MPI_FLOAT, but rank 0 sends 2 MPI_INT"},
           {"counts", "mismatch", "counts are not those of the other ranks"},
           {"outside", "outside-window", "bytes 56 to 71 of target"},
           {"freed", "freed-memory", "free at mistakes.c:"},
           {"alive", "unfreed", "ranks 0-1: the window of MPI_Win_allocate at mistakes.c:", 0},
           {"unfreed", "unfreed", "the communicator of MPI_Comm_dup", 0},
           {"changed", "changed-buffer", "MPI_Iallreduce"},
           {"late", "late-call", "MPI_Barrier at mistakes.c:"},
           {"unfinished", "no-finalize", "rank 1"}}) {
    SCOPED_TRACE(row.name);
    // MPICH over UCX aborts in MPI_Finalize if a window is left; see the next test.
    if (row.name == std::string("alive") && mpi() == "mpich") continue;
    const Outcome outcome = mistake(row.name, "--hang-after 0.5 --expect-size 1");
    ASSERT_EQ(outcome.status, row.status) << outcome;
    const auto report = outcome.json();
    EXPECT_TRUE(includes(section_of(report, row.section)["examples"].dump(), row.words)) << outcome;
    EXPECT_EQ(report["hypotheses"]["H3"]["count"], 0);
    if (row.status == 1) {
      EXPECT_EQ(report["blame"], "program");
    }
  }
}

TEST_P(Watching, AWindowThatIsLeftIsOnlyASuspectIfTheLibraryCrashesOnIt) {
  const Outcome outcome = mistake("alive");
  EXPECT_TRUE(includes(examples_of(outcome, "unfreed"), "the window of MPI_Win_allocate"))
      << outcome;
  EXPECT_EQ(outcome.json()["blame"], nullptr);
  EXPECT_EQ(outcome.json()["suspect"],
            outcome.status == 0 ? nlohmann::json() : nlohmann::json("program"));
}

TEST_P(Watching, TheCorrectTwinsReportNothingAndSayWhatWasSeen) {
  const Outcome outcome = mistake("twins", "--expect-size 1", 3);
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto report = outcome.json();
  EXPECT_EQ(report["others"], nlohmann::json::object());
  for (const auto& hypothesis : report["hypotheses"]) EXPECT_EQ(hypothesis["count"], 0);
  EXPECT_EQ(report["ranks_watched"], 3);
  EXPECT_EQ(report["calls_checked"], report["blocks"]);
  EXPECT_EQ(report["not_understood"], nlohmann::json::object());
  EXPECT_EQ(report["functions"]["MPI_Recv"], 1);
  EXPECT_EQ(report["share_checked"], 1);
  EXPECT_TRUE(includes(outcome.err, "done with 0")) << "the program's own output";
  EXPECT_EQ(shell("mpirepro report run --expect-size 1 --json").json()["seen"], report["seen"]);
}

TEST_P(Watching, EveryCollectivesWrongResultIsBlamedOnTheLibrary) {
  build("watch/collectives.c", "collectives");
  build("watch/collectives.c", "spoil.so", "-DSPOIL -shared -fPIC");
  const Outcome sound = with_program("watch --ranks 3 --out run --record", "./collectives");
  ASSERT_EQ(sound.status, 0) << sound;
  EXPECT_EQ(sound.json()["left_out"], nlohmann::json::object());
  EXPECT_EQ(sound.json()["replay"]["outcome"], "pass");
  const Outcome spoiled =
      with_program("watch --ranks 3 --out run --preload spoil.so", "./collectives");
  ASSERT_EQ(spoiled.status, 1) << spoiled;
  EXPECT_EQ(spoiled.json()["blame"], "library");
  // Of the 15 large calls, the two reduce-scatters are checked at samples, which miss that element.
  EXPECT_EQ(spoiled.json()["hypotheses"]["H3"]["count"], 15 + 13) << spoiled;
}

TEST_P(Watching, AHangSaysWhoWaitsWhereAndComesAlongAsUnsafe) {
  const Outcome skipped = mistake("skip", "--record --hang-after 0.5 --timeout 3");
  ASSERT_EQ(skipped.status, 1) << skipped;
  EXPECT_EQ(skipped.json()["blame"], "program");
  const std::string where = skipped.json()["others"]["hang"]["examples"][0];
  EXPECT_TRUE(where.starts_with("rank 0 is in Allreduce, call 1 on MPI_COMM_WORLD at mistakes.c:"))
      << where;
  EXPECT_TRUE(includes(where, "; rank 1 is in Finalize")) << where;
  EXPECT_TRUE(includes(read_file(path("run/case.mpir")), "unsafe"));
  EXPECT_EQ(skipped.json()["came_along"], true) << skipped;

  const Outcome unsent = mistake("receive", "--hang-after 0.5");
  EXPECT_TRUE(includes(unsent.json()["others"]["hang"]["examples"].dump(), "rank 1 is in Recv"))
      << unsent;
  EXPECT_EQ(unsent.json()["blame"], "program");
  EXPECT_EQ(unsent.json()["others"]["hang"]["consequence"], true);
}

TEST_P(Watching, IsSafeWithThreadsAndChildrenAndSurvivesAKill) {
  const Outcome threaded = mistake("threads");
  ASSERT_EQ(threaded.status, 0) << threaded;
  EXPECT_EQ(threaded.json()["results_checked"], 2 * 3 * 20);
  const Outcome killed = mistake("killed");
  EXPECT_EQ(killed.status, 3) << killed;
  EXPECT_EQ(killed.json()["ranks_watched"], 2);
  EXPECT_GE(killed.json()["blocks"], 2);
}

TEST_P(Watching, ACapOrAWriteErrorDropsCallsAndSaysSo) {
  const Outcome capped = mistake("long_run 30000", "--cap 1");
  ASSERT_EQ(capped.status, 0) << capped;
  EXPECT_EQ(capped.json()["blocks"].get<int>() + capped.json()["calls_dropped"].get<int>(), 60000);
  EXPECT_TRUE(includes(capped.json()["verdict"].get<std::string>(), "dropped"));
  for (const fs::path& trace : files_in(path("run"), ".trace"))
    EXPECT_LE(fs::file_size(trace), 1 << 20);

  // The limit comes after MPI_Init, whose shared memory would not fit it.
  const Outcome limited = mistake("limited 30000");
  EXPECT_EQ(limited.status, 3) << limited;
  EXPECT_TRUE(includes(limited.err, "done with 30000"));
  EXPECT_TRUE(includes(limited.json()["verdict"].get<std::string>(), "could not grow"));
}

TEST_P(Watching, NoRankWatchedIsInconclusive) {
  const Outcome no_mpi = with_program("watch --ranks 2 --out run", "true");
  EXPECT_EQ(no_mpi.status, 3);
  EXPECT_TRUE(includes(no_mpi.out, "no rank was watched")) << no_mpi;
  REQUIRE_PROGRAM("mpicc." + other_mpi());
  ASSERT_EQ(
      shell(fmt::format("mpicc.{} -o foreign " TESTS_FOLDER "/watch/collectives.c", other_mpi()))
          .status,
      0);
  const Outcome foreign = with_program("watch --ranks 3 --out run", "./foreign");
  EXPECT_EQ(foreign.status, 3);
  EXPECT_TRUE(includes(foreign.out, "different MPIs")) << foreign;
  EXPECT_EQ(foreign.out.find("different MPIs"), foreign.out.rfind("different MPIs")) << foreign;
}

TEST_P(Watching, OneLinePutsThePreloadIntoAnExistingScript) {
  build("watch/mistakes.c", "mistakes");
  const std::string launch = fmt::format(
      R"(OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 mpiexec.{0} -n 2 )"
      R"sh(env LD_PRELOAD="$(mpirepro watch --print-preload --mpi {0})" MPIREPRO_WATCH=)sh",
      mpi());
  ASSERT_EQ(shell(launch + "own ./mistakes operation </dev/null").status, 0);
  const Outcome report = shell("mpirepro report own");
  EXPECT_EQ(report.status, 1);
  EXPECT_TRUE(report.out.ends_with("root, operation or signature.\n")) << report;
  EXPECT_EQ(with_program("watch --ranks 2 --out own", "./mistakes").status, 2)
      << "it is not watch's folder";

  const Outcome nowhere = shell(launch + "/dev/null/x ./mistakes </dev/null");
  EXPECT_EQ(nowhere.status, 0);
  EXPECT_TRUE(includes(nowhere.err, "rank 1 is not watched")) << nowhere;
}

TEST_P(Watching, ACommandShrinksInRanksAndParametersAndResumes) {
  build("watch/mistakes.c", "mistakes");
  const std::string shrink = "shrink --ranks 6 --param n=44..38 --out finding";
  const Outcome outcome = with_program(shrink, "./mistakes failing {n}");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.json()["ranks"], 3) << "not 1, where it fails with another status";
  EXPECT_EQ(outcome.json()["params"], (nlohmann::json{{"n", 40}}));
  EXPECT_EQ(outcome.json()["signature"], "crash: exit status 7");
  EXPECT_FALSE(fs::exists(path("finding/repro.c")));
  EXPECT_NE(shell("finding/run.sh </dev/null").status, 0);

  const std::string journal = read_file(path("finding/journal.jsonl"));
  EXPECT_EQ(with_program(shrink, "./mistakes failing {n}").json()["params"],
            outcome.json()["params"]);
  EXPECT_EQ(read_file(path("finding/journal.jsonl")), journal);
  EXPECT_EQ(with_program(shrink, "./mistakes failing {n} more").status, 2);
  EXPECT_EQ(with_program("shrink --ranks 2 --attempts 1 --out none", "./mistakes").status, 4);

  const Outcome printed =
      with_program(R"(shrink --ranks 2 --param n=12..8 --fails-with 'with \d\d$' --out printed)",
                   "./mistakes unfreed {n}");
  EXPECT_EQ(printed.json()["params"], (nlohmann::json{{"n", 10}})) << printed;
  EXPECT_EQ(shell("printed/run.sh </dev/null").status, 1);
}

}  // namespace
}  // namespace mpirepro::testing
