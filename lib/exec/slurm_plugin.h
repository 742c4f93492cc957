// Which of Slurm's MPI plugins starts a library's jobs. Under a wrong one, each rank is a world of
// its own or fails in MPI_Init, so the only sure test is a job of two ranks.
#pragma once

#include <functional>

#include "support/process.h"

namespace mpirepro {

/// What the site says, or empty: SLURM_MPI_TYPE, else its MpiDefault unless that is "none".
std::string plugin_of_site();

/// The plugins in the output of `srun --mpi=list`.
Arguments listed_plugins(std::string_view listing);

/// The site's plugin if that `works`, else the `usual` one of the library's family, else any other
/// that srun lists. `note` hears of it when the first choice is given up. If none works, the first
/// choice stands, and the real launch will say what is wrong.
std::string choose_plugin(const std::string& usual,
                          const std::function<bool(const std::string&)>& works,
                          const std::function<void(const std::string&)>& note);

}  // namespace mpirepro
