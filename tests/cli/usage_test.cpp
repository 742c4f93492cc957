// The command's handling of input, which needs no MPI.
#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

using Usage = InFolder;

TEST_F(Usage, AnIllegalCaseGetsFileLineAndCause) {
  write_case("big.mpir", 4, "\nallreduce world op=lor type=double");
  for (const char* command : {"run", "compare", "emit", "shrink --out f"}) {
    const Outcome refused = shell(fmt::format("mpirepro {} big.mpir", command));
    EXPECT_EQ(refused.status, 2);
    EXPECT_EQ(refused.err,
              "big.mpir:4: op=lor is not defined for type=double; use an integer type\n");
  }
}

TEST_F(Usage, ACaseIsValidatedAgainAfterRanksAndControl) {
  write_case("c.mpir", 4, "comm c = dup world diagnostic\nbcast c root=3");
  EXPECT_EQ(shell("mpirepro emit c.mpir").status, 0);
  for (const char* change : {"--ranks 3", "--control"}) {
    const Outcome refused = shell(fmt::format("mpirepro emit c.mpir {}", change));
    EXPECT_TRUE(refused.status == 2 && refused.err.starts_with("c.mpir:4: ")) << refused;
  }
}

TEST_F(Usage, BadArgumentsExitWithTwo) {
  write_case("c.mpir", 2, "barrier world");
  for (const char* arguments : {"",
                                "frobnicate",
                                "run",
                                "run absent.mpir",
                                "run .",
                                "run /dev/zero",
                                "run c.mpir --ranks 0",
                                "run c.mpir --env X",
                                "run c.mpir --mpi nonesuch",
                                "run c.mpir --under gdb",
                                "run c.mpir --timeout -1",
                                "new hub-spoke",
                                "new x --ranks 2",
                                "new hub-spoke --ranks 2 -o no/such/folder",
                                "keep . --into suite",
                                "shrink c.mpir",
                                "fuzz",
                                "status .",
                                "run c.mpir --launcher pbs",
                                "shrink c.mpir --out f --budget soon",
                                "fuzz --out f --ranks 4-1",
                                "fuzz --out f --ranks 1,x",
                                "fuzz --out f --only mail",
                                "compare c.mpir --mpi a --mpi b"}) {
    const Outcome refused = shell(fmt::format("mpirepro {}", arguments));
    EXPECT_TRUE(refused.status == 2 && !refused.err.empty()) << arguments << ": " << refused;
  }
}

TEST_F(Usage, StatusReadsFormat1) {
  const Outcome shown = shell("mpirepro status " + shell_quote(TESTS_FOLDER "/telemetry/format1"));
  EXPECT_TRUE(shown.out.starts_with("shrink: finished after 34 s\n") &&
              includes(shown.out, "best: 5 ranks, 1 step"))
      << shown;
}

TEST_F(Usage, NoSecondOutputOverwritesAnInput) {
  shell("cp -r " TESTS_FOLDER "/fuzz/format1 f && echo mine >input.dat");
  for (const char* command :
       {"shrink --ranks 2 --out g --telemetry-log input.dat -- cat input.dat",
        "fuzz --out f --telemetry-log f/fuzz.json", "fuzz --out g --baseline f --junit f/fuzz.json",
        "report f --html f/findings/*/report.md"}) {
    const Outcome run = shell(fmt::format("mpirepro {}", command));
    EXPECT_TRUE(run.status == 2 && includes(run.err, "would overwrite")) << run;
  }
}

TEST_F(Usage, EveryCommandHasExamplesInItsHelp) {
  for (const char* command : {"doctor", "workloads", "new", "run", "compare", "shrink", "emit",
                              "keep", "watch", "report", "check", "fuzz", "status", "build-mpi"}) {
    EXPECT_TRUE(includes(shell(fmt::format("mpirepro {} --help", command)).out,
                         fmt::format("Examples:\n  mpirepro {}", command)))
        << command;
  }
}

TEST_F(Usage, KeepReadsAFindingOfFormat1AndOverwritesNothing) {
  const std::string keep = "mpirepro keep " + shell_quote(TESTS_FOLDER "/finding/format1");
  ASSERT_EQ(shell(keep + " --into suite --name lor").status, 0);
  EXPECT_TRUE(read_file(path("suite/lor/affected.txt")).ends_with("\nMPICH 4.0.2\n"));
  EXPECT_EQ(
      shell("echo 'int main;' >suite/lor/repro.c; " + keep + " --into suite --name lor").status, 2);
  EXPECT_EQ(shell("echo mine >CMakeLists.txt; " + keep + " --into .").status, 2);
  EXPECT_EQ(read_file(path("CMakeLists.txt")), "mine\n");
}

}  // namespace
}  // namespace mpirepro::testing
