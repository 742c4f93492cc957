#include "case/text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "case/analysis.h"
#include "case/limits.h"
#include "case/order.h"
#include "model/lower.h"
#include "support/files.h"
#include "support/random_case.h"
#include "support/text.h"

namespace mpirepro {
namespace {

RC_GTEST_PROP(CaseText, PrintThenParseIsTheIdentity, (std::uint64_t seed)) {
  const Case c = testing::random_case(seed);
  RC_ASSERT(print_case(parse_case(print_case(c))) == print_case(c));
  RC_ASSERT(parse_case(print_case(c)) == c);
}

RC_GTEST_PROP(Repair, GivesAValidCaseAndLeavesThatAlone, (std::uint64_t seed)) {
  const Case repaired = repair(testing::random_case(seed));
  RC_ASSERT(is_valid(repaired));
  RC_ASSERT(repair(repaired) == repaired);
}

RC_GTEST_PROP(Order, IsStrictAndTotal, (std::uint64_t first, std::uint64_t second)) {
  const Case a = testing::random_case(first);
  const Case b = testing::random_case(second);
  RC_ASSERT(!simpler(a, a));
  RC_ASSERT(a == b || simpler(a, b) != simpler(b, a));
}

RC_GTEST_PROP(CaseText, DamagedTextIsReadOrRefusedButNeverCrashes,
              (std::uint64_t seed, std::size_t at, char byte)) {
  std::string text = print_case(testing::random_case(seed));
  text[at % text.size()] = byte;
  try {
    RC_ASSERT(is_valid(repair(parse_case(text))));
  } catch (const CaseError& error) {
    RC_ASSERT(std::string(error.what()).starts_with("case:"));
  }
}

TEST(CaseText, Format1StillReadsWhole) {
  const std::string text = read_file(TESTS_FOLDER "/case/format1.mpir");
  const Case c = parse_case(text);
  EXPECT_NO_THROW(validate(c));
  EXPECT_EQ(print_case(c), text);
}

TEST(CaseText, TheExamplesAreLegalAndHaveEveryOperation) {
  std::set<std::string_view> missing;
  for (const Operation& op : operations()) missing.insert(op.name);
  for (const fs::path& file : files_in(TESTS_FOLDER "/case", ".mpir")) {
    const Case c = parse_case(read_file(file), file);
    EXPECT_NO_THROW(validate(c)) << file;
    EXPECT_NO_THROW(lower(c, {})) << file;
    EXPECT_EQ(parse_case(print_case(c)), c) << file;
    for (const Step* step : all_steps(c)) missing.erase(step->op->name);
  }
  EXPECT_EQ(missing, std::set<std::string_view>());
}

TEST(RandomProgram, IsLegalAndHasEveryFamily) {
  using enum Operation::Family;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const Case c = testing::random_program(seed, 1 + static_cast<int>(seed % 5), seed % 2 == 0);
    EXPECT_TRUE(is_valid(c)) << print_case(c);
    EXPECT_EQ(parse_case(print_case(c)), c);
    std::set<Operation::Family> missing = {collective, message, rma};
    for (const Step* step : all_steps(c)) missing.erase(step->op->family);
    EXPECT_TRUE(missing.empty()) << print_case(c);
  }
}

TEST(CaseText, FilesAsPeopleSaveThemReadTheSame) {
  const std::string clean =
      "mpir 1\nranks 4\nenv Mode=Fast\nrepeat 2 {\nallreduce world op=max count=size*2 "
      "inplace\n}\n";
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& text :
       {replace_all(clean, "\n", "\r\n"), replace_all(clean, "\n", "\r"), "\xef\xbb\xbf" + clean,
        replace_all(clean, " ", "\t"), replace_all(clean, " ", "\xc2\xa0"),
        replace_all(clean, "\n", "  \n\n"), replace_all(clean, "\n", " # why\n"),
        replace_all(replace_all(clean, "=", " = "), "*", " * "),
        replace_all(clean, "allreduce world op=max", "AllReduce WORLD Op=MAX"),
        clean.substr(0, clean.size() - 1), utf16}) {
    EXPECT_EQ(print_case(parse_case(text)), print_case(parse_case(clean))) << text;
  }
}

TEST(CaseText, ExpressionsFollowThePrecedenceOfC) {
  const auto value = [](const std::string& text) {
    return value_at(
        parse_case("mpir 1\nranks 1\ncomm c = split world key=" + text).steps[0].expr("key"), 5, 8);
  };
  EXPECT_EQ(value("2+3*rank-size/3"), 15);
  EXPECT_EQ(value("size-rank-1"), 2);
  EXPECT_EQ(value("rank^1==1"), 4);
  EXPECT_EQ(value("rank<3?1:rank<6?2:3"), 2);
  EXPECT_EQ(value("[7,8,9][rank]"), 9);
  EXPECT_EQ(value("-rank%3"), -2);
  EXPECT_EQ(value("1/(rank-5)"), std::nullopt);
}

TEST(CaseText, RefusesWhatIsPastItsLimits) {
  const auto repeated = [](const std::string& text, int times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
  };
  const std::string head = "mpir 1\nranks 2\n";
  for (const std::string& text : {head + repeated("repeat 2 {\n", 100'000),
                                  head + "bcast world count=" + repeated("(", 100'000),
                                  head + "bcast world count=" + repeated("1+", 100'000) + "1",
                                  head + "bcast world count=" + repeated("!", 100'000),
                                  head + repeated("barrier world\n", limits::steps + 1),
                                  std::string(limits::file_bytes + 1, '\n')}) {
    try {
      parse_case(text);
      ADD_FAILURE() << text.substr(0, 60);
    } catch (const CaseError& error) {
      EXPECT_TRUE(includes(error.what(), "at most")) << error.what();
    }
  }
}

TEST(Control, DropsTheDiagnosticStepsAndNothingElse) {
  const auto with = [](const std::string& body) { return parse_case("mpir 1\nranks 2\n" + body); };
  EXPECT_EQ(
      print_case(without_diagnostics(with("repeat 3 {\nbarrier world mode=nonblocking "
                                          "overlap\nallreduce world diagnostic\n}\nbcast world"))),
      print_case(with("repeat 3 {\nbarrier world mode=nonblocking\n}\nbcast world")));
}

}  // namespace
}  // namespace mpirepro
