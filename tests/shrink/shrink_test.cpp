// The search on the fake executor. Most tests assert the exact minimum, and the launches it took.
#include "shrink/shrink.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "exec/fake_executor.h"
#include "shrink/rewrites.h"
#include "shrink/search.h"
#include "workloads/workloads.h"

namespace mpirepro::testing {
namespace {

using fake::hang, fake::heap, fake::wrong;
const Failure error = fake::negative_count;

Rule lor_at(const std::function<bool(int)>& sizes) {
  return fails_if(wrong, [=](const FakeCall& call) {
    return call.step.word("op") == "lor" && sizes(call.size);
  });
}

struct Result {
  std::string minimum;  ///< from the number of ranks on
  std::ptrdiff_t launches;
  std::ptrdiff_t at_full_size;
  Shrunk shrunk;
};

Result shrink_under(const Rule& rule, const ShrinkInput& input = {make_case("hub-spoke", 150, {})},
                    const std::function<void(FakeExecutor&)>& set_up = {}) {
  FakeExecutor mpi(rule);
  if (set_up) set_up(mpi);
  Shrunk shrunk = shrink(mpi, input);
  const std::string minimum =
      shrunk.history.empty()
          ? ""
          : print_case(shrunk.history.back().c).substr(std::string("mpir 1\nranks ").size());
  return {minimum, std::ssize(mpi.launches),
          std::count(mpi.launches.begin(), mpi.launches.end(), input.original.ranks),
          std::move(shrunk)};
}

const std::string lor = "allreduce world op=lor type=int count=1 data=0\n";

TEST(Search, ABodyThatRunsInTheLoopThatItCameInKnowsItsFailingStep) {
  FakeExecutor executor(
      fails_if(fake::wrong, [](const FakeCall& call) { return call.step.is("allreduce"); }));
  const Case body = case_of(2, "allreduce world");
  ShrinkInput input{.needs_loop = true};
  input.original = looped(body, loop_within(body, input.most_work));
  Search search(executor, input, executor.run(input.original, {}), 0);
  ASSERT_EQ(search.verdict().step, 1);
  ASSERT_TRUE(search.offer(body));
  EXPECT_EQ(search.verdict().step, 0);
}

TEST(Shrink, MakesTheFailingCommunicatorTheWorld) {
  const Result result = shrink_under(lor_at([](int size) { return size >= 5; }));
  EXPECT_EQ(result.minimum, "5\n" + lor);
  EXPECT_EQ(result.launches, 20);
  EXPECT_EQ(result.at_full_size, 1);
}

TEST(Shrink, AFortranTypeGivesWayToItsCounterpartInCUnlessItIsNeeded) {
  const ShrinkInput input{case_of(1, "allreduce world type=real8")};
  const auto minimum_if = [&](const std::set<std::string_view>& failing) {
    const auto fails = [&](const FakeCall& call) {
      return failing.contains(call.step.word("type"));
    };
    return shrink_under(fails_if(wrong, fails), input).minimum;
  };
  EXPECT_TRUE(includes(minimum_if({"real8", "double"}), "type=double "));
  EXPECT_TRUE(includes(minimum_if({"real8"}), "type=real8 "));
}

TEST(Shrink, AStructsMembersGiveWayToInts) {
  const ShrinkInput input{case_of(1, "type t = struct members=real8,short\nbcast world type=t")};
  const auto fails = [](const FakeCall& call) {
    return call.step.is("bcast") && find_predefined_type(call.step.word("type")) == nullptr;
  };
  const std::string minimum = shrink_under(fails_if(wrong, fails), input).minimum;
  EXPECT_TRUE(includes(minimum, "struct members=int\n")) << minimum;
}

TEST(Shrink, SpeculationChangesNoTrialAndMostlyGuessesRight) {
  const Rule rule = lor_at([](int size) { return size >= 5; });
  std::vector<Launch> before;
  int foreseen = 0;
  const Result ahead =
      shrink_under(rule, {make_case("hub-spoke", 150, {})}, [&](FakeExecutor& mpi) {
        mpi.jobs = 4;
        mpi.before_launch = [&](const Subject& subject) {
          foreseen +=
              before.size() > 1 && identity_of(before[1].subject) == identity_of(subject) ? 1 : 0;
          before = mpi.expected;
          for (std::size_t k = 1; k < before.size(); ++k)
            EXPECT_LT(ranks_of(before[k].subject), 150);
          return std::nullopt;
        };
      });
  const Result plain = shrink_under(rule);
  EXPECT_EQ(ahead.minimum, plain.minimum);
  EXPECT_EQ(ahead.launches, plain.launches);
  EXPECT_GT(2 * foreseen, plain.launches);
}

TEST(Shrink, PlacementEndsOnTheFewestRanksAndThenTheFewestNodes) {
  ShrinkInput input{make_case("hub-spoke", 48, {})};
  input.original.ranks_per_node = 16;
  const auto on_cluster = [](FakeExecutor& mpi) { mpi.machine.site = {"run {ranks} {nodes}", ""}; };
  const auto minimum_if = [&](const std::function<bool(int, int)>& placed) {
    return shrink_under(fails_if(wrong,
                                 [=](const FakeCall& call) {
                                   return call.step.word("op") == "lor" &&
                                          placed(call.c.ranks, call.c.ranks_per_node);
                                 }),
                        input, on_cluster)
        .minimum;
  };
  EXPECT_EQ(minimum_if([](int ranks, int) { return ranks >= 5; }), "5\n" + lor);
  EXPECT_EQ(minimum_if([](int, int per_node) { return per_node > 0; }),
            "2\nranks_per_node 1\n" + lor);
  EXPECT_EQ(minimum_if([](int, int per_node) { return per_node > 1; }),
            "3\nranks_per_node 2\n" + lor);
  EXPECT_EQ(
      minimum_if([](int ranks, int per_node) { return per_node > 0 && ranks > 2 * per_node; }),
      "3\nranks_per_node 1\n" + lor);
}

TEST(Shrink, AStoppedSearchHandsBackItsBest) {
  int calls = 0;
  const Result result = shrink_under(lor_at([&](int size) {
    if (size == 5 && ++calls == 3) throw BudgetSpent();
    return size >= 5;
  }));
  EXPECT_TRUE(result.shrunk.stopped);
  EXPECT_TRUE(result.minimum.starts_with("5\n") && result.minimum != "5\n" + lor) << result.minimum;
}

TEST(Shrink, CostsNoMoreFromAHundredThousandRanks) {
  const Result result = shrink_under(lor_at([](int size) { return size >= 5; }),
                                     {make_case("hub-spoke", 100'000, {})});
  EXPECT_EQ(result.minimum, "5\n" + lor);
  EXPECT_EQ(result.launches, 20);
  EXPECT_EQ(result.at_full_size, 1);
}

TEST(Shrink, FindsAHighThresholdExactlyFromAHundredThousandRanks) {
  const Result result = shrink_under(lor_at([](int size) { return size >= 1000; }),
                                     {make_case("hub-spoke", 100'000, {})});
  EXPECT_EQ(result.minimum, "1000\n" + lor);
  EXPECT_EQ(result.launches, 72);
}

TEST(Shrink, DoesNotAssumeThatFailureIsMonotoneInRanks) {
  const Result band =
      shrink_under(lor_at([](int size) { return size == 50 || (size >= 19 && size <= 31); }));
  EXPECT_EQ(band.minimum, "19\n" + lor);
  EXPECT_EQ(band.launches, 39);
  const Result multiples = shrink_under(lor_at([](int size) { return size % 10 == 0; }));
  EXPECT_EQ(multiples.minimum, "10\n" + lor);
  EXPECT_EQ(multiples.launches, 42);
  const Result even = shrink_under(lor_at([](int size) { return size % 2 == 0 && size > 33; }));
  EXPECT_EQ(even.minimum, "34\n" + lor);
  EXPECT_EQ(even.launches, 47);
}

TEST(Shrink, TradesRanksForBytes) {
  const Result result = shrink_under(fails_if(error, [](const FakeCall& call) {
    return call.step.is("allgather") && call.size >= 2 && call.size * call.bytes >= 600;
  }));
  EXPECT_EQ(result.minimum, "2\nallgather world type=int count=75 data=0\n");
  EXPECT_EQ(result.launches, 19);
}

TEST(Shrink, TradesRanksForRepetitions) {
  const Result result = shrink_under(fails_if(error, [](const FakeCall& call) {
    return call.step.is("allgather") && call.size >= 2 && call.bytes == 12 &&
           call.size * (call.earlier + 1) >= 900;
  }));
  EXPECT_EQ(result.minimum, "2\nrepeat 450 {\n  allgather world type=int count=3 data=0\n}\n");
  EXPECT_EQ(result.launches, 33);
}

TEST(Shrink, TakesAllTheCallsThatItNeedsFromOneStep) {
  const Result result = shrink_under(fails_if(
      wrong, [](const FakeCall& call) { return call.step.is("allreduce") && call.earlier == 69; }));
  EXPECT_EQ(result.minimum,
            "1\nrepeat 70 {\n  allreduce world op=sum type=int count=1 data=0\n}\n");
  EXPECT_EQ(result.launches, 23);
}

TEST(Shrink, KeepsTheEarlierCallThatTheFailureNeeds) {
  const Result result = shrink_under(fails_if(wrong, [](const FakeCall& call) {
    return call.step.word("op") == "lor" && call.size >= 3 && call.previous != nullptr &&
           call.previous->is("allgather");
  }));
  EXPECT_EQ(result.minimum, "3\nallgather world type=int count=1 data=1\n" + lor);
  EXPECT_EQ(result.launches, 36);
}

TEST(Shrink, KeepsSiblingCommunicatorsWhenTheyMatter) {
  const Result result = shrink_under(fails_if(error, [](const FakeCall& call) {
    if (!call.step.is("allocate")) return false;
    const auto& groups = call.facts.subject->partition->groups;
    return std::count_if(groups.begin(), groups.end(),
                         [](const auto& group) { return group.size() > 1; }) > 1;
  }));
  EXPECT_EQ(
      result.minimum,
      "4\ncomm strata = split world by=rank%2\nwin fields = allocate strata type=int count=1\n");
  EXPECT_EQ(result.launches, 46);
}

TEST(Shrink, LeavesJustOneRankOutOfACommunicatorThatMustNotBeTheWorld) {
  const Result result = shrink_under(fails_if(wrong, [](const FakeCall& call) {
    return call.step.word("op") == "lor" && call.size >= 4 && call.size < call.c.ranks;
  }));
  EXPECT_EQ(result.minimum,
            "5\ncomm cylinder = split world by=rank==0\nallreduce cylinder op=lor type=int count=1 "
            "data=0\n");
  EXPECT_EQ(result.launches, 32);
}

TEST(Shrink, ForcesAnAlgorithmToGetToFewRanks) {
  const std::string variable = "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM";
  const Result result = shrink_under(
      fails_if(wrong,
               [&](const FakeCall& call) {
                 return call.step.word("op") == "lor" &&
                        call.size >= (call.env == Variables{{variable, "tree"}} ? 4 : 16);
               }),
      {make_case("hub-spoke", 150, {})}, [&](FakeExecutor& mpi) {
        mpi.add_algorithms("allreduce", variable, {"ring", "tree"});
      });
  EXPECT_EQ(result.minimum, "4\nenv " + variable + "=tree\n" + lor);
  EXPECT_EQ(result.launches, 47);
}

TEST(Shrink, NeverSlipsFromAWrongResultIntoAHang) {
  const Result result = shrink_under([](const FakeCall& call) -> std::optional<Failure> {
    if (call.step.word("op") != "lor") return std::nullopt;
    return call.size >= 6 ? wrong : hang;
  });
  EXPECT_EQ(result.minimum, "6\n" + lor);
  EXPECT_EQ(result.launches, 87);
}

TEST(Shrink, LetsCorruptionChangeItsSymptomForFewerRanks) {
  const Result result = shrink_under([](const FakeCall& call) -> std::optional<Failure> {
    if (!call.step.is("allgather") || call.size < 3) return std::nullopt;
    if (call.size >= 50) return error;
    return call.c.instruments.heap_probe ? std::optional(heap) : std::nullopt;
  });
  EXPECT_EQ(result.minimum,
            "3\ninstruments oracle canaries heap_probe\nallgather world type=int count=1 data=0\n");
  EXPECT_EQ(result.shrunk.original.failure.signature(), error.signature());
  EXPECT_EQ(result.launches, 20);
}

TEST(Shrink, TriesTheHeapProbeOnACaseThatPasses) {
  const Result result = shrink_under(fails_if(heap, [](const FakeCall& call) {
    return call.step.is("allgather") && call.size >= 3 && call.c.instruments.heap_probe;
  }));
  EXPECT_EQ(result.minimum,
            "3\ninstruments oracle canaries heap_probe\nallgather world type=int count=1 data=0\n");
  EXPECT_EQ(result.launches, 17);
  EXPECT_EQ(result.at_full_size, 2);
}

TEST(Shrink, PrefersTheOriginalSymptomToAPlainerParameter) {
  const Result result = shrink_under([](const FakeCall& call) -> std::optional<Failure> {
    if (!call.step.is("allgather")) return std::nullopt;
    return call.bytes >= 12 ? error : fake::crash_in("MPI_Allgather");
  });
  EXPECT_EQ(result.minimum, "1\nallgather world type=int count=3 data=0\n");
}

TEST(Shrink, DoesNotSlipIntoABugThatNeedsNoPreload) {
  const auto own_bug = [](const FakeCall& call) {
    return call.step.word("op") == "lor" && call.step.word("type") == "int";
  };
  const Result result = shrink_under(
      fails_if(wrong,
               [&](const FakeCall& call) {
                 return own_bug(call) ||
                        (call.has_preloads && call.step.word("op") == "lor" && call.size >= 4);
               }),
      {make_case("hub-spoke", 150, {})},
      [](FakeExecutor& mpi) { mpi.machine.has_preloads = true; });
  EXPECT_EQ(result.minimum, "4\nallreduce world op=lor type=int8 count=1 data=0\n");
}

TEST(Shrink, ReachesTheMinimumOfAFailureThatHitsThreeLaunchesInTen) {
  FakeExecutor reliable(lor_at([](int size) { return size >= 3; }));
  std::map<std::string, Verdict> known;
  int exact = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 chance(seed);
    WrappedExecutor flaky(reliable, [&](const Subject& c, const Conditions& conditions) {
      if (chance() % 10 >= 3) return Verdict{Outcome::pass};
      const auto [entry, is_new] = known.try_emplace(identity_of(c));
      return is_new ? entry->second = reliable.run(c, conditions) : entry->second;
    });
    const Shrunk shrunk =
        shrink(flaky, {.original = make_case("hub-spoke", 150, {}), .attempts = 60});
    ASSERT_TRUE(shrunk.original.failed());
    EXPECT_EQ(shrunk.history.back().c.ranks, 3) << "seed " << seed;
    exact += print_case(shrunk.history.back().c) == "mpir 1\nranks 3\n" + lor ? 1 : 0;
  }
  EXPECT_EQ(exact, 40);
}

TEST(Shrink, RaisesTheRateOfARareFailureWithALoop) {
  std::mt19937 chance(1);
  const Result result = shrink_under(fails_if(wrong, [&](const FakeCall& call) {
    return call.step.word("op") == "lor" && call.size >= 2 && chance() % 10 == 0;
  }));
  EXPECT_EQ(result.minimum, "2\nrepeat 100 {\n  " + lor + "}\n");
  EXPECT_TRUE(result.shrunk.estimate.always_fails());
  EXPECT_EQ(result.launches, 76);
}

TEST(Shrink, TurnsToAnotherFailureOnlyIfTheOriginalShowsItToo) {
  for (const bool original_shows_both : {true, false}) {
    int seen_at_five = 0;
    int seen_at_full_size = 0;
    const Result result = shrink_under([&](const FakeCall& call) -> std::optional<Failure> {
      if (call.step.word("op") != "lor" || call.size < 5) return std::nullopt;
      if (call.size == 5) return ++seen_at_five == 1 ? wrong : error;
      return call.c.ranks == 150 && original_shows_both && ++seen_at_full_size % 2 == 0 ? error
                                                                                        : wrong;
    });
    EXPECT_EQ(result.minimum, (original_shows_both ? "5\n" : "6\n") + lor);
    EXPECT_EQ(result.shrunk.original.failure.signature(),
              (original_shows_both ? error : wrong).signature());
    EXPECT_EQ(result.shrunk.given_up.has_value(), original_shows_both);
  }
}

TEST(Shrink, GivesUpOnACaseThatPasses) {
  const Result result = shrink_under(lor_at([](int) { return false; }));
  EXPECT_TRUE(result.shrunk.original.passed());
  EXPECT_EQ(result.launches, 16);
}

TEST(Shrink, StopsWhenTheEnvironmentBreaks) {
  int launches = 0;
  FakeExecutor broken({});
  broken.before_launch = [&](const Subject&) {
    return ++launches == 1 ? Verdict{Outcome::fail, wrong} : Verdict{.detail = "no nodes"};
  };
  EXPECT_THROW(shrink(broken, {make_case("hub-spoke", 150, {})}), std::runtime_error);
  EXPECT_EQ(launches, 31);
}

}  // namespace
}  // namespace mpirepro::testing
