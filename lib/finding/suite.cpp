#include "finding/suite.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "case/line_reader.h"
#include "finding/finding.h"
#include "finding/script.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using json = nlohmann::ordered_json;

constexpr std::string_view suite_marker = "# MPI regression suite, format 1.";

struct Summary {
  Recipe recipe;
  std::string name, mpi;
  int attempts = 1;
};

Summary read_summary(const fs::path& folder) {
  const json found = read_finding(folder);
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
    const Recipe recipe{
        found.at("ranks"),
        {found.at("cflags"), found.at("env"), found.at("malloc_checks"), found.at("valgrind")},
        found.at("preloads"),
        found.at("timeout"),
        found.value("ranks_per_node", 0),
        found.value("launcher", Arguments())};
    const double rate =
        found.at("failures").get<double>() / std::max(found.at("trials").get<int>(), 1);
    const std::string words = fmt::format("{}-{}", replace_all(found.at("operation"), "MPI_", ""),
                                          found.at("kind").get<std::string>());
    // However sure the failure looked, a test that wrongly reports a fix is a nuisance.
    return {recipe, std::regex_replace(lower_case(words), std::regex("[^a-z0-9]+"), "-"),
            found.at("mpi"), trials_to_trust(0.7 * rate, 1e-4)};
  } catch (const json::exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is not a whole finding: {}", folder.string(), error.what()));
  }
}

/// The opening comment names an MPI version, so it is no part of a program's identity.
std::string code_of(const fs::path& folder) {
  const std::string source = normalise_text(read_file(folder / "repro.c"));
  return source.substr(std::min(source.find("#include"), source.size()));
}

void lay_out_suite(const fs::path& suite) {
  const fs::path lists = suite / "CMakeLists.txt";
  if (fs::exists(lists) && !includes(read_file(lists), suite_marker)) {
    throw std::invalid_argument(
        fmt::format("{} is not a regression suite's; give --into a folder of its own, and add that "
                    "with add_subdirectory",
                    lists.string()));
  }
  fs::create_directories(suite);
  for (const std::string name : {"CMakeLists.txt", "check.sh", "probe.c", "yield.c"}) {
    if (!fs::exists(suite / name))
      write_file(suite / name, read_file(installed_file("suite/" + name)), name.ends_with(".sh"));
  }
}

}  // namespace

Kept keep_finding(const fs::path& finding, const fs::path& suite, std::string name) {
  const Summary summary = read_summary(finding);
  const std::string code = code_of(finding);
  const std::string script =
      run_script(summary.recipe, {.wrapper = "mpicc", .launcher = "mpiexec"});
  const auto holds_another = [&](const fs::path& test) {
    const auto launch_line = [](const std::string& text) { return split(text, "\r\n").back(); };
    return fs::exists(test) &&
           !(fs::exists(test / "affected.txt") && code_of(test) == code &&
             launch_line("#\n" + read_file(test / "run.sh")) == launch_line(script));
  };
  if (name.empty())
    name = holds_another(suite / summary.name)
               ? summary.name + "-" + digest(code + script).substr(0, 6)
               : summary.name;
  if (!std::regex_match(name, std::regex("[A-Za-z0-9][A-Za-z0-9_-]{0,99}"))) {
    throw std::invalid_argument(
        fmt::format("'{}' cannot name a test; use letters, digits, '-' and '_'", name));
  }
  const fs::path test = suite / name;
  if (holds_another(test))
    throw std::invalid_argument(
        fmt::format("{} holds another test; choose another --name", test.string()));
  lay_out_suite(suite);

  std::string affected = "# The MPI versions on which this test is a known failure, one a line.\n";
  if (fs::exists(test)) {
    affected = trim(normalise_text(read_file(test / "affected.txt"))) + "\n";
  } else {
    std::map<std::string, std::string> files = {
        {"run.sh", script}, {"attempts.txt", fmt::format("{}\n", summary.attempts)}};
    for (const char* file : {"case.mpir", "repro.c", "report.md"})
      files[file] = read_file(finding / file);
    fs::create_directory(test);
    for (const auto& [file, content] : files) write_file(test / file, content, file == "run.sh");
  }
  const Arguments versions = split(affected, "\n");
  if (std::find(versions.begin(), versions.end(), summary.mpi) == versions.end())
    affected += summary.mpi + "\n";
  write_file(test / "affected.txt", affected);
  return {test, summary.mpi};
}

}  // namespace mpirepro
