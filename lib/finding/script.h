// run.sh: compiles repro.c and launches it with a finding's exact settings.
#pragma once

#include "mpi/installation.h"
#include "runner/setup.h"

namespace mpirepro {

struct Recipe {
  int ranks = 1;
  Setup setup;
  std::vector<std::string> preloads;
  int seconds = 60;  ///< after which the launcher gives up
  int ranks_per_node = 0;
  Arguments launcher = {};  ///< the command of the site where it was found, unless that was local
  Arguments command = {};   ///< a user's, which takes the place of repro.c; the rest are its too
  std::string fails_with = {};
  fs::path folder = {};
};

/// "4 ranks", or "2 ranks across 2 nodes".
std::string placement_of(const Recipe& recipe);

/// MPICC and MPIEXEC in its environment take the place of `mpi`.
std::string run_script(const Recipe& recipe, const Installation& mpi);

/// The same for a reader: two lines, with no path of this machine.
std::string short_commands(const Recipe& recipe, const Installation& mpi);

}  // namespace mpirepro
