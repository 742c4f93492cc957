#include "report/plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/markup.h"

namespace mpirepro {
namespace {

constexpr double plot_left = 64, plot_top = 24, plot_width = 864, margin_below = 44,
                 margin_right = 24;

std::string text_at(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(text));
}

/// About five round values from 0 up to `end`.
std::vector<double> round_values(double end, double least_step) {
  const double power = std::pow(10, std::floor(std::log10(std::max(end / 5, least_step))));
  const double step = power * (end / power > 30   ? 10
                               : end / power > 14 ? 5
                               : end / power > 7  ? 2
                                                  : 1);
  std::vector<double> values;
  for (int k = 0; k * step <= end; ++k) values.push_back(k * step);
  return values;
}

std::string framed(const std::string& id, const std::string& x_name, const std::string& y_name,
                   double height, const std::string& body) {
  return fmt::format(
      R"svg(<svg id="{0}" role="img" aria-label="{1} by {2}" viewBox="0 0 {3} {4}">{5}<rect class="frame" x="{6}" y="{7}" width="{8}" height="{9}"/>{10}{11}</svg>)svg",
      id, y_name, x_name, plot_left + plot_width + margin_right, plot_top + height + margin_below,
      body, plot_left, plot_top, plot_width, height,
      text_at(plot_left + plot_width / 2, plot_top + height + 38, "middle", x_name),
      text_at(plot_left - 8, plot_top - 10, "end", y_name));
}

}  // namespace

std::string heatmap_plot(const Heatmap& map) {
  const std::size_t rows = (map.last_rank >> map.rank_shift) + 1;
  const std::size_t columns = (map.last_time >> map.time_shift) + 1;
  const double row_height = std::clamp(320.0 / static_cast<double>(rows), 5.0, 32.0);
  const double column_width = plot_width / static_cast<double>(columns);
  const double height = row_height * static_cast<double>(rows);
  const auto x_of = [&](double when) {
    return plot_left + std::ldexp(when + 0.5, -static_cast<int>(map.time_shift)) * column_width;
  };
  const auto y_of = [&](double rank) {
    return plot_top + std::ldexp(rank + 0.5, -static_cast<int>(map.rank_shift)) * row_height;
  };
  std::uint64_t most = 1;
  for (std::size_t k = 0; k < rows * columns; ++k)
    most = std::max(most, map.at(k / columns, k % columns));
  std::string body = R"(<g class="cells">)";
  for (std::size_t k = 0; k < rows * columns; ++k) {
    const std::size_t row = k / columns;
    const std::uint64_t count = map.at(row, k % columns);
    if (count == 0) continue;
    body += fmt::format(
        R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" opacity="{:.2f}"/>)",
        plot_left + static_cast<double>(k % columns) * column_width,
        plot_top + static_cast<double>(row) * row_height, column_width, row_height,
        0.15 + 0.75 * static_cast<double>(count) / static_cast<double>(most));
  }
  body += "</g>";
  const auto end = static_cast<double>(map.last_time);
  const double unit = map.counts_calls ? 1 : end < 5e9 ? 1e6 : 1e9;
  for (const double when : round_values(end, 1))
    body +=
        text_at(x_of(when), plot_top + height + 18, "middle", fmt::format("{:.10g}", when / unit));
  for (const double rank : round_values(static_cast<double>(map.last_rank), 1))
    body += text_at(plot_left - 8, y_of(rank) + 4, "end", fmt::format("{:.0f}", rank));
  if (const auto& mark = map.first_anomaly) {
    const double x = x_of(static_cast<double>(mark->when));
    body += fmt::format(
        R"(<g id="first-anomaly"><line x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2:.1f}"/><circle cx="{0:.1f}" cy="{3:.1f}" r="7"/>{4}</g>)",
        x, plot_top, plot_top + height, y_of(static_cast<double>(mark->rank)),
        text_at(x, plot_top - 10, x < plot_left + plot_width / 2 ? "start" : "end",
                fmt::format("first anomaly: {}, rank {}", mark->label, mark->rank)));
  }
  const char* time = map.counts_calls ? "call" : unit == 1e6 ? "milliseconds" : "seconds";
  return "<figure>" + framed("heatmap", time, "rank", height, body) +
         fmt::format(
             "<figcaption>Calls begun in each bin. The strongest colour is {}; a blank bin has "
             "none.</figcaption></figure>",
             most);
}

std::string descent_plot(const std::string& name, const std::vector<Point>& points, double end) {
  constexpr double height = 160;
  double highest = 2;
  for (const Point& point : points) {
    highest = std::max(highest, point.value);
    end = std::max(end, point.when);
  }
  const auto x_of = [&](double launch) {
    return plot_left + launch / std::max(end, 1.0) * plot_width;
  };
  const auto y_of = [&](double value) {
    return plot_top + 10 + (height - 20) * (1 - std::log(std::max(value, 1.0)) / std::log(highest));
  };
  std::string path;
  std::string body;
  double labelled = -height;
  const double last = points.empty() ? 1 : points.back().value;
  for (const Point& point : points) {
    const double x = x_of(point.when);
    const double y = y_of(point.value);
    path +=
        path.empty() ? fmt::format("M{:.1f} {:.1f}", x, y) : fmt::format("H{:.1f}V{:.1f}", x, y);
    body += fmt::format(
        R"(<circle class="best" cx="{:.1f}" cy="{:.1f}" r="3"><title>launch {:.0f}: {:.0f}</title></circle>)",
        x, y, point.when, point.value);
    if (std::abs(y - labelled) < 14 || (point.value != last && std::abs(y_of(last) - y) < 14))
      continue;
    body += text_at(plot_left - 8, y + 4, "end", fmt::format("{:.0f}", point.value));
    labelled = y;
  }
  body += fmt::format(R"(<path class="descent" d="{}H{}"/>)", path, plot_left + plot_width);
  for (const double launch : round_values(end, 1))
    body += text_at(x_of(launch), plot_top + height + 18, "middle", fmt::format("{:.0f}", launch));
  return framed(escaped(name), "launch", escaped(name), height, body);
}

std::string growth_plot(const std::string& name, const std::vector<Point>& points) {
  constexpr double height = 130;
  const double end = std::max(points.back().when, 1.0);
  const double highest = std::max(std::ranges::max(points, {}, &Point::value).value, 1.0);
  const auto x_of = [&](double when) { return plot_left + when / end * plot_width; };
  const auto y_of = [&](double value) {
    return plot_top + height - (height - 10) * value / highest;
  };
  std::string path = fmt::format("M{:.1f} {:.1f}", x_of(0), y_of(0));
  for (const Point& point : points)
    path += fmt::format("H{:.1f}V{:.1f}", x_of(point.when), y_of(point.value));
  std::string body = fmt::format(R"(<path class="descent" d="{}"/>)", path);
  for (const double value : round_values(highest, 1)) {
    body +=
        text_at(plot_left - 8, y_of(value) + 4, "end",
                value < 1e4 ? fmt::format("{:.0f}", value) : fmt::format("{:.0f}k", value / 1e3));
  }
  for (const double when : round_values(end, 1))
    body += text_at(x_of(when), plot_top + height + 18, "middle", fmt::format("{:.0f}", when));
  return framed(escaped(name), "seconds", escaped(name), height, body);
}

}  // namespace mpirepro
