// Programs as users bring them: `watch` must give each the answer that programs/index.tsv lists.
//
//   clean        exit 0; warnings are fine
//   no-anomaly   clean or inconclusive
//   program      exit 1, the program alone is blamed, and a line of its source is named
//   not-library  the program's mistake, which a trace may not show
//   fails        exit 1, every rank watched, and the failing call named where there is one;
//                fails-not-library and fails-not-program also clear that party
//   library      a real bug of one version of an MPI; these rows are not run here
//
// A row whose MPI has a version, as in openmpi-4.1, meets a bug of that version, and is
// skipped on others.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

struct Sample {
  std::string name, mpi;
  int ranks = 2;
  std::string arguments = {}, environment = {}, answer = {};
  std::string version = {};  ///< how the MPI's version must begin
};

std::ostream& operator<<(std::ostream& stream, const Sample& sample) {
  return stream << sample.name;
}

std::vector<Sample> listed_samples() {
  std::istringstream index(read_file(TESTS_FOLDER "/programs/index.tsv"));
  std::vector<Sample> samples;
  std::string line;
  std::getline(index, line);  // the heads of the columns
  while (std::getline(index, line)) {
    std::istringstream row(line);
    Arguments cells;
    for (std::string cell; std::getline(row, cell, '\t');) cells.push_back(cell == "-" ? "" : cell);
    if (cells.at(5) == "library") continue;
    const Arguments mpi = split(cells[1], "-");
    samples.push_back({cells[0], mpi[0], std::stoi(cells[2]), cells[3], cells[4], cells[5],
                       mpi.size() > 1 ? mpi[1] : ""});
  }
  return samples;
}

std::string source_of(const Sample& sample, const std::string& extension) {
  return TESTS_FOLDER "/programs/" + sample.name + extension;
}

/// The call that a sample fails in, where a report could miss it or name another. In lower case
/// and without its prefix, since each language spells a call in its own way.
std::string failing_call_of(const Sample& sample) {
  const std::map<std::string, std::string> calls = {{"attach_many", "win_attach"},
                                                    {"error_names_earlier_call", "type_contiguous"},
                                                    {"f_neighbor_w", "neighbor_alltoallw"},
                                                    {"invalid_root", "bcast"},
                                                    {"negative_count", "allgather"}};
  return calls.contains(sample.name) ? calls.at(sample.name) : "";
}

/// The verdict and the sections. A call's name elsewhere in the report is only a statistic.
std::string findings_in(const nlohmann::json& report) {
  std::string text =
      report.at("verdict").dump() + report.at("hypotheses").dump() + report.at("others").dump();
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

/// Neither the verdict nor any section that is more than a warning points at the party.
void expect_cleared(const nlohmann::json& report, const std::string& party) {
  EXPECT_NE(report.at("blame"), party);
  EXPECT_NE(report.at("suspect"), party);
  for (const char* group : {"hypotheses", "others"}) {
    for (const auto& section : report.at(group)) {
      if (section.at("count") == 0 || section.at("warning") == true) continue;
      EXPECT_NE(section.at("blame"), party) << section;
    }
  }
}

void expect_failure(const Outcome& run, const Sample& sample) {
  const nlohmann::json report = run.json();
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(report.at("outcome"), "fail");
  EXPECT_EQ(report.at("ranks"), sample.ranks);
  // One rank may end the job before another has left MPI_Init.
  EXPECT_GE(report.at("ranks_watched"), 1);
  EXPECT_TRUE(includes(findings_in(report), failing_call_of(sample))) << failing_call_of(sample);
}

void expect_right_answer(const Outcome& run, const Sample& sample) {
  SCOPED_TRACE(run);
  const nlohmann::json report = run.json();
  if (sample.answer == "clean") {
    EXPECT_EQ(run.status, 0);
    EXPECT_EQ(report.at("outcome"), "pass");
    EXPECT_EQ(report.at("ranks_watched"), sample.ranks);
    expect_cleared(report, "library");
    expect_cleared(report, "program");
  } else if (sample.answer == "no-anomaly") {
    EXPECT_TRUE(run.status == 0 || run.status == 3);
    EXPECT_NE(report.at("outcome"), "fail");
    EXPECT_EQ(report.at("blame"), nullptr);
  } else if (sample.answer == "program") {
    expect_failure(run, sample);
    EXPECT_EQ(report.at("blame"), "program");
    expect_cleared(report, "library");
    EXPECT_TRUE(includes(findings_in(report), sample.name + ".c:"));
  } else if (sample.answer == "not-library") {
    expect_cleared(report, "library");
  } else if (sample.answer == "fails") {
    expect_failure(run, sample);
  } else if (sample.answer == "fails-not-library") {
    expect_failure(run, sample);
    expect_cleared(report, "library");
  } else if (sample.answer == "fails-not-program") {
    expect_failure(run, sample);
    expect_cleared(report, "program");
  } else {
    ADD_FAILURE() << "index.tsv has the unknown answer " << sample.answer;
  }
}

class Samples : public InFolder {
 protected:
  /// Builds ./program from the sample's C and Fortran files.
  void build(const Sample& sample) {
    std::string command, objects;
    const bool has_fortran = fs::exists(source_of(sample, ".f90"));
    if (fs::exists(source_of(sample, ".c"))) {
      command = fmt::format("mpicc.{} -g -pthread -c -o c.o {} && ", sample.mpi,
                            shell_quote(source_of(sample, ".c")));
      objects = "c.o ";
    }
    if (has_fortran) objects += shell_quote(source_of(sample, ".f90"));
    const Outcome built = shell(fmt::format("{}{}.{} -g -pthread -o program {}", command,
                                            has_fortran ? "mpif90" : "mpicc", sample.mpi, objects));
    EXPECT_EQ(built.status, 0) << built;
  }

  Outcome watch(const Sample& sample, const std::string& options) {
    build(sample);
    return shell(fmt::format(
        "{} mpirepro watch --mpi {} --ranks {} --out run --hang-after 1 --json {} -- ./program {}",
        sample.environment, sample.mpi, sample.ranks, options, sample.arguments));
  }
};

class ListedSamples : public Samples, public ::testing::WithParamInterface<Sample> {};
INSTANTIATE_TEST_SUITE_P(, ListedSamples, ::testing::ValuesIn(listed_samples()),
                         [](const auto& sample) { return sample.param.name; });

TEST_P(ListedSamples, GetTheRightAnswer) {
  const Sample& sample = GetParam();
  REQUIRE_PROGRAM("mpicc." + sample.mpi);
  if (fs::exists(source_of(sample, ".f90"))) {
    REQUIRE_PROGRAM("gfortran");
  }
  if (!sample.version.empty() && !includes(version_of(sample.mpi), " " + sample.version))
    GTEST_SKIP() << "the sample meets a bug of version " << sample.version;
  // Only a timeout is sure to end a rank that stays in the program's own code.
  const Outcome run = watch(sample, sample.name == "operation_never_returns" ? "--timeout 3" : "");
  expect_right_answer(run, sample);
  if (sample.name == "f_mpi") {
    EXPECT_EQ(run.json().at("share_checked"), 1) << run;
  }
}

TEST_F(Samples, AWrongVoteThatEndsInAHangIsTheLibrarysFaultAlone) {
  REQUIRE_PROGRAM("mpicc.mpich");
  const Outcome built = shell("mpicc.mpich -shared -fPIC -o faults.so " +
                              shell_quote(TESTS_FOLDER "/faults/faults.c"));
  ASSERT_EQ(built.status, 0) << built;
  const Sample sample = {"spurious_stop", "mpich", 5};
  const Outcome run = watch(sample, "--preload faults.so --env PLANTED_FAULT=wide-lor");
  SCOPED_TRACE(run);
  expect_failure(run, sample);
  const nlohmann::json report = run.json();
  EXPECT_EQ(report.at("blame"), "library");
  expect_cleared(report, "program");
  for (const auto& section : report.at("others")) EXPECT_NE(section.at("blame"), "program");
}

TEST_F(Samples, ARecordingKeepsASizeMismatchOrSaysThatItIsLeftOut) {
  REQUIRE_PROGRAM("mpicc.mpich");
  const Outcome run = watch({"record_drops_size_mismatch", "mpich"}, "--record");
  ASSERT_EQ(run.status, 1) << run;
  const std::string recorded = read_file(path("run/case.mpir"));
  EXPECT_TRUE(includes(recorded, " unsafe") || !run.json().at("left_out").empty())
      << recorded << run;
}

TEST_F(Samples, ARecordingDoesNotTurnALateRankIntoAHang) {
  REQUIRE_PROGRAM("mpicc.mpich");
  const Outcome run = watch({"record_invents_hang", "mpich"}, "--record --timeout 5");
  ASSERT_EQ(run.status, 1) << run;
  const nlohmann::json report = run.json();
  EXPECT_TRUE(report.at("came_along") == false || includes(report.at("replay").dump(), "truncated"))
      << run;
}

}  // namespace
}  // namespace mpirepro::testing
