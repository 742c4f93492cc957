// What a maintainer and a user ask next: is it the library, and how do I get on with my work?
#include <set>

#include "finding/finding.h"

namespace mpirepro {
namespace {

/// So that a flaky failure is rarely missed.
int trials_for(const Proof& proof, double chance) {
  constexpr int most_trials = 20;
  return std::min(trials_to_trust(1.0 * proof.failures / proof.trials, chance), most_trials);
}

/// Waiting ranks may sleep: the proof has been made, and a loop among spinning ranks takes minutes.
Verdict first_failure_of(Runner& runner, Program program, int trials) {
  program.yields = true;
  Verdict verdict = runner.run(program);
  while (verdict.passed() && --trials > 0) verdict = runner.run(program);
  return verdict;
}

/// The settings that bear on the case's calls, the narrowest first.
std::vector<Variables> settings_to_try(const Case& c, const Traits& traits) {
  using Part = Detour::Part;
  std::vector<Variables> settings;
  std::set<Part> parts = {Part::transport};
  for (const Step* step : all_steps(c)) {
    if (step->op->declares == Space::win) parts.insert(Part::windows);
    if (step->op->has(trait::reduces)) parts.insert(Part::reductions);
    if (step->op->family != Operation::Family::collective) continue;
    parts.insert(Part::collectives);
    for (const Algorithm& algorithm : traits.algorithms) {
      if (algorithm.function == algorithm_family(*step) &&
          std::find(settings.begin(), settings.end(), algorithm.env) == settings.end())
        settings.push_back(algorithm.env);
    }
  }
  for (const Part part : parts) {
    for (const Detour& detour : traits.detours) {
      if (detour.part == part) settings.push_back(detour.env);
    }
  }
  return settings;
}

}  // namespace

std::vector<Reading> run_elsewhere(Runner& runner, const Proof& proof,
                                   const std::vector<Installation>& others) {
  std::vector<Reading> readings;
  for (const Installation& mpi : others) {
    Runner other = runner.on(mpi);
    const auto steps = all_steps(proof.source.c);
    try {
      const bool lacks_calls = !other.traits().has_persistent &&
                               std::any_of(steps.begin(), steps.end(), [](const Step* s) {
                                 return s->word("mode") == "persistent";
                               });
      readings.push_back({other.traits().version,
                          lacks_calls
                              ? Verdict{.detail = "it has no persistent collectives"}
                              : first_failure_of(other, proof.program, trials_for(proof, 0.05))});
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      readings.push_back({mpi.wrapper.filename(), {.detail = error.what()}});
    }
  }
  return readings;
}

Workaround find_workaround(Runner& runner, const Proof& proof, Trial screen) {
  // The worker calls a hang much sooner than the program's time limit does.
  if (!screen && proof.source.verdict.signature.kind == FailureKind::hang)
    screen = [&](const Case& c) { return runner.run(c, {.hasty = true}); };
  Workaround found;
  const auto passes_with = [&](const Variables& setting) {
    Variables env = setting;
    env.insert(proof.program.setup.env.begin(), proof.program.setup.env.end());
    if (env == proof.program.setup.env) return false;
    ++found.tried;
    Case c = proof.source.c;
    for (const auto& [name, value] : setting) c.env[name] = value;
    if (screen && !screen(c).passed()) return false;
    Program program = proof.program;
    program.setup.env = std::move(env);
    return first_failure_of(runner, program, std::max(trials_for(proof, 0.01), 2)).passed();
  };

  for (const Variables& setting : settings_to_try(proof.source.c, runner.traits())) {
    if (!passes_with(setting)) continue;
    found.env = setting;
    break;
  }
  return found;
}

}  // namespace mpirepro
