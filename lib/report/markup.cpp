#include "report/markup.h"

#include <fmt/format.h>

#include "document/document.h"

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
.scroll, pre { max-height: 28rem; overflow: auto; } .scroll:has(a) { max-height: none; }
table:has(a) { table-layout: fixed; overflow-wrap: anywhere; font-size: 14px; }
table:has(a) th:nth-child(3) { width: 3rem; } table:has(a) th:nth-child(5) { width: 32%; }
a { color: var(--data); } td { vertical-align: top; white-space: pre-line; }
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

/// A path as a relative URL.
std::string url_of(std::string_view path) {
  std::string url;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("/-_.").find(c) != std::string_view::npos;
    url += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return url;
}

}  // namespace

std::string escaped(std::string_view text) {
  // The JSON library replaces what is not UTF-8.
  const auto valid = parse_document(text_of(text)).get<std::string>();
  std::string result;
  for (const char c : valid) {
    const bool is_control =
        c != '\n' && c != '\t' && std::iscntrl(static_cast<unsigned char>(c)) != 0;
    const bool is_markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, is_control ? '?' : c);
  }
  return result;
}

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

std::string table_of(const char* id, const Table& table, const std::vector<std::string>& links) {
  std::string html = fmt::format(R"(<div class="scroll"><table id="{}"><tr>)", id);
  for (const std::string& head : table.heads) html += "<th>" + escaped(head);
  for (std::size_t k = 0; k < table.rows.size(); ++k) {
    html += "<tr>";
    for (const std::string& cell : table.rows[k]) {
      const bool is_link = k < links.size() && &cell == table.rows[k].data();
      html += is_link ? fmt::format(R"(<td><a href="{}">{}</a>)", url_of(links[k]), escaped(cell))
                      : "<td>" + escaped(cell);
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

}  // namespace mpirepro
