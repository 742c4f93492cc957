// An output folder loses nothing of the user's, and does not answer for code that has changed.
#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class Folders : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    REQUIRE_PROGRAM("mpicc.mpich");
    write_case("c.mpir", 2, "allgather world");
  }

  void build_library(const std::string& name, const std::string& code) {
    write_file(path("library.c"), code);
    ASSERT_EQ(shell(fmt::format("mpicc.mpich -shared -fPIC -o {} library.c", name)).status, 0);
  }
};

TEST_F(Folders, AFileThatIsNotOursIsRefusedByName) {
  const std::string watch = "watch --ranks 1 --record -- true", shrink = "shrink ../c.mpir";
  for (const auto& [command, name] : {std::pair{watch, "watch.json"},
                                      {watch, "case.mpir"},
                                      {watch, "rank-0-1.trace"},
                                      {shrink, "journal.jsonl"},
                                      {shrink, "status.json"},
                                      {shrink, "report.md"},
                                      {"fuzz --time 1", "status.json"}}) {
    const std::size_t space = command.find(' ');
    const Outcome refused = shell(fmt::format(
        R"(rm -rf d && mkdir d && cd d && echo '{{"format": 1}}' >{} && mpirepro {} --out . --mpi mpich{})",
        name, command.substr(0, space), command.substr(space)));
    EXPECT_TRUE(refused.status == 2 && includes(refused.err, name)) << name << ": " << refused;
    EXPECT_EQ(shell("ls -A d; cat d/*").out, std::string(name) + "\n{\"format\": 1}\n");
  }
}

TEST_F(Folders, AnOutputNeverReplacesItsInput) {
  const std::string text = read_file(path("c.mpir"));
  fs::create_symlink("c.mpir", path("link.c"));
  for (const char* command : {"emit c.mpir -o c.mpir", "emit - -o link.c <c.mpir",
                              "run c.mpir --telemetry-log ./c.mpir"}) {
    const Outcome refused = shell(fmt::format("mpirepro {}", command));
    EXPECT_TRUE(refused.status == 2 && includes(refused.err, "overwrite")) << refused;
  }
  EXPECT_EQ(read_file(path("c.mpir")), text);
}

TEST_F(Folders, ASecondWatchReplacesOnlyWhatTheFirstWrote) {
  ASSERT_EQ(shell("mpirepro emit c.mpir -o p.c && mpicc.mpich -o p p.c").status, 0);
  write_file(path("solver.trace"), "mine");
  const std::string watch = "mpirepro watch --mpi mpich --ranks 2 --out . --record -- ./p";
  for (int run = 0; run < 2; ++run) EXPECT_EQ(shell(watch).status, 0);
  EXPECT_EQ(read_file(path("solver.trace")), "mine");
  EXPECT_EQ(files_in(path(""), ".trace").size(), 3U);
  const Outcome edited = shell("echo 'barrier world' >>case.mpir && " + watch);
  EXPECT_TRUE(edited.status == 2 && includes(edited.err, "case.mpir")) << edited;
}

TEST_F(Folders, WatchAndFuzzGoOnInFoldersOfTheFirstRelease) {
  REQUIRE_PROGRAM("clang");
  const Outcome watched =
      shell("tar xzf " TESTS_FOLDER
            "/trace/format1.tar.gz && mpirepro emit c.mpir -o p.c && mpicc.mpich -o p "
            "p.c && mpirepro watch --mpi mpich --ranks 2 --out format1 -- ./p");
  EXPECT_EQ(watched.status, 0) << watched;
  const Outcome fuzzed = shell("cp -r " TESTS_FOLDER
                               "/fuzz/format1 f && mpirepro fuzz --mpi mpich "
                               "--ranks 2 --only barrier --time 0.5 --out f");
  if (includes(fuzzed.err, "another MPI")) GTEST_SKIP() << "the folder is of another MPICH";
  EXPECT_TRUE(fuzzed.status == 1 && includes(fuzzed.err, "still fails")) << fuzzed;
}

TEST_F(Folders, AMendedLibraryOrPluginOfACommandIsNoticed) {
  write_file(path("p.c"), R"(#include <dlfcn.h>
#include <mpi.h>
void linked(void);
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  linked();
  dlopen("./plugin.so", RTLD_NOW);
  return MPI_Finalize();
})");
  const auto build = [&](const std::string& broken) {
    const auto body = [&](const char* name) {
      return broken == name ? "{ *(volatile int*)0 = 1; }" : "{}";
    };
    build_library("liblinked.so", fmt::format("void linked(void) {}", body("linked")));
    build_library("plugin.so",
                  fmt::format("__attribute__((constructor)) void f(void) {}", body("plugin")));
  };
  for (const std::string broken : {"linked", "plugin"}) {
    build(broken);
    ASSERT_EQ(shell("mpicc.mpich -o p p.c -L. -llinked -Wl,-rpath,$PWD -ldl").status, 0);
    const std::string shrink =
        "UCX_HANDLE_ERRORS=none mpirepro shrink --mpi mpich --ranks 2 --attempts 2 --out " +
        broken + ".out -- ./p";
    EXPECT_EQ(shell(shrink).status, 0) << broken;
    build("neither");
    const Outcome again = shell(shrink);
    EXPECT_TRUE(again.status == 4 && includes(again.err, "no longer fails")) << broken << again;
  }
}

TEST_F(Folders, AnMpiThatIsPatchedInPlaceIsNoticed) {
  REQUIRE_PROGRAM("clang");
  // An installation of our own: MPICH, behind a library that replaces one of its functions.
  fs::create_directories(path("mpi/bin"));
  write_file(
      path("mpi/bin/mpicc"),
      fmt::format("#!/bin/sh\nexec mpicc.mpich \"$@\" -L{0} -Wl,-rpath,{0},--no-as-needed -lpart\n",
                  path("mpi").string()),
      true);
  write_file(path("mpi/bin/mpiexec"), "#!/bin/sh\nexec mpiexec.mpich \"$@\"\n", true);
  const auto install = [&](const char* fault) {
    const Outcome built = shell(fmt::format(
        "sed 's/getenv(\"PLANTED_FAULT\")/\"{}\"/' " TESTS_FOLDER
        "/faults/faults.c >part.c && "
        "mpicc.mpich -shared -fPIC -o mpi/libpart.so part.c && touch -d 2020-01-01 mpi/libpart.so",
        fault));
    ASSERT_EQ(built.status, 0) << built;
  };
  const std::string shrink =
      "VALGRIND_OPTS=--skip mpirepro shrink c.mpir --mpi ./mpi --attempts 2 --out s";
  const std::string fuzz =
      "mpirepro fuzz --mpi ./mpi --ranks 2 --only barrier --time 0.5 --json --out f";
  install("default-allgather");
  ASSERT_EQ(shell(shrink).status, 0);
  ASSERT_EQ(shell(fuzz).json()["findings"].size(), 0U);
  shell(
      "mkdir f/findings/old && cp s/{case.mpir,report.md} f/findings/old && jq '.trigger = "
      "[\"call:allgather\"] | .also = {}' s/finding.json >f/findings/old/finding.json");
  ASSERT_EQ(shell(fuzz).json()["findings"].size(), 1U);
  install("mended--allgather");
  EXPECT_EQ(shell(shrink).status, 4);
  EXPECT_EQ(shell(fuzz).json()["findings"].size(), 0U);
  EXPECT_TRUE(fs::exists(path("f/gone/old/finding.json")));
}

}  // namespace
}  // namespace mpirepro::testing
