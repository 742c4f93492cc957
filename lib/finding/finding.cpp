#include "finding/finding.h"

#include <fmt/format.h>

#include <cmath>

#include "case/order.h"
#include "case/text.h"
#include "emit/emit.h"
#include "failure/stored.h"
#include "finding/report.h"
#include "finding/script.h"
#include "model/lower.h"
#include "support/text.h"

namespace mpirepro {
namespace {

Document stored_place(const Failure& failure) {
  return {{"location", failure.location.empty() ? Document() : Document(failure.location)},
          {"stack", failure.library_stack}};
}

}  // namespace

Blame Finding::blame(const Platform& platform) const {
  const bool is_forced = !forced_collectives(needs.suspects(), platform.traits.family).empty();
  return mpirepro::blame(
      {proof.source.c, is_forced, &proof.source.verdict.failure, proof.is_minimal});
}

const Failure& Finding::best_located() const {
  if (access_elsewhere) return access_elsewhere->verdict.failure;
  // The program says more than the worker only where it runs under a tool.
  const Failure& shown = proof.estimate.shown.failure;
  return headline().location.empty() && !shown.location.empty() ? shown : headline();
}

bool Finding::needs_preloads() const {
  return std::any_of(readings.begin(), readings.end(), [](const Reading& reading) {
    return reading.is_without_preloads && reading.verdict.passed();
  });
}

std::string Finding::source(const Platform& platform) const {
  const Blame found = blame(platform);
  return opening_comment(
             {fmt::format("{}, on {} with {}.", headline().signature(),
                          counted(proof.source.c.ranks, "rank"), platform.traits.version),
              found.party == Party::library ? "Exits 0 on a correct MPI. run.sh has the settings."
                                            : std::string(found.explanation())}) +
         proof.program.source;
}

std::string standalone_source(const Case& c, bool canaries) {
  const Blame found = blame({c, !forced_collectives(c.env).empty()});
  EmitOptions options;
  options.comment = {fmt::format(
      "Run on {}. {}", counted(c.ranks, "rank"),
      found.party == Party::library ? "Exits 0 on a correct MPI." : found.explanation())};
  for (const auto& [name, value] : c.env)
    options.comment.push_back(fmt::format("Needs {}={}", name, shell_quote(value)));
  return emit_c(lower(c, {c.instruments.oracle, canaries, canaries, canaries}), options);
}

Document summary_of(const Summary& summary, const Recipe& recipe, const Needs& needs,
                    Executor& executor) {
  const Spending spent = executor.spent();
  Document document = {{"format", finding_format},
                       {"kind", summary.headline.kind()},
                       {"signature", summary.headline.signature()},
                       {"operation", summary.headline.call},
                       {"original_signature", summary.original.signature()},
                       {"blame", name_of(summary.blame.party)},
                       {"blame_reason", summary.blame.explanation()},
                       {"mpi", executor.platform().traits.version}};
  document["known"] = nullptr;
  document.update(stored_place(summary.headline));
  document.update(stored_form(recipe, needs));
  document.update({{"failure", stored_form(summary.minimal)},
                   {"failures", summary.estimate.failures},
                   {"trials", summary.estimate.trials},
                   {"complete", summary.complete},
                   {"launches", spent.launches},
                   {"inconclusive", spent.inconclusive},
                   {"lost", spent.lost},
                   {"cancelled", spent.cancelled},
                   {"rank_seconds", std::round(spent.rank_seconds * 100) / 100}});
  return document;
}

std::string write_finding(const FileWriter& write, const Finding& finding, Executor& executor) {
  const Platform& platform = executor.platform();
  const Proof& proof = finding.proof;
  const Case& c = proof.source.c;
  const Recipe recipe = recipe_for(platform, c.ranks, c.ranks_per_node, proof.program.setup,
                                   time_limit(c, proof.program.setup, false));
  Document instruments = Document::object();
  for (const Reading& reading : finding.readings)
    instruments[reading.name] = reading.verdict.summary();
  Document elsewhere = Document::array();
  for (const Reading& other : finding.elsewhere) {
    elsewhere.push_back({{"mpi", other.name},
                         {"outcome", name_of(other.verdict.outcome)},
                         {"result", other.verdict.summary()}});
  }
  Document descent = Document::array();
  for (const Milestone& best : finding.descent)
    descent.push_back({{"launch", best.launch}, {"ranks", best.ranks}, {"steps", best.steps}});
  Document summary = summary_of(
      {finding.headline(), proof.source.verdict.failure, finding.original.verdict.failure,
       finding.blame(platform), proof.estimate, finding.complete},
      recipe, finding.needs, executor);
  summary.update(stored_place(finding.best_located()));
  if (finding.known) summary["known"] = finding.known->name;
  summary.update({{"steps", step_count(c)},
                  {"repro_shows", stored_form(proof.estimate.shown.failure)},
                  {"looped", finding.looped},
                  {"instruments", instruments},
                  {"other_mpis", elsewhere},
                  {"workaround",
                   finding.workaround.env.empty() ? Document() : Document(finding.workaround.env)},
                  {"descent", descent}});
  write("case.mpir", print_case(c), false);
  write("repro.c", finding.source(platform), false);
  write("run.sh", run_script(recipe, platform.mpi), true);
  write("report.md", write_report(finding, recipe, platform), false);
  write("finding.json", text_of(summary), false);
  return text_of(summary);
}

Document read_finding(const fs::path& folder) {
  if (!fs::exists(folder / "finding.json")) {
    throw std::invalid_argument(fmt::format(
        "{} holds no finding.json; give the folder of a finished finding", folder.string()));
  }
  return read_document(folder / "finding.json", finding_format);
}

Failure minimal_failure_of(const Document& finding) {
  if (finding.contains("failure")) return read_failure(finding.at("failure"));
  // The first release stored only these.
  Failure failure = read_failure(
      {{"kind", finding.at("kind")}, {"operation", finding.at("operation")}, {"title", ""}});
  failure.in_legal_program = finding.at("blame") != name_of(Party::program);
  return failure;
}

}  // namespace mpirepro
