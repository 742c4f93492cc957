#include "exec/slurm_plugin.h"

#include <gtest/gtest.h>

namespace mpirepro {
namespace {

TEST(SlurmPlugins, AreReadFromOldAndNewListings) {
  EXPECT_EQ(
      listed_plugins("srun: MPI types are...\nsrun: cray_shasta\nsrun: none\nsrun: pmix_v3\n"),
      (Arguments{"cray_shasta", "none", "pmix_v3"}));
  EXPECT_EQ(listed_plugins("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix\nspecific pmix plugin "
                           "versions available: pmix_v4\n"),
            (Arguments{"none", "pmi2", "pmix"}));
}

}  // namespace
}  // namespace mpirepro
