#include "report/junit.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/markup.h"

namespace mpirepro {
namespace {

std::string test_element(const TestCase& test, const std::string& suite) {
  const std::string opening =
      fmt::format(R"(    <testcase name="{}" classname="{}")", escaped(test.name), escaped(suite));
  if (test.state == TestCase::State::passed) return opening + "/>\n";
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{3}</{1}>\n    </testcase>\n", opening,
                     test.state == TestCase::State::failed ? "failure" : "skipped",
                     escaped(test.message), escaped(test.text));
}

}  // namespace

std::string junit_report(const std::vector<TestSuite>& suites) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"mpirepro\">\n";
  for (const TestSuite& suite : suites) {
    const auto count = [&](TestCase::State state) {
      return std::ranges::count(suite.tests, state, &TestCase::state);
    };
    xml += fmt::format(
        R"(  <testsuite name="{}" tests="{}" failures="{}" errors="0" skipped="{}" time="{:.1f}">)"
        "\n",
        escaped(suite.name), suite.tests.size(), count(TestCase::State::failed),
        count(TestCase::State::skipped), suite.seconds);
    for (const TestCase& test : suite.tests) xml += test_element(test, suite.name);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace mpirepro
