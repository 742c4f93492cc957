// Fixtures for the tests that run real MPI jobs through the command.
#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/process.h"
#include "support/text.h"

/// A missing tool is a visible skip for users, and a failure in CI.
#define REQUIRE(condition, otherwise)                                    \
  if (!(condition)) {                                                    \
    ASSERT_NE(mpirepro::environment_value("CI"), "true") << (otherwise); \
    GTEST_SKIP() << (otherwise);                                         \
  }
#define REQUIRE_PROGRAM(name) \
  REQUIRE(mpirepro::find_program(name), std::string(name) + " is not installed")
/// Valgrind needs the C library's debug symbols, and ASan stops some libraries in MPI_Init.
#define REQUIRE_TOOL(name) REQUIRE(runs_under(name), name " cannot run this MPI here")
#define REQUIRE_MPI4PY()                                                   \
  REQUIRE(shell("/usr/bin/python3 -c 'import mpi4py, numpy'").status == 0, \
          "python3-mpi4py is not installed")

namespace mpirepro::testing {

struct Outcome {
  int status;
  std::string out, err;
  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// A folder to work in, with a TMPDIR that must be empty at the end, as /dev/shm must be unchanged.
class InFolder : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Runs a shell command in the folder, with the command under test first on PATH.
  Outcome shell(const std::string& command);
  [[nodiscard]] fs::path path(const std::string& name) const { return folder_.path() / name; }
  void write_case(const std::string& name, int ranks, const std::string& body) const;
  [[nodiscard]] nlohmann::json read_json(const fs::path& file) const;
  [[nodiscard]] Variables environment() const;
  /// The processes that the test started and that are still alive.
  [[nodiscard]] std::vector<int> survivors() const;
  /// Gives those processes up to 30 s to end.
  void await_no_survivors() const;
  /// Of "mpich" or "openmpi", as mpirepro names it: "MPICH 4.0.2".
  const std::string& version_of(const std::string& mpi);

 private:
  ScratchFolder folder_;
  Arguments shared_memory_;
  Variables versions_;
};

/// A file in /dev/shm that stands for another job's, which shared_file.c opens.
class ForeignFile {
 public:
  ForeignFile();
  ForeignFile(const ForeignFile&) = delete;
  ForeignFile& operator=(const ForeignFile&) = delete;
  /// Fails the test if the file is gone.
  ~ForeignFile();

  /// For the environment of the ranks.
  [[nodiscard]] std::string setting() const { return "FOREIGN_FILE=" + name_; }

 private:
  std::string name_;
};

class OnMpi : public InFolder, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override;

  [[nodiscard]] static std::string mpi() { return GetParam(); }
  [[nodiscard]] static std::string other_mpi() { return mpi() == "mpich" ? "openmpi" : "mpich"; }
  /// `mpirepro ARGUMENTS --mpi ... --json`
  Outcome command(const std::string& arguments);
  /// The options that plant a fault, and keep clear of Open MPI 4.1's real bug in sibling windows.
  std::string planting(const std::string& fault);
  const std::string& version() { return version_of(mpi()); }
  /// Whether a job that does nothing passes under "asan" or "valgrind".
  bool runs_under(const std::string& tool);
  /// Whether to run the checks that need `tool`. If not, marks the test as skipped without ending
  /// it. Always true in CI.
  bool may_use(const std::string& tool);
};

/// Runs each test of an OnMpi suite once on each of these MPIs, as `Suite.Test/mpich`.
#define ON_MPIS(suite, ...)                                         \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(__VA_ARGS__), \
                           [](const auto& mpi) { return mpi.param; })
#define ON_BOTH_MPIS(suite) ON_MPIS(suite, "openmpi", "mpich")

}  // namespace mpirepro::testing
