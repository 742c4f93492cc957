// Against a real Slurm of three nodes, all on this machine.
#include <fmt/format.h>
#include <unistd.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class OnSlurm : public OnMpi {
 protected:
  void SetUp() override {
    OnMpi::SetUp();
    for (const char* program : {"slurmctld", "slurmd", "munged", "ip", "jq"})
      REQUIRE_PROGRAM(program);
    if (::geteuid() == 0) return;
    ASSERT_NE(environment_value("CI"), "true") << "a private Slurm needs root";
    GTEST_SKIP() << "a private Slurm needs root";
  }

  /// In a mount namespace of its own. Valgrind, which would take most of the time, cannot start.
  Outcome in_cluster(const std::string& command) {
    return shell(
        fmt::format("EXTRA_CONF=MessageTimeout=4 VALGRIND_OPTS=--skip unshare -m {} slurm {}",
                    shell_quote(TESTS_FOLDER "/support/slurm-local.sh"), command));
  }

  Outcome scenario(const std::string& prefix, const std::string& name, const std::string& options) {
    return in_cluster(fmt::format("{} {} --mpi {} {}", prefix,
                                  shell_quote(TESTS_FOLDER "/slurm/" + name), mpi(), options));
  }

  /// What a local shrink ends at, as the tests of planted faults have it.
  void expect_the_local_minimum() {
    EXPECT_EQ(read_file(path("out/case.mpir")),
              "mpir 1\nranks 5\nenv PLANTED_FAULT=wide-lor\nallreduce world op=lor type=int "
              "count=1 data=0\n");
    EXPECT_EQ(shell("jq -c '[.nodes, .complete]' out/finding.json").out, "[1,true]\n");
  }

  static constexpr const char* allocation = "salloc --quiet --no-kill --nodes=3 --ntasks=12";
  static constexpr const char* small_case =
      "allgather world count=3\nallreduce world op=lor type=int8 count=4";
};

TEST_P(OnSlurm, TheBatchScriptShrinks48RanksAcrossARequeue) {
  shell("mpirepro new hub-spoke --ranks 48 --set iterations=2 -o big.mpir");
  const Outcome run =
      scenario("", "requeue.sh", "--telemetry-log /dev/full" + planting("wide-lor"));
  ASSERT_EQ(run.status, 0) << run;
  expect_the_local_minimum();
  EXPECT_TRUE(includes(run.out, "DEGRADED") && includes(run.out, "from the journal")) << run;
  EXPECT_EQ(shell("grep -c '\"ranks\":48' out/journal.jsonl").out, "1\n");
}

TEST_P(OnSlurm, AFaultThatNeedsTwoNodesEndsOnTwo) {
  write_case("big.mpir", 9, small_case);
  write_file(
      path("script"),
      fmt::format(
          "mpirepro shrink big.mpir --out out --mpi {} {} || exit\nout/run.sh; echo \"run.sh: "
          "$?\"\n"
          "mpirepro fuzz --mpi {} --ranks 2 --only barrier --time 2 --out bugs --json >fuzz.json",
          mpi(), planting("two-nodes"), mpi()));
  const Outcome run = in_cluster(std::string(allocation) + " sh script");
  EXPECT_EQ(shell("jq -c '[.ranks, .nodes, .steps]' out/finding.json").out, "[2,2,1]\n") << run;
  EXPECT_TRUE(includes(run.out, "run.sh: ") && !includes(run.out, "run.sh: 0") &&
              !includes(run.out, "run.sh: 77"))
      << run;
  EXPECT_EQ(shell("jq '.executions > 0' fuzz.json").out, "true\n") << run;
  const Outcome alone = shell("out/run.sh");
  EXPECT_TRUE(alone.status == 77 && includes(alone.err, "needs 2 nodes")) << alone;
}

TEST_P(OnSlurm, KillsAndAFullDiskChangeNothing) {
  write_case("big.mpir", 9, small_case);
  const Outcome run = scenario(allocation, "kills.sh", planting("wide-lor"));
  ASSERT_EQ(run.status, 0) << run;
  expect_the_local_minimum();
  EXPECT_EQ(shell("grep -c '\"ranks\":9' out/journal.jsonl").out, "1\n");
}

TEST_P(OnSlurm, ALostNodeIsNoBug) {
  write_case("big.mpir", 9, small_case);
  const Outcome run = scenario(allocation, "lost-node.sh", planting("wide-lor"));
  ASSERT_EQ(run.status, 0) << run;
  expect_the_local_minimum();
  EXPECT_TRUE(includes(run.out, "lost to the infrastructure")) << run;
}

TEST_P(OnSlurm, ACancelledStepIsTriedAgainAndTheWrongPluginIsNoPass) {
  write_case("c.mpir", 3, "barrier world");
  write_case("shared.mpir", 3, "win w = shared world\nput w target=next");
  // A step that is cancelled within MPI_Init may look like one that failed there, so this waits.
  write_file(path("linger.c"), R"(#include <fcntl.h>
    #include <mpi.h>
    #include <stdlib.h>
    #include <unistd.h>
    int MPI_Barrier(MPI_Comm comm) {
      const int code = PMPI_Barrier(comm);
      close(creat(getenv("STARTED"), 0600));
      usleep(1500000);
      return code;
    })");
  write_file(path("script"), fmt::format(R"sh(
    mpicc.{0} -shared -fPIC -o linger.so linger.c
    STARTED=$PWD/started mpirepro run c.mpir --mpi {0} --preload linger.so --json >cancelled.json &
    until [ -e started ] || ! kill -0 $!; do sleep 0.05; done
    scancel "$SLURM_JOB_ID.1" # the first step tries the plugin
    wait
    mpirepro run c.mpir --mpi {0} --launcher-args=--mpi=none --timeout 20; echo "plugin: $?"
    mpirepro run c.mpir --mpi {0} --ranks 4 --ranks-per-node 1; echo "nodes: $?"
    mpirepro run shared.mpir --mpi {0}; echo "shared: $?"
    mpirepro run shared.mpir --mpi {0} --ranks-per-node 1; echo "spread: $?")sh",
                                         mpi()));
  const Outcome run = in_cluster(std::string(allocation) + " sh script");
  EXPECT_EQ(shell("jq -c '[.outcome, .lost]' cancelled.json").out, "[\"pass\",1]\n") << run;
  EXPECT_TRUE(includes(run.out, "plugin: 3") && includes(run.out, "nodes: 3")) << run;
  EXPECT_TRUE(includes(run.out, "shared: 0") && includes(run.out, "spread: 2"))
      << "a shared window goes on one node, unless it is told not to: " << run;
}

TEST_P(OnSlurm, TheSitesPluginComesFirstAndItsCpusPerTaskRefuseNoStep) {
  write_case("c.mpir", 12, "barrier world");
  write_file(path("script"), fmt::format(R"sh(
    export SRUN_CPUS_PER_TASK=2
    SLURM_MPI_TYPE=none mpirepro run c.mpir --mpi {0}; echo "wrong plugin: $?"
    mkdir spy && printf '#!/bin/sh\necho "$1" >>asked\nexec %s "$@"\n' "$(command -v srun)" >spy/srun
    chmod +x spy/srun
    PATH=$PWD/spy:$PATH SLURM_MPI_TYPE={1} mpirepro run c.mpir --mpi {0} --ranks 2; sort -u asked)sh",
                                         mpi(), mpi() == "mpich" ? "pmi2" : "pmix_v4"));
  const Outcome run = in_cluster(std::string(allocation) + " sh script");
  EXPECT_TRUE(includes(run.out, "wrong plugin: 0") && includes(run.err, "--mpi=none, the site's"))
      << run;
  EXPECT_TRUE(run.out.ends_with(mpi() == "mpich" ? "s\n--mpi=pmi2\n" : "s\n--mpi=pmix_v4\n"))
      << run;
}

ON_BOTH_MPIS(OnSlurm);

}  // namespace
}  // namespace mpirepro::testing
