// A script may be replaced only if mpirepro wrote it. The suite keeps the digest of every script
// that it was given, so any other content is the user's. Line ends and a byte order mark do not
// count, because a checkout or an editor changes them unasked.
#include "finding/suite_scripts.h"

#include <fmt/format.h>

#include <array>
#include <regex>

#include "case/line_reader.h"
#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr int suite_format = 2;

/// Each comes after those that it uses, so an interrupted update leaves a suite that works.
constexpr std::array suite_scripts = {"check.d/made_files.h",
                                      "check.d/note.c",
                                      "check.d/compile.sh",
                                      "check.d/launch.sh",
                                      "check.d/rank.sh",
                                      "check.d/same.awk",
                                      "check.d/start.c",
                                      "check.d/symptoms.awk",
                                      "probe.c",
                                      "yield.c",
                                      "check.sh",
                                      "CMakeLists.txt"};

constexpr const char* digests_file = "check.d/digests.txt";
constexpr std::string_view digests_preamble =
    "# The scripts that mpirepro wrote here. `keep` replaces no script that is not listed.\n";

/// A suite of format 1 has no list of digests. These are all the scripts that one can hold.
constexpr std::string_view format1_digests = R"(07ace068c47d208c CMakeLists.txt
d9790988d26f826e check.sh
1fe08e0849b5bb0d check.sh
b16488fdd35bef5b check.sh
24b573b27ead6955 check.sh
1c7fea6b430330a9 probe.c
586e930ab65a4d37 probe.c
b028e4419dc6824e yield.c
)";

std::string text_if_any(const fs::path& file) {
  return fs::is_regular_file(file) ? normalise_text(read_file(file)) : "";
}

std::string digest_line(const std::string& name, const std::string& text) {
  return fmt::format("{} {}\n", digest(text), name);
}

/// The format that the folder's CMakeLists.txt states, or 0 if the folder is no suite.
int format_of_suite(const fs::path& suite) {
  static const std::regex marker = pattern_of(R"(# MPI regression suite, format (\d{1,6})\.)");
  const std::string lists = text_if_any(suite / "CMakeLists.txt");
  std::smatch match;
  return std::regex_search(lists, match, marker) ? std::stoi(match[1]) : 0;
}

}  // namespace

ScriptChanges install_suite_scripts(const fs::path& suite) {
  const int format = format_of_suite(suite);
  if (format > suite_format) {
    throw std::invalid_argument(fmt::format(
        "{} is a suite of format {}, and this mpirepro knows those up to {}; use a newer one",
        suite.string(), format, suite_format));
  }
  const std::string listed = text_if_any(suite / digests_file);
  std::string digests = listed.empty() ? std::string(digests_preamble) : trim(listed) + "\n";
  ScriptChanges changes;
  std::vector<std::pair<std::string, std::string>> to_write;
  for (const std::string name : suite_scripts) {
    const std::string current = read_file(installed_file("suite/" + name));
    if (const std::string line = digest_line(name, current); !includes(digests, line))
      digests += line;
    const fs::file_status status = fs::symlink_status(suite / name);
    if (fs::exists(status)) {
      const std::string present = text_if_any(suite / name);
      if (present == current) continue;
      const std::string line = digest_line(name, present);
      // A link is the user's, whatever it leads to.
      const bool is_ours = fs::is_regular_file(status) &&
                           (includes(digests, line) || includes(format1_digests, line));
      (is_ours ? changes.updated : changes.edited).push_back(name);
      if (!is_ours) continue;
    }
    to_write.emplace_back(name, current);
  }
  if (format == 0 && !changes.edited.empty()) {
    throw std::invalid_argument(
        fmt::format("{} is not a regression suite's; give --into a folder of its own, and add that "
                    "with add_subdirectory",
                    (suite / changes.edited.back()).string()));
  }
  make_folder(suite);
  make_folder(suite / "check.d");
  if (digests != listed) write_file(suite / digests_file, digests);
  for (const auto& [name, text] : to_write) write_file(suite / name, text, name.ends_with(".sh"));
  return changes;
}

}  // namespace mpirepro
