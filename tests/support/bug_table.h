// The table of docs/bugs.md.
#pragma once

#include <map>

#include "support/files.h"
#include "support/text.h"

namespace mpirepro::testing {

struct BugRow {
  std::map<std::string, std::string> marks;  ///< by version: "x", "-" or empty
  int ranks = 0;
  std::string summary;
};
using BugTable = std::map<std::string, BugRow>;

inline BugTable read_bug_table() {
  const std::vector<std::string> versions = {"Open MPI 4.1.4", "Open MPI 5.0.11", "MPICH 4.0.2",
                                             "MPICH 5.0.2", "MVAPICH 4.1"};
  BugTable table;
  for (const std::string& line : split(read_file(TESTS_FOLDER "/../docs/bugs.md"), "\n")) {
    if (!line.starts_with("| `")) continue;
    const std::vector<std::string> cells = split(line, "|");
    BugRow& row = table[replace_all(trim(cells.at(0)), "`", "")];
    for (std::size_t k = 0; k < versions.size(); ++k)
      row.marks[versions[k]] = trim(cells.at(k + 1));
    row.ranks = std::stoi(cells.at(versions.size() + 1));
    row.summary = trim(cells.at(versions.size() + 2));
  }
  return table;
}

}  // namespace mpirepro::testing
