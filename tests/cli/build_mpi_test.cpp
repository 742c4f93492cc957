// build-mpi, and what an instrumented library gives, on a small library with planted faults.
#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

constexpr const char* small_source = TESTS_FOLDER "/faults/small_mpi";

class Instrumented : public OnMpi {
 protected:
  void SetUp() override {
    OnMpi::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    REQUIRE_PROGRAM("clang");
    REQUIRE_TOOL("asan");
  }

  /// Gives MPICHLIB_CFLAGS as a user might, which must not replace build-mpi's own flags for
  /// coverage and line numbers.
  Outcome build(const std::string& source) {
    return shell(
        fmt::format("mpirepro build-mpi {} --prefix asan --configure=--with-mpi={} "
                    "--configure=MPICHLIB_CFLAGS=-Wall",
                    shell_quote(source), mpi()));
  }

  static std::string line_of(const std::string& comment) {
    const std::string text = read_file(fs::path(small_source) / "src/mpid/bcast.c");
    const std::string before = text.substr(0, text.find(comment));
    return fmt::format("src/mpid/bcast.c:{}", 1 + std::count(before.begin(), before.end(), '\n'));
  }
};

TEST_P(Instrumented, FuzzNamesTheLinesOfTwoStoresBehindExactCounts) {
  const Outcome built = build(small_source);
  ASSERT_EQ(built.status, 0) << built;
  const Outcome run = shell(
      "mpirepro fuzz --mpi ./asan --only bcast --ranks 2 --time 400 --out f --json & "
      "until [ \"$(grep -l bcast.c f/findings/*/finding.json 2>/dev/null | wc -l)\" = 2 ] || "
      "! kill -0 $!; do sleep 0.05; done; kill -INT $!; wait $!");
  EXPECT_GT(run.json()["edges"], 0) << run;
  std::set<nlohmann::json> locations;
  for (const std::string& folder : run.json()["findings"].get<Arguments>())
    locations.insert(read_json(folder + "/finding.json")["location"]);
  locations.erase(nlohmann::json());  // of a bug of the real MPI
  EXPECT_EQ(locations,
            (std::set<nlohmann::json>{line_of("the stack fault"), line_of("the heap fault")}))
      << run;
  EXPECT_EQ(shell("f/findings/bcast-asan/run.sh").status, 1);
}

TEST_P(Instrumented, AShrinkOnAStockBuildHasTheStoreNamed) {
  ASSERT_EQ(shell(fmt::format("tar -czf small.tar.gz -C {0}/.. small_mpi && cp -R {0} tree && "
                              "cd tree && ./configure --prefix=$PWD/../stock --with-mpi={1} && "
                              "make install",
                              shell_quote(small_source), mpi()))
                .status,
            0);
  ASSERT_EQ(build("small.tar.gz").status, 0);
  write_case("c.mpir", 1, "bcast world count=1357");
  const Outcome run = shell(
      "VALGRIND_OPTS=--skip mpirepro shrink c.mpir --mpi ./stock --mpi ./asan --out f --json");
  EXPECT_EQ(run.json()["location"], line_of("the heap fault")) << run;
  EXPECT_TRUE(includes(read_file(path("f/report.md")), "store_past_heap"));
}

ON_BOTH_MPIS(Instrumented);

using BuildMpi = InFolder;

TEST_F(BuildMpi, SaysWhatIsWrongAndOverwritesNothing) {
  REQUIRE_PROGRAM("clang");
  const std::string source = shell_quote(small_source);
  const auto expect = [&](const std::string& command, int status, const char* words) {
    const Outcome outcome = shell(command);
    EXPECT_TRUE(outcome.status == status && includes(outcome.err, words)) << outcome;
  };
  expect("mkdir mine; touch mine/notes; mpirepro build-mpi mine --prefix p", 2, "not the source");
  expect("mpirepro build-mpi mine/notes --prefix mine", 2, "not empty");
  expect("echo text >t.tar; mpirepro build-mpi t.tar --prefix p", 2, "unpacking");
  expect("mpirepro build-mpi " + source + " --prefix 'a b'", 2, "spaces");
  expect("m=$(command -v mpirepro); PATH=$PWD $m build-mpi " + source + " --prefix p", 3,
         "needs clang");
  expect("mpirepro build-mpi " + source + " --prefix p", 3, "give --with-mpi");
  make_folder(path("p/bin"));
  write_file(path("p/bin/mpicc"), "#!/bin/sh\necho Open MPI\n", true);
  expect("mpirepro build-mpi " + source + " --prefix p", 2, "a build of another MPI");
}

}  // namespace
}  // namespace mpirepro::testing
