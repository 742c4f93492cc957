#include "check/render.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "finding/report.h"
#include "report/junit.h"
#include "report/table.h"
#include "support/process.h"
#include "support/text.h"

namespace mpirepro::check {
namespace {

/// One bug, on each of the MPIs. It is null on one whose sweep did not meet it.
struct Row {
  const Document* failing = nullptr;  ///< on the first MPI that has it
  std::vector<const Document*> cells;
};

bool fails(const Document* bug) { return bug != nullptr && bug->at("outcome") == "fail"; }

std::string settings_text(const Document& settings) {
  return describe(Workaround{.env = settings.get<Variables>()});
}

/// Of the bugs that some MPI has: first the catalogue's that need no setting, and last the sweep's.
std::vector<Row> rows_of(const Document& mpis) {
  std::vector<Row> rows;
  std::map<std::string, std::size_t> row_of;
  for (std::size_t column = 0; column < mpis.size(); ++column) {
    for (const Document& bug : mpis[column].at("bugs")) {
      const auto [known, is_new] = row_of.try_emplace(bug.at("name"), rows.size());
      if (is_new) rows.push_back({nullptr, std::vector<const Document*>(mpis.size())});
      Row& row = rows[known->second];
      row.cells[column] = &bug;
      if (row.failing == nullptr && fails(&bug)) row.failing = &bug;
    }
  }
  std::erase_if(rows, [](const Row& row) { return row.failing == nullptr; });
  std::ranges::stable_sort(rows, {}, [](const Row& row) {
    return std::pair(row.failing->at("in_catalogue") == false, !row.failing->at("needs").empty());
  });
  return rows;
}

std::string cell_of(const Document* bug) {
  if (bug == nullptr) return "-";
  if (!fails(bug)) return bug->at("outcome") == "pass" ? "ok" : "skipped";
  return bug->value("new", false) ? "FAILS, NEW" : "FAILS";
}

/// What a user can do about the failing bug, a sentence a line.
Arguments remarks_on(const Document& bug) {
  Arguments lines;
  std::string seen = "Seen as " + bug.at("detail").get<std::string>();
  if (bug.at("nodes") > 1) seen += fmt::format(", across {} nodes", plain_text_of(bug["nodes"]));
  if (!bug.at("needs").empty()) seen += ", with " + settings_text(bug["needs"]);
  lines.push_back(seen);
  if (!bug.value("is_as_known", true))
    lines.emplace_back("That is not how this program is known to fail, so it may be another bug.");
  if (bug.contains("case")) {
    lines.emplace_back(
        "It is from the sweep, and may share a cause with another. To learn more, shrink it:");
    for (const std::string& line : split(bug["case"].get<std::string>(), "\n"))
      lines.push_back("  " + line);
    return lines;
  }
  const Document& settings = bug.at("workaround");
  if (!settings.is_null())
    lines.push_back("Workaround, which passes here: export " + settings_text(settings));
  lines.push_back("Workaround in the program: " + bug.at("advice").get<std::string>());
  if (!bug.at("report").is_null()) lines.push_back("Reported: " + bug["report"].get<std::string>());
  return lines;
}

/// The MPIs of one row may have different workarounds.
std::string remarks_under(const Row& row, const Document& mpis) {
  std::map<Arguments, Arguments> versions_by_remarks;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (fails(row.cells[column]))
      versions_by_remarks[remarks_on(*row.cells[column])].push_back(mpis[column].at("mpi"));
  }
  std::string text = fmt::format("    {}\n", row.failing->at("summary").get<std::string>());
  const bool do_differ = versions_by_remarks.size() > 1;
  for (const auto& [lines, versions] : versions_by_remarks) {
    if (do_differ) text += fmt::format("    On {}:\n", fmt::join(versions, ", "));
    for (const std::string& line : lines) text += (do_differ ? "      " : "    ") + line + "\n";
  }
  return text;
}

/// Why the sweep did not get to its end; empty if it did.
std::string stop_of(const Document& sweep) {
  if (sweep.at("trouble").is_string()) return sweep["trouble"];
  return sweep.at("is_out_of_time") == true ? "the time was up; --time gives it more" : "";
}

std::string summary_of(const Document& mpi) {
  std::map<std::string, int> known;
  std::string skipped;
  int swept = 0;
  Arguments new_bugs;
  bool has_baseline = false;
  for (const Document& bug : mpi.at("bugs")) {
    const std::string name = bug.at("name");
    ++(bug.at("in_catalogue") == true ? known[bug.at("outcome")] : swept);
    has_baseline = has_baseline || bug.contains("new");
    if (bug.value("new", false)) new_bugs.push_back(name);
    if (bug["outcome"] == "skipped")
      skipped += fmt::format("  skipped {}: {}\n", name, bug.at("detail").get<std::string>());
  }
  const Document& sweep = mpi.at("sweep");
  std::string text = fmt::format(
      "{} has {} of the {} known bugs that could be tried.\n{}  The sweep passed {}, and met {}.\n",
      mpi.at("mpi").get<std::string>(), known["fail"], known["fail"] + known["pass"], skipped,
      counted(sweep.at("passed"), "case"), counted(swept, "other failure"));
  if (sweep.at("left_out") > 0)
    text += fmt::format("  It left out {} that resemble a failure.\n",
                        counted(sweep["left_out"], "combination"));
  if (const std::string stop = stop_of(sweep); !stop.empty())
    text += fmt::format("  It stopped early: {}\n", stop);
  if (sweep.at("dismissed") > 0)
    text += fmt::format("  {} could not be reproduced by one case; try mpirepro fuzz.\n",
                        counted(sweep["dismissed"], "more failure"));
  if (!mpi.at("settings").empty())
    text += fmt::format("  All ran with your {}\n", settings_text(mpi["settings"]));
  if (!has_baseline) return text;
  return text + (new_bugs.empty()
                     ? "  None is new since the baseline.\n"
                     : fmt::format("  Not in the baseline: {}\n", fmt::join(new_bugs, ", ")));
}

}  // namespace

std::string as_table(const Document& result) {
  const Document& mpis = result.at("mpis");
  const std::vector<Row> rows = rows_of(mpis);
  Table table{{"Bug"}};
  for (const Document& mpi : mpis) table.heads.push_back(mpi.at("mpi"));
  for (const Row& row : rows) {
    table.rows.push_back({row.failing->at("name").get<std::string>()});
    std::ranges::transform(row.cells, std::back_inserter(table.rows.back()), cell_of);
  }
  const Arguments lines = split(aligned(table), "\n");
  std::string text = rows.empty() ? "" : lines.front() + "\n";
  for (std::size_t k = 0; k < rows.size(); ++k)
    text += lines.at(k + 1) + "\n" + remarks_under(rows[k], mpis);
  for (const Document& mpi : mpis) text += (text.empty() ? "" : "\n") + summary_of(mpi);
  return text;
}

std::string as_junit(const Document& result) {
  std::vector<TestSuite> suites;
  for (const Document& mpi : result.at("mpis")) {
    TestSuite suite{mpi.at("mpi"), mpi.at("seconds")};
    for (const Document& bug : mpi.at("bugs")) {
      TestCase test{bug.at("name")};
      if (fails(&bug)) {
        test.state = TestCase::State::failed;
        test.message = bug.at("summary");
        test.text = fmt::format("{}", fmt::join(remarks_on(bug), "\n"));
      } else if (bug.at("outcome") == "skipped") {
        test.state = TestCase::State::skipped;
        test.message = bug.at("detail");
      }
      suite.tests.push_back(std::move(test));
    }
    const std::string stop = stop_of(mpi.at("sweep"));
    suite.tests.push_back({"the whole sweep",
                           stop.empty() ? TestCase::State::passed : TestCase::State::skipped,
                           stop});
    suites.push_back(std::move(suite));
  }
  return junit_report(suites);
}

}  // namespace mpirepro::check
