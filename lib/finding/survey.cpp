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
  Verdict verdict{Outcome::pass};
  for (; verdict.passed() && trials > 0; --trials) {
    runner.expect(runner.order(program), trials);
    verdict = runner.run(program);
  }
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
    } catch (const CannotWrite&) {
      throw;
    } catch (const std::runtime_error& error) {
      readings.push_back({mpi.wrapper.filename(), {.detail = error.what()}});
    }
    runner.dispatcher().anticipate({});  // its orders must not outlive the other runner
  }
  return readings;
}

Workaround find_workaround(Runner& runner, const Proof& proof, const Trial& screen) {
  struct Attempt {
    Variables setting;
    Case c;
    Program program;
  };
  std::vector<Attempt> attempts;
  // The worker calls a hang much sooner than the program's time limit does.
  const bool hangs = proof.source.verdict.signature.kind == FailureKind::hang;
  std::vector<Order> firsts;
  for (const Variables& setting : settings_to_try(proof.source.c, runner.traits())) {
    Attempt attempt{setting, proof.source.c, proof.program};
    attempt.program.yields = true;
    for (const auto& [name, value] : setting)
      attempt.c.env[name] = attempt.program.setup.env[name] = value;
    if (attempt.c == proof.source.c) continue;
    firsts.push_back(hangs ? runner.order(attempt.c, {.hasty = true})
                           : runner.order(attempt.program));
    attempts.push_back(std::move(attempt));
  }
  Workaround found;
  for (const Attempt& attempt : attempts) {
    const auto first = firsts.begin() + found.tried++;
    if (!screen) runner.dispatcher().anticipate({first, firsts.end()});
    if ((screen ? screen(attempt.c) : runner.dispatcher().fetch(*first)).passed() &&
        first_failure_of(runner, attempt.program, std::max(trials_for(proof, 0.01), 2)).passed()) {
      found.env = attempt.setting;
      break;
    }
  }
  return found;
}

}  // namespace mpirepro
