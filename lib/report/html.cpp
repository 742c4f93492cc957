#include "report/html.h"

#include <fmt/core.h>

#include "report/plots.h"
#include "report/render.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr const char* style = R"(
:root { color-scheme: light dark; --ink: #1f2328; --faint: #59636e; --line: #d1d9e0; --data: #0b5cad;
        --fail: #c4262e; --pass: #1a7f37; --inconclusive: #9a6700; --paper: #fff; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6edf3; --faint: #9198a1; --line: #3d444d; --data: #58a6ff; --fail: #ff7b72;
          --pass: #56d364; --inconclusive: #e3b341; --paper: #0d1117; }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.3rem; } h2 { font-size: 1.1rem; margin-top: 2rem; } h3 { font-size: 1rem; margin: .6rem 0 0; }
#verdict { font-size: 1.1rem; font-weight: 600; border-left: 5px solid; padding: .4rem .8rem; }
.fail { color: var(--fail); } .pass { color: var(--pass); } .inconclusive, .warning { color: var(--inconclusive); }
.none { color: var(--faint); font-weight: 400; } ul { margin: .2rem 0; }
.scroll, pre { max-height: 28rem; overflow: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { text-align: left; padding: .2rem 1rem .2rem 0; border-bottom: 1px solid var(--line); }
th { position: sticky; top: 0; background: var(--paper); }
figure { margin: 0; } figcaption { color: var(--faint); }
svg { width: 100%; font-size: 13px; fill: var(--faint); } .frame { fill: none; stroke: var(--line); }
.cells, .best { fill: var(--data); } .cells { shape-rendering: crispEdges; }
.descent { fill: none; stroke: var(--data); stroke-width: 2; }
#first-anomaly text { fill: var(--fail); font-weight: 600; }
#first-anomaly line, #first-anomaly circle { fill: none; stroke: var(--fail); stroke-width: 2; }
)";

std::string page(const std::string& title, std::string_view outcome, const std::string& verdict,
                 const std::string& body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>mpirepro: {0}</title>
<style>{1}</style>
<h1>mpirepro: {0}</h1>
<p id="verdict" class="{2}">{3}</p>
{4}</html>
)",
                     escaped(title), style, outcome, escaped(verdict), body);
}

std::string list_of(const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) html += "<li>" + escaped(item) + "</li>\n";
  return items.empty() ? "" : "<ul>\n" + html + "</ul>\n";
}

std::string table_of(const char* id, const Table& table) {
  std::string html = fmt::format(R"(<div class="scroll"><table id="{}"><tr>)", id);
  for (const std::string& head : table.heads) html += "<th>" + escaped(head);
  for (const auto& row : table.rows) {
    html += "\n<tr>";
    for (const std::string& cell : row) html += "<td>" + escaped(cell);
  }
  return html + "\n</table></div>\n";
}

std::string plain(const Document& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string descent_plots(const Document& finding) {
  const Document descent = finding.value("descent", Document::array());
  if (descent.empty()) return "<p>This finding does not record its launches.</p>\n";
  std::map<std::string, std::vector<Point>> series;
  for (const Document& best : descent) {
    for (const auto& [name, value] : best.items()) {
      if (name != "launch" && name != "params") series[name].push_back({best.at("launch"), value});
    }
    const Document parameters = best.value("params", Document::object());
    for (const auto& [name, value] : parameters.items())
      series["{" + name + "}"].push_back({best.at("launch"), value});
  }
  std::string html;
  for (const auto& [name, points] : series)
    html += descent_plot(name, points, finding.at("launches")) + "\n";
  return html;
}

}  // namespace

std::string as_html(const Diagnosis& diagnosis) {
  std::string body = list_of(diagnosis.seen);
  for (const Section* section : shown_sections(diagnosis)) {
    body += fmt::format("<h3 id=\"{}\" class=\"{}\">{}</h3>\n{}", section->id,
                        section->count == 0   ? "none"
                        : section->is_warning ? "warning"
                                              : "fail",
                        escaped(heading_of(*section)), list_of(section->examples));
  }
  if (!diagnosis.comms.empty()) {
    body +=
        fmt::format("<h2>Calls by rank</h2>\n{}\n<h2>Communicators</h2>\n{}<h2>Each call</h2>\n",
                    heatmap_plot(diagnosis.heatmap), table_of("comms", comm_table(diagnosis)));
    body += diagnosis.has_too_many_calls
                ? fmt::format(
                      "<p id=\"left-out\">Left out, because there are more than {}. "
                      "<code>--all-calls</code> lists them.</p>\n",
                      Diagnosis::most_listed_calls)
                : table_of("calls", diagnosis.calls);
  }
  return page(diagnosis.source, name_of(diagnosis.outcome()), diagnosis.verdict(), body);
}

std::string finding_as_html(const Document& finding, const std::string& source) {
  Table facts{{"Fact", "Value"}};
  for (const char* key : {"blame", "mpi", "ranks", "steps", "params", "env", "failures", "trials",
                          "launches", "rank_seconds", "workaround"}) {
    if (finding.contains(key) && !finding[key].empty())
      facts.rows.push_back({key, plain(finding[key])});
  }
  const Document readings = finding.value("instruments", Document::object());
  for (const auto& [name, result] : readings.items()) facts.rows.push_back({name, plain(result)});
  for (const Document& other : finding.value("other_mpis", Document::array()))
    facts.rows.push_back({"on " + plain(other.at("mpi")), plain(other.at("result"))});
  return page("a finding", "fail", plain(finding.at("signature")),
              table_of("facts", facts) + "<h2>The best so far, by launch</h2>\n" +
                  descent_plots(finding) +
                  (source.empty()
                       ? ""
                       : "<h2>repro.c</h2>\n<pre id=\"source\">" + escaped(source) + "</pre>\n"));
}

}  // namespace mpirepro
