// report as a command, and its pages in a real browser.
#include <fmt/format.h>
#include <unistd.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class Reporting : public InFolder {
 protected:
  /// What these expressions come to in each page, once Chromium has laid it out.
  nlohmann::json in_browser(const std::vector<std::pair<std::string, std::string>>& questions) {
    std::string frames;
    std::string answers;
    for (std::size_t k = 0; k < questions.size(); ++k) {
      frames += fmt::format("<iframe width=1100 height=900 src='{}'></iframe>", questions[k].first);
      answers += fmt::format("(d => {})(frames[{}].document),", questions[k].second, k);
    }
    write_file(path("probe.html"), fmt::format("{}<script>onload = () => document.body.innerText = "
                                               "'@@' + JSON.stringify([{}]) + '@@'</script>",
                                               frames, answers));
    const Outcome outcome = shell(fmt::format(
        "HOME=$PWD TMPDIR=$PWD chromium --headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync "
        "--disable-dev-shm-usage "
        "--host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files "
        "--user-data-dir=profile {} "
        "--dump-dom \"file://$PWD/probe.html\" | cat",
        ::geteuid() == 0 ? "--no-sandbox" : ""));
    const std::size_t start = outcome.out.find("@@") + 2;
    return nlohmann::json::parse(outcome.out.substr(start, outcome.out.rfind("@@") - start),
                                 nullptr, false);
  }
};

TEST_F(Reporting, ReadsStandardInputAndRefusesWhatIsNoLog) {
  const Outcome piped =
      shell("gzip <" TESTS_FOLDER "/lorlog/logs/h3-latin1.log | mpirepro report - --json");
  EXPECT_EQ(piped.status, 1);
  EXPECT_EQ(piped.json()["hypotheses"]["H3"]["count"], 1);
  EXPECT_EQ(piped.json()["comms"].size(), 3);
  EXPECT_EQ(shell("mpirepro report - </dev/null").status, 3);
  EXPECT_EQ(shell("mkdir empty && mpirepro report empty").status, 3);
  EXPECT_EQ(shell("mpirepro report missing.log").status, 2);
  EXPECT_EQ(shell("echo kept >a.log; mpirepro report a.log --html ./a.log").status, 2);
  EXPECT_EQ(read_file(path("a.log")), "kept\n");
}

TEST_F(Reporting, ThePagesShowInABrowserAndKeepTextAsText) {
  REQUIRE_PROGRAM("chromium");
  EXPECT_EQ(shell("sed 's|cls=PHHub|cls=<i>x</i>|' " TESTS_FOLDER
                  "/lorlog/logs/h3.log | mpirepro report - --html log.html")
                .status,
            1);
  EXPECT_EQ(shell("gzip -dk <" TESTS_FOLDER
                  "/trace/format1.tar.gz | tar x && mpirepro report format1 --html run.html")
                .status,
            1);
  EXPECT_EQ(
      shell(
          "mkdir f && cp " TESTS_FOLDER
          "/finding/format1/repro.c f && jq '.descent = [{launch: 1, ranks: 150, "
          "steps: 14}, {launch: 9, ranks: 2, steps: 1}]' " TESTS_FOLDER
          "/finding/format1/finding.json >f/finding.json && mpirepro report f --html finding.html")
          .status,
      1);
  EXPECT_EQ(
      shell("cp -r " TESTS_FOLDER "/fuzz/format1 'a#b' && mpirepro report 'a#b' --html fuzz.html")
          .status,
      1);
  const std::string mark_is_on_a_cell =
      "(m => [...d.querySelectorAll('.cells rect')].map(r => r.getBoundingClientRect()).some(r => "
      "Math.abs(r.x + r.width / 2 - m.x - m.width / 2) <= r.width / 2 + 1 && "
      "Math.abs(r.y + r.height / 2 - m.y - m.height / 2) <= r.height / 2 + 1))"
      "(d.querySelector('#first-anomaly circle').getBoundingClientRect())";
  const auto answers = in_browser(
      {{"log.html",
        "[d.getElementById('verdict').innerText, d.querySelectorAll('i').length, "
        "d.querySelectorAll('#comms tr').length, d.querySelectorAll('#calls tr').length, "
        "d.querySelectorAll('[src], [href], script').length, " +
            mark_is_on_a_cell + "]"},
       {"run.html", mark_is_on_a_cell},
       {"fuzz.html",
        "[d.querySelector('a').getAttribute('href'), d.querySelectorAll('.descent').length, "
        "d.documentElement.scrollWidth <= d.documentElement.clientWidth]"},
       {"finding.html",
        "[...d.querySelectorAll('.descent')].map(p => p.getBoundingClientRect().height > 50)"}});
  EXPECT_EQ(
      answers,
      nlohmann::json::parse(
          R"([["The library is to blame: a result does not follow from the inputs (H3).", 0, 4, 19, 0, true],
                                               true, ["a%23b/findings/allreduce-max-uint16-wrong-result/report.md", 3, true], [true, true]])"));
}

}  // namespace
}  // namespace mpirepro::testing
