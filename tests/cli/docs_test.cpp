// The manual's commands, and the packages, as a stranger meets them.
#include <fmt/format.h>

#include "mpi/cache.h"
#include "mpi/traits.h"
#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class Manual : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    REQUIRE_PROGRAM("mpicc.openmpi");
    REQUIRE_PROGRAM("mpicc.mpich");
    ASSERT_EQ(shell("mkdir tests && cp -r " TESTS_FOLDER "/faults tests && cp -r " TESTS_FOLDER
                    "/../examples .")
                  .status,
              0);
  }

  /// Runs the page's `sh` blocks from this heading on, and prints each mpirepro command's status.
  /// Sizes and times are cut down, and valgrind, which other tests cover, is made to decline.
  Outcome run_blocks(const std::string& page, const std::string& heading) {
    std::string text = read_file(TESTS_FOLDER "/../" + page);
    text.erase(0, text.find(heading));
    std::string script = R"(set -e
mpirepro() {
  local status=0 options=--skip
  [ "$1" != doctor ] || options=
  VALGRIND_OPTS=$options command mpirepro "$@" >&2 || status=$?
  printf '%s:%s ' "$1" $status
}
cat() { command cat "$@" >&2; }
)";
    for (std::size_t at = 0; (at = text.find("```sh\n", at)) != std::string::npos;) {
      at += std::string_view("```sh\n").size();
      script += text.substr(at, text.find("```", at) - at);
    }
    for (const auto& [large, small] :
         {std::pair{"--ranks 150", "--ranks 6"}, {"--ranks 48", "--ranks 15"}})
      script = replace_all(script, large, small);
    write_file(path("page.sh"), script);
    return shell("bash page.sh");
  }

  [[nodiscard]] nlohmann::json finding(const std::string& folder) const {
    return read_json(folder + "/finding.json");
  }
};

TEST_F(Manual, TheReadmesCommandsWork) {
  const std::string mpi = parse_traits(description_of(find_mpi(""))).version;
  REQUIRE(mpi == "Open MPI 4.1.4" || mpi == "MPICH 4.0.2",
          "the README meets a bug that " + mpi + " is not known to have");
  const Outcome outcome = run_blocks("README.md", "## Use");
  EXPECT_TRUE(includes(finding("run/finding")["known"].dump(), "max-u")) << outcome;
  EXPECT_EQ(outcome.out, "doctor:0 watch:1 keep:0 new:0 run:1 shrink:0 ") << outcome;
}

TEST_F(Manual, TheWorkedExampleEndsOnTheFewestRanks) {
  REQUIRE_MPI4PY();
  const Outcome outcome = run_blocks("docs/example.md", "## Watch");
  ASSERT_EQ(outcome.out, "watch:1 report:1 report:1 watch:1 shrink:0 shrink:0 ") << outcome;
  for (const char* folder : {"run/finding", "c-finding"}) {
    EXPECT_EQ(finding(folder)["ranks"], 5);
    EXPECT_EQ(finding(folder)["steps"], 1);
  }
  EXPECT_EQ(finding("own")["ranks"], 13);
  EXPECT_EQ(finding("own")["params"]["n"], 1);
}

TEST_F(Manual, ThePackageHoldsAllThatAUserAndAWorkloadNeed) {
  REQUIRE_PROGRAM("dpkg-shlibdeps");
  const Outcome outcome = shell(R"sh(set -e
cpack -G DEB --config "$(dirname "$(command -v mpirepro)")/../CPackConfig.cmake" -B packages >&2
dpkg-deb -x packages/mpirepro_*.deb moved && PATH=$PWD/moved/usr/bin:$PATH
cmake -S moved/usr/share/doc/mpirepro/examples/workload -B ring -DCMAKE_PREFIX_PATH="$PWD/moved/usr" >&2
cmake --build ring >&2
ring/ring 3 halo=100 >ring.mpir
export MPIREPRO_CACHE=$PWD/cache
mpirepro run ring.mpir --mpi mpich --json | jq -r .outcome
mpirepro emit ring.mpir -o ring.c && mpicc.mpich -o program ring.c
mpirepro watch --mpi mpich --ranks 3 --out run --json -- ./program | jq -r .outcome
grep -c '^\.SS shrink' moved/usr/share/man/man1/mpirepro.1
. moved/usr/share/bash-completion/completions/mpirepro
COMP_WORDS=(mpirepro watch --rec) COMP_CWORD=2 && _mpirepro && echo "${COMPREPLY[@]}")sh");
  EXPECT_EQ(outcome.out, "pass\npass\n1\n--record\n") << outcome;
}

TEST_F(Manual, TheBenchmarksGiveRatiosATableAndAPlot) {
  REQUIRE_PROGRAM(installed_file("") / "../../bin/mpirepro-bench");
  const Outcome outcome = shell(
      "mpirepro-bench --mpi mpich --lap-ms 1 --laps 1 --benchmark_format=json "
      "--benchmark_filter='^(canaries/.*|(watch|vote)/lor)/8B/ranks:2'");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto benchmarks = outcome.json()["benchmarks"];
  EXPECT_EQ(benchmarks.size(), 7 + 2);
  for (const auto& benchmark : benchmarks) EXPECT_GT(benchmark["ratio"], 0);
  EXPECT_TRUE(includes(outcome.err, "| ranks | operation | size | canaries | vote | watch |"));
  EXPECT_TRUE(includes(read_file(path("instruments.svg")), "<circle"));
}

}  // namespace
}  // namespace mpirepro::testing
