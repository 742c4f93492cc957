// Traces as they were stored, whole and damaged.
//
// format1.tar.gz is a watch of examples/hub_spoke.c, 4 iterations on 15 ranks of MPICH 4.0.2, under
// the planted fault wide-lor. format2.tar.gz holds three watches on MPICH 4.0.2: `messages`, of
// watch/messages.c on 3 ranks; `long`, of `watch/loop.c max 20000` on 2 ranks with a cap of 1 MB,
// so that it has summaries; and `stuck`, of `watch/misuse.c wrong_tag`.
#include <gtest/gtest.h>

#include <random>

#include "case/analysis.h"
#include "case/text.h"
#include "diagnose/watched.h"
#include "support/process.h"
#include "support/text.h"
#include "trace/reader.h"

namespace mpirepro::trace {
namespace {

class StoredRun : public ::testing::Test {
 protected:
  fs::path unpack(const std::string& name) {
    EXPECT_EQ(
        capture({"tar", "xzf", TESTS_FOLDER "/trace/" + name + ".tar.gz", "-C", scratch.path()})
            .status,
        0);
    return scratch.path() / name;
  }
  ScratchFolder scratch;
};

constexpr std::size_t format1_preamble = 80 << 10;

TEST_F(StoredRun, OfFormat1IsDiagnosed) {
  const fs::path folder = unpack("format1");
  const Diagnosis diagnosis = diagnose_run(folder, {});
  EXPECT_EQ(diagnosis[Topic::h3].count, 4 + 8 + 2);
  EXPECT_EQ(diagnosis.damaged, 0);
  EXPECT_EQ(diagnosis.blame(), Party::library);
}

TEST_F(StoredRun, OfFormat1CutShortIsNeverClean) {
  const fs::path folder = unpack("format1");
  for (const fs::path& trace : files_in(folder, extension))
    fs::resize_file(trace, format1_preamble + 200);
  EXPECT_EQ(diagnose_run(folder, {}).outcome(), Outcome::inconclusive);
}

TEST_F(StoredRun, OfFormat1GarbledIsStillRead) {
  const fs::path folder = unpack("format1");
  std::mt19937 random(1);
  const auto traces = files_in(folder, extension);
  for (int round = 0; round < 20; ++round) {
    const fs::path& trace = traces[random() % traces.size()];
    const std::string whole = read_file(trace);
    std::string bytes = whole;
    for (int k = 0; k < 12; ++k)
      bytes[format1_preamble + random() % 2500] = static_cast<char>(random());
    write_file(trace, bytes);
    EXPECT_GT(diagnose_run(folder, {}).blocks, 0);
    write_file(trace, whole);
  }
}

TEST_F(StoredRun, MixedWithAnotherOrOfAFutureFormatIsRefused) {
  const fs::path folder = unpack("format1");
  const fs::path trace = files_in(folder, extension)[0];
  fs::copy_file(trace, folder / "again.trace");
  EXPECT_THROW(open_run(folder), std::invalid_argument);
  fs::remove(folder / "again.trace");
  std::string bytes = read_file(trace);
  bytes[offsetof(Header, version)] = format + 1;
  write_file(trace, bytes);
  EXPECT_THROW(open_run(folder), std::invalid_argument);
}

TEST_F(StoredRun, OfFormat2IsDiagnosed) {
  const fs::path folder = unpack("format2");
  for (const char* name : {"messages", "long"}) {
    const Diagnosis diagnosis = diagnose_run(folder / name, {});
    EXPECT_EQ(diagnosis.outcome(), Outcome::pass) << name;
    EXPECT_EQ(diagnosis.share_checked, 1) << name;
    EXPECT_EQ(diagnosis.figures.at("calls_dropped") > 0, name == std::string("long"));
  }
  EXPECT_EQ(diagnose_run(folder / "stuck", {})[Topic::deadlock].blame, Party::program);
}

void expect_damage_to_accuse_nobody(const fs::path& folder) {
  std::mt19937 random(1);
  const auto traces = files_in(folder, extension);
  int noticed = 0;
  for (int round = 0; round < 60; ++round) {
    const fs::path& trace = traces[random() % traces.size()];
    const std::string whole = read_file(trace);
    std::string bytes = whole;
    // Most of a file is unused, and a third of the rounds go to its small header.
    std::size_t at = 0;
    do at = random() % (round % 3 == 0 ? sizeof(Header) : bytes.size());
    while (bytes[at] == 0 && round % 3 != 0);
    const bool is_cut = round % 6 == 1;
    if (is_cut) {
      bytes.resize(at);
    } else {
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
    }
    write_file(trace, bytes);
    const Diagnosis diagnosis = diagnose_run(folder, {});
    EXPECT_NE(diagnosis.outcome(), Outcome::fail) << "at " << at << ": " << diagnosis.verdict();
    // A flip in a name, a statistic or the stale end of a reused segment changes no verdict.
    EXPECT_TRUE(diagnosis.outcome() == Outcome::inconclusive ||
                (!is_cut && at >= sizeof(Header) && diagnosis.share_checked == 1))
        << "at " << at;
    noticed += diagnosis.outcome() == Outcome::inconclusive ? 1 : 0;
    write_file(trace, whole);
  }
  EXPECT_GT(noticed, 50);
}

TEST_F(StoredRun, OfFormat2AccusesNobodyOnceABitFlipsOrItIsCut) {
  expect_damage_to_accuse_nobody(unpack("format2") / "messages");
}

TEST_F(StoredRun, WithSummariesAccusesNobodyOnceABitFlipsOrItIsCut) {
  expect_damage_to_accuse_nobody(unpack("format2") / "long");
}

}  // namespace
}  // namespace mpirepro::trace
