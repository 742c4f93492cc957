#include "fuzz/statistics.h"

#include <gtest/gtest.h>

namespace mpirepro::fuzz {
namespace {

TEST(Statistics, ReachTheCommandAsTheJobHadThem) {
  const Statistics sent{.executions = 1,
                        .calls = 2,
                        .bytes = 1LL << 40,
                        .seconds_in_triage = 0.5,
                        .seconds = 4.25,
                        .coverage = {Coverage::Unit::edge, 5},
                        .features = 6,
                        .dismissed = 7,
                        .unreplayed = 8,
                        .inconclusive = 9,
                        .ranks = 3,
                        .stages = {{"sizes", {1, 2, 3}}, {"calls", {}}},
                        .is_sweeping = true,
                        .avoided = {{{"a", "b"}, "folder", 10}, {{"c"}, "", 11}}};
  const Statistics got = statistics_from(parse_document(line_of(message_of(sent))));
  EXPECT_EQ(message_of(got), message_of(sent));
  EXPECT_EQ(got.bytes, sent.bytes);
  EXPECT_EQ(got.coverage.unit, Coverage::Unit::edge);
  EXPECT_EQ(got.stages.at(0).first, "sizes");
  EXPECT_EQ(got.sweep().open, 3);
  EXPECT_EQ(got.avoided.at(0).trigger, sent.avoided[0].trigger);
  EXPECT_EQ(got.avoided.at(1).finding, "");
}

}  // namespace
}  // namespace mpirepro::fuzz
