#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class Fuzzing : public OnMpi {
 protected:
  void SetUp() override {
    OnMpi::SetUp();
    REQUIRE_PROGRAM("clang");
  }

  /// Interrupts the run at its first finding, so that the test takes no longer than it must.
  Outcome until_finding(const std::string& options) {
    return shell(
        fmt::format("mpirepro fuzz {} --out f --time 400 --seed 1 --mpi {} --json & until ls "
                    "f/findings/*/finding.json "
                    ">/dev/null 2>&1 || ! kill -0 $!; do sleep 0.05; done; kill -INT $!; wait $!",
                    options, mpi()));
  }
};

TEST_P(Fuzzing, FindsAPlantedFaultOnceWithItsWorkaroundAndGoesOnFromItsFolder) {
  REQUIRE_PROGRAM("mpicc." + other_mpi());
  const std::string options = "--ranks 3 --only allgather" + planting("default-allgather");
  const Outcome first = until_finding(options);
  ASSERT_EQ(first.status, 3) << first;
  ASSERT_EQ(first.json()["findings"], nlohmann::json({"f/findings/allgather-wrong-result"}))
      << first;
  const auto found = read_json("f/findings/allgather-wrong-result/finding.json");
  EXPECT_EQ(found["ranks"], 2);
  EXPECT_EQ(found["steps"], 1);
  EXPECT_EQ(found["instruments"]["repro.c without the preloads"], "pass");
  EXPECT_EQ(found["other_mpis"].at(0)["outcome"], "pass");
  std::string workaround;
  for (const auto& [name, value] : found["workaround"].items())
    workaround += fmt::format("{}={} ", name, value.get<std::string>());
  EXPECT_EQ(shell(workaround + "f/findings/*/run.sh").status, 0) << found;
  EXPECT_EQ(shell("f/findings/*/run.sh").status, 1);

  EXPECT_EQ(found["known"], nullptr);

  const Outcome second = command("fuzz --out f --time 2 --jobs 2 --junit f.xml " + options);
  EXPECT_EQ(second.status, 1) << second;
  EXPECT_EQ(shell("grep -A1 '\"allgather-wrong-result\"' f.xml | grep -c '<failure'").out, "1\n");
  EXPECT_TRUE(
      includes(read_file(path("f/overview.html")), "findings/allgather-wrong-result/report.md"));
  const Outcome third = command("fuzz --out f --time 1 --baseline f " + options);
  EXPECT_FALSE(includes(third.json().at("new").dump(), "allgather-wrong-result\"")) << third;
  EXPECT_EQ(third.status == 1, !third.json()["new"].empty()) << third;
  EXPECT_EQ(shell("grep -l 'preloads\": \"pass' f/findings/*/finding.json | wc -l").out, "1\n");
  EXPECT_EQ(command("fuzz --out f --time 1").status, 2) << "the folder is that of a preload";
}

TEST_P(Fuzzing, AFailureThatNeedsEarlierCasesGetsThemInFront) {
  const Outcome run =
      until_finding("--ranks 3 --only allgather,allreduce" + planting("after-allgather"));
  ASSERT_EQ(run.json()["findings"].size(), 1U) << run;
  const std::string minimal = shell("cat f/findings/*/case.mpir").out;
  EXPECT_TRUE(includes(minimal, "allgather world") && includes(minimal, "allreduce world op=lor"))
      << minimal;
}

TEST_P(Fuzzing, UnderAsanFindsDamageInTheLibrarysHeap) {
  REQUIRE_TOOL("asan");
  const Outcome run =
      until_finding("--ranks 3 --only allgather --under asan" + planting("heap-overrun"));
  EXPECT_EQ(run.json()["findings"], nlohmann::json({"f/findings/allgather-asan"})) << run;
}

TEST_P(Fuzzing, ASoundFamilyGivesACorpusAndNoFinding) {
  // MPICH 4.0 has bugs in every persistent collective. With a preload, which here plants nothing,
  // the library's own failures wait until after the sweep.
  const Outcome run = shell(fmt::format(
      "mkdir -p f/corpus; echo nonsense >f/corpus/mine.mpir; "
      "mpirepro fuzz --ranks 2 --only barrier --time 400 --seed 1 --out f --mpi {} {} --json & "
      "until grep -qs barrier f/corpus/* || ! kill -0 $!; do sleep 0.05; done; kill -INT $!; wait "
      "$!",
      mpi(), planting("none")));
  ASSERT_EQ(run.json()["findings"].size(), 0U) << run;
  EXPECT_GT(run.json()["executions"], 0);
  EXPECT_TRUE(includes(run.err, "left out of the corpus: f/corpus/mine.mpir:1")) << run;
  EXPECT_EQ(shell("mpirepro emit \"$(grep -l barrier f/corpus/* | head -n 1)\" -o c.c").status, 0);
  const Outcome broken = command("fuzz --time 60 --out g --preload absent.so");
  EXPECT_TRUE(broken.status == 3 && includes(broken.err, "absent.so")) << broken;
}

ON_BOTH_MPIS(Fuzzing);

}  // namespace
}  // namespace mpirepro::testing
