// The life of a long-lived rank, which runs the cases of a mailbox one after another.
#pragma once

#include "verdict/mailbox.h"
#include "worker/library.h"

namespace mpirepro {

/// Between MPI_Init and MPI_Finalize, until the mailbox closes. It outlives a wrong result, and
/// throws RankFailed at any other failure.
void serve(Mailbox& mailbox, Library& library);

}  // namespace mpirepro
