// Results in JUnit's XML, which CI servers show.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mpirepro {

struct TestCase {
  enum class State : std::uint8_t { passed, failed, skipped };
  std::string name;
  State state = State::passed;
  std::string message = {};  ///< one line: how it failed, or why it was skipped
  std::string text = {};
};

struct TestSuite {
  std::string name;
  double seconds = 0;
  std::vector<TestCase> tests = {};
};

std::string junit_report(const std::vector<TestSuite>& suites);

}  // namespace mpirepro
