#include "finding/finding.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "case/analysis.h"
#include "case/order.h"
#include "case/text.h"
#include "finding/report.h"
#include "support/text.h"

namespace mpirepro {
namespace {

/// Whether all that is unusual about its calls is a size that is no power of two.
bool is_plain_on_odd_size(const Case& c) {
  bool odd = false;
  for (const Facts& facts : analyse(c).steps) {
    if (facts.step->op->declares == Space::type) return false;
    for (const int size : facts.sizes)
      odd = odd || !std::has_single_bit(static_cast<unsigned>(size));
  }
  return odd;
}

}  // namespace

std::pair<std::string, std::string> blame(const Case& c) {
  if (any_step_has(c, "unsafe"))
    return {"program", "The program breaks MPI's rules on purpose; the library is not at fault."};
  if (any_step_has(c, "overflow"))
    return {"disputed", "The reduction overflows, and MPI does not say what it must then give."};
  const bool forced = std::any_of(c.env.begin(), c.env.end(),
                                  [](const auto& entry) { return forces_algorithm(entry.first); });
  if (forced && strains_algorithms(c)) {
    return {
        "disputed",
        "A forced algorithm need not support uneven counts or an operation that does not commute."};
  }
  if (forced && is_plain_on_odd_size(c))
    return {"disputed",
            "Some algorithms are written only for a power of two of ranks, and do not check that "
            "when forced."};
  return {"library", ""};
}

Variables inherited_settings() {
  Variables settings = current_environment();
  std::erase_if(settings, [](const auto& entry) {
    return !is_mpi_setting(entry.first) || !is_variable_name(entry.first);
  });
  return settings;
}

Recipe recipe_for(Runner& runner, int ranks, int ranks_per_node, const Setup& setup,
                  double seconds) {
  const Site& site = runner.dispatcher().site;
  Recipe recipe{
      ranks, setup, {}, static_cast<int>(std::ceil(seconds)), site.places() ? ranks_per_node : 0};
  recipe.launcher =
      site.portable_command(ranks, recipe.ranks_per_node, runner.traits().is_open_mpi());
  recipe.setup.env.merge(inherited_settings());
  for (const fs::path& preload : runner.settings().preloads) recipe.preloads.push_back(preload);
  return recipe;
}

Document summary_of(const Signature& signature, const Signature& original,
                    const std::string& culprit, const Recipe& recipe, Runner& runner) {
  return {
      {"format", finding_format},
      {"kind", name_of(signature.kind)},
      {"signature", signature.text()},
      {"operation", signature.operation},
      {"original_signature", original.text()},
      {"blame", culprit},
      {"mpi", runner.traits().version},
      {"ranks", recipe.ranks},
      {"nodes", nodes_for(recipe.ranks, recipe.ranks_per_node)},
      {"ranks_per_node", recipe.ranks_per_node},
      {"launcher", recipe.launcher},
      {"env", recipe.setup.env},
      {"cflags", recipe.setup.cflags},
      {"preloads", recipe.preloads},
      {"malloc_checks", recipe.setup.malloc_checks},
      {"valgrind", recipe.setup.valgrind},
      {"timeout", recipe.seconds},
      {"launches", runner.spent().launches},
      {"inconclusive", runner.spent().inconclusive},
      {"lost", runner.spent().lost},
      {"cancelled", runner.spent().cancelled},
      {"rank_seconds", std::round(runner.spent().rank_seconds * 100) / 100},
  };
}

std::string write_finding(const fs::path& folder, const Finding& finding, Runner& runner) {
  const Proof& proof = finding.proof;
  const Program& program = proof.program;
  const Recipe recipe = recipe_for(runner, program.ranks, program.ranks_per_node, program.setup,
                                   time_limit(proof.source.c, program.setup, false));
  Document instruments = Document::object();
  for (const Reading& reading : finding.readings)
    instruments[reading.name] = reading.verdict.summary();
  Document elsewhere = Document::array();
  for (const auto& [version, verdict] : finding.elsewhere)
    elsewhere.push_back(
        {{"mpi", version}, {"outcome", name_of(verdict.outcome)}, {"result", verdict.summary()}});
  Document descent = Document::array();
  for (const Milestone& best : finding.descent)
    descent.push_back({{"launch", best.launch}, {"ranks", best.ranks}, {"steps", best.steps}});
  Document summary = summary_of(proof.source.verdict.signature, finding.original.verdict.signature,
                                blame(proof.source.c).first, recipe, runner);
  summary.update({{"steps", step_count(proof.source.c)},
                  {"failures", proof.failures},
                  {"trials", proof.trials},
                  {"looped", finding.looped},
                  {"instruments", instruments},
                  {"other_mpis", elsewhere},
                  {"workaround",
                   finding.workaround.env.empty() ? Document() : Document(finding.workaround.env)},
                  {"complete", finding.complete},
                  {"descent", descent}});
  write_file(folder / "case.mpir", print_case(proof.source.c));
  write_file(folder / "repro.c", program.source);
  write_file(folder / "run.sh", run_script(recipe, runner.mpi()), true);
  write_file(folder / "report.md", write_report(finding, recipe, runner));
  write_document(folder / "finding.json", summary);
  return text_of(summary);
}

Document read_finding(const fs::path& folder) {
  if (!fs::exists(folder / "finding.json")) {
    throw std::invalid_argument(fmt::format(
        "{} holds no finding.json; give the folder of a finished finding", folder.string()));
  }
  return read_document(folder / "finding.json", finding_format);
}

}  // namespace mpirepro
