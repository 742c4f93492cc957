#include "fuzz/trigger.h"

#include <gtest/gtest.h>

#include "case/text.h"
#include "fuzz/hunches.h"

namespace mpirepro::fuzz {
namespace {

Case on_two(const std::string& body) { return parse_case("mpir 1\nranks 2\n" + body); }

Tags trigger_when(const Case& minimal, const Tags& cause) {
  return trigger_of(minimal, {}, [&](const Case& c) { return any_has(profiles_of(c, {}), cause); });
}

TEST(Trigger, DropsWhatTheBugDoesNotNeed) {
  const Case scan = on_two("scan world op=max type=uint8");
  EXPECT_EQ(trigger_when(scan, {"op:extreme"}),
            (Tags{"op:extreme", "reduction", "type:integer", "unsigned"}));
  EXPECT_TRUE(trigger_when(scan, {"call:scan"}).contains("call:scan"));
  const Case put = on_two("win w = allocate world\nput w target=next");
  EXPECT_EQ(trigger_when(put, {"unaligned size"}), (Tags{"one-sided", "unaligned size", "window"}));
  EXPECT_EQ(trigger_when(put, {"call:put", "win:allocate"}),
            (Tags{"call:put", "one-sided", "win:allocate", "window"}));
}

TEST(Trigger, ComesFromTheCallThatSetsTheFailureUp) {
  const Case c =
      on_two("type e = contiguous int count=0\ngatherv world type=e recvtype=int\ngatherv world");
  EXPECT_EQ(trigger_when(c, {}), (Tags{"call:gatherv", "empty type"}));
}

TEST(Trigger, TwoCallsAreTwoBugsUnlessOneTriggerHoldsForAnyCall) {
  EXPECT_FALSE(same_trigger({"call:gather", "persistent"}, {"call:scatter", "persistent"}));
  EXPECT_TRUE(same_trigger({"call:put", "unaligned size"}, {"unaligned size"}));
  EXPECT_TRUE(same_trigger({"win:allocate"}, {"call:put", "win:allocate"}));
  EXPECT_FALSE(same_trigger({"call:put", "passive"}, {"call:put"}));
}

TEST(Trigger, ATransplantKeepsTheRestOfTheMinimalCase) {
  EXPECT_EQ(transplant(on_two("allreduce world op=max type=uint8 data=rank*highest"),
                       {{"call", "scan"}, {"op", "min"}, {"type", "uint32"}}, {}),
            on_two("scan world op=min type=uint32 data=rank*highest"));
  EXPECT_EQ(transplant(on_two("win w = create world type=long\naccumulate w op=lor"),
                       {{"call", "fetch_and_op"}, {"type", "double"}}, {}),
            on_two("win w = create world type=long\nfetch_and_op w op=lor"))
      << "LOR is not defined for a double";
}

TEST(Hunches, SteerFromWhatHasNeverPassed) {
  const auto profiles = [](const char* body) { return profiles_of(on_two(body), {}); };
  Hunches hunches;
  for (const char* body : {"gather world", "gather world inplace", "bcast world mode=nonblocking",
                           "scatter world inplace mode=nonblocking"})
    hunches.note_pass(profiles(body));
  const Profile failing = profiles("gather world inplace mode=nonblocking")[0];
  EXPECT_TRUE(hunches.note_failure(failing, 100));
  EXPECT_FALSE(hunches.note_failure(failing, 100));
  EXPECT_TRUE(hunches.steers_from(profiles("gather world mode=nonblocking")));
  EXPECT_FALSE(hunches.steers_from(profiles("gather world inplace")));
}

}  // namespace
}  // namespace mpirepro::fuzz
