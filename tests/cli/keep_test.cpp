// `keep`, and the suite that it writes, on stored findings.
#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

using Json = nlohmann::json;

constexpr const char* stored_finding = TESTS_FOLDER "/finding/format1";
constexpr const char* released_suite = TESTS_FOLDER "/finding/suite1";
constexpr const char* to_crlf = R"(sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/')";

#define EXPECT_ENDS(outcome, wanted, words)                                                   \
  {                                                                                           \
    const Outcome ended = (outcome);                                                          \
    EXPECT_TRUE(ended.status == (wanted) && includes(ended.out + ended.err, words)) << ended; \
  }

/// The suite `s`, with the test `t` whose program is misbehave.c.
class KeptTest : public OnMpi {
 protected:
  void SetUp() override {
    OnMpi::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    fs::copy(stored_finding, path("f"));
    write_file(path("f/repro.c"), read_file(TESTS_FOLDER "/finding/misbehave.c"));
  }

  /// Keeps a finding of this MPI, unless `changes` to its finding.json say otherwise.
  void keep(const char* kind, const char* call, const std::string& title,
            const Json& changes = Json::object()) {
    Json found = Json::parse(read_file(fs::path(stored_finding) / "finding.json"));
    found["mpi"] = version();
    found["repro_shows"] = {{"kind", kind}, {"operation", call}, {"title", title}};
    found.update(changes);
    write_file(path("f/finding.json"), found.dump());
    ASSERT_EQ(shell("mpirepro keep f --into s --name t && echo 1 >s/t/attempts.txt").status, 0);
  }
  void keep_from_another_mpi() { keep("wrong-result", "MPI_Put", "wrong data", {{"mpi", "X 1"}}); }

  Outcome check(const std::string& act, const std::string& launcher = "beside") {
    return shell(fmt::format("CI=true ACT={} sh s/check.sh mpicc.{} {} s/t", act, mpi(), launcher));
  }
  /// A launcher that runs `body`, in which `real` is that of this MPI.
  std::string launcher(const std::string& body) {
    write_file(path("a launcher"),
               fmt::format("#!/bin/sh\nreal() {{ mpiexec.{} \"$@\"; }}\n{}\n", mpi(), body), true);
    return "'./a launcher'";
  }
  Outcome ctest(const std::string& act, const std::string& suite = "s",
                const std::string& build = "b") {
    return shell(fmt::format(
        "cmake -S {0} -B {1} -DMPI_C_COMPILER=mpicc.{2} && cd {1} && CI=true ACT={3} ctest -V",
        shell_quote(suite), shell_quote(build), mpi(), act));
  }
  [[nodiscard]] static std::string count_error() {
    return mpi() == "mpich" ? "Invalid count" : "MPI_ERR_COUNT";
  }
};

/// For what does not depend on the MPI. MPICH starts faster.
using KeptTestOnOneMpi = KeptTest;

TEST_P(KeptTest, PassesOnlyIfItsProgramRan) {
  REQUIRE_PROGRAM("mpiexec." + other_mpi());
  keep_from_another_mpi();
  EXPECT_ENDS(check("none"), 0, "passes on " + version());
  EXPECT_ENDS(check("none", "true"), 1, "cannot start");
  // Under a launcher that is not its own, Open MPI 5 does not remove its shared memory.
  EXPECT_ENDS(check("none OMPI_MCA_btl_sm_backing_directory=$PWD", "mpiexec." + other_mpi()), 1,
              "cannot start");
  EXPECT_ENDS(check("wrong-put", launcher("real \"$@\" >/dev/null 2>&1; exit 0")), 1, "FAILS on");
}

// TearDown sees to it that the library's files are gone.
TEST_P(KeptTestOnOneMpi, ACrashLeavesOnlyTheSharedMemoryOfOthers) {
  write_file(path("f/repro.c"),
             read_file(TESTS_FOLDER "/support/shared_file.c") +
                 "int main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); }");
  keep_from_another_mpi();
  shell(R"(sed -i 's|/repro.c"|& -lrt|' s/t/run.sh)");
  const ForeignFile foreign;
  EXPECT_ENDS(check("none " + foreign.setting()), 1, "SIGSEGV");
}

TEST_P(KeptTestOnOneMpi, ADamagedTestNeverPasses) {
  keep_from_another_mpi();
  const auto after = [&](const std::string& damage) {
    shell("rm -rf whole; cp -r s whole; " + damage);
    Outcome outcome = check("none");
    shell("rm -r s; mv whole s");
    return outcome;
  };
  for (const std::string attempts : {"", "0", "00", "-1", "eight", "1 2", "1\\n2"})
    EXPECT_ENDS(after("printf -- '" + attempts + "' >s/t/attempts.txt"), 1, "attempts.txt");
  EXPECT_ENDS(after("rm s/t/run.sh"), 1, "run.sh is missing");
  EXPECT_ENDS(after(": >s/t/run.sh"), 1, "did not compile repro.c");
  EXPECT_ENDS(after("sed -i 's/-n 2/-n 3/' s/t/run.sh"), 1, "wrong number of ranks");
  EXPECT_ENDS(after("echo 'int main(void) { return 0; }' >s/probe.c"), 1, "read the version");
  EXPECT_ENDS(after("echo 'syntax error' >>s/t/repro.c"), 1, "does not compile");
  EXPECT_ENDS(check("none", launcher("[ -f once ] || { touch once; real \"$@\"; }")), 1,
              "did not start the program");
  shell(": >s/check.sh");
  EXPECT_ENDS(ctest("none"), 8, "t (Failed)");
}

TEST_P(KeptTestOnOneMpi, AWrongResultIsKnownOnlyInItsCall) {
  keep("wrong-result", "MPI_Put", "wrong data");
  EXPECT_ENDS(check("wrong-put"), 0, "known failure");
  EXPECT_ENDS(check("wrong-get"), 1, "[" + version() + "] wrong-result in MPI_Get");
  EXPECT_ENDS(check("segv"), 1, "ANOTHER WAY");
  EXPECT_ENDS(check("exit"), 1, "ANOTHER WAY");
  EXPECT_ENDS(check("none"), 1, "NOW PASSES");
}

TEST_P(KeptTest, AnErrorIsKnownOnlyWithItsClassAndCall) {
  keep("mpi-error", "MPI_Send", count_error());
  EXPECT_ENDS(check("send-count"), 0, "known failure");
  EXPECT_ENDS(check("count-as-number"), 0, "known failure");
  EXPECT_ENDS(check("count-as-text"), 0, "known failure");
  EXPECT_ENDS(check("send-tag"), 1, "ANOTHER WAY");
  EXPECT_ENDS(check("bcast-count"), 1, "ANOTHER WAY");
  const std::string forgetful = launcher(
      "echo >>launches; [ $(wc -l <launches) -gt 2 ] || exec >/dev/null 2>&1; real \"$@\"");
  EXPECT_ENDS(check("send-count", forgetful), 0, "known failure");
}

TEST_P(KeptTestOnOneMpi, DamageMayShowAsAnyDamageAndAsNothingElse) {
  keep("asan", "", "heap-buffer-overflow");
  for (const char* act : {"segv", "glibc", "canary"}) EXPECT_ENDS(check(act), 0, "known failure");
  for (const char* act : {"wrong-put", "send-count", "fpe"})
    EXPECT_ENDS(check(act), 1, "ANOTHER WAY");
}

TEST_P(KeptTestOnOneMpi, ACrashAtTheStartIsNotTheKnownCrash) {
  write_file(path("early.c"), "int MPI_Init(void) { return *(volatile int*)0; }\n");
  ASSERT_EQ(shell("cc -shared -fPIC -o early.so early.c").status, 0);
  keep("crash", "", "SIGSEGV", {{"preloads", {path("early.so")}}});
  EXPECT_ENDS(check("segv"), 1, "cannot start");
}

TEST_P(KeptTestOnOneMpi, AnAlgorithmThatTheMpiLacksSkipsATestUnlessItIsAffected) {
  const std::string forcing = launcher("MPIR_CVAR_BCAST_INTRA_ALGORITHM=newer real \"$@\"");
  keep_from_another_mpi();
  EXPECT_ENDS(check("none", forcing), 77, "lacks MPIR_CVAR_BCAST_INTRA_ALGORITHM=newer");
  keep("wrong-result", "MPI_Put", "wrong data");
  EXPECT_ENDS(check("none", forcing), 1, "cannot start");
}

TEST_P(KeptTest, AHangIsKnownOnlyByTheTimeLimit) {
  keep("hang", "", "no progress", {{"timeout", 3}});
  EXPECT_ENDS(check("hang"), 0, "known failure");
  EXPECT_ENDS(check("segv"), 1, "ANOTHER WAY");
}

TEST_P(KeptTestOnOneMpi, EachVersionHasItsOwnKnownFailure) {
  keep_from_another_mpi();
  shell(fmt::format("echo '{}' >>s/t/affected.txt", version()));
  EXPECT_ENDS(check("wrong-put"), 0, "known failure");
  keep("crash", "", "SIGSEGV");
  EXPECT_ENDS(check("wrong-put"), 1, "ANOTHER WAY");
  EXPECT_ENDS(check("segv"), 0, "known failure");
}

TEST_P(KeptTest, OneThatDoesNotApplyIsSkippedInCiToo) {
  keep_from_another_mpi();
  EXPECT_ENDS(ctest("decline"), 0, "(Skipped)");
  shell("echo 'int later(void) { return MPI_Teleport(MPI_COMM_GALAXY); }' >>s/t/repro.c");
  EXPECT_ENDS(check("none"), 77, "lacks MPI_COMM_GALAXY MPI_Teleport");
  shell(
      "cp f/repro.c s/t; echo 'int MPI_Unbuilt(void); int f(void) { return MPI_Unbuilt(); }' "
      ">>s/t/repro.c");
  EXPECT_ENDS(check("none"), 77, "lacks MPI_Unbuilt");
  EXPECT_ENDS(shell("CI=true sh s/check.sh no-mpicc beside s/t"), 1, "not installed");
  EXPECT_ENDS(shell("CI= sh s/check.sh no-mpicc beside s/t"), 77, "not installed");
}

TEST_P(KeptTestOnOneMpi, AWrapperNeedsNoRpathAndNoCompilerOfItsOwn) {
  keep_from_another_mpi();
  write_file(path("mpicc"), R"(#!/bin/sh
set -- "${MPICH_CC:-absent-cc}" "$@" -L"$TEST_FOLDER/lib" -Wl,--no-as-needed -lprivate
[ "$2" = -show ] && echo "$@" && exit
MPICH_CC=$1 && shift && exec mpicc.mpich "$@"
)",
             true);
  ASSERT_EQ(shell("mkdir lib; echo 'int i;' | cc -shared -fPIC -x c -o lib/libprivate.so -").status,
            0);
  EXPECT_ENDS(shell("sh s/check.sh ./mpicc mpiexec.mpich s/t"), 0, "passes on");
}

TEST_P(KeptTestOnOneMpi, FoldersMayHaveOddNamesAndFilesCrlf) {
  keep("wrong-result", "MPI_Put", "wrong data");
  shell(fmt::format("find s -type f -exec {} {{}} +", to_crlf));
  for (const std::string name : {"suite [1]", "it's [ ${HOME}*?;$<1:x>"}) {
    fs::copy(path("s"), path(name), fs::copy_options::recursive);
    EXPECT_ENDS(ctest("wrong-put", name, "b" + name.substr(0, 9)), 0, "t.known-failure ...");
  }
}

TEST_P(KeptTestOnOneMpi, OldAndNewScriptsWorkTogether) {
  for (const std::string edited : {"check.sh", "CMakeLists.txt"}) {
    shell(fmt::format("rm -rf s b; cp -r {} s; rm -r s/allreduce-*; echo '# mine' >>s/{}",
                      shell_quote(released_suite), edited));
    keep("wrong-result", "MPI_Put", "wrong data");
    EXPECT_ENDS(ctest("wrong-put"), 0, "known failure on");
  }
}

TEST_P(KeptTestOnOneMpi, ATestWithoutAKnownFailureHasThatOfItsReport) {
  keep("crash", "", "SIGSEGV");
  shell("rm s/t/known-failure.txt; sed -i s/MPI_Allreduce/MPI_Put/ s/t/report.md");
  EXPECT_ENDS(check("wrong-put"), 0, "known failure");
  EXPECT_ENDS(check("segv"), 1, "ANOTHER WAY");
}

ON_BOTH_MPIS(KeptTest);
ON_MPIS(KeptTestOnOneMpi, "mpich");

class Keep : public InFolder {
 protected:
  Outcome keep(const std::string& options = "--json") {
    return shell(fmt::format("mpirepro keep {} --into s {}", shell_quote(stored_finding), options));
  }
  void copy_released_suite() { fs::copy(released_suite, path("s"), fs::copy_options::recursive); }
};

TEST_F(Keep, BringsASuiteOfFormat1UpToDate) {
  for (const std::string saving : {"true", to_crlf}) {
    fs::remove_all(path("s"));
    copy_released_suite();
    shell(fmt::format("find s -type f -exec {} {{}} +", saving));
    const Json kept = keep("--name new --json").json();
    EXPECT_EQ(kept["edited"], Json::array());
    EXPECT_TRUE(includes(kept["updated"].dump(), R"("check.sh","CMakeLists.txt")")) << kept;
    EXPECT_EQ(read_file(path("s/check.sh")), read_file(installed_file("suite/check.sh")));
    EXPECT_TRUE(
        read_file(path("s/allreduce-wrong-result/known-failure.txt"))
            .ends_with("\n[MPICH 4.0.2] wrong-result in MPI_Allreduce: wrong MPI_MAX result\n"));
    EXPECT_EQ(keep().json()["updated"], Json::array());
  }
}

TEST_F(Keep, TakesTheKnownFailureFromWhatTheProgramShowed) {
  copy_released_suite();
  shell("cp -r s/allreduce-wrong-result s/quoted; cp -r s/quoted s/silent; : >s/silent/report.md");
  write_file(path("s/quoted/report.md"),
             "# asan in MPI_Put: heap-buffer-overflow\n\nThe program shows it as:\n\n```\nFatal "
             "error in PMPI_Wait: Message truncated, error stack:\n```\n");
  EXPECT_EQ(keep().json()["without_failure"], Json::array({"s/silent"}));
  EXPECT_TRUE(read_file(path("s/quoted/known-failure.txt"))
                  .ends_with("\nmpi-error in MPI_Wait: Message truncated\n"));
}

TEST_F(Keep, LeavesAnEditedScriptAloneAndSaysSo) {
  copy_released_suite();
  shell("echo '# mine' >>s/check.sh; mv s/CMakeLists.txt lists; ln -s ../lists s/CMakeLists.txt");
  EXPECT_EQ(keep().json()["edited"], Json::array({"check.sh", "CMakeLists.txt"}));
  EXPECT_ENDS(keep(""), 0, "left s/check.sh alone");
  EXPECT_TRUE(read_file(path("s/check.sh")).ends_with("# mine\n"));
  EXPECT_TRUE(includes(read_file(path("lists")), "format 1."));
}

TEST_F(Keep, ReplacesAScriptThatAnotherVersionWroteAndListed) {
  ASSERT_EQ(keep().status, 0);
  shell(fmt::format(
      "echo older >s/check.d/rank.sh; echo '{} check.d/rank.sh' >>s/check.d/digests.txt",
      digest("older\n")));
  EXPECT_EQ(keep().json()["updated"], Json::array({"check.d/rank.sh"}));
}

TEST_F(Keep, RefusesAFolderThatIsNotItsOwn) {
  shell("mkdir s; echo 'exit 0' >s/check.sh");
  EXPECT_ENDS(keep(""), 2, "s/check.sh is not a regression suite's");
  EXPECT_EQ(shell("ls s").out, "check.sh\n");
  shell("echo '# MPI regression suite, format 3.' >s/CMakeLists.txt");
  EXPECT_ENDS(keep(""), 2, "format 3");
}

TEST_F(Keep, TheProjectsOwnSuiteIsUpToDate) {
  fs::copy(TESTS_FOLDER "/regressions", path("s"), fs::copy_options::recursive);
  ASSERT_EQ(keep("--name new").status, 0);
  EXPECT_ENDS(shell("rm -r s/new; diff -r s " + shell_quote(TESTS_FOLDER "/regressions")), 0, "");
}

}  // namespace
}  // namespace mpirepro::testing
