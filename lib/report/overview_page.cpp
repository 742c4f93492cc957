// The page of a fuzz folder.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/html.h"
#include "report/markup.h"
#include "report/plots.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string listed(const Document& words) {
  return fmt::format("{}", fmt::join(words.get<std::vector<std::string>>(), ", "));
}

/// All that is known of the finding beyond its failure, a sentence a line.
std::string notes_on(const Document& finding) {
  std::vector<std::string> notes;
  const auto add = [&](const char* key, const char* words) {
    if (finding.at(key).is_string()) notes.push_back(words + finding[key].get<std::string>());
  };
  if (finding.at("blame") != "library") add("blame", "Blame: ");
  add("known", "Known as ");
  add("location", "At ");
  for (const auto& [name, value] : finding.at("workaround").items())
    notes.push_back(fmt::format("Cured by {}={}", name, value.get<std::string>()));
  if (finding.at("functions").size() > 1) notes.push_back("In " + listed(finding["functions"]));
  if (!finding.at("special_cases").empty())
    notes.push_back("Same cause: " + listed(finding["special_cases"]));
  return fmt::format("{}", fmt::join(notes, "\n"));
}

std::string findings_section(const char* id, const char* heading, const Document& findings,
                             const fs::path& folder, const Document& default_settings) {
  Table table{{"Finding", "Failure", "Ranks", "Needs", "Notes"}};
  std::vector<std::string> links;
  for (const Document& finding : findings) {
    if (finding.at("default_settings") != default_settings) continue;
    const std::string name = finding.at("name");
    table.rows.push_back({name, finding.at("signature").get<std::string>(),
                          plain_text_of(finding.at("ranks")), listed(finding.at("trigger")),
                          notes_on(finding)});
    links.push_back((folder / "findings" / name / "report.md").lexically_normal());
  }
  if (links.empty()) return "";
  return fmt::format("<h2>{} ({})</h2>\n{}", heading, links.size(), table_of(id, table, links));
}

std::string sweep_section(const Document& stages) {
  Table table{{"Stage", "Covered", "Pass", "Blocked", "Still to try"}};
  for (const Document& stage : stages) {
    table.rows.push_back(
        {stage.at("stage").get<std::string>(),
         fmt::format("{:.0f}%", std::floor(100 * stage.at("share_covered").get<double>())),
         plain_text_of(stage.at("covered")), plain_text_of(stage.at("blocked")),
         plain_text_of(stage.at("open"))});
  }
  return "<h2>What the sweep has covered</h2>\n<p>These are combinations of a call's arguments. A "
         "blocked one fails, or was left out for a known failure.</p>\n" +
         table_of("sweep", table);
}

std::string avoided_section(const Document& avoided) {
  Table table{{"Cases with", "Left out", "Finding"}};
  for (const Document& each : avoided) {
    table.rows.push_back(
        {listed(each.at("trigger")), plain_text_of(each.at("cases")),
         each.at("finding").is_null() ? "none" : each["finding"].get<std::string>()});
  }
  return "<h2>What the latest run avoided</h2>\n" +
         (avoided.empty() ? "<p>Nothing.</p>\n" : table_of("avoided", table));
}

std::string progress_section(const Document& samples) {
  std::string html = "<h2>Progress, over all runs</h2>\n";
  for (const char* name : {"findings", "cases", "features"}) {
    std::vector<Point> points;
    for (const Document& sample : samples)
      points.push_back({sample.at("seconds"), sample.at(name)});
    html += growth_plot(name, points) + "\n";
  }
  return html;
}

}  // namespace

std::string overview_as_html(const Document& overview, const fs::path& folder) {
  const Document& findings = overview.at("findings");
  std::string body =
      findings_section("default", "With default settings", findings, folder, true) +
      findings_section("untried", "Not yet tried without their settings", findings, folder, {}) +
      findings_section("forced", "Only with other settings", findings, folder, false);
  body += overview.at("progress").empty()
              ? "<p>No run has recorded its progress in this folder.</p>\n"
              : sweep_section(overview.at("sweep")) + avoided_section(overview.at("avoided")) +
                    progress_section(overview["progress"]);
  return page("fuzzing " + overview.at("mpi").get<std::string>(),
              overview.at("outcome").get<std::string>(), overview.at("verdict"), body);
}

}  // namespace mpirepro
