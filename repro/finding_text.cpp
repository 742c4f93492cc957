#include "finding_text.h"

#include <fmt/format.h>

#include "case/order.h"
#include "finding/report.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

std::string advice_on_report(const fs::path& report, const Blame& blame) {
  switch (blame.party) {
    case Party::library: return fmt::format("{} is ready to paste upstream.", report.string());
    case Party::program:
      return fmt::format("The mistake is the program's; {} shows it.", report.string());
    case Party::disputed: break;
  }
  return fmt::format("Check whose fault it is before you send {} to anyone. {}", report.string(),
                     blame.explanation());
}

std::string needs_line(const Needs& needs) {
  Arguments needed;
  for (const auto& [setting, is_needed] : needs.entries) {
    if (is_needed == true) needed.push_back(setting.name + "=" + setting.value);
  }
  return needed.empty() ? "" : fmt::format("  it needs {}\n", shell_words(needed));
}

std::string closing_lines(const fs::path& folder, const std::string& advice,
                          const Spending& spent) {
  std::string text = fmt::format("  {}, {:.0f} rank-seconds", counted(spent.launches, "launch"),
                                 spent.rank_seconds);
  if (spent.replayed > 0) text += fmt::format("; {} from the journal", spent.replayed);
  if (spent.cancelled > 0) text += fmt::format("; {} more cancelled as pointless", spent.cancelled);
  if (spent.lost > 0) text += fmt::format("; {} more lost to the infrastructure", spent.lost);
  if (spent.inconclusive > 0) text += fmt::format("; {} inconclusive", spent.inconclusive);
  return text + fmt::format("\nRun it with {}. {}\n", (folder / "run.sh").string(), advice);
}

}  // namespace

std::string summarise(const Finding& finding, const fs::path& folder, Executor& executor) {
  const Proof& proof = finding.proof;
  const Failure& original = finding.original.verdict.failure;
  const Blame blame = finding.blame(executor.platform());
  const std::string source = finding.source(executor.platform());
  std::string text = fmt::format(
      "{}\n  from {} and {} to {} and {}\n", finding.headline().signature(),
      counted(finding.original.c.ranks, "rank"), counted(step_count(finding.original.c), "step"),
      counted(proof.source.c.ranks, "rank"), counted(step_count(proof.source.c), "step"));
  if (likeness(original, finding.headline()) != Likeness::same)
    text += fmt::format("  it stands in for {}\n", original.signature());
  if (const int nodes = nodes_for(proof.source.c.ranks, proof.source.c.ranks_per_node); nodes > 1)
    text += fmt::format("  on {} nodes\n", nodes);
  if (!finding.complete)
    text += "  the budget cut the work short; run it again with more to go on\n";
  if (finding.given_up)
    text += fmt::format("  the large case also fails with {}, which was too rare on few ranks\n",
                        finding.given_up->signature());
  text += fmt::format("  {} ({}) fails in {} of {}; blame: {}\n", (folder / "repro.c").string(),
                      counted(std::count(source.begin(), source.end(), '\n'), "line"),
                      proof.estimate.failures, counted(proof.estimate.trials, "launch"),
                      name_of(blame.party));
  if (const auto& known = finding.known) {
    text += fmt::format("  this is known, as {}{}\n", known->name,
                        known->report.empty() ? "" : ", and reported at " + known->report);
  }
  if (const std::string& location = finding.best_located().location; !location.empty())
    text += fmt::format("  in the library, at {}\n", location);
  text += needs_line(finding.needs);
  for (const Reading& reading : finding.readings)
    text += fmt::format("  {}: {}\n", reading.name, reading.verdict.summary());
  if (!finding.elsewhere.empty())
    text += "  on other MPIs:\n" + mpi_table(finding.elsewhere, "    ");
  if (finding.workaround.tried > 0)
    text += fmt::format("  workaround: {}\n", describe(finding.workaround));
  text += closing_lines(folder, advice_on_report(folder / "report.md", blame), executor.spent());
  if (finding.needs_preloads() && blame.party == Party::library)
    text += "It passes without the preloads, so send it to their makers first.\n";
  return text;
}

std::string summarise(const CommandInvestigation& found, int original_ranks, const fs::path& folder,
                      const Spending& spent) {
  const ShrunkScale& shrunk = found.shrunk;
  const fs::path report = folder / "report.md";
  // Of a command that was watched, the diagnosis says who is to blame.
  const bool is_watched = found.command.check.has_value();
  return fmt::format("{}\n  from {} to {}: {}\n  it fails in {} of {}\n",
                     shrunk.estimate.shown.failure.signature(), counted(original_ranks, "rank"),
                     shrunk.best.ranks, shell_words(found.command.words), shrunk.estimate.failures,
                     counted(shrunk.estimate.trials, "launch")) +
         needs_line(found.needs) +
         closing_lines(folder,
                       is_watched ? fmt::format("{} describes it.", report.string())
                                  : advice_on_report(report, blame_for_command),
                       spent);
}

void add_budget_option(CLI::App& command, std::string& budget) {
  command.add_option(
      "--budget", budget,
      "Stop with the best proven result after this time (90s, 30m, 2h) or rank-seconds (5000rs)");
}

Budget budget_of(const CLI::App& command, const std::string& budget) {
  return command.count("--budget") > 0 ? parse_budget(budget) : Budget();
}

Observer observer_for(Reporter& reporter, const Budget& budget) {
  if (budget.amount > 0 && !budget.in_rank_seconds)
    reporter.monitor.now.seconds_allowed = budget.amount;
  const auto show_status = [&reporter](const std::string& text) {
    reporter.monitor.now.detail = text;
    reporter.progress.status(text);
    reporter.update();
  };
  return {[&reporter](const std::string& text) { reporter.progress.note(text); }, show_status,
          &reporter.monitor};
}

}  // namespace mpirepro::cli
