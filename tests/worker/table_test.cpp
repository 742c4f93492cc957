// Walks the table of operations, to prove that the worker and the emitted C agree. They run as
// ranks of one job, so each one's oracle checks the other's data; then they swap ranks, and the
// traces of their calls must be equal.
#include <fmt/format.h>

#include <regex>
#include <set>

#include "case/analysis.h"
#include "case/text.h"
#include "emit/emit.h"
#include "finding/survey.h"
#include "launch/launch.h"
#include "model/lower.h"
#include "mpi/cache.h"
#include "shrink/rewrites.h"
#include "support/random_case.h"
#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

/// A rank's trace, without what only the worker calls. How often a rank polls depends on the
/// timing, so of each such call only the first is left.
std::string steady_calls(const std::string& trace) {
  static const std::regex polls(
      "(Test|Iprobe|Improbe|Win_test|Request_get_status|Parrived|Waitsome).*");
  std::set<std::string> seen;
  std::string calls;
  for (const std::string& line : split(trace, "\n")) {
    if (!includes(line, "errhandler") &&
        (!std::regex_match(line, polls) || seen.insert(line).second))
      calls += line + "\n";
  }
  return calls;
}

/// Without the declarations that the operation does not need.
Case table_case(const Operation& op, int ranks, std::uint64_t seed) {
  const Case whole = random_case_with(op, ranks, seed);
  const Step& last = whole.steps.back();
  return without_unused(whole, last.body.empty() ? last.subject : last.body[0].name);
}

class Table : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    REQUIRE_PROGRAM("mpicc.mpich");
    REQUIRE_PROGRAM("mpicc.openmpi");
    mpis_ = {find_mpi("mpich"), find_mpi("openmpi")};
    // For a longer search: TABLE_SEEDS=50, and a third library as TABLE_MPI.
    if (!environment_value("TABLE_MPI").empty())
      mpis_.insert(mpis_.begin(), find_mpi(environment_value("TABLE_MPI")));
    const fs::path source = fs::path(TESTS_FOLDER) / "support/trace.c";
    const Captured built = capture({"cc", "-shared", "-fPIC", "-o", path("trace.so"), source, "-I",
                                    generated_for(find_mpi("mpich"))});
    ASSERT_EQ(built.status, 0) << built.output;
  }

  /// Empty if they agree on some library. All have real bugs; a case that fails on every one is our
  /// fault.
  std::string complaints_about(const Case& c) {
    std::string complaints = print_case(c);
    for (const Installation& mpi : mpis_) {
      const std::string complaint = disagreement(c, mpi);
      if (complaint.empty()) return "";
      complaints += fmt::format("{}: {}\n", mpi.wrapper.string(), complaint);
      if (seeds() > 0) fmt::print("{}", complaints);
    }
    return complaints;
  }

  static int seeds() { return std::stoi("0" + environment_value("TABLE_SEEDS")); }

 private:
  /// Empty if they agree, else what went wrong.
  std::string disagreement(Case c, const Installation& mpi) {
    const Traits traits = parse_traits(description_of(mpi));
    for (Step* step : all_steps(c)) {
      if (!traits.names.contains("MPI_Bcast_c")) step->args.erase("wide");
      if (step->op->family == Operation::Family::collective && !step->is_request() &&
          step->word("mode") == "persistent" && !traits.has_persistent)
        step->set("mode", "nonblocking");
    }
    if (const auto lacking = first_lacking(traits, c)) return "it has no " + *lacking;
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
                    JobKind::reproducer,
                    10,
                    10};
      const Verdict verdict =
          judge(launch({{mpi.launcher, "-n", std::to_string(c.ranks)}, launcher_defaults()}, job,
                       folder.path()));
      if (!verdict.passed()) return verdict.summary() + "\n" + verdict.detail;
      for (int rank = 0; rank < c.ranks; ++rank)
        traces.at(static_cast<std::size_t>(side)) +=
            steady_calls(read_file(folder.path() / std::to_string(rank)));
    }
    EXPECT_TRUE(includes(traces[0], "Finalize"));
    EXPECT_EQ(traces[0], traces[1]) << print_case(c);
    return "";
  }

  std::vector<Installation> mpis_;
};

TEST_F(Table, WorkerAndEmittedProgramMakeTheSameCallsWithTheSameData) {
  constexpr std::size_t operations_in_a_launch = 6;
  std::uint64_t seed = 0;
  for (int round = 0; round < std::max(seeds(), 1); ++round) {
    for (std::size_t first = 0; first < operations().size(); first += operations_in_a_launch) {
      // From 3 ranks: in a periodic dimension of 1 or 2, both libraries swap neighbours' blocks.
      const int ranks = 3 + static_cast<int>(++seed % 3);
      std::vector<Case> cases;
      for (std::size_t k = first; k < std::min(first + operations_in_a_launch, operations().size());
           ++k)
        cases.push_back(table_case(operations()[k], ranks, 100 * seed + k));
      const Case together = in_sequence(cases);
      if (is_valid(together) && complaints_about(together).empty()) continue;
      // Each library may have a bug in another of them.
      for (const Case& c : cases) EXPECT_EQ(complaints_about(c), "");
    }
  }
}

TEST_F(Table, TheExamplesOfEachFamilyRunInBoth) {
  for (const char* name :
       {"communicators", "datatypes", "messages", "messages_of_mpi4", "one_sided"}) {
    const fs::path file = fs::path(TESTS_FOLDER) / "case" / (name + std::string(".mpir"));
    EXPECT_EQ(complaints_about(parse_case(read_file(file), file)), "");
  }
}

}  // namespace
}  // namespace mpirepro::testing
