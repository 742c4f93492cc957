// The rules for windows whose synchronisation the case spells out, and what their oracle checks.
#include <gtest/gtest.h>

#include <algorithm>

#include "case/one_sided.h"
#include "case/text.h"
#include "emit/emit.h"
#include "model/lower.h"

namespace mpirepro {
namespace {

/// Steps are separated by ';'. The window `w` has 8 ints on each rank.
Case window_case(std::string steps, const std::string& window = "create world", int ranks = 4) {
  std::ranges::replace(steps, ';', '\n');
  return parse_case("mpir 1\nranks " + std::to_string(ranks) + "\nwin w = " + window +
                    " count=8\n" + steps + "\n");
}

std::string objection_to(const Case& c) {
  try {
    lower(c, {});
    return "";
  } catch (const CaseError& error) {
    return error.what();
  }
}

/// The calls whose results the plan checks, in the order of the text.
std::string checked_calls(const Case& c) {
  std::string calls;
  plan::walk(lower(c, {}).body, [&](const plan::Statement& statement) {
    const auto* check = std::get_if<plan::Expect>(&statement);
    if (check != nullptr && !check->canary)
      calls += (calls.empty() ? "" : " ") + check->operation.substr(4);
  });
  return calls;
}

std::string calls_made(const Case& c, const Checks& checks) {
  std::string calls;
  plan::walk(lower(c, checks).body, [&](const plan::Statement& statement) {
    if (const auto* call = std::get_if<plan::Call>(&statement))
      calls += (calls.empty() ? "" : " ") + call->function.substr(4);
  });
  return calls;
}

TEST(Epochs, AcceptWhatProgramsDo) {
  for (const char* steps : {
           "repeat 9 {;win_lock w kind=exclusive;put w count=8 sync=open;win_unlock w;win_lock w "
           "target=0;"
           "get w target=0 count=8 sync=open;win_unlock w target=0;allreduce world;}",
           "win_lock_all w;repeat 9 {;put w target=next sync=open;win_flush w target=next;barrier "
           "world;};win_unlock_all w",
           "win_lock w;win_unlock w;win_post w from=0;win_wait w;win_lock w;win_unlock w",
           "repeat 9 {;win_fence w;put w target=next sync=open;};win_fence w",
           "win_fence w;repeat 1000 {;accumulate w target=0 sync=open;};win_fence w",
           "win_lock w target=0 kind=exclusive;put w target=0 sync=open;win_unlock w target=0",
           "win_lock_all w;put w target=next sync=open;win_flush_all w;allreduce world;get w "
           "sync=open;win_unlock_all w",
           "type c = vector int count=2 length=1 stride=4;win_fence w;put w target=0 count=2 "
           "targettype=c stride=1 sync=open;win_fence w",
           "win_post w from=0;win_start w to=0;win_complete w;win_wait w;barrier world;win_lock "
           "w;win_unlock w",
       })
    EXPECT_EQ(objection_to(window_case(steps)), "") << steps;
}

TEST(Epochs, RefuseWhatMpiForbids) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"put w sync=open", "no step opens an epoch"},
      {"win_fence w;put w", "epochs could mix"},
      {"win_lock w;put w target=next sync=open;win_unlock w", "no epoch open to rank 1"},
      {"win_lock w", "must close this epoch"},
      {"repeat 2 {;win_lock w;};win_unlock w", "still has the epoch"},
      {"win_lock_all w;win_unlock w", "no win_lock on rank 0"},
      {"win_fence w;win_flush_all w", "needs a lock"},
      {"win_fence w;put w sync=open", "no fence completes"},
      {"win_fence w;put w sync=open;win_lock w", "still in a fence's epoch"},
      {"win_fence w;get w sync=open mode=nonblocking;win_fence w", "needs a lock"},
      {"win_fence w assert=nocheck", "cannot assert"},
      {"win_fence w assert=nosucceed;get w sync=open;win_fence w", "nosucceed is not true"},
      {"win_fence w assert=noput;put w sync=open;win_fence w", "noput is not true"},
      {"repeat 2 {;win_fence w assert=noprecede;get w sync=open;};win_fence w",
       "noprecede is not true"},
      {"win_start w;win_post w", "has not posted"},
      {"win_post w;win_start w;win_wait w", "waits for rank 0"},
      {"win_post w assert=nocheck;win_start w assert=nocheck", "needs a barrier"},
      {"win_post w assert=nocheck;barrier world;win_start w", "must be on both"},
      {"win_lock w target=next;win_unlock w target=next;win_post w from=0;win_wait w",
       "may still be locked"},
      {"win_lock w;win_post w from=0;win_wait w;win_unlock w", "may still be locked"},
      {"win_post w from=0;win_wait w;win_lock w target=next;win_unlock w target=next",
       "may still be exposed"},
      {"win_lock w target=0 kind=exclusive;allreduce world;win_unlock w target=0", "can deadlock"},
      {"win_lock w kind=exclusive;win_lock w target=next;win_unlock w;win_unlock w target=next",
       "can deadlock"},
      {"win_lock w kind=exclusive;win_unlock w;win_lock_all w;barrier world;win_unlock_all w",
       "can deadlock"},
      {"win_lock w target=0 kind=exclusive assert=nocheck;win_unlock w target=0",
       "nocheck is not true"},
      {"win_fence w;put w target=0 sync=open;win_fence w", "at once"},
      {"win_fence w;repeat 2 {;put w sync=open;};win_fence w", "at once"},
      {"win_fence w;accumulate w sync=open;accumulate w target=next op=max sync=open;win_fence w",
       "at once"},
      {"win_lock_all w;put w target=next sync=open;win_flush_all w;get w sync=open", "at once"},
      {"win_lock_all w;put w sync=open;win_flush_all w local;barrier world;get w sync=open",
       "at once"},
      {"win_lock w;get w sync=open;get w sync=open mode=nonblocking;put w sync=open", "at once"},
      {"type c = vector int count=2 length=1 stride=2;win_fence w;put w target=0 count=2 "
       "targettype=c stride=1 sync=open",
       "at once"},
      {"win_fence w;put w target=0 stride=3 sync=open", "cells 9 to 9 are outside"},
      {"shared_query w", "made by 'shared'"},
      {"memory m = attach w", "made by 'dynamic'"},
  };
  for (const auto& [steps, cause] : cases) {
    const std::string objection = objection_to(window_case(steps));
    EXPECT_NE(objection.find(cause), std::string::npos) << steps << ": " << objection;
  }
}

TEST(Epochs, RepairDropsOnlyAFalsePromise) {
  const std::string locked =
      "win_lock_all w;accumulate w sync=open;fetch_and_op w op=no_op sync=open;win_unlock_all w";
  for (const std::string key : {"no_locks", "same_op", "noncontig"})
    EXPECT_EQ(repair(window_case(locked, "create world info=" + key)), window_case(locked)) << key;
  const std::string rest = ";put w sync=open;win_fence w";
  EXPECT_EQ(repair(window_case("win_fence w assert=nostore" + rest, "allocate world")),
            window_case("win_fence w" + rest, "allocate world"));
}

TEST(Epochs, CheckJustWhatIsDetermined) {
  const auto checked = [](const std::string& steps, const std::string& window = "create world") {
    return checked_calls(window_case("win_lock_all w;" + steps + ";win_unlock_all w", window));
  };
  const std::string put = "put w target=next count=8 sync=open;win_flush_all w;";
  const std::string get = "get w count=8 sync=open;win_flush_all w";
  EXPECT_EQ(checked(put + "barrier world;" + get), "Get Put");
  EXPECT_EQ(checked(put + "allreduce self;" + get), "Allreduce Put");
  EXPECT_EQ(checked("repeat 2 {;" + put + "barrier world;" + get + ";allreduce self;}"),
            "Allreduce Put")
      << "the next pass races";
  EXPECT_EQ(checked(put + "barrier self;put w count=8 sync=open"), "") << "either Put may be last";
  EXPECT_EQ(checked("put w target=next sync=open", "allocate world"), "")
      << "the Put may be under way";
  EXPECT_EQ(checked(put + "barrier world", "allocate world"), "Put");
  const std::string add = "fetch_and_op w target=0 sync=open";
  EXPECT_EQ(checked(add), "Fetch_and_op") << "only the sum";
  const std::string twice = "repeat 2 {;get_accumulate w count=8 sync=open;}";
  EXPECT_EQ(checked(twice), "Get_accumulate Get_accumulate");
  EXPECT_EQ(checked(twice, "create world info=unordered"), "Get_accumulate");
  EXPECT_EQ(checked("repeat 99 {;accumulate w count=8 sync=open;}", "create world type=int8"), "")
      << "it overflows";
}

TEST(Epochs, DoNotExpectPaddingToBeStored) {
  const auto is_exact = [](const std::string& member) {
    const Case c = parse_case("mpir 1\nranks 2\ntype t = hstruct types=" + member +
                              R"(,char lengths=[1,1] displs=[0,8]
win w = create world type=byte count=16
win_fence w
put w target=next type=t targettype=t sync=open
win_fence w)");
    return follow_epochs(analyse(c)).accesses.at(3).is_exact;
  };
  EXPECT_TRUE(is_exact("int_int"));
  EXPECT_FALSE(is_exact("short_int"));
}

TEST(Epochs, MakeOnlyTheirOwnCallsWhenUnchecked) {
  const Case c = window_case(
      "win_lock w target=next;put w target=next sync=open mode=nonblocking wide;win_unlock w "
      "target=next;barrier world",
      "allocate world");
  EXPECT_EQ(calls_made(c, {false, false, false, false}),
            "Win_allocate Win_lock Rput_c Wait Win_unlock Barrier Win_free");
}

TEST(Epochs, KeepEachPieceOfMemoryApart) {
  const Case c = window_case("repeat 100 {;memory m = attach w keep;}", "dynamic world bare");
  const std::string code = emit_c(lower(c, {}), {});
  EXPECT_NE(code.find("m_base = malloc("), std::string::npos) << code;
  EXPECT_EQ(code.find("free(m_base"), std::string::npos) << code;
  EXPECT_EQ(calls_made(c, {}), "Win_create_dynamic Win_attach Win_free");
}

TEST(Epochs, StayWithinTheLimitOnWorkAtScale) {
  EXPECT_TRUE(
      is_valid(window_case("win_post w from=peer==0||peer==rank;win_start w "
                           "to=rank==0||peer==rank;win_complete w;win_wait w",
                           "create world", 64)));
  EXPECT_TRUE(
      is_valid(window_case("win_lock_all w;fetch_and_op w target=0 sync=open;win_unlock_all w",
                           "create world", 12'000)));
}

}  // namespace
}  // namespace mpirepro
