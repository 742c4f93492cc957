// Steps that have no safe point end on Ctrl-C too. Left alone, each of these would end with another
// status, or never, so no test needs a clock.
#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class Interrupting : public InFolder {
 protected:
  /// `mpirepro ARGUMENTS` reads the pipe "in". Opening that for writing shows that the command has
  /// started; `feed` then writes to descriptor 3, and SIGINT follows.
  Outcome interrupt(const std::string& arguments, const std::string& feed) {
    return shell(
        fmt::format("rm -f in; mkfifo in; mpirepro {} & exec 3>in; {}; kill -INT $!; wait $!",
                    arguments, feed));
  }
};

TEST_F(Interrupting, EndsALongComputationAndWritesNothing) {
  // With sums of longs, the case for 3 ranks is valid on a million.
  shell("mpirepro new hub-spoke --ranks 3 | sed 's/sum type=int/sum type=long/' >c.mpir");
  write_file(path("old.c"), "old\n");
  const Outcome outcome =
      interrupt("emit in --ranks 1000000 -o old.c --json", "cat c.mpir >&3; exec 3>&-; sleep 0.2");
  EXPECT_EQ(outcome.status, 3) << outcome;
  EXPECT_EQ(outcome.err, "inconclusive: interrupted\n");
  EXPECT_EQ(outcome.json()["outcome"], "inconclusive");
  EXPECT_EQ(shell("cat old.c*").out, "old\n");
}

TEST_F(Interrupting, EndsAReadThatWouldNeverReturn) {
  for (const char* arguments : {"run in", "report in --html page.html"}) {
    const Outcome outcome = interrupt(arguments, "echo mpir 1 >&3");
    EXPECT_TRUE(outcome.status == 3 && outcome.err == "inconclusive: interrupted\n") << outcome;
  }
  EXPECT_FALSE(fs::exists(path("page.html")));
}

TEST_F(Interrupting, DoesNotTakeTheCutInputOfAPipelineForACase) {
  const Outcome outcome = shell(
      "mkfifo in; mpirepro emit in & exec 3>in; printf 'mpir 1\\nranks 2\\n' >&3; kill -INT $!; "
      "exec 3>&-; wait $!");
  EXPECT_TRUE(outcome.status == 3 && outcome.out.empty()) << outcome;
}

}  // namespace
}  // namespace mpirepro::testing
