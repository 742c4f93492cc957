// mpirepro shrink
#include <fmt/core.h>

#include "case/order.h"
#include "cli.h"
#include "finding/investigation.h"
#include "finding/report.h"
#include "progress.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

std::string summarise(const Finding& finding, const fs::path& folder, const Spending& spent) {
  const Proof& proof = finding.proof;
  const Signature& signature = proof.source.verdict.signature;
  const std::string& source = proof.program.source;
  std::string text = fmt::format(
      "{}\n  from {} and {} to {} and {}\n", signature.text(),
      counted(finding.original.c.ranks, "rank"), counted(step_count(finding.original.c), "step"),
      counted(proof.source.c.ranks, "rank"), counted(step_count(proof.source.c), "step"));
  if (signature != finding.original.verdict.signature)
    text += fmt::format("  it stands in for {}\n", finding.original.verdict.signature.text());
  if (finding.given_up)
    text += fmt::format("  the large case also fails with {}, which was too rare on few ranks\n",
                        finding.given_up->text());
  text += fmt::format("  {} ({}) fails in {} of {}; blame: {}\n", (folder / "repro.c").string(),
                      counted(std::count(source.begin(), source.end(), '\n'), "line"),
                      proof.failures, counted(proof.trials, "launch"), blame(proof.source.c).first);
  for (const Reading& reading : finding.readings)
    text += fmt::format("  {}: {}\n", reading.name, reading.verdict.summary());
  if (!finding.elsewhere.empty())
    text += "  on other MPIs:\n" + mpi_table(finding.elsewhere, "    ");
  if (finding.workaround.tried > 0)
    text += fmt::format("  workaround: {}\n", describe(finding.workaround));
  text += fmt::format("  {}, {:.0f} rank-seconds", counted(spent.launches, "launch"),
                      spent.rank_seconds);
  if (spent.replayed > 0) text += fmt::format("; {} from the journal", spent.replayed);
  if (spent.inconclusive > 0) text += fmt::format("; {} inconclusive", spent.inconclusive);
  return text + fmt::format("\nRun it with {}. {} is ready to paste upstream.\n",
                            (folder / "run.sh").string(), (folder / "report.md").string());
}

}  // namespace

Action define_shrink(CLI::App& command) {
  struct Options {
    CaseOptions input;
    LaunchOptions launch;
    std::string out;
    int attempts = Effort().attempts;
  };
  const auto options = std::make_shared<Options>();
  options->input.add_to(command, true);
  command.add_option("--out", options->out, "The finding's folder")->required();
  command
      .add_option("--attempts", options->attempts,
                  "How often the case must pass to count as not failing")
      ->capture_default_str()
      ->check(CLI::Range(1, 1 << 30));
  options->launch.add_to(command, true);
  return [&command, options] {
    const Case c = options->launch.applied_to(options->input.load());
    print_remarks(c);
    Runner runner = options->launch.runner();
    const fs::path folder = options->out;
    Investigation result;
    try {
      Progress progress;
      result = investigate(
          runner, c, folder,
          {options->attempts, command.count("--no-heap-probe") == 0 || c.instruments.heap_probe,
           options->launch.others(runner)},
          {[&](const std::string& text) { progress.note(text); },
           [&](const std::string& text) { progress.status(text); }});
    } catch (const Interrupted&) {
      const fs::path best = folder / "case.mpir";
      throw std::runtime_error(fmt::format(
          "interrupted; {}run the same command to resume",
          fs::exists(best) ? fmt::format("the best case so far is {}; ", best.string()) : ""));
    }
    if (result.finding) {
      fmt::print("{}", wants_json(command) ? result.json
                                           : summarise(*result.finding, folder, runner.spent()));
      return fine;
    }
    if (result.original.failed()) {
      throw std::runtime_error(
          fmt::format("{} fails under mpirepro run, but no C program made from it does, so there "
                      "is no proven finding",
                      (folder / "case.mpir").string()));
    }
    if (wants_json(command)) {
      print_json(to_json(c, result.original));
    } else if (result.original.passed()) {
      fmt::print(
          "the case passed {}, so there is nothing to shrink; try --attempts for a rare failure\n",
          counted(options->attempts, "launch"));
    } else {
      fmt::print("{}", describe(c, result.original));
    }
    return result.original.passed() ? does_not_fail : inconclusive;
  };
}

}  // namespace mpirepro::cli
