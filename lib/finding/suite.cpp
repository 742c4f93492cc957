#include "finding/suite.h"

#include <fmt/format.h>

#include <regex>

#include "case/line_reader.h"
#include "failure/stored.h"
#include "finding/finding.h"
#include "finding/script.h"
#include "support/pattern.h"
#include "support/process.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr const char* known_failure_file = "known-failure.txt";
constexpr std::string_view known_failure_preamble =
    R"(# How the program is known to fail, one way a line: [MPI VERSION] KIND in CALL: TITLE
# A wrong-result must be in the same call, and an mpi-error the same error in the same call.
# Damage to memory (canary, heap, asan, valgrind, SIGSEGV, SIGBUS) may show as any other damage.
# A version in affected.txt that has no line here may fail as any line says.
)";
constexpr std::string_view affected_preamble =
    "# The MPI versions on which this test is a known failure, one a line.\n";

struct Keepable {
  Recipe recipe;
  std::string name, mpi;
  int attempts = 1;
  std::string failure;
};

/// The signature of what the program showed, by the folder's report.md; empty if that does not say.
/// The script that will judge the test reads it, so the two cannot disagree.
std::string failure_in_report(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "report.md")) return "";
  const ScratchFolder scratch;
  const fs::path report = fs::absolute(scratch.path() / "report.md");
  write_file(report, normalise_text(read_file(folder / "report.md")));
  const Captured read =
      capture({"awk", "-f", installed_file("suite/check.d/symptoms.awk"), "from=report", report},
              {{"LC_ALL", "C"}});
  if (read.status != 0)
    throw std::runtime_error(fmt::format("keep needs awk, which failed: {}", trim(read.output)));
  return trim(read.output);
}

/// The finding's own signature may be that of a sharper instrument, which run.sh does not use.
std::string failure_of_repro(const Document& found, const fs::path& folder) {
  const Document shown = found.value("repro_shows", Document());
  if (shown.is_null()) {
    const std::string reported = failure_in_report(folder);
    return reported.empty() ? found.at("signature").get<std::string>() : reported;
  }
  const Document& operation = shown.at("operation");
  const std::string call = operation.is_null() ? "" : operation.get<std::string>();
  return fmt::format("{}{}: {}", shown.at("kind").get<std::string>(),
                     call.empty() ? "" : " in " + call, shown.at("title").get<std::string>());
}

Keepable read_summary(const fs::path& folder) {
  const Document found = read_finding(folder);
  if (found.contains("command")) {
    throw std::invalid_argument(
        "this finding is of a command, so it has no repro.c to keep; record the program with watch "
        "--record, and shrink that");
  }
  try {
    if (found.at("blame") == "program") {
      throw std::invalid_argument(
          "this finding blames the program, so no library can pass it; it would make no regression "
          "test");
    }
    const Recipe recipe = read_recipe(found);
    const double rate =
        found.at("failures").get<double>() / std::max(found.at("trials").get<int>(), 1);
    const std::string words = fmt::format("{}-{}", replace_all(found.at("operation"), "MPI_", ""),
                                          found.at("kind").get<std::string>());
    // A test that wrongly reports a fix is a nuisance. So it gets enough launches to miss the
    // failure only once in 10,000 runs, even at 0.7 of the measured rate.
    return {recipe, std::regex_replace(lower_case(words), pattern_of("[^a-z0-9]+"), "-"),
            found.at("mpi"), trials_to_trust(0.7 * rate, 1e-4),
            trim(first_lines(failure_of_repro(found, folder), 1))};
  } catch (const Document::exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is not a whole finding: {}", folder.string(), error.what()));
  }
}

/// The opening comment names an MPI version, so it is no part of a program's identity.
std::string code_of(const fs::path& folder) {
  const std::string source = normalise_text(read_file(folder / "repro.c"));
  return source.substr(std::min(source.find("#include"), source.size()));
}

/// The lines of a list that a user may edit, as check.sh reads them.
Arguments list_entries(const fs::path& list) {
  Arguments entries;
  if (!fs::exists(list)) return entries;
  for (const std::string& line : split(normalise_text(read_file(list)), "\n")) {
    if (std::string entry = trim(line.substr(0, line.find('#'))); !entry.empty())
      entries.push_back(std::move(entry));
  }
  return entries;
}

void add_to_list(const fs::path& list, std::string_view preamble, const std::string& entry) {
  for (const std::string& listed : list_entries(list)) {
    if (lower_case(listed) == lower_case(entry)) return;
  }
  std::string text = fs::exists(list) ? normalise_text(read_file(list)) : std::string(preamble);
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  write_file(list, text + entry + "\n");
}

void add_known_failure(const fs::path& test, const std::string& mpi, const std::string& failure) {
  add_to_list(test / known_failure_file, known_failure_preamble,
              mpi.empty() ? failure : fmt::format("[{}] {}", mpi, failure));
}

/// Gives each test of format 1 the failure in its report. Returns those whose report has none.
std::vector<fs::path> add_reported_failures(const fs::path& suite) {
  std::vector<fs::path> without_failure;
  for (const auto& entry : fs::directory_iterator(suite)) {
    const fs::path& test = entry.path();
    std::error_code unreadable;
    if (!fs::exists(test / "affected.txt", unreadable) || !fs::exists(test / "repro.c") ||
        fs::exists(fs::symlink_status(test / known_failure_file)))
      continue;
    const std::string failure = failure_in_report(test);
    if (failure.empty()) {
      without_failure.push_back(test);
      continue;
    }
    static const std::regex opening =
        pattern_of(R"(\nOn \d+ rank.{0,40}? with (.{1,100}), the program below)");
    const std::string report = normalise_text(read_file(test / "report.md"));
    std::smatch found_on;
    std::regex_search(report, found_on, opening);
    add_known_failure(test, found_on.str(1), failure);
  }
  std::sort(without_failure.begin(), without_failure.end());
  return without_failure;
}

}  // namespace

Arguments affected_versions(const fs::path& test) { return list_entries(test / "affected.txt"); }

std::vector<Failure> known_failures(const fs::path& test) {
  static const std::regex form = pattern_of(R"((?:\[[^\]]*\] *)?([a-z-]+)(?: in (\S+))?: (.*))");
  std::vector<Failure> failures;
  for (const std::string& line : list_entries(test / known_failure_file)) {
    std::smatch match;
    if (!std::regex_match(line, match, form)) {
      throw std::invalid_argument(
          fmt::format("{}: '{}' is no failure", (test / known_failure_file).string(), line));
    }
    failures.push_back(read_failure(
        {{"kind", match.str(1)}, {"operation", match.str(2)}, {"title", match.str(3)}}));
  }
  return failures;
}

Kept keep_finding(const fs::path& finding, const fs::path& suite, std::string name) {
  const Keepable summary = read_summary(finding);
  const std::string code = code_of(finding);
  const std::string script =
      run_script(summary.recipe, {.wrapper = "mpicc", .launcher = "mpiexec"});
  const auto holds_another = [&](const fs::path& test) {
    const auto launch_line = [](const std::string& text) {
      return split("#\n" + normalise_text(text), "\n").back();
    };
    return fs::exists(test) && !(fs::exists(test / "affected.txt") && code_of(test) == code &&
                                 launch_line(read_file(test / "run.sh")) == launch_line(script));
  };
  if (name.empty())
    name = holds_another(suite / summary.name)
               ? summary.name + "-" + digest(code + script).substr(0, 6)
               : summary.name;
  if (!std::regex_match(name, pattern_of("[A-Za-z0-9][A-Za-z0-9_-]{0,99}"))) {
    throw std::invalid_argument(
        fmt::format("'{}' cannot name a test; use letters, digits, '-' and '_'", name));
  }
  const fs::path test = suite / name;
  if (holds_another(test))
    throw std::invalid_argument(
        fmt::format("{} holds another test; choose another --name", test.string()));
  std::map<std::string, std::string> files = {
      {"run.sh", script}, {"attempts.txt", fmt::format("{}\n", summary.attempts)}};
  for (const char* file : {"case.mpir", "repro.c", "report.md"})
    files[file] = read_file(finding / file);

  Kept kept{test, summary.mpi, summary.failure, install_suite_scripts(suite),
            add_reported_failures(suite)};
  if (fs::create_directory(test)) {
    for (const auto& [file, content] : files) write_file(test / file, content, file == "run.sh");
  }
  add_known_failure(test, summary.mpi, summary.failure);
  add_to_list(test / "affected.txt", affected_preamble, summary.mpi);
  std::erase(kept.without_failure, test);
  return kept;
}

}  // namespace mpirepro
