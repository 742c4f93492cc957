// The pages' plots, as inline SVG. Internal to this room.
#pragma once

#include "report/heatmap.h"

namespace mpirepro {

std::string escaped(std::string_view text);

std::string heatmap_plot(const Heatmap& heatmap);

struct Point {
  double launch, value;
};
/// A staircase on a logarithmic axis, drawn on to launch `end`.
std::string descent_plot(const std::string& name, const std::vector<Point>& points, double end);

}  // namespace mpirepro
