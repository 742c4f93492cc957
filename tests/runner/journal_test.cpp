#include "runner/journal.h"

#include <gtest/gtest.h>

#include "runner/compare.h"

namespace mpirepro {
namespace {

const Verdict failure{Outcome::fail,
                      {FailureKind::heap, "MPI_Allgather", "a \"title\""},
                      "detail",
                      2,
                      3,
                      4,
                      "output\n",
                      0.5};

TEST(Journal, ReplaysEachKeysVerdictsInOrderButNoInconclusiveOne) {
  const ScratchFolder folder;
  {
    Journal journal(folder.path() / "j", "input");
    for (const Verdict& verdict : {Verdict{Outcome::pass}, Verdict{}, failure})
      journal.append("a", 2, verdict);
    EXPECT_FALSE(journal.replay("a"));
    EXPECT_THROW(Journal(folder.path() / "j", "input"), std::runtime_error) << "it is locked";
  }
  Journal journal(folder.path() / "j", "input");
  EXPECT_TRUE(journal.replay("a").value_or(Verdict{}).passed());
  EXPECT_EQ(journal.replay("a").value_or(Verdict{}).signature, failure.signature);
  EXPECT_FALSE(journal.replay("a"));
}

TEST(Journal, Format1OpensEvenWithATornLastLine) {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "j";
  write_file(path, read_file(TESTS_FOLDER "/runner/format1.jsonl") + R"({"key":"b","outco)");
  Journal(path, "0123456789abcdef").append("b", 2, failure);
  EXPECT_THROW(Journal(path, "another"), std::invalid_argument);
  Journal journal(path, "0123456789abcdef");
  EXPECT_EQ(journal.replay("f").value_or(Verdict{}).summary(),
            "wrong-result in MPI_Allreduce: wrong MPI_LOR result");
  EXPECT_EQ(journal.replay("b").value_or(Verdict{}).iteration, 4);
}

/// Each arm's launches in turn: f fails, p passes, i is inconclusive. The last letter repeats.
std::string_view verdict_of(std::string full, std::string control) {
  const auto launch = [&](bool is_control) {
    std::string& script = is_control ? control : full;
    const char next = script[0];
    if (script.size() > 1) script.erase(0, 1);
    return next == 'f' ? failure : Verdict{next == 'p' ? Outcome::pass : Outcome::inconclusive};
  };
  return compare_with_control(launch, 1).verdict;
}

TEST(Compare, TellsTheFiveVerdictsApartAndIsNotFooledByLuck) {
  EXPECT_EQ(verdict_of("p", "p"), "clean");
  EXPECT_EQ(verdict_of("f", "p"), "volume-dependent");
  EXPECT_EQ(verdict_of("f", "f"), "independent");
  EXPECT_EQ(verdict_of("p", "f"), "control-only");
  EXPECT_EQ(verdict_of("f", "i"), "inconclusive");
  EXPECT_EQ(verdict_of("fp", "pppppppf"), "independent");
}

}  // namespace
}  // namespace mpirepro
