// A shared window is never made across nodes. MPICH can treat one machine as several.
#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class SharedWindow : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    REQUIRE_PROGRAM("mpicc.mpich");
    write_case("world.mpir", 4, "win w = shared world\nput w target=next");
  }
};

TEST_F(SharedWindow, AcrossNodesIsInconclusiveAndSaysWhatToDo) {
  for (const std::string nodes : {"MPIR_CVAR_NUM_CLIQUES=2", "MPIR_CVAR_NOLOCAL=1"}) {
    const Outcome run = shell("mpirepro run world.mpir --mpi mpich --env " + nodes);
    EXPECT_TRUE(run.status == 3 && includes(run.out, "on one node") &&
                includes(run.out, "--ranks-per-node"))
        << run;
  }
}

TEST_F(SharedWindow, AcrossTheNodesOfALauncherTemplateIsInconclusiveToo) {
  const Outcome run = shell(
      "mpirepro run world.mpir --mpi mpich --launcher 'mpiexec.mpich -launcher fork -hosts "
      "127.0.0.1,localhost -n {ranks}'");
  EXPECT_TRUE(run.status == 3 && includes(run.out, "on one node")) << run;
}

TEST_F(SharedWindow, WithinEachOfSeveralNodesPasses) {
  // MPICH deals the ranks out to its cliques in turn.
  write_case("c.mpir", 4, "comm c = split world by=rank%2\nwin w = shared c\nput w target=next");
  const Outcome run = shell("mpirepro run c.mpir --mpi mpich --env MPIR_CVAR_NUM_CLIQUES=2");
  EXPECT_EQ(run.status, 0) << run;
}

TEST_F(SharedWindow, AcrossNodesMakesTheReproducerSaySoAndExitWith77) {
  ASSERT_EQ(shell("mpirepro emit world.mpir -o r.c && mpicc.mpich -o r r.c").status, 0);
  // The launcher may lose what a rank prints just before it aborts. It also returns before the
  // ranks that it kills are gone.
  const Outcome run = shell(
      "MPIR_CVAR_NUM_CLIQUES=2 mpiexec.mpich -n 4 sh -c 'exec ./r 2>>said'; status=$?; sleep 1; "
      "exit $status");
  // MPICH 5's launcher may give the status of a rank that it killed.
  const int major = std::stoi(split(version_of("mpich"), " ").at(1));
  EXPECT_TRUE(major < 5 ? run.status == 77 : run.status != 0) << run;
  const std::string said = read_file(path("said"));
  EXPECT_TRUE(includes(said, "on one node") && includes(said, "MPI_Abort(MPI_COMM_WORLD, 77)"))
      << said;
}

}  // namespace
}  // namespace mpirepro::testing
