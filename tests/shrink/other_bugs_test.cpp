// A shrink ends at the bug that it began with, though an easier one lies nearby.
#include <gtest/gtest.h>

#include <random>

#include "exec/fake_executor.h"
#include "failure/blame.h"
#include "shrink/shrink.h"

namespace mpirepro::testing {
namespace {

const std::string workload =
    "win w = create world count=2\nbcast world\nallgather world count=3\nbarrier world\n";
const std::string gather_on_five = "mpir 1\nranks 5\nallgather world type=int count=1 data=0\n";

Failing minimum_of(FakeExecutor& mpi, const Case& c) {
  return shrink(mpi, {.original = c, .attempts = 60}).history.back();
}

TEST(OtherBugs, OneWithTheSameSymptomDoesNotTakeOverWhenTheCountFalls) {
  const Failure wrong{symptom::WrongData{}, "MPI_Bcast", "wrong data"};
  // The first bug needs a nonblocking call of 3 or more. The second needs only an odd count.
  FakeExecutor mpi(fails_if(wrong, [](const FakeCall& call) {
    if (!call.step.is("bcast")) return false;
    const std::int64_t count = call.step.number("count");
    return (call.step.word("mode") == "nonblocking" && count >= 3) || count % 2 == 1;
  }));
  const Case minimum = minimum_of(mpi, case_of(2, "bcast world count=64 mode=nonblocking")).c;
  ASSERT_EQ(minimum.steps.size(), 1U);
  EXPECT_EQ(minimum.steps[0].word("mode"), "nonblocking");
  EXPECT_EQ(minimum.steps[0].number("count") % 2, 0);
}

TEST(OtherBugs, NoneOf200SeededShrinksSlipsAnd190ReachTheMinimum) {
  const Failure internal{symptom::MpiError{"MPI_ERR_INTERN"}, "MPI_Win_create", "internal"};
  const Failure no_window{symptom::MpiError{"MPI_ERR_WIN"}, "MPI_Win_create", "invalid window"};
  const Failure wrong_gather{symptom::WrongData{}, "MPI_Allgather", "wrong data"};
  // The easier bug: its failure, its step, and the most ranks on which it strikes.
  const std::vector<std::tuple<Failure, std::string, int>> easier = {
      {no_window, "create", 1},
      {internal, "create", 3},
      {fake::crash_in("MPI_Bcast"), "bcast", 6},
      {fake::crash_in("MPI_Barrier"), "barrier", 4},
      {wrong_gather, "allgather", 2}};
  int slipped = 0, exact = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto& other = easier[seed % easier.size()];
    // In launches of ten. Each bug is sure in half of the seeds, and flaky in the rest.
    const unsigned rate = seed / 5 % 2 == 0 ? 10 : 4, other_rate = seed / 10 % 2 == 0 ? 10 : 5;
    bool strikes = false, other_strikes = false;
    FakeExecutor mpi(either(fails_if(fake::crash_in("MPI_Allgather"),
                                     [&](const FakeCall& call) {
                                       return strikes && call.step.is("allgather") &&
                                              call.size >= 5;
                                     }),
                            fails_if(std::get<0>(other), [&](const FakeCall& call) {
                              return other_strikes && call.step.is(std::get<1>(other)) &&
                                     call.size <= std::get<2>(other);
                            })));
    mpi.before_launch = [&](const Subject&) {
      strikes = random() % 10 < rate;
      other_strikes = random() % 10 < other_rate;
      return std::nullopt;
    };
    const Failing minimum = minimum_of(mpi, case_of(24, workload));
    slipped += minimum.verdict.failure.signature() != "crash in MPI_Allgather: SIGSEGV" ? 1 : 0;
    exact += print_case(minimum.c) == gather_on_five ? 1 : 0;
  }
  std::cout << slipped << " slipped, and " << exact << " reached the minimum\n";
  EXPECT_EQ(slipped, 0);
  EXPECT_GE(exact, 190);
}

TEST(OtherBugs, AMisuseSurvivesABugOfTheLibraryOnOneRank) {
  FakeExecutor mpi(either(
      fails_if(fake::crash_in("MPI_Win_create"),
               [](const FakeCall& call) { return call.step.is("create") && call.size == 1; }),
      fails_if(fake::crash_in("MPI_Get"), [](const FakeCall& call) {
        return call.step.is("get") && call.step.number("at") >= 100;
      })));
  const Failing minimum =
      minimum_of(mpi, case_of(3, "win w = create world count=2\nget w target=prev at=5000 unsafe"));
  EXPECT_EQ(minimum.verdict.failure.call, "MPI_Get");
  EXPECT_EQ(blame({minimum.c}).party, Party::program);
}

TEST(OtherBugs, AMisuseThatHasNothingToDoWithTheFailureIsDropped) {
  FakeExecutor mpi(fails_if(fake::crash_in("MPI_Allgather"), [](const FakeCall& call) {
    return call.step.is("allgather") && call.size >= 5;
  }));
  EXPECT_EQ(print_case(minimum_of(mpi, case_of(9, workload + "get w at=5000 unsafe")).c),
            gather_on_five);
}

TEST(OtherBugs, TheLibraryIsBlamedForALockOnlyIfItFailsOnItsOwnMemoryToo) {
  for (const bool needs_malloc : {false, true}) {
    bool is_from_malloc = false;
    FakeExecutor mpi(fails_if(fake::crash_in("MPI_Win_flush_all"), [&](const FakeCall& call) {
      if (call.step.op->declares == Space::win)
        is_from_malloc = call.step.is("create") && call.step.word("memory") == "malloc";
      return call.step.is("win_flush_all") && (is_from_malloc || !needs_malloc);
    }));
    const Case c =
        case_of(2, "win w = create world\nwin_lock_all w\nwin_flush_all w\nwin_unlock_all w");
    EXPECT_EQ(blame({minimum_of(mpi, c).c}).party, needs_malloc ? Party::disputed : Party::library);
  }
}

TEST(OtherBugs, MemoryThatOnlyALockNeededGoesWithTheLock) {
  // The lock can go only once the count is small.
  const auto bug =
      fails_if({symptom::WrongData{}, "MPI_Get", "wrong data"}, [](const FakeCall& call) {
        return call.step.is("get") && call.facts.subject->step->is("create") &&
               (call.step.word("sync") == "open" || call.step.number("count") < 10);
      });
  // Another bug, of locks on memory from malloc, which a barrier before the lock hides.
  const auto other_bug = fails_if(fake::crash_in("MPI_Win_lock_all"), [](const FakeCall& call) {
    return call.step.is_win_lock() && !call.previous->is("barrier") &&
           !unportably_locked_windows(call.c).empty();
  });
  for (const bool has_other_bug : {false, true}) {
    FakeExecutor mpi(has_other_bug ? either(other_bug, bug) : bug);
    const Case c = case_of(1,
                           "win w = create world count=100\nbarrier world\nwin_lock_all w\n"
                           "get w count=100 sync=open\nwin_unlock_all w");
    EXPECT_EQ(print_case(minimum_of(mpi, c).c),
              print_case(case_of(1, "win w = create world\nget w data=1")));
  }
}

TEST(OtherBugs, AStandInMustNeedTheSettingThatTheOriginalNeeds) {
  for (const bool is_inherited : {false, true}) {
    FakeExecutor mpi([](const FakeCall& call) -> std::optional<Failure> {
      if (!call.step.is("allgather")) return std::nullopt;
      if (call.size <= 2) return fake::heap;
      if (call.size < 5 || !call.env.contains("UCX_TLS")) return std::nullopt;
      return fake::crash_in("MPI_Allgather");
    });
    if (is_inherited) mpi.machine.inherited = {{"UCX_TLS", "tcp", Setting::Source::environment}};
    const std::string setting = is_inherited ? "" : "env UCX_TLS=tcp\n";
    EXPECT_EQ(minimum_of(mpi, case_of(24, setting + workload)).c.ranks, 5) << is_inherited;
  }
}

TEST(OtherBugs, DamageThatWasNoticedLateIsFollowedToItsCause) {
  FakeExecutor mpi([](const FakeCall& call) -> std::optional<Failure> {
    if (call.step.is("allgather") && call.size >= 3 && call.instruments.heap_probe)
      return fake::heap;
    const bool follows_it = call.previous != nullptr && call.previous->is("allgather");
    if (!call.step.is("barrier") || !follows_it || call.size < 20) return std::nullopt;
    return fake::crash_in("MPI_Barrier");
  });
  const Failing minimum = minimum_of(mpi, case_of(24, workload));
  EXPECT_EQ(minimum.c.ranks, 3);
  EXPECT_EQ(minimum.c.steps.size(), 1U);
}

TEST(OtherBugs, AnAlgorithmIsNotForcedOnASizeThatItWasNotWrittenFor) {
  const std::string variable = "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM";
  FakeExecutor mpi(fails_if(fake::wrong, [&](const FakeCall& call) {
    return call.size >= 12 || (call.env.contains(variable) && call.size == 3);
  }));
  mpi.add_algorithms("allreduce", variable, {"doubling"});
  EXPECT_EQ(minimum_of(mpi, case_of(24, "allreduce world op=lor")).c.ranks, 12);
}

}  // namespace
}  // namespace mpirepro::testing
