// The search for a setting under which a failure goes away.
#include <algorithm>
#include <set>

#include "finding/survey.h"

namespace mpirepro {
namespace {

/// The settings that bear on the case's calls and that do not hold already, the narrowest first.
std::vector<Variables> settings_to_try(const Case& c, const Platform& platform) {
  using Part = ComponentSwitch::Part;
  const Variables holding = as_variables(in_effect(c.env, platform.inherited));
  std::vector<Variables> settings;
  const auto add = [&](const Variables& env) {
    if (!std::includes(holding.begin(), holding.end(), env.begin(), env.end()) &&
        std::find(settings.begin(), settings.end(), env) == settings.end())
      settings.push_back(env);
  };
  std::set<Part> parts = {Part::transport};
  for (const Step* step : all_steps(c)) {
    if (step->op->declares == Space::win) parts.insert(Part::windows);
    if (step->op->has(trait::reduces)) parts.insert(Part::reductions);
    if (step->op->family != Operation::Family::collective) continue;
    parts.insert(Part::collectives);
    for (const Algorithm& algorithm : platform.traits.algorithms) {
      if (algorithm.function == algorithm_family(*step)) add(algorithm.env);
    }
  }
  for (const Part part : {Part::collectives, Part::reductions, Part::windows, Part::transport}) {
    for (const ComponentSwitch& component : platform.traits.switches) {
      if (component.part == part && parts.contains(part)) add(component.env);
    }
  }
  return settings;
}

void add_to(Subject& subject, const Variables& setting) {
  for (const auto& [name, value] : setting) settings_of(subject)[name] = value;
}

}  // namespace

Workaround find_workaround(Executor& executor, const Case& c, const Witnesses& witnesses,
                           Executor* screen) {
  const std::vector<Variables> settings = settings_to_try(c, executor.platform());
  const double chance = sampling::false_workaround / static_cast<double>(settings.size());
  std::vector<Witnesses> changed;
  std::vector<Launch> first_launches;
  for (const Variables& setting : settings) {
    changed.push_back(witnesses.with([&](Launch& launch) { add_to(launch.subject, setting); }));
    first_launches.push_back(changed.back().quick.launch);
  }
  const auto run = [&](const Launch& launch) {
    return executor.run(launch.subject, launch.conditions);
  };
  Estimate baseline;
  const auto cures = [&](const Witnesses& with_setting) {
    if (with_setting.sharp &&
        !measure(executor, with_setting.sharp->launch, {},
                 until_failure(trials_to_trust(witnesses.rate, chance)).without_retries())
             .always_passes())
      return false;
    const Launch& with = with_setting.quick.launch;
    const Launch& without = witnesses.quick.launch;
    const auto run_changed = [&] {
      // One round of the test, and the next, can run side by side.
      executor.expect({with, without, with, without});
      return run(with);
    };
    return effect_of_change(
               run_changed, [&] { return run(without); }, witnesses.quick.wanted, chance,
               baseline) == Effect::cures;
  };

  Workaround found;
  for (std::size_t k = 0; k < settings.size() && found.env.empty(); ++k) {
    ++found.tried;
    // Most settings change nothing, and one cheap launch shows that.
    Subject screened = c;
    add_to(screened, settings[k]);
    if (screen == nullptr)
      executor.expect(
          {first_launches.begin() + static_cast<std::ptrdiff_t>(k), first_launches.end()});
    const Verdict first = screen != nullptr ? screen->run(screened, {}) : run(first_launches[k]);
    if (first.passed() && cures(changed[k])) found.env = settings[k];
  }
  executor.expect({});
  return found;
}

}  // namespace mpirepro
