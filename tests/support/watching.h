// A fixture for the tests that build a program and watch it.
#pragma once

#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {

class WithPrograms : public OnMpi {
 protected:
  /// `source` is under tests/.
  void build(const std::string& source, const std::string& name, const std::string& flags = "") {
    const Outcome built = shell(fmt::format("{}.{} -g -pthread {} -o {} {}",
                                            source.ends_with(".c") ? "mpicc" : "mpif90", mpi(),
                                            flags, name, shell_quote(TESTS_FOLDER "/" + source)));
    ASSERT_EQ(built.status, 0) << built;
  }

  Outcome with_program(const std::string& arguments, const std::string& program) {
    return shell(fmt::format("mpirepro {} --mpi {} --json -- {}", arguments, mpi(), program));
  }
};

inline nlohmann::json section_of(const nlohmann::json& report, const std::string& id) {
  return report.at(id.starts_with('H') ? "hypotheses" : "others")
      .value(id, nlohmann::json{{"count", 0}, {"examples", ""}});
}

inline std::string examples_of(const Outcome& watched, const std::string& id) {
  return section_of(watched.json(), id)["examples"].dump();
}

}  // namespace mpirepro::testing
