// The algorithms of those libraries of MPICH's family that do not list them through MPI_T. Internal
// to this room.
#pragma once

#include "mpi/traits.h"

namespace mpirepro::mpich {

/// Goes by `traits.version`, and adds nothing for any other library.
void add_vendors_algorithms(Traits& traits);

}  // namespace mpirepro::mpich
