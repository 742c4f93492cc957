// The pages' plots, as inline SVG. Internal to this room.
#pragma once

#include "report/heatmap.h"

namespace mpirepro {

std::string heatmap_plot(const Heatmap& heatmap);

struct Point {
  double when, value;  ///< `when` is a launch or a time
};
/// A staircase on a logarithmic axis, drawn on to launch `end`.
std::string descent_plot(const std::string& name, const std::vector<Point>& points, double end);
/// A staircase over seconds, on a linear axis. There must be a point.
std::string growth_plot(const std::string& name, const std::vector<Point>& points);

}  // namespace mpirepro
