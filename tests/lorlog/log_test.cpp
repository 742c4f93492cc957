// The logs are from real 12-rank runs with staged anomalies. expected.tsv is model-labelled.
#include "lorlog/log.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

#include "lorlog/lines.h"
#include "report/html.h"
#include "report/render.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string sample_log(const std::string& name) {
  return read_file(TESTS_FOLDER "/lorlog/logs/" + name);
}

Diagnosis diagnose_file(const fs::path& path, const ReportOptions& options = {}) {
  return diagnose_log(
      "log", [&](const auto& use) { return for_each_line(path, use); }, options);
}

Diagnosis diagnose_text(const std::string& text, const ReportOptions& options = {}) {
  const ScratchFolder folder;
  write_file(folder.path() / "log", text);
  return diagnose_file(folder.path() / "log", options);
}

/// As a row of expected.tsv has it.
std::string row_for(const Diagnosis& d) {
  std::string shown;
  for (const Topic topic : {Topic::h1, Topic::h2, Topic::h3, Topic::h4})
    shown += d[topic].count > 0 ? d[topic].id : "";
  return fmt::format("{} {} {} {}", d.blocks, d.damaged, shown.empty() ? "-" : shown,
                     d.outcome() == Outcome::pass   ? 0
                     : d.outcome() == Outcome::fail ? 1
                                                    : 3);
}

std::string with_each_line(const std::string& text,
                           const std::function<std::string(const std::string&, int)>& change) {
  std::string changed;
  int number = 0;
  for (const std::string& line : split(text, "\n")) changed += change(line, ++number) + "\n";
  return changed;
}

std::string block_of(int printer, const std::string& reductions, const std::string& gather) {
  return fmt::format(
      "[LOR_bug call=1 cls=C{0} world_rk={0} host=h pid=1] mpicomm size=4 name=''\n"
      "  world_ranks: min={0} max=11 count=4 unique=4\n"
      "  reductions: {1} rank_sum=6 expected_rank_sum=6\n  gather: {2}\n",
      printer, reductions, gather);
}

TEST(Log, EverySampleReadsAsExpectedHoweverItWasCaptured) {
  const auto prefixed = [](const char* prefix) {
    return [prefix](const std::string& t) {
      return with_each_line(t, [&](const std::string& line, int k) {
        return fmt::format(fmt::runtime(prefix), k) + line;
      });
    };
  };
  const std::vector<std::function<std::string(const std::string&)>> captures = {
      [](const std::string& t) { return t; },
      [](const std::string& t) { return replace_all(t, "\n", "\r\n"); },
      [](const std::string& t) { return replace_all(t, "\n", "\r"); },
      [](const std::string& t) {
        return "\xef\xbb\xbf" + replace_all(replace_all(t, "\n", "\n\n"), "  ", "\t");
      },
      [](const std::string& t) { return trim(t); },
      [](const std::string& t) { return replace_all(t, "\n[LOR_bug", "[LOR_bug"); },
      [](const std::string& t) {
        return replace_all(replace_all(t, "=", "=\x1b[1;31m"), " ", "\x1b(B\x1b[m\x1b[K ");
      },
      [](const std::string& t) {
        std::string wide = "\xff\xfe";
        for (const char c : t) wide += {c, '\0'};
        return wide;
      },
      prefixed("2026-03-01T12:00:{:02}.5Z "),
      prefixed("[{}] "),
      prefixed("{}: "),
      prefixed("node01: "),
      prefixed("Sun Mar  1 12:00:{:02} 2026<stdout>:")};
  const auto rows = split(sample_log("expected.tsv"), "\n");
  ASSERT_EQ(rows.size(), 16);
  for (std::size_t k = 1; k < rows.size(); ++k) {
    const auto cells = split(rows[k], "\t");
    for (std::size_t way = 0; way < captures.size(); ++way) {
      EXPECT_EQ(row_for(diagnose_text(captures[way](sample_log(cells[0])))),
                fmt::format("{} {} {} {}", cells[1], cells[2], cells[3], cells[4]))
          << cells[0] << ", capture " << way;
    }
  }
}

TEST(Log, EachLaunchersTagTellsWhoseAnInterleavedLineIs) {
  for (const char* tag :
       {"{}: ", "[{}] ", "[1,{}]<stdout>:", "[prterun-n1-77@1,{}]<stdout>: ", "12:30:01 {:>3}: "}) {
    const Diagnosis d = diagnose_text(
        with_each_line(sample_log("h3-srun-l.log"), [&](const std::string& line, int) {
          return fmt::format(fmt::runtime(tag), std::stoi(line)) + line.substr(4);
        }));
    EXPECT_EQ(row_for(d), "18 0 H3 1");
    EXPECT_TRUE(d[Topic::h3].examples.at(0).starts_with("LagrangianOuterBound, call 4: ")) << tag;
  }
  EXPECT_TRUE(includes(diagnose_text(sample_log("h3-interleaved.log"))[Topic::h3].examples.at(0),
                       "cannot tell whose"));
}

/// Real runs in which three printers wrote four blocks each, unbuffered: by `python3 -u`, or by a C
/// program in pieces of 1 to 24 bytes. In one call, world rank 4 gives 17.
std::string piecewise_log(const std::string& name) {
  return read_file(TESTS_FOLDER "/lorlog/pieces/" + name + ".log");
}

TEST(Log, LinesThatALauncherTaggedPieceByPieceAreReadWhole) {
  for (const char* name :
       {"openmpi4-tag-python", "openmpi4-time-python", "openmpi4-time-tag-c", "openmpi5-tag-python",
        "openmpi5-raw-c", "mpich-c", "srun-python", "srun-c"}) {
    const std::string text = piecewise_log(name);
    for (const std::string& captured :
         {text, replace_all(text, "\n", "\r\n"), replace_all(text, "\n", "\r"), trim(text),
          with_each_line(text, [](const auto&line, int) { return "12:00:01.5Z " + line; })}) {
      const Diagnosis d = diagnose_text(captured);
      ASSERT_EQ(row_for(d), "12 0 H2 1") << name;
      EXPECT_TRUE(includes(d[Topic::h2].examples.at(0), "LagrangianOuterBound, call 3")) << name;
      EXPECT_TRUE(includes(d[Topic::h2].examples.at(0), "rank 4 contributed 17")) << name;
    }
  }
}

TEST(Log, PiecesThatNoTagTellsApartMakeUpNoAnomaly) {
  for (const char* name : {"scrambled-openmpi5-c", "scrambled-openmpi4-time-c"}) {
    const Diagnosis d = diagnose_text(piecewise_log(name));
    EXPECT_NE(d.outcome(), Outcome::pass) << name;
    EXPECT_EQ(d[Topic::h1].count + d[Topic::h3].count + d[Topic::h4].count, 0) << name;
  }
  EXPECT_EQ(diagnose_text("  reductions: sum=1 reductions: sum=0 max=1 lor=1 rank_sum=6 "
                          "expected_rank_sum=6\nmax=0 lor=0 rank_sum=6 expected_rank_sum=6\n")
                .outcome(),
            Outcome::inconclusive);
}

/// Clean blocks of three printers, among other output, cut at random and shuffled. `tag` has a
/// place for the rank. With `ends_pieces`, each piece gets a line end, as from srun.
std::string shuffled_pieces(const char* tag, bool ends_pieces, unsigned seed, int printers = 3) {
  std::mt19937 random(seed);
  std::vector<std::string> left;
  for (int rank = 0; rank < printers; ++rank) {
    const std::string block =
        replace_all(block_of(rank, "sum=12 max=1 lor=1", "gather_sum=12 nonzero_reports=12"),
                    "rank_sum=6", "rank_sum=66");
    const std::string dots(seed % 8 == 0 ? 1000 + seed : 3, '.');
    left.push_back(fmt::format("{0}  ALL world_ranks: [0, 1]\n2 iterations\n{1}{0}", block, dots));
  }
  std::string log;
  for (int busy = printers; busy > 0;) {
    const std::size_t rank = random() % left.size();
    std::string& text = left[rank];
    if (text.empty()) continue;
    const std::string piece =
        text.substr(0, std::min(1 + random() % (1 + seed), text.find('\n') + 1));
    text.erase(0, piece.size());
    busy -= text.empty() ? 1 : 0;
    log += fmt::format(fmt::runtime(tag), rank) + piece;
    if (ends_pieces && !piece.ends_with('\n')) log += '\n';
  }
  return log;
}

TEST(Log, ALineMayBeCutAnywhere) {
  for (unsigned seed = 0; seed < 25; ++seed) {
    for (const char* tag : {"[1,{}]<stdout>:", "[{}] ", "[prterun-n1-77@1,{}]<stdout>: ",
                            "[Sun Mar  1 12:00:00 2026]<stdout>: [1,{}][n1:77]<stdout>: ",
                            "[Sun Mar  1 12:00:00 2026][{}]<stdout>: "}) {
      EXPECT_EQ(row_for(diagnose_text(shuffled_pieces(tag, false, seed))), "6 0 - 0")
          << tag << seed;
    }
    EXPECT_EQ(row_for(diagnose_text(shuffled_pieces("{:>3}: ", true, seed))), "6 0 - 0") << seed;
    const char* time = "Sun Mar  1 12:00:00 2026<stdout>:";
    EXPECT_EQ(row_for(diagnose_text(shuffled_pieces(time, false, seed, 1))), "2 0 - 0") << seed;
    EXPECT_NE(diagnose_text(shuffled_pieces(time, false, seed)).outcome(), Outcome::fail) << seed;
  }
}

TEST(Log, AKillBetweenTwoPiecesMakesUpNoAnomaly) {
  for (const auto& [tag, ends_pieces] : {std::pair{"{}: ", true}, {"[1,{}]<stdout>:", false}}) {
    const std::string log = shuffled_pieces(tag, ends_pieces, 1, 1);
    for (std::size_t at = 0; at < log.size() / 2;
         at = log.find(tag[0] == '[' ? "[1,0]" : "0: ", at + 1))
      EXPECT_NE(diagnose_text(log.substr(0, at)).outcome(), Outcome::fail) << tag << at;
  }
}

TEST(Log, WordsThatLookLikeTagsAreNoneAmongUntaggedBlocks) {
  for (const char* words : {"step 7: ", "x [7] y [8] "}) {
    const std::string text =
        replace_all(sample_log("h3.log"), "  red", words + std::string("  red"));
    EXPECT_EQ(row_for(diagnose_text(text)), "18 0 H3 1") << words;
  }
}

TEST(Log, CountsRecordsAndNamesTheRank) {
  const Diagnosis garbage = diagnose_text(sample_log("h2.log"));
  EXPECT_EQ(garbage[Topic::h2].count, 1);
  EXPECT_TRUE(includes(garbage[Topic::h2].examples.at(0), "world rank 7 contributed 17"));
  const std::string vote = as_text(diagnose_text(sample_log("h2one.log")));
  EXPECT_TRUE(includes(vote, "world rank 7 contributed 1\n"));
  EXPECT_TRUE(vote.ends_with("\nClean log: no anomalies on any of the four hypotheses.\n"));
  EXPECT_EQ(diagnose_text(sample_log("h1const.log"), {.expected_size = 4})[Topic::h1].count, 6);
}

TEST(Log, NoCutOfACleanLogShowsAnAnomaly) {
  const std::string whole = block_of(0, "sum=12 max=1 lor=1", "gather_sum=12 nonzero_reports=12");
  for (std::size_t length = 0; length < whole.size() - 3; ++length) {
    for (const char* glued : {"", "------\n"})
      EXPECT_EQ(diagnose_text(whole.substr(0, length) + glued).outcome(), Outcome::inconclusive)
          << length;
  }
  EXPECT_NE(diagnose_text(whole.substr(0, whole.size() - 2)).outcome(), Outcome::fail);
}

TEST(Log, TheWholeFieldsOfADamagedBlockCount) {
  const std::string text = block_of(0, "sum=3 max=0 lor=0", "");
  EXPECT_EQ(row_for(diagnose_text(text.substr(0, text.find("lor=") + 1))), "0 1 H3 1");
}

TEST(Log, InterleavedVotesMakeUpNoAnomaly) {
  const auto a = split(block_of(0, "sum=1 max=1 lor=1", "gather_sum=1 nonzero_reports=1"), "\n");
  const auto b = split(block_of(1, "sum=0 max=0 lor=0", "gather_sum=0 nonzero_reports=0"), "\n");
  for (unsigned turns = 0; turns < 256; ++turns) {
    if (std::popcount(turns) != 4) continue;
    std::string text;
    for (std::size_t k = 0, i = 0, j = 0; k < 8; ++k)
      text += ((turns >> k & 1U) != 0 ? a[i++] : b[j++]) + "\n";
    EXPECT_EQ(row_for(diagnose_text(text + text)), "4 0 - 0") << text;
  }
}

TEST(Log, ReadsGzipAndSaysWhenThatIsCut) {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "log.gz";
  const std::string text = sample_log("clean.log");
  gzFile file = gzopen(path.c_str(), "wb");
  for (int k = 0; k < 300; ++k) gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  EXPECT_EQ(row_for(diagnose_file(path)), "5400 0 - 0");
  fs::resize_file(path, fs::file_size(path) - 6);
  EXPECT_TRUE(includes(diagnose_file(path).verdict(), "cannot be read to its end"));
}

TEST(Log, APageListsCallsOnlyUpToAThreshold) {
  std::string text;
  for (int k = 0; k < 120; ++k) text += sample_log("clean.log");
  EXPECT_TRUE(
      includes(as_html(diagnose_text(text, {.lists_calls = true})), "<code>--all-calls</code>"));
  EXPECT_EQ(diagnose_text(text, {.lists_calls = true, .lists_all_calls = true}).calls.rows.size(),
            120 * 18);
}

TEST(Heatmap, KeepsEveryCountAsItsBinsWiden) {
  Heatmap map;
  for (int k = 0; k < 5000; ++k) map.add(k, std::int64_t{k} * k);
  std::uint64_t total = 0;
  for (std::size_t k = 0; k < Heatmap::rows * Heatmap::columns; ++k)
    total += map.at(k / Heatmap::columns, k % Heatmap::columns);
  EXPECT_EQ(total, 5000);
  EXPECT_EQ(map.at(0, 0), 1U << map.rank_shift);
}

}  // namespace
}  // namespace mpirepro
