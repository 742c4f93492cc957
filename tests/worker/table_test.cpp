// Walks the table of operations, to prove that the worker and the emitted C agree. They run as
// ranks of one job, so each one's oracle checks the other's data; then they swap ranks, and the
// traces of their calls must be equal.
#include <fmt/core.h>

#include "case/analysis.h"
#include "case/text.h"
#include "emit/emit.h"
#include "launch/launch.h"
#include "model/lower.h"
#include "mpi/cache.h"
#include "shrink/rewrites.h"
#include "support/random_case.h"
#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class Table : public InFolder {
 protected:
  /// Empty if they agree, else what went wrong.
  std::string disagreement(Case c, const Installation& mpi) {
    for (Step* step : all_steps(c)) {
      const bool lacks_persistent = includes(description_of(mpi), "Open MPI v4");
      if (step->word("mode") == "persistent" && lacks_persistent) step->set("mode", "nonblocking");
    }
    write_file(path("case.mpir"), print_case(c));
    write_file(path("case.c"), emit_c(lower(c, {}), {}));
    mpi.compile(
        {path("case.c")}, path("emitted"),
        split("-std=c99 -pedantic-errors -Werror=unused -Werror=parentheses -Werror=overflow",
              " "));
    std::array<std::string, 2> traces;
    for (const int side : {0, 1}) {
      const ScratchFolder folder(path("tmp"));
      const std::string script = fmt::format(
          R"(r=${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}}; export TRACE_FILE="$0/$r"; [ $((r % 2)) = {} ] && exec "$1"; shift; exec "$@")",
          side);
      const Job job{c.ranks,
                    {"sh", "-c", script, folder.path(), path("emitted"), worker_for(mpi),
                     installed_file("libmpirepro-worker.so"), path("case.mpir")},
                    {},
                    {path("trace.so"), installed_file("libmpirepro-yield.so")},
                    Subject::reproducer,
                    10,
                    10};
      const Verdict verdict =
          judge(launch({{mpi.launcher, "-n", std::to_string(c.ranks)}, launcher_environment()}, job,
                       folder.path()));
      if (!verdict.passed()) return verdict.summary() + "\n" + verdict.detail;
      for (int rank = 0; rank < c.ranks; ++rank) {
        for (const std::string& line :
             split(read_file(folder.path() / std::to_string(rank)), "\n")) {
          if (!includes(line, "errhandler"))
            traces.at(static_cast<std::size_t>(side)) += line + "\n";
        }
      }
    }
    EXPECT_TRUE(includes(traces[0], "Finalize"));
    EXPECT_EQ(traces[0], traces[1]) << print_case(c);
    return "";
  }
};

TEST_F(Table, WorkerAndEmittedProgramMakeTheSameCallsWithTheSameData) {
  REQUIRE_PROGRAM("mpicc.mpich");
  REQUIRE_PROGRAM("mpicc.openmpi");
  const fs::path source = fs::path(TESTS_FOLDER) / "support/trace.c";
  const Captured built =
      capture({"cc", "-shared", "-fPIC", "-o", path("trace.so"), source, "-I", installed_file("")});
  ASSERT_EQ(built.status, 0) << built.output;
  std::vector<Installation> mpis = {find_mpi("mpich"), find_mpi("openmpi")};
  // For a longer search: TABLE_SEEDS=50, and a third library as TABLE_MPI.
  if (!environment_value("TABLE_MPI").empty())
    mpis.insert(mpis.begin(), find_mpi(environment_value("TABLE_MPI")));
  const int seeds = std::stoi("0" + environment_value("TABLE_SEEDS"));
  std::uint64_t seed = 0;
  for (int round = 0; round < std::max(seeds, 1); ++round) {
    for (const Operation& op : operations()) {
      ++seed;
      if (op.find("unsafe") != nullptr && op.family == Operation::Family::lifetime) continue;
      // From 3 ranks: in a periodic dimension of 1 or 2, both libraries swap neighbours' blocks.
      const Case whole = random_case_with(op, 3 + static_cast<int>(seed % 3), seed);
      const Step& last = whole.steps.back();
      const Case c = without_unused(whole, last.body.empty() ? last.subject : last.body[0].name);
      // Both libraries have real bugs. A case that fails on every one is our fault.
      std::string complaints;
      const bool agrees = std::any_of(mpis.begin(), mpis.end(), [&](const Installation& mpi) {
        const std::string complaint = disagreement(c, mpi);
        complaints += complaint + "\n";
        if (seeds > 0 && !complaint.empty())
          fmt::print("{}: {}\n{}", mpi.wrapper.string(), complaint, print_case(c));
        return complaint.empty();
      });
      EXPECT_TRUE(agrees) << print_case(c) << complaints;
    }
  }
}

}  // namespace
}  // namespace mpirepro::testing
