#include "report/table.h"

#include <fmt/format.h>

#include <algorithm>

namespace mpirepro {

std::string aligned(const Table& table) {
  std::vector<std::vector<std::string>> lines = {table.heads};
  lines.insert(lines.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> widths(table.heads.size());
  for (const auto& line : lines) {
    for (std::size_t k = 0; k < line.size(); ++k) widths[k] = std::max(widths[k], line[k].size());
  }
  std::string text;
  for (const auto& line : lines) {
    for (std::size_t k = 0; k < line.size(); ++k)
      text += k + 1 < line.size() ? fmt::format("{:<{}}  ", line[k], widths[k]) : line[k] + "\n";
  }
  return text;
}

}  // namespace mpirepro
