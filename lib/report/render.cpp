#include "report/render.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/text.h"

namespace mpirepro {
namespace {

/// A log's text must not steer the reader's terminal.
std::string printable(std::string text) {
  for (char& c : text) c = c != '\n' && std::iscntrl(static_cast<unsigned char>(c)) != 0 ? '?' : c;
  return text;
}

/// Of a watched run's many communicators, those with anomalies and then the busiest.
std::string comm_lines(Diagnosis diagnosis) {
  constexpr std::size_t most_rows = 16;
  auto& comms = diagnosis.comms;
  const std::size_t all = comms.size();
  if (!diagnosis.is_log && all > most_rows) {
    std::stable_sort(comms.begin(), comms.end(), [](const CommRow& a, const CommRow& b) {
      return std::pair(a.anomalies, a.calls) > std::pair(b.anomalies, b.calls);
    });
    comms.resize(most_rows);
  }
  if (comms.empty()) return "";
  return "\n" + aligned(comm_table(diagnosis)) +
         (all > comms.size()
              ? fmt::format("and {} more, which --html and --json list\n", all - comms.size())
              : "");
}

}  // namespace

Table comm_table(const Diagnosis& diagnosis) {
  Table table{{diagnosis.is_log ? "Class" : "Name", "Size", "Calls", "Anomalies", "World ranks",
               diagnosis.is_log ? "Name" : "Made by"}};
  for (const CommRow& row : diagnosis.comms) {
    table.rows.push_back({diagnosis.is_log ? row.origin : row.name,
                          fmt::format("{}", fmt::join(row.sizes, ",")), std::to_string(row.calls),
                          std::to_string(row.anomalies),
                          replace_all(replace_all(row.ranks, "ranks ", ""), "rank ", ""),
                          diagnosis.is_log ? "'" + row.name + "'" : row.origin});
  }
  return table;
}

std::vector<const Section*> shown_sections(const Diagnosis& diagnosis) {
  std::vector<const Section*> shown;
  for (const Section& section : diagnosis.sections) {
    if (section.count > 0 || (section.is_hypothesis && diagnosis.blocks + diagnosis.damaged > 0))
      shown.push_back(&section);
  }
  return shown;
}

std::string heading_of(const Section& section) {
  const bool warns = section.is_warning && section.count > 0;
  return fmt::format("{}{}, {}: {}", section.id,
                     warns                    ? " (warning)"
                     : section.is_consequence ? " (consequence)"
                                              : "",
                     section.title, section.count > 0 ? std::to_string(section.count) : "none");
}

std::string as_text(const Diagnosis& diagnosis) {
  std::string text;
  for (const std::string& line : diagnosis.seen) text += line + "\n";
  text += comm_lines(diagnosis);
  const auto sections = shown_sections(diagnosis);
  if (!sections.empty()) text += "\n";
  for (const Section* section : sections) {
    text += heading_of(*section) + "\n";
    for (const std::string& example : section->examples) text += "  " + example + "\n";
  }
  return printable(text + (text.empty() ? "" : "\n") + diagnosis.verdict() + "\n");
}

Document as_json(const Diagnosis& diagnosis) {
  const auto name_or_null = [](std::optional<Party> party) {
    return party ? Document(name_of(*party)) : Document();
  };
  Document object = {{"outcome", name_of(diagnosis.outcome())},
                     {"verdict", diagnosis.verdict()},
                     {"blame", name_or_null(diagnosis.blame())},
                     {"suspect", name_or_null(diagnosis.suspect())},
                     {"blocks", diagnosis.blocks},
                     {"damaged", diagnosis.damaged}};
  for (const auto& [name, figure] : diagnosis.figures) object[name] = figure;
  if (!diagnosis.is_log) {
    object.update({{"share_checked", diagnosis.share_checked},
                   {"not_understood", diagnosis.unknown_calls},
                   {"functions", diagnosis.functions}});
  }
  object["seen"] = diagnosis.seen;
  object["comms"] = Document::array();
  for (const CommRow& row : diagnosis.comms) {
    object["comms"].push_back({{diagnosis.is_log ? "cls" : "made_by", row.origin},
                               {"name", row.name},
                               {"sizes", row.sizes},
                               {"ranks", row.ranks},
                               {"calls", row.calls},
                               {"anomalies", row.anomalies}});
  }
  object["hypotheses"] = object["others"] = Document::object();
  for (const Section& section : diagnosis.sections) {
    if (!section.is_hypothesis && section.count == 0) continue;
    object[section.is_hypothesis ? "hypotheses" : "others"][std::string(section.id)] = {
        {"count", section.count},
        {"title", section.title},
        {"blame", name_or_null(section.blame)},
        {"suspect", name_or_null(section.suspect)},
        {"warning", section.is_warning},
        {"consequence", section.is_consequence},
        {"examples", section.examples}};
  }
  return object;
}

}  // namespace mpirepro
