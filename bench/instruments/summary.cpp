#include "summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

namespace mpirepro::bench {
namespace {

std::vector<std::string> measured_instruments(const std::vector<Result>& results) {
  std::vector<std::string> names = instrument_choices();
  std::erase_if(names, [&](const std::string& name) {
    return std::none_of(results.begin(), results.end(),
                        [&](const Result& r) { return r.instrument == name; });
  });
  return names;
}

std::string figure(const Measurement& m) {
  const int digits = m.ratio < 10 ? 2 : 0;
  return fmt::format("{:.{}f} ±{:.{}f}", m.ratio, digits, (m.high - m.low) / 2, digits);
}

}  // namespace

std::string size_name(int bytes) {
  return bytes >= 1 << 20   ? fmt::format("{}MB", bytes >> 20)
         : bytes >= 1 << 10 ? fmt::format("{}KB", bytes >> 10)
                            : fmt::format("{}B", bytes);
}

std::string result_table(const std::vector<Result>& results) {
  const std::vector<std::string> columns = measured_instruments(results);
  std::string text = fmt::format("| ranks | operation | size | {} |\n|", fmt::join(columns, " | "));
  for (std::size_t k = 0; k < columns.size() + 3; ++k) text += " --- |";
  for (std::size_t k = 0; k < results.size();) {
    const Load& load = results[k].load;
    std::map<std::string, std::string> cells;
    for (; k < results.size() && results[k].load == load; ++k)
      cells[results[k].instrument] = figure(results[k].measurement);
    text += fmt::format("\n| {} | {} | {} |", load.ranks, load.operation, size_name(load.bytes));
    for (const std::string& column : columns) text += fmt::format(" {} |", cells[column]);
  }
  return text + "\n";
}

std::string result_plot(const std::vector<Result>& results) {
  constexpr double left = 100, width = 680, top = 30, row_height = 36, lowest = 0.5;
  constexpr std::array colours = {"#0072b2", "#e69f00", "#009e73"};
  const std::vector<std::string> rows = measured_instruments(results);
  const double bottom = top + row_height * static_cast<double>(rows.size());
  double highest = 10;
  std::set<int> sizes;
  for (const Result& result : results) {
    highest = std::max(highest, result.measurement.ratio);
    sizes.insert(result.load.bytes);
  }
  const auto x_of = [&](double ratio) {
    return left + width * std::log(std::max(ratio, lowest) / lowest) / std::log(highest / lowest);
  };
  std::string body;
  for (const double tick : {1, 2, 5, 10, 20, 50, 100, 1000}) {
    if (tick > highest) break;
    body += fmt::format(
        R"(<path d="M{0:.0f} {1}V{2}" stroke="#ccc"/><text x="{0:.0f}" y="{3}" text-anchor="middle">{4}</text>)",
        x_of(tick), top, bottom, bottom + 16, tick);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double y = top + row_height * (static_cast<double>(row) + 0.5);
    body += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", left - 10, y + 4,
                        rows[row]);
    for (const Result& result : results) {
      if (result.instrument != rows[row]) continue;
      const auto lane =
          static_cast<std::size_t>(std::distance(sizes.begin(), sizes.find(result.load.bytes)));
      body += fmt::format(R"(<circle cx="{:.0f}" cy="{}" r="3.5" fill="{}" opacity=".6"/>)",
                          x_of(result.measurement.ratio), y - 8 + 8 * static_cast<double>(lane),
                          colours.at(lane));
    }
    body += "\n";
  }
  std::size_t lane = 0;
  for (const int bytes : sizes) {
    body += fmt::format(R"(<text x="{}" y="18" fill="{}">● {}</text>)",
                        left + 70 * static_cast<double>(lane), colours.at(lane), size_name(bytes));
    ++lane;
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 {0}" font-family="sans-serif" font-size="13"><rect width="800" height="{0}" fill="#fff"/>
{1}<text x="440" y="{2}" text-anchor="middle">time over that of a plain C loop; a dot for each operation and rank count</text></svg>
)",
      bottom + 48, body, bottom + 38);
}

}  // namespace mpirepro::bench
