#include "report/html.h"

#include <fmt/format.h>

#include "report/markup.h"
#include "report/plots.h"
#include "report/render.h"
#include "support/text.h"

namespace mpirepro {
namespace {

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
  for (const char* key : {"blame", "known", "location", "mpi", "ranks", "steps", "params", "env",
                          "failures", "trials", "launches", "rank_seconds", "workaround"}) {
    if (finding.contains(key) && !finding[key].empty())
      facts.rows.push_back({key, plain_text_of(finding[key])});
  }
  const Document readings = finding.value("instruments", Document::object());
  for (const auto& [name, result] : readings.items())
    facts.rows.push_back({name, plain_text_of(result)});
  for (const Document& other : finding.value("other_mpis", Document::array()))
    facts.rows.push_back(
        {"on " + plain_text_of(other.at("mpi")), plain_text_of(other.at("result"))});
  return page("a finding", "fail", plain_text_of(finding.at("signature")),
              table_of("facts", facts) + "<h2>The best so far, by launch</h2>\n" +
                  descent_plots(finding) +
                  (source.empty()
                       ? ""
                       : "<h2>repro.c</h2>\n<pre id=\"source\">" + escaped(source) + "</pre>\n"));
}

}  // namespace mpirepro
