#include "finding/finding.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "case/order.h"
#include "case/text.h"
#include "finding/report.h"
#include "support/text.h"

namespace mpirepro {

std::pair<std::string, std::string> blame(const Case& c) {
  if (any_step_has(c, "unsafe"))
    return {"program", "The program breaks MPI's rules on purpose; the library is not at fault."};
  if (any_step_has(c, "overflow"))
    return {"disputed", "The reduction overflows, and MPI does not say what it must then give."};
  const bool forced = std::any_of(c.env.begin(), c.env.end(), [](const auto& entry) {
    return includes(lower_case(entry.first), "_algorithm");
  });
  for (const Step* step : all_steps(c)) {
    const bool uneven = step->is("reduce_scatter") && contains(step->expr("count"), Symbol::rank);
    if (forced && (uneven || step->word("op") == "user_ordered")) {
      return {"disputed",
              "A forced algorithm need not support uneven counts or an operation that does not "
              "commute."};
    }
  }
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
  recipe.setup.env.insert(finding.inherited.begin(), finding.inherited.end());
  for (const fs::path& preload : runner.settings().preloads) recipe.preloads.push_back(preload);

  ordered_json instruments = ordered_json::object();
  for (const Reading& reading : finding.readings)
    instruments[reading.name] = reading.verdict.summary();
  const ordered_json summary = {
      {"format", finding_format},
      {"kind", name_of(signature.kind)},
      {"signature", signature.text()},
      {"operation", signature.operation},
      {"original_signature", finding.original.verdict.signature.text()},
      {"blame", blame(proof.source.c).first},
      {"mpi", runner.traits().version},
      {"ranks", recipe.ranks},
      {"steps", step_count(proof.source.c)},
      {"env", recipe.setup.env},
      {"cflags", recipe.setup.cflags},
      {"preloads", recipe.preloads},
      {"malloc_checks", recipe.setup.malloc_checks},
      {"valgrind", recipe.setup.valgrind},
      {"timeout", recipe.seconds},
      {"failures", proof.failures},
      {"trials", proof.trials},
      {"instruments", instruments},
      {"launches", runner.spent().launches},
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

}  // namespace mpirepro
