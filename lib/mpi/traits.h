// What a library says of itself: its version, and the algorithms that can be forced on it.
#pragma once

#include "support/process.h"

namespace mpirepro {

struct Algorithm {
  std::string function;  ///< the collective, in lower case and without "MPI_": "ibcast"
  std::string name;
  Variables env;  ///< forces it
};

struct Traits {
  std::string version;       ///< short: "Open MPI 4.1.4"
  std::string full_version;  ///< the start of MPI_Get_library_version
  std::vector<Algorithm> algorithms;

  [[nodiscard]] bool is_open_mpi() const { return version.starts_with("Open MPI"); }
};

/// Reads the output of the worker's --describe.
Traits parse_traits(std::string_view description);

}  // namespace mpirepro
