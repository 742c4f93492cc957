// An installed MPI: finding it, and what its wrapper and launcher need.
#pragma once

#include "support/process.h"

namespace mpirepro {

struct Installation {
  fs::path wrapper;
  fs::path launcher;
  fs::path library;    ///< the resolved libmpi, if it can be told
  std::string recipe;  ///< the command that the wrapper runs, or else the libraries that it links
  Variables wrapper_env;  ///< names a compiler when the wrapper's own is absent
  Arguments link_flags;   ///< a run path, for a wrapper that sets none
  bool has_asan = false;  ///< the library was built with it, so its programs must be

  /// What every program that is linked with this library runs with.
  [[nodiscard]] Variables program_env() const;
  /// What `wrapper` runs with. Open MPI's is itself linked with the library.
  [[nodiscard]] Variables building_env() const;

  /// Compiles and links. Throws std::runtime_error with the compiler's words.
  void compile(const Arguments& sources, const fs::path& output, const Arguments& flags) const;
};

/// An MPI leaks by design. If it was built with ASan, its wrapper and launcher fail without this.
inline const Variables no_leak_check = {{"ASAN_OPTIONS", "detect_leaks=0"}};

/// `choice` is a name (openmpi, mpich), an install prefix, a compiler wrapper, or empty for the one
/// on PATH. Throws std::invalid_argument if it names nothing, std::runtime_error if that is broken.
Installation find_mpi(const std::string& choice, const std::string& launcher = {},
                      bool needs_launcher = true);

/// The wrappers on PATH, one for each distinct library.
std::vector<fs::path> wrappers_on_path();

/// The working MPIs on PATH, but for this one.
std::vector<Installation> others_on_path(const Installation& mpi);

}  // namespace mpirepro
