// A table of text.
#pragma once

#include <string>
#include <vector>

namespace mpirepro {

struct Table {
  std::vector<std::string> heads;
  std::vector<std::vector<std::string>> rows;
};

/// A line for the heads and for each row, with spaces between the columns.
std::string aligned(const Table& table);

}  // namespace mpirepro
