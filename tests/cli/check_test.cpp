// `check` on real libraries.
#include <fmt/format.h>

#include "support/bug_table.h"
#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

using Checking = OnMpi;

TEST_P(Checking, AgreesWithTheManual) {
  write_file(path("none.json"), R"({"format": 1, "mpis": []})");
  const Outcome run = command("check --time 0 --baseline none.json --junit check.xml");
  const nlohmann::json checked = run.json().at("mpis").at(0);
  const BugTable manual = read_bug_table();
  if (!manual.begin()->second.marks.contains(checked["mpi"]))
    GTEST_SKIP() << "the manual has no column for " << checked["mpi"];
  EXPECT_EQ(run.status, 1) << run;
  const std::map<std::string, std::string> outcomes = {
      {"x", "fail"}, {"-", "skipped"}, {"", "pass"}};
  std::size_t listed = 0, failing = 0;
  for (const nlohmann::json& bug : checked["bugs"]) {
    failing += bug["outcome"] == "fail" ? 1 : 0;
    if (bug["in_catalogue"] == false) continue;
    ++listed;
    EXPECT_EQ(bug["outcome"], outcomes.at(manual.at(bug["name"]).marks.at(checked["mpi"]))) << bug;
  }
  EXPECT_EQ(listed, manual.size());
  EXPECT_GT(checked["sweep"]["passed"], 0);
  EXPECT_EQ(shell("python3 -c \"import xml.etree.ElementTree as E; "
                  "print(len(E.parse('check.xml').findall('*/testcase/failure')))\"")
                .out,
            fmt::format("{}\n", failing));
}

TEST_P(Checking, RefusesADamagedBaselineAndALauncherThatStartsNoJob) {
  const Outcome damaged =
      shell("echo '{\"format\": 1, \"mp' >b.json; mpirepro check --baseline b.json");
  EXPECT_TRUE(damaged.status == 2 && includes(damaged.err, "b.json is cut or garbled")) << damaged;
  EXPECT_TRUE(
      includes(shell("mpirepro check --baseline b.json --junit ./b.json").err, "overwrite"));
  const Outcome broken = command("check --mpiexec true");
  EXPECT_TRUE(broken.status == 3 && includes(broken.err, "an empty program")) << broken;
}

ON_BOTH_MPIS(Checking);

}  // namespace
}  // namespace mpirepro::testing
