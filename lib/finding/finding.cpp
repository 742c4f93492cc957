#include "finding/finding.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "case/analysis.h"
#include "case/limits.h"
#include "case/line_reader.h"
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

std::string write_finding(const fs::path& folder, const Finding& finding, Runner& runner) {
  using nlohmann::ordered_json;
  const Proof& proof = finding.proof;
  const Signature& signature = proof.source.verdict.signature;
  Recipe recipe{
      proof.program.ranks,
      proof.program.setup,
      {},
      static_cast<int>(std::ceil(time_limit(proof.source.c, proof.program.setup, false)))};
  const Site& site = runner.dispatcher().site;
  recipe.ranks_per_node = site.places() ? proof.program.ranks_per_node : 0;
  recipe.launcher =
      site.portable_command(recipe.ranks, recipe.ranks_per_node, runner.traits().is_open_mpi());
  recipe.setup.env.insert(finding.inherited.begin(), finding.inherited.end());
  for (const fs::path& preload : runner.settings().preloads) recipe.preloads.push_back(preload);

  ordered_json instruments = ordered_json::object();
  for (const Reading& reading : finding.readings)
    instruments[reading.name] = reading.verdict.summary();
  ordered_json elsewhere = ordered_json::array();
  for (const auto& [version, verdict] : finding.elsewhere)
    elsewhere.push_back(
        {{"mpi", version}, {"outcome", name_of(verdict.outcome)}, {"result", verdict.summary()}});
  const ordered_json summary = {
      {"format", finding_format},
      {"kind", name_of(signature.kind)},
      {"signature", signature.text()},
      {"operation", signature.operation},
      {"original_signature", finding.original.verdict.signature.text()},
      {"blame", blame(proof.source.c).first},
      {"mpi", runner.traits().version},
      {"ranks", recipe.ranks},
      {"nodes", nodes_for(recipe.ranks, recipe.ranks_per_node)},
      {"ranks_per_node", recipe.ranks_per_node},
      {"launcher", recipe.launcher},
      {"steps", step_count(proof.source.c)},
      {"env", recipe.setup.env},
      {"cflags", recipe.setup.cflags},
      {"preloads", recipe.preloads},
      {"malloc_checks", recipe.setup.malloc_checks},
      {"valgrind", recipe.setup.valgrind},
      {"timeout", recipe.seconds},
      {"failures", proof.failures},
      {"trials", proof.trials},
      {"looped", finding.looped},
      {"instruments", instruments},
      {"other_mpis", elsewhere},
      {"workaround",
       finding.workaround.env.empty() ? ordered_json() : ordered_json(finding.workaround.env)},
      {"complete", finding.complete},
      {"launches", runner.spent().launches},
      {"inconclusive", runner.spent().inconclusive},
      {"lost", runner.spent().lost},
      {"cancelled", runner.spent().cancelled},
      {"rank_seconds", std::round(runner.spent().rank_seconds * 100) / 100},
  };
  std::string json = summary.dump(2, ' ', false, ordered_json::error_handler_t::replace) + "\n";
  write_file(folder / "case.mpir", print_case(proof.source.c));
  write_file(folder / "repro.c", proof.program.source);
  write_file(folder / "run.sh", run_script(recipe, runner.mpi()), true);
  write_file(folder / "report.md", write_report(finding, recipe, runner));
  write_file(folder / "finding.json", json);
  return json;
}

nlohmann::ordered_json read_finding(const fs::path& folder) {
  const fs::path path = folder / "finding.json";
  if (!fs::exists(path)) {
    throw std::invalid_argument(fmt::format(
        "{} holds no finding.json; give the folder of a finished finding", folder.string()));
  }
  try {
    auto found = nlohmann::ordered_json::parse(normalise_text(read_file(path, limits::file_bytes)));
    if (found.at("format") != finding_format) {
      throw std::invalid_argument(fmt::format("{} has format {}; this mpirepro reads format {}",
                                              path.string(), found.at("format").dump(),
                                              finding_format));
    }
    return found;
  } catch (const nlohmann::json::exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is not a whole finding: {}", path.string(), error.what()));
  }
}

}  // namespace mpirepro
