// Stand-ins for the compiler wrappers, launchers and networks that other sites have.
#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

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
