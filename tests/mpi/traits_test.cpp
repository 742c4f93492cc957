// The samples are parts of what Open MPI 4.1.4 and MPICH 4.0.2 say of themselves.
#include "mpi/traits.h"

#include <gtest/gtest.h>

namespace mpirepro {
namespace {

Traits traits_in(const std::string& name) {
  return parse_traits(read_file(TESTS_FOLDER "/mpi/" + name));
}

bool has_switch(const Traits& traits, const Variables& env) {
  return std::any_of(traits.switches.begin(), traits.switches.end(),
                     [&](const ComponentSwitch& s) { return s.env == env; });
}

TEST(Traits, OpenMpiWritesATunedAlgorithmOnlyUnderDynamicRules) {
  const Traits traits = traits_in("openmpi.txt");
  EXPECT_FALSE(traits.has_persistent);
  EXPECT_TRUE(has_switch(traits, {{"OMPI_MCA_osc", "sm,pt2pt"}}));
  EXPECT_TRUE(has_switch(traits, {{"OMPI_MCA_op", "^avx"}}));
  const Variables rules = {{"OMPI_MCA_coll_tuned_use_dynamic_rules", "1"}};
  Variables env = {{"OMPI_MCA_coll_tuned_bcast_algorithm", "4"}};
  EXPECT_TRUE(traits.take_writes(env).values.empty());
  EXPECT_EQ(env, rules);
  env.insert({{"OMPI_MCA_coll_tuned_bcast_algorithm", "4"},
              {"OMPI_MCA_coll_tuned_allgatherv_algorithm", "2"}});
  const Writes writes = traits.take_writes(env);
  EXPECT_EQ(writes.values, (std::map<std::string, int>{{"coll_tuned_bcast_algorithm", 4}}));
  EXPECT_TRUE(writes.on_duplicate);
  EXPECT_TRUE(env.contains("OMPI_MCA_coll_tuned_allgatherv_algorithm")) << "that one is read-only";
}

TEST(Traits, MpichNumbersItsAlgorithmsInTheOrderOfItsDescription) {
  const Traits traits = traits_in("mpich.txt");
  EXPECT_TRUE(traits.has_persistent);
  Variables env = {{"MPIR_CVAR_BCAST_INTRA_ALGORITHM", "smp"}, {"OTHER", "1"}};
  EXPECT_EQ(traits.take_writes(env).values,
            (std::map<std::string, int>{{"MPIR_CVAR_BCAST_INTRA_ALGORITHM", 3}}));
  EXPECT_EQ(env, (Variables{{"OTHER", "1"}}));
  Arguments names;
  for (const Algorithm& algorithm : traits.algorithms) {
    if (algorithm.env.contains("MPIR_CVAR_BCAST_INTRA_ALGORITHM")) names.push_back(algorithm.name);
  }
  EXPECT_EQ(names, (Arguments{"binomial", "nb", "smp", "scatter_recursive_doubling_allgather",
                              "scatter_ring_allgather"}));
}

TEST(Traits, Mvapich2HasItsOwnAlgorithmsAndItsOwnNameForNoLocal) {
  const Traits traits = parse_traits(
      "version\tMVAPICH2 Version      : 2.3.7|MVAPICH2 Release date : Wed March 02 2022\n"
      "setting\tMPIR_CVAR_CH3_NOLOCAL\t0\t1\tIf true, force all processes to operate as remote\n");
  EXPECT_EQ(traits.version, "MVAPICH2 2.3.7");
  EXPECT_TRUE(has_switch(traits, {{"MPIR_CVAR_CH3_NOLOCAL", "1"}}));
  EXPECT_EQ(traits.simulated_placements.size(), 1U);
  ASSERT_FALSE(traits.algorithms.empty());
  for (const Algorithm& algorithm : traits.algorithms) {
    EXPECT_EQ(forced_collectives(algorithm.env), std::set{algorithm.function});
    EXPECT_FALSE(algorithm.is_writable);
  }
}

TEST(Traits, IntelMpiHasAlgorithmsThatItDoesNotList) {
  const Traits traits = parse_traits("version\tIntel(R) MPI Library 2021.17 for Linux* OS|\n");
  ASSERT_FALSE(traits.algorithms.empty());
  for (const Algorithm& algorithm : traits.algorithms)
    EXPECT_EQ(forced_collectives(algorithm.env), std::set{algorithm.function});
}

TEST(Traits, AVendorsNumberForItsOwnChoiceForcesNothing) {
  EXPECT_EQ(forced_collectives({{"I_MPI_ADJUST_BCAST", "0"},
                                {"MV2_BCAST_COLLECTIVE_ALGORITHM", "-1"},
                                {"MV2_USE_INDEXED_BCAST_TUNING", "1"},
                                {"MV2_ALLGATHER_COLLECTIVE_ALGORITHM", "0"}}),
            std::set<std::string>{"allgather"});
}

TEST(Traits, AQuickStartTakesBackNoChoiceOfComponents) {
  Traits traits{.family = &open_mpi_family()};
  traits.texts = {{"pml", "ucx"}, {"btl", "self,tcp"}};
  const Variables env = quick_start_settings(traits);
  EXPECT_FALSE(env.contains("OMPI_MCA_pml") || env.contains("OMPI_MCA_btl"));
}

}  // namespace
}  // namespace mpirepro
