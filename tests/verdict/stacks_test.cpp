#include "verdict/stacks.h"

#include <gtest/gtest.h>

#include "failure/likeness.h"
#include "support/process.h"

namespace mpirepro {
namespace {

Failure located_by(const std::string& frames) {
  Failure failure{symptom::ToolReport{.error = "heap-buffer-overflow", .names_block = true}};
  locate(failure, "WRITE of size 4 at 0x1\n" + frames +
                      "    #8 0x8 in PMPI_Bcast ./src/binding/bcast.c:90:5\n"
                      "    #9 0x9 in main /home/user/repro.c:12:3\n\nallocated by:\n"
                      "    #0 0x1 in malloc (/tmp/repro+0x1)\n");
  return failure;
}

TEST(Stacks, HoldOnlyTheFramesInsideTheCall) {
  const Failure store = located_by("    #0 0x7 in pack ./src/pack.c:31:7\n");
  EXPECT_EQ(store.location, "src/pack.c:31");
  EXPECT_EQ(store.library_stack,
            (Arguments{"pack src/pack.c:31", "PMPI_Bcast src/binding/bcast.c:90"}));
  EXPECT_EQ(located_by("    #0 0x7 in pop ./btl/sm/../../class/./list.h:4\n").location,
            "class/list.h:4");
  EXPECT_EQ(located_by("    #0 0x7 in MPIR_Pack (/lib/libmpi.so.12+0x51)\n").location, "MPIR_Pack");
  EXPECT_EQ(located_by("    #0 0x7  (/lib/libmpi.so.12+0x51)\n").location, "");
}

TEST(Stacks, ARecordedFaultIsAtItsFirstFrame) {
  Failure failure{symptom::Signal{11}};
  locate(failure,
         " #0 0x0 in send (btl.so+0x40)\n #0 0x0 in swap (btl.so+0x1ce)\n"
         " #0 0x0 in PMPI_Put (libmpi.so+0xe6)\n #0 0x0 (worker+0xc4d7)\n");
  EXPECT_EQ(failure.location, "send");
  EXPECT_EQ(failure.library_stack, (Arguments{"send", "swap", "PMPI_Put"}));
}

TEST(Stacks, AreQuotedUpToTheOutermostMpiCall) {
  const std::string inside =
      "READ\n    #0 0x1 in pack\n    #1 0x1 in PMPI_Pack\n    #2 0x1 in tree\n"
      "    #3 0x1 in PMPI_Bcast\n";
  const std::string allocation = "allocated by:\n    #0 0x1 in malloc\n    #1 0x1 in main";
  EXPECT_EQ(
      without_callers_of_mpi(inside + "    #4 0x1 in call\n    #5 0x1 in main\n" + allocation),
      inside + allocation + "\n");
}

TEST(Stacks, AStoreGoesByItsLineAndACopyByItsCallersToo) {
  const auto called_by = [](const char* innermost, const char* caller) {
    return located_by(std::string(innermost) + "    #1 0x7 in pack src/pack.c:31\n    #2 0x7 in " +
                      caller + " src/tree.c:9\n");
  };
  const char* copy = "    #0 0x6 in __asan_memcpy (/tmp/repro+0x6)\n";
  EXPECT_EQ(called_by(copy, "up").location, "src/pack.c:31");
  EXPECT_EQ(are_in_same_code(called_by(copy, "up"), called_by(copy, "down")), false);
  EXPECT_EQ(are_in_same_code(called_by("", "up"), called_by("", "down")), true);
  EXPECT_EQ(are_in_same_code(called_by("", "up"), Failure()), std::nullopt);
}

}  // namespace
}  // namespace mpirepro
