#include <fmt/format.h>

#include <csignal>

#include "support/with_mpi.h"
#include "workloads/workloads.h"

namespace mpirepro::testing {
namespace {

using Running = OnMpi;

/// Two real bugs of Open MPI 4.1, both in tests/regressions. That of sibling windows is a race, and
/// shows as an error, wrong data or a hang.
bool meets_a_real_bug_of_open_mpi(const std::string& workload, int ranks) {
  return (workload == "hub-spoke" && ranks >= 5) || (workload == "rma-window" && ranks == 1);
}

TEST_P(Running, EveryWorkloadPassesOnOneToNineRanks) {
  for (const Workload& workload : workloads()) {
    const std::string name(workload.name);
    for (int ranks = 1; ranks <= 9; ++ranks) {
      ASSERT_EQ(shell(fmt::format("mpirepro new {} --ranks {} -o c.mpir", name, ranks)).status, 0);
      const bool avoids_a_bug =
          version().starts_with("Open MPI 4.") && meets_a_real_bug_of_open_mpi(name, ranks);
      const Outcome run =
          command(avoids_a_bug ? "run c.mpir --env OMPI_MCA_osc=sm,pt2pt" : "run c.mpir");
      EXPECT_EQ(run.status, 0) << name << " on " << ranks << ": " << run;
    }
  }
}

TEST_P(Running, BothRecursiveDoublingsAreRightAtEverySize) {
  for (int ranks = 1; ranks <= 13; ++ranks) {
    const char* algorithm = ranks == 4 || ranks == 6 ? "recursive-doubling" : "own";
    shell(fmt::format(
        "mpirepro new allgather --ranks {} --set algorithm={} --set iterations=2 -o c.mpir", ranks,
        algorithm));
    const Outcome run = command("run c.mpir");
    EXPECT_EQ(run.status, 0) << run;
    EXPECT_EQ(includes(run.err, "does not apply"), ranks == 6) << run;
  }
}

TEST_P(Running, NoInstrumentRaisesAFalseAlarm) {
  REQUIRE_TOOL("asan");
  REQUIRE_TOOL("valgrind");
  shell("mpirepro new hub-spoke --ranks 2 --set iterations=2 -o c.mpir");
  for (const char* instrument : {"--guard-pages", "--heap-probe", "--no-oracle --no-canaries",
                                 "--under asan", "--under valgrind"}) {
    const Outcome run = command(fmt::format("run c.mpir {}", instrument));
    EXPECT_EQ(run.status, 0) << instrument << ": " << run;
  }
}

TEST_P(Running, AFailureNamesRankStepIterationExpectedAndActual) {
  shell("mpirepro new hub-spoke --ranks 2 --set cylinders=1 -o c.mpir");
  const Outcome run = command("run c.mpir" + planting("seventieth-call"));
  ASSERT_EQ(run.status, 1) << run;
  const auto verdict = run.json();
  EXPECT_EQ(verdict["signature"], "wrong-result in MPI_Allreduce: wrong MPI_MAX result");
  EXPECT_EQ(verdict["step"], 8);
  EXPECT_EQ(verdict["iteration"], 17);
  EXPECT_EQ(verdict["detail"], "element 0: expected 0, got 1");
  EXPECT_EQ(command("run c.mpir --no-oracle" + planting("seventieth-call")).status, 0);
  EXPECT_EQ(command("run c.mpir --control" + planting("seventieth-call")).status, 0);
  EXPECT_EQ(
      shell("MPIREPRO_CONTROL=1 mpirepro run c.mpir --mpi " + mpi() + planting("seventieth-call"))
          .status,
      0);
}

TEST_P(Running, EachMemoryInstrumentSeesAnOverrunOfAResult) {
  write_case("c.mpir", 4, "allreduce world op=max");
  for (const auto& [instrument, kind] :
       {std::pair{"", "canary"}, {"--guard-pages", "crash"}, {"--under asan", "asan"}}) {
    if (includes(instrument, "asan") && !may_use("asan")) continue;
    EXPECT_EQ(command(fmt::format("run c.mpir {}{}", instrument, planting("result-overrun")))
                  .json()["kind"],
              kind);
  }
  EXPECT_EQ(command("run c.mpir --no-canaries" + planting("result-overrun")).status, 0);
}

// The worker checks in a quicker way once a loop has gone round a few times.
TEST_P(Running, DamageLateInALoopIsNoticedInItsIteration) {
  write_file(path("late.c"), R"(#include <mpi.h>
int MPI_Allreduce(const void* in, void* out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  static int calls;
  const int code = PMPI_Allreduce(in, out, n, type, op, comm);
  if (++calls == 50) ((char*)out)[AT] ^= 1;
  return code;
})");
  write_case("c.mpir", 2, "repeat 60 {\nallreduce world op=sum type=double count=1 data=1\n}");
  for (const auto& [at, kind] : {std::pair{-64, "canary"}, {0, "wrong-result"}, {71, "canary"}}) {
    shell(fmt::format("mpicc.{} -shared -fPIC -DAT={} late.c -o late.so", mpi(), at));
    const nlohmann::json verdict = command("run c.mpir --preload ./late.so").json();
    EXPECT_EQ(verdict["kind"], kind) << at;
    EXPECT_EQ(verdict["iteration"], 49) << at;
  }
}

TEST_P(Running, StagedMistakesAreCaught) {
  for (const auto& [mistake, instrument] : {std::pair{"put-past-end", ""},
                                            {"touch-after-free", ""},
                                            {"free-memory-first", "--under asan"}}) {
    if (includes(instrument, "asan") && !may_use("asan")) continue;
    shell(fmt::format("mpirepro new rma-window --ranks 2 --set unsafe={} -o c.mpir", mistake));
    const Outcome run = command(fmt::format("run c.mpir {}", instrument));
    EXPECT_EQ(run.status, 1) << mistake << ": " << run;
  }
}

TEST_P(Running, AHangSaysWhoWaitsWhereAndASlowJobIsNoHang) {
  write_case("hang.mpir", 3, "on rank==0 {\nallreduce world unsafe\n}");
  const auto verdict = command("run hang.mpir --timeout 4").json();
  EXPECT_EQ(verdict["signature"], "hang in MPI_Allreduce: no progress");
  EXPECT_TRUE(verdict["detail"].get<std::string>().starts_with(
      "rank 0 is in MPI_Allreduce (step 2, iteration 0); ranks 1-2 are "))
      << verdict;
  write_case("slow.mpir", 2, "repeat 1000000000 {\nbarrier world\n}");
  EXPECT_EQ(command("run slow.mpir --timeout 2").status, 3);
}

TEST_P(Running, ABrokenSetUpIsInconclusive) {
  REQUIRE_PROGRAM("mpicc." + other_mpi());
  write_case("c.mpir", 2, "allreduce world");
  write_file(path("text.so"), "not a library");
  shell(fmt::format("mpicc.{} -shared -fPIC -o other.so {}", other_mpi(),
                    shell_quote(TESTS_FOLDER "/faults/faults.c")));
  for (const std::string& options :
       Arguments{"--mpiexec mpiexec." + other_mpi(), "--mpiexec true", "--mpiexec false",
                 "--preload absent.so", "--preload text.so", "--preload other.so"}) {
    const Outcome run = command("run c.mpir " + options);
    EXPECT_EQ(run.status, 3) << options << ": " << run;
    EXPECT_EQ(run.json()["outcome"], "inconclusive");
  }
  const Outcome mixed =
      shell(fmt::format("mkdir -p p/bin && ln -s $(command -v mpicc.{}) p/bin/mpicc && "
                        "printf '#!/bin/sh\\nexec mpiexec.{} \"$@\"\\n' >p/bin/mpiexec && chmod +x "
                        "p/bin/mpiexec && mpirepro run c.mpir --mpi ./p",
                        mpi(), other_mpi()));
  // MPICH 5 gives up under the launcher of Open MPI 5, before it has a world.
  const bool may_give_up = version().starts_with("MPICH 5.");
  EXPECT_EQ(mixed.status, 3) << mixed;
  EXPECT_TRUE(includes(mixed.out, "does not belong") ||
              (may_give_up && includes(mixed.out, "MPI_Init failed")))
      << mixed;
}

TEST_P(Running, NothingOutlivesAJobHoweverItEnds) {
  write_case("c.mpir", 4, "win w = allocate world count=4\nrepeat 1000000000 {\nbarrier world\n}");
  for (const char* no_namespaces : {"", "1"}) {
    for (const char* signal : {"INT", "KILL"}) {
      const Outcome ended =
          shell(fmt::format("MPIREPRO_NO_NAMESPACES={} timeout --foreground --preserve-status -s "
                            "{} 1.5 mpirepro run c.mpir --mpi {}",
                            no_namespaces, signal, mpi()));
      EXPECT_EQ(ended.status, std::string(signal) == "INT" ? 3 : 128 + SIGKILL) << ended;
      await_no_survivors();
      TearDown();
    }
    EXPECT_EQ(
        shell(fmt::format(
                  "MPIREPRO_NO_NAMESPACES={} mpirepro run c.mpir --ranks 6 --timeout 1.5 --mpi {}",
                  no_namespaces, mpi()))
            .status,
        3);
    TearDown();
  }
}

// TearDown sees to it that the library's files are gone.
TEST_P(Running, WithoutNamespacesACrashLeavesOnlyTheFilesOfOthers) {
  write_case("c.mpir", 2, "barrier world");
  const ForeignFile foreign;
  const Outcome run = shell(
      fmt::format("mpicc.{1} -shared -fPIC -o shared_file.so {0} -lrt && {2} "
                  "MPIREPRO_NO_NAMESPACES=1 mpirepro run c.mpir --preload shared_file.so --mpi {1}",
                  shell_quote(TESTS_FOLDER "/support/shared_file.c"), mpi(), foreign.setting()));
  EXPECT_TRUE(run.status == 1 && includes(run.out, "SIGSEGV")) << run;
}

TEST_P(Running, ALauncherThatCannotBeForkedIsNamedAndNoOtherProcessIsSignalled) {
  write_case("c.mpir", 2, "barrier world");
  ASSERT_EQ(command("run c.mpir").status, 0);
  const Outcome run = shell(
      fmt::format("mpicc.{1} -shared -fPIC -o no_fork.so {0} -ldl && MPIREPRO_NO_NAMESPACES=1 "
                  "LD_PRELOAD=$PWD/no_fork.so mpirepro run c.mpir --timeout 2 --mpi {1}",
                  shell_quote(TESTS_FOLDER "/support/no_fork.c"), mpi()));
  EXPECT_TRUE(run.status == 3 && includes(run.out + run.err, "cannot start the launcher")) << run;
  EXPECT_FALSE(fs::exists(path("killed-all")));
}

TEST_P(Running, SeveralMpisGiveATable) {
  REQUIRE_PROGRAM("mpicc." + other_mpi());
  write_case("c.mpir", 2, "allgather world");
  const Outcome run = shell(fmt::format("mpirepro run c.mpir --mpi {} --mpi {} --json{}", mpi(),
                                        other_mpi(), planting("default-allgather")));
  EXPECT_EQ(run.status, 1) << run;
  EXPECT_EQ(run.json()["kind"], "wrong-result");
  EXPECT_EQ(run.json()["mpis"].at(0)["outcome"], "fail");
  EXPECT_EQ(run.json()["mpis"].at(1)["outcome"], "pass");
}

TEST_P(Running, ATemplateLaunchesItAndEachRankMarksItsPhases) {
  write_case("c.mpir", 2, "barrier world");
  const Outcome run = command(
      fmt::format("run c.mpir --launcher 'mpiexec.{} -n {{ranks}}' --telemetry-log log", mpi()));
  EXPECT_EQ(run.status, 0) << run;
  EXPECT_EQ(run.json()["telemetry"], "OK");
  EXPECT_EQ(shell("jq -r .phase log | uniq | xargs").out, "starting running finished\n");
  EXPECT_EQ(shell("jq -r .phase log.ranks/rank-1.jsonl | uniq | xargs").out,
            "starting running finalizing finished exited\n");
}

TEST_P(Running, DoctorTriesTheMpiAndNamesTheFix) {
  const Outcome sound = command("doctor");
  EXPECT_EQ(sound.json()["checks"][0]["state"], "ok") << sound;
  const bool has_asan = may_use("asan");
  EXPECT_EQ(sound.json()["checks"][1]["state"], has_asan ? "ok" : "broken") << sound;
  if (has_asan && may_use("valgrind")) {
    EXPECT_EQ(sound.status, 0) << sound;
  }
  const Outcome broken = command("doctor --mpiexec true");
  EXPECT_EQ(broken.status, 3);
  EXPECT_TRUE(includes(broken.json()["checks"][0]["fix"].get<std::string>(), "--mpiexec"))
      << broken;
}

ON_BOTH_MPIS(Running);

}  // namespace
}  // namespace mpirepro::testing
