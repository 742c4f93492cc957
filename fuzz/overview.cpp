#include "fuzz/overview.h"

#include <fmt/format.h>

#include "finding/finding.h"
#include "fuzz/history.h"
#include "fuzz/variants.h"
#include "report/html.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

Document entry_for(const fs::path& folder) {
  Document entry = {{"name", folder.filename().string()}};
  read_document(folder / "finding.json", finding_format, [&](const Document& found) {
    const Document workaround = found.value("workaround", Document());
    entry.update({{"signature", found.at("signature").get<std::string>()},
                  {"ranks", found.at("ranks").get<int>()},
                  {"blame", found.at("blame").get<std::string>()},
                  {"trigger", found.value("trigger", Tags())},
                  {"functions", found.value("also", Variants())["function"]},
                  {"workaround", workaround.is_null() ? Variables() : workaround.get<Variables>()},
                  {"is_surveyed", !found.contains("awaits_survey")}});
    // A finding of the first release has none of these.
    for (const char* key : {"default_settings", "location", "known"})
      entry[key] = found.value(key, Document());
  });
  entry["special_cases"] = Document::array();
  for (const fs::path& special : findings_in(folder / special_cases_folder))
    entry["special_cases"].push_back(special.filename().string());
  return entry;
}

std::string verdict_of(const Document& overview) {
  const Document& findings = overview["findings"];
  std::string text = counted(std::ssize(findings), "finding");
  if (!findings.empty()) {
    text += fmt::format(", {} with default settings",
                        std::ranges::count_if(findings, [](const Document& finding) {
                          return finding["default_settings"] == true;
                        }));
  }
  if (const Document& progress = overview["progress"]; !progress.empty()) {
    text += fmt::format(", from {} in {:.0f} s", counted(progress.back()["cases"], "case"),
                        progress.back()["seconds"].get<double>());
  }
  if (const auto pending = std::ssize(overview["pending"]); pending > 0)
    text += fmt::format("; {} not yet proven", counted(pending, "more failure"));
  if (const auto unproven = std::ssize(overview["unproven"]); unproven > 0)
    text += fmt::format("; {} that no proof could show", counted(unproven, "failure"));
  return text + ".";
}

Document findings_default_first(const Folders& folders) {
  std::multimap<int, Document> by_weight;
  for (const fs::path& folder : findings_in(folders.findings)) {
    const Document entry = entry_for(folder);
    const Document& fails = entry["default_settings"];
    by_weight.emplace(fails == true ? 0 : fails.is_null() ? 1 : 2, entry);
  }
  Document findings = Document::array();
  for (const auto& [weight, entry] : by_weight) findings.push_back(entry);
  return findings;
}

}  // namespace

Document overview_of(const Folders& folders) {
  Document overview = {{"mpi", mpi_of(folders)}, {"findings", findings_default_first(folders)}};
  for (const fs::path& folder : {folders.pending, folders.unproven}) {
    Document& names = overview[folder.filename().string()] = Document::array();
    for (const fs::path& file : files_in(folder, ".mpir"))
      names.push_back(file.filename().string());
  }
  overview.update(read_history(folders));
  overview.erase("format");
  const Document& progress = overview["progress"];
  const bool has_failed = !overview["findings"].empty() || !overview["pending"].empty();
  const bool has_passed = overview["unproven"].empty() && overview["unreplayed"] == 0 &&
                          !progress.empty() && progress.back()["cases"] > 0;
  const Outcome outcome = has_failed   ? Outcome::fail
                          : has_passed ? Outcome::pass
                                       : Outcome::inconclusive;
  const std::string verdict = verdict_of(overview);
  overview.update({{"outcome", name_of(outcome)}, {"verdict", verdict}});
  return overview;
}

void write_overview_page(const Folders& folders, const Document& overview) {
  const std::string name = folders.overview.filename();
  OwnFiles(folders.root, "fuzz", {name}, [](const fs::path&) {
    return false;
  }).write(name, overview_as_html(overview, "."));
}

}  // namespace mpirepro::fuzz
