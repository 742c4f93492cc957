// Climbs the instruments on a case that is now small enough for them.
#include "case/analysis.h"
#include "finding/finding.h"

namespace mpirepro {

std::vector<Reading> take_readings(Runner& runner, const Proof& proof, bool sparing,
                                   const std::function<void(const std::string&)>& on_reading) {
  constexpr int most_ranks_for_tools = 16;
  constexpr int most_trials = 12;
  const Case& minimal = proof.source.c;
  const FailureKind kind = proof.source.verdict.signature.kind;
  const Manner manner{.hasty = kind == FailureKind::hang};
  const int trials =
      std::min(trials_to_trust(1.0 * proof.failures / proof.trials, 0.05), most_trials);
  Arguments names;
  std::vector<Order> orders;
  const auto add = [&](const std::string& name, Order order) {
    names.push_back(name);
    orders.push_back(std::move(order));
  };
  const auto add_with = [&](const std::string& name, const Instruments& instruments) {
    Case c = minimal;
    c.instruments = instruments;
    add(name, runner.order(c, manner));
  };

  if (!sparing) add_with("oracle and canaries", {});
  if (const Case control = without_diagnostics(minimal); control != minimal && is_valid(control))
    add("control", runner.order(control, manner));
  if (!runner.settings().preloads.empty())
    add("repro.c without the preloads", runner.order(proof.program, {.preloads = false}));
  if (!sparing) {
    add_with("guard pages", {.guard_pages = true});
    add_with("heap probe", {.heap_probe = true});
  }
  const bool in_memory = kind != FailureKind::hang && kind != FailureKind::wrong_result &&
                         kind != FailureKind::mpi_error;
  if (!sparing || in_memory) {
    add_with("ASan", {.under = Under::asan});
    if (minimal.ranks <= most_ranks_for_tools) add_with("valgrind", {.under = Under::valgrind});
  }

  std::vector<Reading> readings;
  for (auto order = orders.begin(); order != orders.end(); ++order) {
    const std::string& name = names[readings.size()];
    if (name == "valgrind" && sparing && readings.back().verdict.failed()) break;
    on_reading(name);
    Verdict verdict{Outcome::pass};
    for (int left = name == "valgrind" ? 1 : trials; left > 0 && verdict.passed(); --left) {
      runner.dispatcher().anticipate({order, orders.end()});
      verdict = runner.dispatcher().fetch(*order);
    }
    readings.push_back({name, std::move(verdict)});
  }
  if (!sparing && minimal.ranks > most_ranks_for_tools)
    readings.push_back({"valgrind", {.detail = "not run on so many ranks"}});
  return readings;
}

}  // namespace mpirepro
