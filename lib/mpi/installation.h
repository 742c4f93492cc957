// An installed MPI: finding it, and what its wrapper and launcher need.
#pragma once

#include "support/process.h"

namespace mpirepro {

struct Installation {
  fs::path wrapper;
  fs::path launcher;
  fs::path library;       ///< the resolved libmpi, if it can be told
  std::string recipe;     ///< the command that the wrapper runs
  Variables wrapper_env;  ///< names a compiler when the wrapper's own is absent
  Arguments link_flags;   ///< a run path, for a wrapper that sets none

  /// Compiles and links. Throws std::runtime_error with the compiler's words.
  void compile(const Arguments& sources, const fs::path& output, const Arguments& flags) const;
};

/// `choice` is a name (openmpi, mpich), an install prefix, a path to mpicc, or empty for the one
/// on PATH. Throws std::invalid_argument if it names nothing, std::runtime_error if that is broken.
Installation find_mpi(const std::string& choice, const std::string& launcher = {},
                      bool needs_launcher = true);

/// The wrappers on PATH, one for each distinct library.
std::vector<fs::path> wrappers_on_path();

/// Lets a launcher start more ranks than cores, also as root.
Variables launcher_defaults();
/// Those of them that the user has not set.
Variables launcher_environment();

/// Whether a variable is a setting of an MPI library or of a layer under it.
bool is_mpi_setting(std::string_view name);

}  // namespace mpirepro
