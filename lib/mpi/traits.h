// What a library says of itself: its version, and the settings that choose its algorithms and
// components.
#pragma once

#include "support/process.h"

namespace mpirepro {

struct Algorithm {
  std::string function;  ///< the collective, in lower case and without "MPI_": "ibcast"
  std::string name;
  Variables env;  ///< forces it
};

/// Whether this environment variable names an algorithm.
bool forces_algorithm(const std::string& variable);

/// A setting that switches a whole part of the library off, or puts another in its place.
struct Detour {
  enum class Part : std::uint8_t { collectives, reductions, windows, transport };
  Part part;
  Variables env;
};

struct Traits {
  std::string version;       ///< short: "Open MPI 4.1.4"
  std::string full_version;  ///< the start of MPI_Get_library_version
  bool has_persistent = false;
  std::vector<Algorithm> algorithms;
  std::vector<Detour> detours;
  /// By environment variable and value: the number that its MPI_T variable then holds.
  std::map<std::string, std::map<std::string, int>> numbers;

  /// Of Open MPI's "pml" and "btl": the components chosen when it was described.
  std::map<std::string, std::string> selections;

  [[nodiscard]] bool is_open_mpi() const { return version.starts_with("Open MPI"); }

  struct Writes {
    std::map<std::string, int> values;  ///< by MPI_T name
    bool on_duplicate = false;          ///< they hold only for a new communicator
  };
  /// Splits settings into those that running ranks can write, and those left in `env` for a launch.
  Writes take_writes(Variables& env) const;
};

/// On a machine with no fast network: settings that stop the library from preparing for one, which
/// is most of a small job's start. None takes back a choice of the user's or the site's, but they
/// do hide some bugs.
Variables quick_start_settings(const Traits& traits);

/// Reads the output of the worker's --describe.
Traits parse_traits(std::string_view description);

}  // namespace mpirepro
