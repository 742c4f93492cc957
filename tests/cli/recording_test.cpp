// What a recording keeps of a program, and real bugs of libraries on their way to repro.c.
#include <regex>

#include "case/text.h"
#include "emit/emit.h"
#include "model/lower.h"
#include "mpi/cache.h"
#include "support/random_case.h"
#include "support/watching.h"

namespace mpirepro::testing {
namespace {

/// The calls of one rank, with their arguments.
struct CallLog {
  Arguments in_order;
  /// Making datatypes and persistent requests, and freeing, which a recording may do a little
  /// earlier or later.
  std::multiset<std::string> at_any_time;

  bool operator==(const CallLog&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const CallLog& log) {
  for (const std::string& call : log.in_order) stream << call << "\n";
  for (const std::string& call : log.at_any_time) stream << "also " << call << "\n";
  return stream;
}

/// Reads what tests/support/trace.c has written, which owes nothing to the recorder.
CallLog read_call_log(const fs::path& file) {
  static const std::regex only_prepares(
      "(Comm_(rank|size|group|remote_size|remote_group)|Type_(size|commit)|Get_(count|address)|"
      "Group_|Info_|Op_|Buffer_|Alloc_mem|Free_mem|Request_get_status|Win_get_group).*");
  static const std::regex is_local("(Type_|[A-Za-z_]*_free|[A-Za-z_]*_init).*");
  static const std::regex repeats("(Test|Waitany|Waitsome|I(m?)probe|Win_test|Win_sync).*");
  CallLog log;
  // MPI ignores the count and the datatype beside MPI_IN_PLACE.
  static const std::regex beside_in_place(
      "^((?:I?|Neighbor_)(?:[Gg]ather|[Ss]catter|[Aa]ll[gt])\\S*.* -7) \\S+ \\S+");
  for (const std::string& line : split(read_file(file), "\n")) {
    // The log has -7 for a pointer that may be MPI_IN_PLACE. Open MPI's is 1, which to MPICH is
    // MPI_STATUS_IGNORE, so the mark is not compared.
    const std::string call =
        replace_all(std::regex_replace(line, beside_in_place, "$1"), " -7", " 0");
    if (std::regex_match(call, only_prepares)) continue;
    if (std::regex_match(call, is_local)) {
      log.at_any_time.insert(call);
    } else if (log.in_order.empty() || log.in_order.back() != call ||
               !std::regex_match(call, repeats)) {
      log.in_order.push_back(call);
    }
  }
  return log;
}

class Recordings : public WithPrograms {
 protected:
  /// Runs the C of a case that checks nothing, under `watch`. Empty if that finds the library at
  /// fault.
  std::optional<std::vector<CallLog>> calls_of(const Case& c, const std::string& options) {
    write_file(path("program.c"), emit_c(lower(c, {false, false, false, false}), {}));
    watched_ = shell(fmt::format(
        R"(rm -f calls.*; mpicc.{0} -o program program.c && mpirepro watch --mpi {0} --ranks {1} --out run --json --hang-after 1 --timeout 4 --preload trace.so {2} -- )"
        R"(sh -c 'TRACE_FILE=calls.${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}} exec ./program')",
        mpi(), c.ranks, options));
    if (watched_.status != 0) return std::nullopt;
    std::vector<CallLog> logs;
    logs.reserve(static_cast<std::size_t>(c.ranks));
    for (int rank = 0; rank < c.ranks; ++rank)
      logs.push_back(read_call_log(path(fmt::format("calls.{}", rank))));
    return logs;
  }

  Outcome watched_;
};

TEST_P(Recordings, OfARandomProgramMakeItsCallsOrListWhatDiffers) {
  build("support/trace.c", "trace.so",
        "-shared -fPIC -I " + shell_quote(generated_for(find_mpi(mpi())).string()));
  // For a longer search: RECORDING_SEEDS=200.
  const int seeds = std::max(std::stoi("0" + environment_value("RECORDING_SEEDS")), 5);
  static const std::regex lists_a_difference(
      "# (Left out|Changed in [^:]*: \\w+ (?!reduces generated|has a simple user))");
  int compared = 0, listed = 0;
  for (int seed = 1; seed <= seeds; ++seed) {
    const Case original =
        random_program(static_cast<std::uint64_t>(seed), 2 + seed % 3, mpi() == "mpich");
    const auto expected = calls_of(original, "--record");
    EXPECT_NE(watched_.json().value("blame", nlohmann::json()), "program")
        << print_case(original) << watched_.json()["others"];
    if (!expected) {
      if (seeds > 5)
        fmt::print("seed {} fails: {}\n{}", seed, watched_.json()["verdict"].dump(),
                   print_case(original));
      continue;
    }
    const std::string recorded = read_file(path("run/case.mpir"));
    if (std::regex_search(recorded, lists_a_difference)) {
      ++listed;
      if (seeds > 5) fmt::print("seed {}: {}", seed, recorded.substr(recorded.find("\n#")));
      continue;
    }
    const auto actual = calls_of(parse_case(recorded), "");
    if (!actual) continue;
    ++compared;
    for (std::size_t rank = 0; rank < expected->size(); ++rank) {
      if ((*expected)[rank] == (*actual)[rank]) continue;
      ADD_FAILURE() << "seed " << seed << ", rank " << rank << "\n"
                    << print_case(original) << recorded << "expected:\n"
                    << (*expected)[rank] << "actual:\n"
                    << (*actual)[rank];
      break;
    }
  }
  fmt::print("{} of {} were compared, and {} listed a difference\n", compared, seeds, listed);
  EXPECT_GT(compared, 0);
}

TEST_P(Recordings, OfTheWidestProgramsPassAndKeepNearlyAllCalls) {
  for (const std::string name : {"messages", "datatypes", "communicators", "one_sided"}) {
    // MPICH 4.0 sends what the buffer held when an intercommunicator's MPI_Allgather_init was
    // called.
    if (name == "communicators" && mpi() == "mpich") continue;
    build(fmt::format("watch/{}.c", name), name);
    const Outcome run =
        with_program("watch --ranks 4 --out run --record", fmt::format("./{}", name));
    ASSERT_EQ(run.status, 0) << name << run;
    EXPECT_EQ(run.json()["replay"]["outcome"], "pass") << name << run.json()["replay"];
    EXPECT_GE(run.json()["share_kept"], 0.9) << name << run.json()["left_out"];
  }
}

ON_BOTH_MPIS(Recordings);

class AwkwardRuns : public Recordings {
 protected:
  std::string recording_of(const std::string& run) {
    build("record/awkward.c", "awkward", "-Wl,--no-as-needed -lm");
    watched_ =
        with_program("watch --ranks 2 --out run --record --hang-after 1", "./awkward " + run);
    return read_file(path("run/case.mpir"));
  }
};

TEST_P(AwkwardRuns, RequestsStayPersistentThoughOneRankDiesAPassEarly) {
  const std::string recorded = recording_of("persistent");
  EXPECT_TRUE(includes(recorded, "mode=persistent recv=persistent")) << recorded;
  EXPECT_FALSE(includes(recorded, "nonblocking")) << recorded;
  EXPECT_EQ(watched_.json()["replay"]["outcome"], "pass") << recorded;
}

TEST_P(AwkwardRuns, OnlyTheRealDeadlockIsUnsafe) {
  const Case recorded = parse_case(recording_of("deadlock"));
  for (const Step* step : all_steps(recorded))
    EXPECT_EQ(step->args.contains("unsafe"), step->is("send")) << print_case(recorded);
  EXPECT_EQ(watched_.json()["came_along"], true) << watched_;
}

TEST_P(AwkwardRuns, CallsThatComeToNothingAreListed) {
  const std::string recorded = recording_of("idle");
  for (const char* difference :
       {"2 calls of MPI_Send_init that never", "MPI_Cancel that had no effect",
        "MPI_Probe has the source and the tag"})
    EXPECT_TRUE(includes(recorded, difference)) << recorded;
}

TEST_P(AwkwardRuns, OurArithmeticSetsOffNoTrapOfTheProgram) {
  EXPECT_TRUE(includes(recording_of("traps"), "allreduce"));
  EXPECT_EQ(watched_.status, 0) << watched_;
}

ON_MPIS(AwkwardRuns, "mpich");

class RecordedBugs : public Recordings {
 protected:
  /// Returns the minimal case.
  std::string pursue(const std::string& options, const std::string& program) {
    const Outcome run = shell(fmt::format(
        "VALGRIND_OPTS=--skip mpirepro watch --shrink --mpi {} --out run --json {} -- {}", mpi(),
        options, program));
    EXPECT_EQ(run.status, 1) << run;
    EXPECT_EQ(run.json()["came_along"], true) << run;
    EXPECT_EQ(run.json()["blame"], "library");
    EXPECT_EQ(run.json()["rungs"].size(), 1U) << "the failing call alone";
    EXPECT_LE(std::ranges::count(read_file(path("run/finding/repro.c")), '\n'), 60);
    return read_file(path("run/finding/case.mpir"));
  }
};

TEST_P(RecordedBugs, AWrongRgetDoesNotSlipToTheBugOfOddWindows) {
  if (!includes(description_of(find_mpi(mpi())), "4.0.2"))
    GTEST_SKIP() << "MPICH 4.0.2 has these two bugs";
  build("programs/rget_column.c", "column");
  const std::string minimal = pursue("--ranks 2", "./column");
  EXPECT_TRUE(includes(minimal, "mode=nonblocking") && includes(minimal, "targettype=")) << minimal;
}

TEST_P(RecordedBugs, ALateFaultIsReplayedWithoutWhatCameBefore) {
  build("pursuit/late.c", "late");
  build("faults/spoil.c", "spoil.so", "-shared -fPIC");
  const std::string minimal =
      pursue("--ranks 2 --preload spoil.so --env SPOIL_CALL=Allreduce --env SPOIL_LEAST=512",
             "./late 50000 50000");
  EXPECT_TRUE(includes(minimal, "ranks 1\n") && !includes(minimal, "repeat")) << minimal;
}

ON_MPIS(RecordedBugs, "mpich");

}  // namespace
}  // namespace mpirepro::testing
