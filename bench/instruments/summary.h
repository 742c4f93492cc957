// The measurements as a Markdown table and as an SVG plot.
#pragma once

#include "meter.h"

namespace mpirepro::bench {

struct Result {
  Load load;
  std::string instrument;
  Measurement measurement;
};

/// "8B", "4KB", "1MB".
std::string size_name(int bytes);
std::string result_table(const std::vector<Result>& results);
std::string result_plot(const std::vector<Result>& results);

}  // namespace mpirepro::bench
