// watch --shrink, from a program to its finding.
#include <unistd.h>

#include "support/watching.h"

namespace mpirepro::testing {
namespace {

class WatchShrink : public WithPrograms {
 protected:
  void SetUp() override {
    WithPrograms::SetUp();
    if (IsSkipped()) return;
    build("pursuit/solver.c", "solver");
    // Other tests cover valgrind, which would take most of the time.
    ::setenv("VALGRIND_OPTS", "--skip", 1);
  }
  void TearDown() override {
    ::unsetenv("VALGRIND_OPTS");
    WithPrograms::TearDown();
  }

  /// The command line that watches ./solver. It has --json only if `options` do.
  static std::string line(const std::string& options, const std::string& mode = "") {
    return fmt::format("mpirepro watch --shrink --mpi {} --out run {} -- ./solver {}", mpi(),
                       options, mode);
  }
  std::string own_faults() {
    build("pursuit/planted.c", "planted.so", "-shared -fPIC");
    return " --preload planted.so --env UCX_HANDLE_ERRORS=none";
  }
  [[nodiscard]] nlohmann::json finding() const { return read_json("run/finding/finding.json"); }
  /// The ranks of each launch of the program.
  [[nodiscard]] Arguments launches() const { return split(read_file(path("launches")), "\n"); }
};

TEST_P(WatchShrink, ACleanRunAndAProgramsMistakeStopAtOnce) {
  const Outcome clean = shell(line("--ranks 2"));
  EXPECT_TRUE(clean.status == 0 && includes(clean.out, "no failure to shrink")) << clean;
  EXPECT_EQ(shell(line("--ranks 2")).status, 0);
  EXPECT_EQ(launches().size(), 2U) << "a finished run starts afresh";
  build("programs/invalid_root.c", "solver");
  const Outcome mistaken = shell(line("--ranks 2"));
  EXPECT_EQ(mistaken.status, 1);
  EXPECT_TRUE(includes(mistaken.out, "The program is to blame") &&
              includes(mistaken.out, "nothing was shrunk"))
      << mistaken;
  EXPECT_FALSE(fs::exists(path("run/finding")));
}

TEST_P(WatchShrink, AReplaySettlesTheBlameForACrashInAWait) {
  const std::string watch = "watch --ranks 2 --out run" + own_faults();
  EXPECT_EQ(with_program(watch, "./solver wait").json()["blame"], nullptr);
  const Outcome run = with_program(watch + " --record --html run.html", "./solver wait");
  EXPECT_EQ(run.json()["came_along"], true) << run;
  EXPECT_EQ(run.json()["blame"], "library");
  EXPECT_TRUE(includes(examples_of(run, "crash"), "crash in MPI_Wait")) << run;
  EXPECT_TRUE(includes(read_file(path("run.html")), "The library is to blame"));
  EXPECT_EQ(shell("mpirepro report run --json").json()["verdict"], run.json()["verdict"]);
}

ON_BOTH_MPIS(WatchShrink);

/// What does not depend on the library is tried on the one that starts faster.
using WatchShrinkOnce = WatchShrink;

TEST_P(WatchShrinkOnce, AFaultInACollectiveEndsInCAcrossAnInterruptWithOneLaunchOfTheProgram) {
  const std::string command = line("--ranks 6 --json" + planting("wide-lor"));
  const Outcome stopped = shell(command + R"sh( >first.json &
for _ in $(seq 3000); do [ ! -e run/finding/case.mpir ] || break; sleep 0.02; done
mpirepro status run --json | jq -r .state
kill -INT $!; wait $!)sh");
  EXPECT_EQ(stopped.status, 3) << stopped;
  EXPECT_EQ(stopped.out, "running\n");
  EXPECT_EQ(shell("jq -r .stopped first.json").out,
            "interrupted; run the same command to resume\n");

  const Outcome run = shell(command);
  ASSERT_EQ(run.status, 1) << run;
  EXPECT_EQ(launches(), Arguments{"6"});
  EXPECT_EQ(run.json()["came_along"], true);
  EXPECT_EQ(run.json()["repro"], "run/finding/repro.c");
  EXPECT_EQ(finding()["ranks"], 5);
  EXPECT_EQ(finding()["steps"], 1);
  EXPECT_TRUE(includes(read_file(path("run/finding/repro.c")), "MPI_LOR"));
  EXPECT_EQ(shell("mpirepro status run --json").json()["state"], "finished");

  // A finished run is not resumed, and an edited finding is not replaced.
  const Outcome edited = shell("echo '/* mine */' >>run/finding/repro.c && " + command);
  EXPECT_TRUE(edited.status == 2 && includes(edited.err, "repro.c")) << edited;
  EXPECT_EQ(launches().size(), 1U);
}

TEST_P(WatchShrinkOnce, ACrashInAFreeIsReplayedAlone) {
  const Outcome run = shell(line("--ranks 2 --json" + own_faults(), "free"));
  ASSERT_EQ(run.json()["repro"], "run/finding/repro.c") << run;
  EXPECT_EQ(run.json()["rungs"].size(), 1U) << run;
  EXPECT_EQ(finding()["signature"], "crash in MPI_Comm_free: SIGSEGV");
}

TEST_P(WatchShrinkOnce, ACrashInMpiIoEndsInAShrunkCommand) {
  const Outcome run = shell(line("--ranks 4" + own_faults(), "file"));
  ASSERT_EQ(run.status, 1) << run;
  EXPECT_TRUE(includes(run.out, "There is no repro.c.") && includes(run.out, "To try next")) << run;
  EXPECT_EQ(finding()["signature"], "crash in MPI_File_write_at: SIGSEGV");
  EXPECT_EQ(finding()["ranks"], 2);
  EXPECT_TRUE(includes(finding()["why_no_c"].dump(), "MPI-IO")) << finding();
  EXPECT_FALSE(fs::exists(path("run/finding/repro.c")));
  EXPECT_EQ(std::ranges::count(launches(), "4"), 1);
}

TEST_P(WatchShrinkOnce, ABugOfTheFortranBindingEndsInAShrunkCommand) {
  build("pursuit/sum.f90", "solver");
  build("pursuit/binding.c", "binding.so", "-shared -fPIC");
  const Outcome run = shell(line("--ranks 5 --preload binding.so"));
  ASSERT_EQ(run.status, 1) << run;
  EXPECT_EQ(finding()["signature"], "crash after MPI_Allreduce: MPI_Abort with code 3");
  EXPECT_EQ(finding()["ranks"], 3);
  EXPECT_TRUE(includes(finding()["why_no_c"].dump(), "language binding")) << finding();
}

TEST_P(WatchShrinkOnce, AFailureThatOnlyTheTracesShowCountsForTheCommand) {
  const Outcome run = shell(line("--ranks 3 --json --env ONLY_IN=solver" + own_faults()));
  ASSERT_EQ(run.status, 1) << run;
  EXPECT_EQ(run.json()["came_along"], false);
  EXPECT_EQ(run.json()["repro"], nullptr);
  EXPECT_EQ(finding()["signature"], "wrong-result in MPI_Bcast: wrong data");
  EXPECT_EQ(finding()["ranks"], 2);
  EXPECT_EQ(shell("run/finding/run.sh").status, 1);
}

TEST_P(WatchShrinkOnce, AFailureThatComesAlongOnlyOnFewRanksIsRecordedAgainThere) {
  const Outcome run =
      shell(line("--ranks 3 --json --env ONLY_IN=solver --env OR_ON_TWO=1" + own_faults()));
  ASSERT_EQ(run.json()["repro"], "run/finding/repro.c") << run;
  EXPECT_EQ(run.json()["came_along"], true);
  EXPECT_EQ(run.json()["rungs"].front()["ranks"], 3);
  EXPECT_EQ(run.json()["rungs"].back()["ranks"], 2);
  EXPECT_EQ(finding()["operation"], "MPI_Bcast");
}

TEST_P(WatchShrinkOnce, AKilledRunIsResumedUnlessTheProgramHasChanged) {
  const std::string command = line("--ranks 6 --json --budget 0.001rs" + planting("wide-lor"));
  const Outcome cut = shell(command);
  EXPECT_TRUE(includes(cut.json()["stopped"].dump(), "budget")) << cut;
  // A quick run may have shown its failure by the time it is stopped.
  EXPECT_EQ(cut.status, cut.json()["outcome"] == "fail" ? 1 : 3) << cut;

  // Each of these is killed as soon as it has the program's run.
  const std::string whole = line("--ranks 6 --json" + planting("wide-lor"));
  const auto stop_early = [&] {
    return shell("rm -f launches; touch launches; " + whole + R"sh( 2>progress >/dev/null &
for _ in $(seq 3000); do ! grep -qs following progress || break; sleep 0.01; done
kill -KILL $!; wait $!; rm progress; wc -l <launches)sh")
        .out;
  };
  EXPECT_EQ(stop_early(), "1\n");
  EXPECT_EQ(stop_early(), "0\n");
  build("pursuit/solver.c", "solver", "-O1");
  EXPECT_EQ(stop_early(), "1\n");
  await_no_survivors();
  shell("for _ in $(seq 250); do [ -n \"$(ls tmp)\" ] || break; sleep 0.02; done");
}

TEST_P(WatchShrinkOnce, AUsersFilesAreRefusedByName) {
  for (const char* name :
       {"pursuit.json", "replays.jsonl", "status.json", "rank-0-1.script", "finding/repro.c"}) {
    const Outcome refused = shell(fmt::format(
        "rm -rf run && mkdir -p run/finding && echo mine >run/{} && {}", name, line("--ranks 1")));
    EXPECT_TRUE(refused.status == 2 && includes(refused.err, name)) << name << ": " << refused;
    EXPECT_EQ(read_file(path("run") / name), "mine\n");
  }
  EXPECT_FALSE(fs::exists(path("launches")));
  ASSERT_EQ(shell("rm -r run && " + line("--ranks 1")).status, 0);
  write_file(path("run/rank-7-1.script"), "MPIRSCR\nof an earlier launch");
  write_file(path("run/job.script"), "mine");
  EXPECT_EQ(shell(line("--ranks 1")).status, 0);
  EXPECT_FALSE(fs::exists(path("run/rank-7-1.script")));
  EXPECT_EQ(read_file(path("run/job.script")), "mine");
}

TEST_P(WatchShrinkOnce, AFaultThatNeedsTwoNodesEndsOnTwoUnderSlurm) {
  for (const char* program : {"slurmctld", "slurmd", "munged", "ip"}) REQUIRE_PROGRAM(program);
  ASSERT_TRUE(::geteuid() == 0 || environment_value("CI") != "true") << "CI needs root";
  if (::geteuid() != 0) GTEST_SKIP() << "a private Slurm needs root";
  const Outcome run =
      shell(fmt::format("EXTRA_CONF=MessageTimeout=4 unshare -m {} slurm salloc --quiet --no-kill "
                        "--nodes=3 --ntasks=12 {}",
                        shell_quote(TESTS_FOLDER "/support/slurm-local.sh"),
                        line("--ranks 3" + planting("two-nodes"))));
  ASSERT_TRUE(fs::exists(path("run/finding/repro.c"))) << run;
  EXPECT_EQ(finding()["ranks"], 2);
  EXPECT_EQ(finding()["nodes"], 2);
  EXPECT_EQ(launches(), Arguments{"3"});
}

ON_MPIS(WatchShrinkOnce, "mpich");

}  // namespace
}  // namespace mpirepro::testing
