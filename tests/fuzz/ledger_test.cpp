#include "fuzz/ledger.h"

#include <gtest/gtest.h>

#include "case/text.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

TEST(Ledger, ReadsACampaignOfFormat1AndSteersFromWhatItKnows) {
  const ScratchFolder folder;
  fs::copy(TESTS_FOLDER "/fuzz/format1/findings", folder.path(), fs::copy_options::recursive);
  Ledger ledger(folder.path());
  ledger.refresh();
  ledger.refresh();
  ASSERT_EQ(ledger.entries.size(), 1U);
  Known& known = ledger.entries.front();
  EXPECT_EQ(known.trigger, (Tags{"op:extreme", "reduction", "type:integer"}));

  const auto steers_from = [&](const std::string& step) {
    return ledger.steers_from(profiles_of(parse_case("mpir 1\nranks 2\n" + step), {}));
  };
  EXPECT_FALSE(steers_from("scan world op=min type=uint16"));
  ledger.charge(known, 100);
  EXPECT_TRUE(steers_from("scan world op=min type=uint16"));
  EXPECT_FALSE(steers_from("scan world op=min type=double"));

  for (const char* type : {"first_new", "second_new"}) ledger.add_variant(known, {{"type", type}});
  const std::string report = read_file(known.folder / "report.md");
  EXPECT_TRUE(includes(report, "first_new, second_new")) << report;
  EXPECT_EQ(report.find("## Also shows with"), report.rfind("## Also shows with"));
}

}  // namespace
}  // namespace mpirepro::fuzz
