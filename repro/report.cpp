// mpirepro report
#include <fmt/format.h>

#include "cli.h"
#include "diagnose/watched.h"
#include "fuzz/overview.h"
#include "fuzz_text.h"
#include "lorlog/lines.h"
#include "lorlog/log.h"
#include "report/html.h"
#include "report/render.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

Status report_finding(const CLI::App& command, const fs::path& folder, const std::string& html) {
  const std::string source = fs::exists(folder / "repro.c") ? read_file(folder / "repro.c") : "";
  std::string line;
  std::string page;
  const Json finding =
      read_document(folder / "finding.json", finding_format, [&](const Json& found) {
        line =
            fmt::format("{}, on {}; blame: {}\n", found.at("signature").get<std::string>(),
                        counted(found.at("ranks"), "rank"), found.at("blame").get<std::string>());
        if (!html.empty()) page = finding_as_html(found, source);
      });
  if (!html.empty()) write_output(html, page);
  if (html != "-") wants_json(command) ? print_json(finding) : fmt::print("{}", line);
  return failure_found;
}

Status report_campaign(const CLI::App& command, const fuzz::Folders& folders,
                       const std::string& html) {
  const Json overview = fuzz::overview_of(folders);
  const std::string text =
      fmt::format("{}: {}\n{}", overview["mpi"].get<std::string>(),
                  overview["verdict"].get<std::string>(), failures_text(overview, folders));
  if (html != "-") wants_json(command) ? print_json(overview) : fmt::print("{}", text);
  const auto page = [&] {
    try {
      return overview_as_html(overview,
                              fs::proximate(folders.root, fs::absolute(html).parent_path()));
    } catch (const Json::exception& error) {
      throw std::invalid_argument(
          fmt::format("{} is garbled: {}", folders.history.string(), error.what()));
    }
  };
  if (!write_also(html, page)) return inconclusive;
  return status_of(overview);
}

}  // namespace

void ReportChoices::add_to(CLI::App& command) {
  command
      .add_option("--expect-size", expected_size,
                  "The most ranks that a voting communicator should have (H1)")
      ->check(CLI::Range(1, INT32_MAX));
  command.add_option("--html", html, "Also write the report as one self-contained page")
      ->type_name("FILE");
  command.add_flag("--all-calls", all_calls,
                   "List every call on that page, however many there are");
}

ReportOptions ReportChoices::options() const { return {expected_size, !html.empty(), all_calls}; }

Status ReportChoices::show(const CLI::App& command, const Diagnosis& diagnosis,
                           const Json& more) const {
  Json object = as_json(diagnosis);
  object.update(more);
  // First, so that a page which cannot be written does not lose the report.
  if (html != "-") wants_json(command) ? print_json(object) : fmt::print("{}", as_text(diagnosis));
  if (!write_also(html, [&] { return as_html(diagnosis); })) return inconclusive;
  return status_of(diagnosis.outcome());
}

Action define_report(CLI::App& command) {
  struct Options {
    std::string input;
    ReportChoices report;
  };
  const auto options = std::make_shared<Options>();
  command
      .add_option(
          "input", options->input,
          "A LOR_bug log (- for standard input), the folder of a watch or a fuzz, or a finding")
      ->required();
  options->report.add_to(command);
  return [&command, options] {
    const std::string& input = options->input;
    const ReportChoices& report = options->report;
    std::error_code error;
    protect_inputs("--html", report.html, {input == "-" ? "/dev/stdin" : input});
    protect_folder("--html", report.html, input);
    if (input != "-" && fs::is_directory(input, error)) {
      if (fs::exists(fs::path(input) / "finding.json"))
        return report_finding(command, input, report.html);
      if (fuzz::is_campaign({input})) return report_campaign(command, {input}, report.html);
      return report.show(command, diagnose_run(input, report.options()));
    }
    const auto lines = [&](const auto& use) { return for_each_line(input, use); };
    return report.show(
        command, diagnose_log(input == "-" ? "standard input" : input, lines, report.options()));
  };
}

}  // namespace mpirepro::cli
