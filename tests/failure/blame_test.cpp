#include "failure/blame.h"

#include <gtest/gtest.h>

#include "exec/fake_executor.h"

namespace mpirepro::testing {
namespace {

TEST(Blame, AHandleThatIsRefusedAmongManyIsDisputed) {
  const auto reason = [](const std::string& body, const Failure& failure) {
    return blame({case_of(2, body), false, &failure}).reason;
  };
  const Failure refused{symptom::MpiError{"MPI_ERR_OTHER"}, "MPI_Comm_dup", "too many"};
  EXPECT_EQ(reason("repeat 3000 {\ncomm c = dup world keep\n}", refused), Reason::resource_limit);
  EXPECT_EQ(reason("repeat 3000 {\ncomm c = dup world\n}", refused), Reason::no_excuse);
  EXPECT_EQ(reason("repeat 3000 {\ncomm c = dup world keep\n}", fake::crash_in("MPI_Comm_dup")),
            Reason::no_excuse);
}

TEST(Blame, TheStatusOfANonblockingExchangeIsDisputed) {
  EXPECT_EQ(blame({case_of(2, "sendrecv world mode=nonblocking status")}).party, Party::disputed);
  EXPECT_EQ(blame({case_of(2, "sendrecv world mode=nonblocking")}).party, Party::library);
  EXPECT_EQ(blame({case_of(2, "sendrecv world status")}).party, Party::library);
}

TEST(Blame, ALockOnMemoryFromMallocIsDisputed) {
  const auto reason = [](const std::string& body) { return blame({case_of(2, body)}).reason; };
  const std::string locks_all = "\nwin_lock_all w\nwin_unlock_all w\n";
  for (const std::string& lock : {locks_all, std::string("\nwin_lock w\nwin_unlock w\n")}) {
    EXPECT_EQ(reason("win w = create world" + lock), Reason::unportable_lock);
    for (const char* window : {"create world memory=alloc_mem", "allocate world", "dynamic world"})
      EXPECT_EQ(reason(fmt::format("win w = {}{}", window, lock)), Reason::no_excuse) << window;
  }
  EXPECT_EQ(reason("win w = create world\nget w sync=lock"), Reason::no_excuse);
  EXPECT_EQ(reason("repeat 2 {\nwin w = create world\n}\nwin w = allocate world" + locks_all),
            Reason::no_excuse);
}

TEST(Blame, AForcedAlgorithmAnswersOnlyForCallsThatEveryAlgorithmTakes) {
  const auto reason = [](int ranks, const std::string& body, bool forced) {
    return blame({case_of(ranks, body), forced}).reason;
  };
  for (const auto& [ranks, body, excuse] :
       {std::tuple{2, "allreduce world op=user_ordered", Reason::forced_on_hard_call},
        {2, "reduce_scatter world count=rank", Reason::forced_on_hard_call},
        {3, "reduce_scatter world", Reason::forced_on_odd_size}}) {
    EXPECT_EQ(reason(ranks, body, true), excuse) << body;
    EXPECT_EQ(reason(ranks, body, false), Reason::no_excuse) << body;
  }
  EXPECT_EQ(reason(4, "reduce_scatter world", true), Reason::no_excuse);
  const Case derived =
      case_of(3, "type t = contiguous int count=2\nbcast world type=t recvtype=int");
  EXPECT_EQ(blame({.c = derived, .forces_algorithm = true, .is_minimal = true}).reason,
            Reason::no_excuse);
  EXPECT_EQ(blame({.c = derived, .forces_algorithm = true}).reason, Reason::forced_on_odd_size);
}

TEST(Blame, ARefusalIsDisputedOnlyUnderAForcedAlgorithm) {
  const Case c = case_of(4, "alltoall world");
  for (const Failure& refusal : {Failure{symptom::MpiError{"MPI_ERR_UNSUPPORTED_OPERATION"}},
                                 Failure{symptom::Assertion{"alltoall.c"}}}) {
    EXPECT_EQ(blame({c, true, &refusal}).party, Party::disputed);
    EXPECT_EQ(blame({c, false, &refusal}).party, Party::library);
  }
}

TEST(Blame, AnExcuseIsNeverGainedAndIsLostOnlyToTheVerySameFailure) {
  const std::string misuse = "on rank==0 {\nbarrier world unsafe\n}\n";
  const Case with_misuse = case_of(3, misuse + "allgather world");
  const Case legal = case_of(3, "allgather world");
  const Failure crash = fake::crash_in("MPI_Allgather");
  EXPECT_TRUE(keeps_blame({with_misuse, false, &crash}, {legal, false, &crash}));
  EXPECT_FALSE(keeps_blame({with_misuse, false, &crash}, {legal, false, &fake::heap}));
  EXPECT_FALSE(
      keeps_blame({with_misuse, false, &crash}, {case_of(1, "allgather world"), false, &crash}));
  EXPECT_FALSE(keeps_blame({case_of(4, "allgather world"), true, &crash}, {legal, true, &crash}));
  EXPECT_TRUE(keeps_blame({legal, true, &crash}, {case_of(2, "allgather world"), true, &crash}));
}

}  // namespace
}  // namespace mpirepro::testing
