// check on real libraries, and on stand-ins for what other sites have.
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
  EXPECT_EQ(shell("mpirepro check --baseline b.json --junit ./b.json").status, 2);
  const Outcome broken = command("check --mpiexec true");
  EXPECT_TRUE(broken.status == 3 && includes(broken.err, "an empty program")) << broken;
}

ON_BOTH_MPIS(Checking);

using OtherSites = OnMpi;

/// Cray's cc compiles MPI programs, knows no -show, and has no launcher beside it.
TEST_P(OtherSites, AWrapperThatCannotShowItsCommandWorks) {
  make_folder(path("pe"));
  make_folder(path("pals"));
  write_file(
      path("pe/cc"),
      fmt::format("#!/bin/sh\ncase $1 in -show* | --showme*) exit 1 ;; esac\nexec {} \"$@\"\n",
                  find_program("mpicc." + mpi()).value().string()),
      true);
  write_file(path("pals/mpiexec"), fmt::format("#!/bin/sh\nexec mpiexec.{} \"$@\"\n", mpi()), true);
  write_case("c.mpir", 2, "allreduce world");
  const Outcome run = shell("PATH=$PWD/pals:$PATH mpirepro run c.mpir --mpi pe/cc --json");
  EXPECT_EQ(run.status, 0) << run;
  const Outcome plain = shell("mpirepro run c.mpir --mpi \"$(command -v false)\"");
  EXPECT_TRUE(plain.status == 3 && includes(plain.err, "does not work as an MPI")) << plain;
}

ON_BOTH_MPIS(OtherSites);

using Hydra = InFolder;

TEST_F(Hydra, ARankThatMakesItsOwnConnectionIsStillSeenToCrash) {
  REQUIRE_PROGRAM("mpicc.mpich");
  write_file(path("crash.c"), R"(#include <mpi.h>
#include <signal.h>
int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1 && argc > 1) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
)");
  const std::string watch =
      "mpirepro watch --mpi mpich --launcher-args=-pmi-port --ranks 3 --out run -- ./crash";
  EXPECT_EQ(shell("mpicc.mpich -o crash crash.c && " + watch).status, 0);
  for (int launch = 0; launch < 3; ++launch) {
    const Outcome run = shell(watch + " now");
    EXPECT_TRUE(run.status == 1 && includes(run.out, "SIGSEGV")) << run;
  }
}

using YieldPreload = InFolder;

TEST_F(YieldPreload, PassesOnWhatAStandInForPsm2Says) {
  write_file(path("psm2.c"), "int psm2_poll(void* answer) { return *(int*)answer; }\n");
  write_file(path("poll.c"), R"(#include <stdio.h>
#include <sys/resource.h>
int psm2_poll(void*);
static long sleeps(int answer) {
  struct rusage before, after;
  getrusage(RUSAGE_SELF, &before);
  for (int k = 0; k < 200; k++) if (psm2_poll(&answer) != answer) return -1;
  getrusage(RUSAGE_SELF, &after);
  return after.ru_nvcsw - before.ru_nvcsw;
}
int main(void) { long busy = sleeps(0); printf("%d %d\n", busy >= 0 && busy < 50, sleeps(1) > 100); }
)");
  const Outcome run = shell(
      fmt::format("cc -shared -fPIC -o libpsm2.so.2 psm2.c && cc -o poll poll.c ./libpsm2.so.2 && "
                  "LD_PRELOAD={} ./poll",
                  shell_quote(installed_file("libmpirepro-yield.so").string())));
  EXPECT_EQ(run.out, "1 1\n") << run;
}

}  // namespace
}  // namespace mpirepro::testing
