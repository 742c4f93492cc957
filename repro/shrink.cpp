// mpirepro shrink
#include <fmt/core.h>

#include "case/order.h"
#include "finding/investigation.h"
#include "finding/report.h"
#include "reporter.h"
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
  if (const int nodes = nodes_for(proof.program.ranks, proof.program.ranks_per_node); nodes > 1)
    text += fmt::format("  on {} nodes\n", nodes);
  if (!finding.complete)
    text += "  the budget cut the work short; run it again with more to go on\n";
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
  if (spent.cancelled > 0) text += fmt::format("; {} more cancelled as pointless", spent.cancelled);
  if (spent.lost > 0) text += fmt::format("; {} more lost to the infrastructure", spent.lost);
  if (spent.inconclusive > 0) text += fmt::format("; {} inconclusive", spent.inconclusive);
  return text + fmt::format("\nRun it with {}. {} is ready to paste upstream.\n",
                            (folder / "run.sh").string(), (folder / "report.md").string());
}

Investigation investigate_aloud(Runner& runner, const Case& c, const fs::path& folder,
                                const Effort& effort, Reporter& reporter) {
  Monitor& monitor = reporter.monitor;
  if (effort.budget.amount > 0 && !effort.budget.in_rank_seconds)
    monitor.now.seconds_allowed = effort.budget.amount;
  const auto stopped = [&](const char* cause, const char* advice) {
    const fs::path best = folder / "case.mpir";
    monitor.finish(Stage::interrupted, cause);
    return std::runtime_error(fmt::format(
        "{}; {}{}", cause,
        fs::exists(best) ? fmt::format("the best case so far is {}; ", best.string()) : "",
        advice));
  };
  const auto show_status = [&](const std::string& text) {
    monitor.now.detail = text;
    reporter.progress.status(text);
    reporter.update();
  };
  try {
    return investigate(
        runner, c, folder, effort,
        {[&](const std::string& text) { reporter.progress.note(text); }, show_status, &monitor});
  } catch (const BudgetSpent&) {
    throw stopped("the budget was spent before a proof", "run it again with more to resume");
  } catch (const Interrupted&) {
    throw stopped("interrupted", "run the same command to resume");
  } catch (const CannotWrite& error) {
    throw std::runtime_error(
        fmt::format("{}; mend that, and run the same command to resume", error.what()));
  } catch (const std::exception& error) {
    monitor.now.detail = error.what();
    throw;
  }
}

}  // namespace

Action define_shrink(CLI::App& command) {
  struct Options {
    CaseOptions input;
    LaunchOptions launch;
    std::string out, budget;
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
  command.add_option(
      "--budget", options->budget,
      "Stop with the best proven result after this time (90s, 30m, 2h) or rank-seconds (5000rs)");
  options->launch.add_to(command, true);
  return [&command, options] {
    const Case c = options->launch.applied_to(options->input.load());
    print_remarks(c);
    const fs::path folder = options->out;
    Effort effort{options->attempts,
                  command.count("--no-heap-probe") == 0 || c.instruments.heap_probe};
    if (command.count("--budget") > 0) effort.budget = parse_budget(options->budget);
    Runner runner = options->launch.runner(folder);
    effort.others = options->launch.others(runner);
    Reporter reporter(command, options->launch, runner);
    const Investigation result = investigate_aloud(runner, c, folder, effort, reporter);
    if (result.finding) {
      Json object = Json::parse(result.json);
      reporter.monitor.now.findings = 1;
      reporter.finish(result.finding->complete ? "the finding is written"
                                               : "the budget is spent, and the finding is written",
                      object);
      wants_json(command) ? print_json(object)
                          : fmt::print("{}", summarise(*result.finding, folder, runner.spent()));
      return fine;
    }
    if (result.original.failed()) {
      throw std::runtime_error(
          fmt::format("{} fails under mpirepro run, but no C program made from it does, so there "
                      "is no proven finding",
                      (folder / "case.mpir").string()));
    }
    Json object = to_json(c, result.original);
    object["lost"] = runner.spent().lost;
    reporter.monitor.now.detail = result.original.summary();
    if (result.original.passed()) reporter.finish("the case does not fail", object);
    reporter.progress.clear();
    if (wants_json(command)) {
      print_json(object);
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
