// Climbs the instruments on a case that is now small enough for them.
#include "case/analysis.h"
#include "finding/finding.h"

namespace mpirepro {

std::vector<Reading> take_readings(Runner& runner, const Proof& proof, bool sparing,

                                   const std::function<void(const std::string&)>& on_reading) {
  constexpr int most_ranks_for_tools = 16;
  constexpr int most_trials = 12;
  const Case& minimal = proof.source.c;
  const bool hangs = proof.source.verdict.signature.kind == FailureKind::hang;
  const int trials =
      std::min(trials_to_trust(1.0 * proof.failures / proof.trials, 0.05), most_trials);
  std::vector<Reading> readings;
  const auto read = [&](const std::string& name, int attempts,
                        const std::function<Verdict()>& launch) {
    on_reading(name);
    Verdict verdict = launch();
    while (verdict.passed() && --attempts > 0) verdict = launch();
    readings.push_back({name, std::move(verdict)});
  };
  const auto read_with = [&](const std::string& name, const Instruments& instruments) {
    Case c = minimal;
    c.instruments = instruments;
    if (c.ranks > most_ranks_for_tools && instruments.under == Under::valgrind) {
      readings.push_back({name, {.detail = "not run on so many ranks"}});
      return;
    }
    read(name, instruments.under == Under::valgrind ? 1 : trials,
         [&] { return runner.run(c, {.hasty = hangs}); });
  };

  if (!sparing) read_with("oracle and canaries", {});
  if (const Case control = without_diagnostics(minimal); control != minimal && is_valid(control)) {
    read("control", trials, [&] { return runner.run(control, {.hasty = hangs}); });
  }
  if (!runner.settings().preloads.empty()) {
    read("repro.c without the preloads", trials,
         [&] { return runner.run(proof.program, {.preloads = false}); });
  }
  const FailureKind kind = proof.source.verdict.signature.kind;
  if (sparing && (hangs || kind == FailureKind::wrong_result || kind == FailureKind::mpi_error))
    return readings;
  if (!sparing) {
    read_with("guard pages", {.guard_pages = true});
    read_with("heap probe", {.heap_probe = true});
  }
  read_with("ASan", {.under = Under::asan});
  if (!sparing || !readings.back().verdict.failed())
    read_with("valgrind", {.under = Under::valgrind});
  return readings;
}

}  // namespace mpirepro
