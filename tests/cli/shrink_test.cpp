#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class Shrinking : public OnMpi {
 protected:
  void SetUp() override {
    OnMpi::SetUp();
    shell("mpirepro new hub-spoke --ranks 18 -o big.mpir");
  }

  /// Valgrind takes most of a small shrink's time, so most tests give it one that cannot start.
  Outcome shrink_without_valgrind(const std::string& options) {
    return shell(
        fmt::format("VALGRIND_OPTS=--skip mpirepro shrink {} --mpi {} --json", options, mpi()));
  }

  void expect_minimal(const std::string& fault, const std::string& kind, int ranks) {
    SCOPED_TRACE(fault);
    // negative-count needs 600 gathered bytes. With the workload's count of 3, that takes 50 ranks
    // in one communicator, too many for a test, so the count is raised instead.
    const std::string widen = fault == "negative-count" ? "s/count=3 /count=25 /" : "";
    shell(fmt::format("sed '{}' big.mpir >input.mpir", widen));
    const Outcome shrunk = shrink_without_valgrind(
        fmt::format("input.mpir --attempts 40 --out {}{}", fault, planting(fault)));
    ASSERT_EQ(shrunk.status, 0) << shrunk;
    EXPECT_EQ(shrunk.json()["ranks"], ranks) << shrunk;
    EXPECT_EQ(shrunk.json()["kind"], kind);
    EXPECT_EQ(shrunk.json()["blame"], "library");
    EXPECT_LE(std::stoi(shell(fmt::format("wc -l <{}/repro.c", fault)).out), 50);
    const Outcome with =
        shell(fmt::format("for try in $(seq 40); do {}/run.sh || exit; done", fault));
    EXPECT_TRUE(with.status != 0 && with.status != 77) << with;
    const Outcome without = shell(fmt::format("NO_PRELOADS=1 {}/run.sh", fault));
    EXPECT_EQ(without.status, 0) << without;
  }
};

TEST_P(Shrinking, PlantedFaultsEndOnTheFewestRanks) {
  // The libraries share the quick faults between them; other tests have wide-lor, heap-overrun and
  // default-allgather. bench/planted.sh runs them all.
  const Arguments own = mpi() == "openmpi"
                            ? Arguments{"negative-count", "short-get", "silent-abort"}
                            : Arguments{"seventieth-call", "teardown-crash"};
  const Arguments rows = split(read_file(TESTS_FOLDER "/faults/faults.tsv"), "\n");
  for (std::size_t k = 1; k < rows.size(); ++k) {
    const Arguments row = split(rows[k], "\t");
    if (std::count(own.begin(), own.end(), row[0]) > 0)
      expect_minimal(row[0], row[1], std::stoi(row[2]));
  }
}

TEST_P(Shrinking, TheFindingSaysWhatEachInstrumentMadeOfDamageInTheLibrarysHeap) {
  REQUIRE_TOOL("asan");
  REQUIRE_TOOL("valgrind");
  write_case("c.mpir", 4, "allgather world count=3");
  const Outcome shrunk = command("shrink c.mpir --out f" + planting("heap-overrun"));
  ASSERT_EQ(shrunk.status, 0) << shrunk;
  const auto said = [&](const char* instrument) {
    return shrunk.json()["instruments"][instrument].get<std::string>();
  };
  EXPECT_EQ(shrunk.json()["ranks"], 3);
  EXPECT_FALSE(said("oracle and canaries").starts_with("canary"));
  EXPECT_TRUE(said("heap probe").starts_with("heap in MPI_Allgather")) << shrunk;
  EXPECT_EQ(said("ASan"), "asan in MPI_Allgather: heap-buffer-overflow");
  EXPECT_EQ(said("valgrind"), "valgrind in MPI_Allgather: Invalid write");
  EXPECT_EQ(shrunk.json()["workaround"], nullptr) << "no setting touches the overrun";
  const std::string report = read_file(path("f/report.md"));
  EXPECT_TRUE(report.starts_with("# " + said("ASan"))) << report;
  EXPECT_TRUE(includes(report, "overrun_own_heap")) << report;
  EXPECT_FALSE(includes(report, path("").string())) << report;
}

TEST_P(Shrinking, CompareTellsAVolumeDependentFaultFromAnIndependentOne) {
  for (const auto& [fault, verdict] : {std::pair{"after-allgather", "volume-dependent"},
                                       {"teardown-crash", "independent"},
                                       {"none", "clean"}}) {
    const Outcome compared = command("compare big.mpir --ranks 9" + planting(fault));
    EXPECT_EQ(compared.json()["verdict"], verdict) << compared;
    EXPECT_EQ(compared.status, std::string(fault) == "none" ? 0 : 1);
  }
}

TEST_P(Shrinking, KeepsItsBestOnAnInterruptAndResumesFromThere) {
  const std::string options = "big.mpir --out f" + planting("wide-lor");
  const Outcome interrupted =
      shell(fmt::format("mpirepro shrink {} --mpi {} & until grep -qs 'ranks 5' f/case.mpir || ! "
                        "kill -0 $!; do sleep 0.02; done; kill -INT $!; wait $!",
                        options, mpi()));
  ASSERT_EQ(interrupted.status, 3) << interrupted;
  EXPECT_FALSE(fs::exists(path("f/finding.json")));
  EXPECT_EQ(command("run f/case.mpir --preload faults.so").status, 1);
  EXPECT_EQ(command("shrink " + options + " --ranks 19").status, 2)
      << "the folder is another input's";
  ASSERT_EQ(shrink_without_valgrind(options + " --jobs 3").status, 0);
  EXPECT_EQ(shell("grep -v OMPI f/case.mpir").out,
            "mpir 1\nranks 5\nenv PLANTED_FAULT=wide-lor\nallreduce world op=lor type=int count=1 "
            "data=0\n");
  EXPECT_EQ(shell("grep -c '\"ranks\":18' f/journal.jsonl").out, "1\n");
}

TEST_P(Shrinking, ABudgetStopsItAndASecondShrinkerIsTurnedAway) {
  write_case("c.mpir", 2, "repeat 3 {\nallgather world count=9\nbcast world\n}");
  const std::string options = "c.mpir --out f" + planting("default-allgather");
  const Outcome both =
      shell(fmt::format("mpirepro shrink {0} --mpi {1} --budget 2s & until [ -e f/status.json ] || "
                        "! kill -0 $!; do sleep 0.02; done; "
                        "mpirepro shrink {0} --mpi {1}; wait $!",
                        options + " --env PLANTED_DELAY_MS=60000", mpi()));
  EXPECT_TRUE(includes(both.err, "another shrink is at work") &&
              includes(both.err, "budget was spent before a proof"))
      << both;
  EXPECT_EQ(both.status, 3);
}

TEST_P(Shrinking, ACaseThatPassesLeavesNoFolder) {
  EXPECT_EQ(command("shrink big.mpir --ranks 2 --attempts 2 --out f").status, 4);
  EXPECT_FALSE(fs::exists(path("f")));
}

TEST_P(Shrinking, AStagedMistakeBlamesTheProgramAndIsNotKept) {
  // A window this large is unmapped when it is freed, so the touch faults. A small one would spoil
  // the heap, and some launches would then hang until their time limit.
  shell(
      "mpirepro new rma-window --ranks 2 --set unsafe=touch-after-free --set kinds=allocate --set "
      "syncs=fence --set count=100000 -o c.mpir");
  const Outcome shrunk = shrink_without_valgrind("c.mpir --out f");
  ASSERT_EQ(shrunk.status, 0) << shrunk;
  EXPECT_EQ(shrunk.json()["blame"], "program");
  EXPECT_EQ(shell("mpirepro keep f --into suite").status, 2);
}

TEST_P(Shrinking, AKeptFindingIsAKnownFailureUntilItPasses) {
  REQUIRE_PROGRAM("mpicc." + other_mpi());
  write_case("c.mpir", 2, "allgather world count=75");
  ASSERT_EQ(shrink_without_valgrind("c.mpir --out 'odd $name'" + planting("negative-count")).status,
            0);
  ASSERT_EQ(shell("mpirepro keep 'odd $name' --into 'a suite' && mpirepro keep 'odd $name' --into "
                  "'a suite'")
                .status,
            0);
  const auto test_on = [&](const std::string& name) {
    return shell(fmt::format(
        "cmake -S 'a suite' -B {0} -DMPI_C_COMPILER=mpicc.{0} && ctest --test-dir {0} -V", name));
  };
  const Outcome affected = test_on(mpi());
  EXPECT_TRUE(affected.status == 0 && includes(affected.out, "allgather-mpi-error.known-failure") &&
              includes(affected.out, "out of 1"))
      << affected;
  const Outcome elsewhere = test_on(other_mpi());
  EXPECT_TRUE(elsewhere.status == 0 && includes(elsewhere.out, "passes on")) << elsewhere;
  shell("echo 'int mended;' | cc -shared -fPIC -x c -o faults.so -");
  const Outcome mended = test_on(mpi());
  EXPECT_TRUE(mended.status != 0 && includes(mended.out, "NOW PASSES")) << mended;
}

ON_BOTH_MPIS(Shrinking);

}  // namespace
}  // namespace mpirepro::testing
