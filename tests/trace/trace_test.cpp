// format1.tar.gz is a watch of examples/hub_spoke.c, 4 iterations on 15 ranks of MPICH 4.0.2, under
// the planted fault wide-lor.
#include <gtest/gtest.h>

#include <random>

#include "case/analysis.h"
#include "case/text.h"
#include "report/watched.h"
#include "support/process.h"
#include "support/text.h"
#include "trace/fit.h"
#include "trace/lift.h"
#include "trace/loops.h"

namespace mpirepro::trace {
namespace {

class StoredRun : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(capture({"tar", "xzf", std::string(TESTS_FOLDER) + "/trace/format1.tar.gz", "-C",
                       scratch.path()})
                  .status,
              0);
  }
  ScratchFolder scratch;
  fs::path folder = scratch.path() / "format1";
};

TEST_F(StoredRun, IsDiagnosedAndLifted) {
  const Diagnosis diagnosis = diagnose_run(folder, {});
  EXPECT_EQ(diagnosis[Topic::h3].count, 4 + 8 + 2);
  EXPECT_EQ(diagnosis.damaged, 0);
  EXPECT_EQ(diagnosis.blame(), "library");
  const Lifted lifted = lift(open_run(folder), false);
  EXPECT_TRUE(lifted.left_out.empty());
  EXPECT_EQ(print_case(lifted.c), read_file(TESTS_FOLDER "/trace/format1.mpir"));
}

TEST_F(StoredRun, CutShortIsNeverClean) {
  const auto traces = files_in(folder, extension);
  for (const fs::path& trace : traces) fs::resize_file(trace, sizeof(Preamble) + 200);
  EXPECT_EQ(diagnose_run(folder, {}).outcome(), Outcome::inconclusive);
}

TEST_F(StoredRun, MixedWithAnotherOrOfAFutureFormatIsRefused) {
  const fs::path trace = files_in(folder, extension)[0];
  fs::copy_file(trace, folder / "again.trace");
  EXPECT_THROW(open_run(folder), std::invalid_argument);
  fs::remove(folder / "again.trace");
  std::string bytes = read_file(trace);
  bytes[offsetof(Header, version)] = 2;
  write_file(trace, bytes);
  EXPECT_THROW(open_run(folder), std::invalid_argument);
}

TEST_F(StoredRun, GarbledStillLiftsToAValidCase) {
  std::mt19937 random(1);
  const auto traces = files_in(folder, extension);
  for (int round = 0; round < 20; ++round) {
    const fs::path& trace = traces[random() % traces.size()];
    const std::string whole = read_file(trace);
    std::string bytes = whole;
    for (int k = 0; k < 12; ++k)
      bytes[sizeof(Preamble) + random() % 2500] = static_cast<char>(random());
    write_file(trace, bytes);
    EXPECT_GT(diagnose_run(folder, {}).blocks, 0);
    EXPECT_TRUE(is_valid(lift(open_run(folder), round % 2 == 0).c));
    write_file(trace, whole);
  }
}

std::string fitted(const std::function<std::int64_t(std::int64_t, std::int64_t)>& value) {
  std::vector<Sample> samples;
  for (std::int64_t k = 0; k < 24; ++k)
    samples.push_back({{k / 2, 12, k / 2, 0, k % 2, 0}, value(k / 2, k % 2)});
  const auto expr = fit(samples, std::array{Symbol::i, Symbol::size, Symbol::rank});
  return expr ? print_expr(*expr) : "none";
}

TEST(Fit, PrefersAFormulaToATable) {
  EXPECT_EQ(fitted([](auto, auto) { return 7; }), "7");
  EXPECT_EQ(fitted([](auto rank, auto) { return rank % 3; }), "rank%3");
  EXPECT_EQ(fitted([](auto rank, auto) { return rank / 3; }), "rank/3");
  EXPECT_EQ(fitted([](auto rank, auto) { return (rank + 1) % 12; }), "(rank+1)%size");
  EXPECT_EQ(fitted([](auto rank, auto) { return rank == 7 ? 17 : 0; }), "rank==7?17:0");
  EXPECT_EQ(fitted([](auto rank, auto i) { return 10 * rank + i + 5; }), "i+10*rank+5");
  EXPECT_EQ(fitted([](auto rank, auto i) { return i == 0 ? rank * rank % 5 : 9; }),
            "[[0,1,4,4,1][rank],9][i]");
}

std::string text_of(const std::vector<Node>& nodes) {
  std::string text;
  for (const Node& node : nodes)
    text += node.item >= 0 ? std::string(1, static_cast<char>(node.item))
                           : std::to_string(node.times) + "(" + text_of(node.body) + ")";
  return text;
}

TEST(Loops, NestAndKeepTheSequence) {
  std::vector<Node> nodes;
  for (const char item : std::string("xababcababcababcy"))
    append_folding(nodes, item, [](auto) { return true; });
  EXPECT_EQ(text_of(nodes), "x3(2(ab)c)y");
}

}  // namespace
}  // namespace mpirepro::trace
