#include "fuzz_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "report/junit.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

Arguments as_names(const auto& paths) { return {paths.begin(), paths.end()}; }

std::string lines_on_finding(const Json& finding) {
  std::string text =
      fmt::format("    {}, on {}{}; blame: {}\n", finding["signature"].get<std::string>(),
                  counted(finding["ranks"], "rank"),
                  finding["default_settings"] == true ? " with default settings" : "",
                  finding["blame"].get<std::string>());
  if (finding["known"].is_string())
    text += fmt::format("    this is known, as {}\n", finding["known"].get<std::string>());
  if (finding["location"].is_string())
    text += fmt::format("    in {}\n", finding["location"].get<std::string>());
  for (const std::string& special : finding["special_cases"].get<Arguments>())
    text += fmt::format("    with the special case {}\n", special);
  if (finding["is_surveyed"] == false)
    text += "    proven; the next run tries other MPIs and looks for a workaround\n";
  return text;
}

std::string search_text(const fuzz::Statistics& total) {
  std::string text;
  if (total.unreplayed > 0) {
    text += fmt::format(
        "{} did not show alone; a longer --time would replay the cases that went before.\n",
        counted(total.unreplayed, "failure"));
  }
  const fuzz::Tally sweep = total.sweep();
  text += fmt::format(
      "The sweep has covered {:.0f}% of its combinations: {} pass, {} are blocked, {} are "
      "still to try.\n",
      std::floor(100 * sweep.share_covered()), sweep.covered, sweep.blocked, sweep.open);
  if (!total.avoided.empty()) text += "Left out, to keep away from known failures:\n";
  for (const fuzz::Avoided& avoided : total.avoided)
    text += fmt::format("  {} with {}\n", counted(avoided.cases, "case"),
                        fmt::join(avoided.trigger, ", "));
  return text;
}

}  // namespace

std::string status_line(const fuzz::Result& now) {
  const fuzz::Statistics& total = now.total;
  std::string line = fmt::format("{}, {:.0f}/s, ", counted(total.executions, "case"), now.rate);
  if (total.is_sweeping)
    line += fmt::format("{:.0f}% swept, ", 100 * total.sweep().share_covered());
  if (const auto [unit, reached] = total.coverage; unit != Coverage::Unit::none)
    line += counted(reached, unit == Coverage::Unit::edge ? "edge" : "function") + ", ";
  return line + fmt::format("{} features, {}{}{}", total.features,
                            counted(std::ssize(now.findings), "finding"),
                            now.doing.empty() ? "" : "; ", now.doing);
}

std::string failures_text(const Json& overview, const fuzz::Folders& folders) {
  std::string text;
  for (const Json& finding : overview["findings"]) {
    text +=
        fmt::format("  {}\n{}", (folders.findings / finding["name"].get<std::string>()).string(),
                    lines_on_finding(finding));
  }
  for (const std::string& name : overview["pending"].get<Arguments>()) {
    text += fmt::format("  {}\n    fails, and is not yet proven; the next run takes it up\n",
                        (folders.pending / name).string());
  }
  for (const std::string& name : overview["unproven"].get<Arguments>()) {
    text += fmt::format("  {}\n    failed, but too rarely, or not as a C program\n",
                        (folders.unproven / name).string());
  }
  return text;
}

std::string summary_of(fuzz::Result result, const fuzz::Folders& folders, const NewBugs& new_bugs) {
  result.doing.clear();
  result.total.is_sweeping = false;
  std::string text = fmt::format("{} in {:.0f} s\n", status_line(result), result.seconds) +
                     failures_text(result.overview, folders) + search_text(result.total);
  if (result.has_page) text += fmt::format("The overview is {}\n", folders.overview.string());
  if (!new_bugs) return text;
  return text + (new_bugs->empty() ? "Nothing is new since the baseline.\n"
                                   : fmt::format("Not in the baseline:\n  {}\n",
                                                 fmt::join(as_names(*new_bugs), "\n  ")));
}

Json as_json(const fuzz::Result& result, std::uint64_t seed, const NewBugs& new_bugs) {
  const fuzz::Statistics& total = result.total;
  const auto reached = [&](Coverage::Unit unit) {
    return total.coverage.unit == unit ? Json(total.coverage.reached) : Json();
  };
  Json avoided = Json::array();
  for (const fuzz::Avoided& each : total.avoided) avoided.push_back(stored_form(each));
  Json object = {{"executions", total.executions},
                 {"calls", total.calls},
                 {"bytes", total.bytes},
                 {"seconds", result.seconds},
                 {"findings", as_names(result.findings)},
                 {"pending", as_names(result.pending)},
                 {"unproven", as_names(result.unproven)},
                 {"seed", seed},
                 {"rate", result.rate},
                 {"seconds_in_triage", total.seconds_in_triage},
                 {"functions", reached(Coverage::Unit::function)},
                 {"edges", reached(Coverage::Unit::edge)},
                 {"features", total.features},
                 {"sweep", stored_form(total.sweep())},
                 {"avoided", avoided},
                 {"dismissed", total.dismissed},
                 {"unreplayed", total.unreplayed},
                 {"inconclusive", total.inconclusive},
                 {"interrupted", result.interrupted}};
  if (new_bugs) object["new"] = as_names(*new_bugs);
  return object;
}

std::string as_junit(const fuzz::Result& result, const fuzz::Folders& folders,
                     const NewBugs& new_bugs) {
  using enum TestCase::State;
  const Json& overview = result.overview;
  TestSuite suite{overview["mpi"], result.seconds};
  const bool is_settled = result.has_run() && result.total.unreplayed == 0;
  suite.tests.push_back({"the run", is_settled ? passed : skipped,
                         "it was interrupted, ran no case, or had no time to replay a failure"});
  const auto add = [&](const fs::path& path, const std::string& message, const std::string& text) {
    const bool is_new = !new_bugs || new_bugs->contains(path);
    suite.tests.push_back({path.filename(), is_new ? failed : skipped,
                           (is_new ? "" : "in the baseline: ") + message, text});
  };
  for (const Json& finding : overview["findings"]) {
    const fs::path folder = folders.findings / finding["name"].get<std::string>();
    add(folder, finding["signature"], folder.string() + "\n" + lines_on_finding(finding));
  }
  for (const fs::path& file : result.pending)
    add(file, "fails, and is not yet proven", read_file(file));
  for (const fs::path& file : result.unproven)
    suite.tests.push_back(
        {file.filename(), skipped, "failed, but too rarely, or not as a C program"});
  return junit_report({suite});
}

}  // namespace mpirepro::cli
