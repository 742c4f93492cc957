// The build cache: the worker and the preload, compiled for an MPI on first use, and what that MPI
// says of itself.
#pragma once

#include "mpi/installation.h"

namespace mpirepro {

/// MPIREPRO_CACHE, else mpirepro under XDG_CACHE_HOME or ~/.cache.
fs::path cache_folder();

fs::path worker_for(const Installation& mpi, const Arguments& flags = {});

/// The library that `watch` preloads into a program of this MPI.
fs::path watch_preload_for(const Installation& mpi);

/// The output of the worker's --describe. With `afresh` it has the settings that hold today.
std::string description_of(const Installation& mpi, bool afresh = false);

}  // namespace mpirepro
