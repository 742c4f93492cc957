#include "check/trials.h"

#include <fmt/format.h>

#include "check/launches.h"
#include "failure/blame.h"
#include "finding/survey.h"
#include "support/text.h"

namespace mpirepro::check {
namespace {

using State = Answer::State;

/// One entry's program in one placement.
struct Trial {
  const Entry* entry;
  Program program;
  Verdict first = {Outcome::pass};  ///< of its first launch that did not pass
  std::vector<Verdict> repeats = {};
  const Verdict* control = nullptr;  ///< of an empty program, if one was needed
  Answer answer = {};

  [[nodiscard]] bool has_hung() const {
    return first.failed() && first.failure.is<symptom::Hang>();
  }
};

using Controls = std::map<std::string, Verdict>;  ///< by the identity of the empty program

std::vector<Trial> trials_of(const Entry& entry, const Site& site) {
  std::vector<Trial> trials = {{&entry, entry.program}};
  if (const auto spread = across_nodes(entry.program.origin, site)) {
    trials.push_back(trials.front());
    trials.back().program.origin = *spread;
  }
  return trials;
}

/// Launches that go side by side, each with what to do with its verdict.
class Wave {
 public:
  void add(const std::string& name, Launch launch, std::function<void(const Verdict&)> take) {
    names_.push_back(name);
    launches_.push_back(std::move(launch));
    takers_.push_back(std::move(take));
  }
  void run(Executor& executor, std::string_view doing, const StatusLine& status) {
    const std::vector<Verdict> verdicts = run_side_by_side(executor, launches_, [&](std::size_t k) {
      status(fmt::format("{} {} ({} of {})", doing, names_[k], k + 1, names_.size()));
    });
    for (std::size_t k = 0; k < verdicts.size(); ++k) takers_[k](verdicts[k]);
  }

 private:
  Arguments names_;
  std::vector<Launch> launches_;
  std::vector<std::function<void(const Verdict&)>> takers_;
};

bool is_wrong_data(const Verdict& verdict) {
  return verdict.failed() && verdict.failure.is<symptom::WrongData>();
}

void launch_each(Executor& executor, std::vector<Trial>& trials, const StatusLine& status) {
  for (int round = 0, launched = 1; launched > 0; ++round) {
    Wave wave;
    launched = 0;
    for (Trial& trial : trials) {
      if (round >= trial.entry->launches || !trial.first.passed()) continue;
      ++launched;
      wave.add(trial.entry->name, {trial.program, {.patience = Patience::hasty}},
               [&trial](const Verdict& verdict) { trial.first = verdict; });
    }
    wave.run(executor, "running", status);
  }
}

void repeat_the_doubtful(Executor& executor, std::vector<Trial>& trials, Controls& controls,
                         const StatusLine& status) {
  Wave wave;
  for (Trial& trial : trials) {
    if (trial.first.passed() || is_wrong_data(trial.first)) continue;
    const Subject again = trial.has_hung() ? Subject(trial.program.origin) : Subject(trial.program);
    for (int k = 0; k < (trial.has_hung() ? 1 : trial.entry->launches); ++k) {
      wave.add(trial.entry->name, {again, {.patience = Patience::hasty}},
               [&trial](const Verdict& verdict) { trial.repeats.push_back(verdict); });
    }
    const Program empty = emptied(trial.program);
    const auto [entry, is_new] = controls.try_emplace(identity_of(empty));
    Verdict& control = entry->second;
    trial.control = &control;
    if (is_new)
      wave.add(trial.entry->name, {empty},
               [&control](const Verdict& verdict) { control = verdict; });
  }
  wave.run(executor, "confirming", status);
}

/// The failure of the trial that counts: wrong data, or one that two launches agree on.
std::optional<Failure> confirmed_failure(const Trial& trial) {
  if (is_wrong_data(trial.first)) return trial.first.failure;
  // A launcher can lose the words of an error, which leaves only an abort.
  const auto is_mute = [](const Verdict& verdict) { return verdict.failure.is<symptom::Abort>(); };
  for (const Verdict& again : trial.repeats) {
    if (is_wrong_data(again)) return again.failure;
    if (!trial.first.failed() || !again.failed()) continue;
    // Of a hang, the worker also knows the call.
    if (is_mute(trial.first) || trial.has_hung()) return again.failure;
    if (is_mute(again) || may_share_a_cause(trial.first.failure, again.failure))
      return trial.first.failure;
  }
  return std::nullopt;
}

/// Why a maintainer could fairly refuse this failure, if a forced algorithm gives a reason.
std::optional<std::string> excuse_for(const Trial& trial, const Failure& failure,
                                      const Platform& platform) {
  const Case& c = trial.program.origin;
  const bool is_listed =
      std::ranges::count(trial.entry->failures, failure.title, &Failure::title) > 0;
  if (is_refusal(failure) && platform.forces_algorithm_of(c) && !is_listed)
    return "the forced algorithm declines the call: " + failure.signature();
  // The entry's own settings were weighed when it was kept, but not those of this user.
  const Blame found = blame(
      {c, platform.forces_algorithm_of({.ranks = c.ranks, .steps = c.steps}), &failure, true});
  if (found.party == Party::library) return std::nullopt;
  return fmt::format("{}, but the blame is disputed. {}", failure.signature(), found.explanation());
}

Answer answer_of(const Trial& trial, const Platform& platform) {
  const auto skipped = [](const std::string& reason) {
    return Answer{State::skipped, first_lines(reason, 1)};
  };
  if (trial.first.passed()) return {};
  if (trial.control != nullptr && !trial.control->passed())
    return skipped("an empty program does not pass with its settings and tools: " +
                   trial.control->summary());
  if (const auto failure = confirmed_failure(trial)) {
    if (const auto excuse = excuse_for(trial, *failure, platform)) return skipped(*excuse);
    const Case& c = trial.program.origin;
    return {State::fails, failure->signature(), nodes_for(c.ranks, c.ranks_per_node),
            trial.entry->fails_as(*failure)};
  }
  Verdict gravest{Outcome::pass};
  for (const Verdict& again : trial.repeats) gravest = graver_of(gravest, again);
  const bool was_only_slow = trial.has_hung() && !trial.entry->fails_as(trial.first.failure);
  if (gravest.passed() && (was_only_slow || !trial.first.failed())) return {};
  if (gravest.outcome == Outcome::inconclusive) return skipped(gravest.detail);
  return skipped("no two launches failed alike; one had " +
                 graver_of(trial.first, gravest).summary());
}

void try_settings(Executor& executor, std::vector<Trial>& trials, const StatusLine& status) {
  const Family& family = *executor.platform().traits.family;
  Wave wave;
  for (Trial& trial : trials) {
    const Variables& settings = trial.entry->settings;
    if (trial.answer.state != State::fails || settings.empty() ||
        !family.has_setting(settings.begin()->first))
      continue;
    Program program = trial.program;
    for (const auto& [name, value] : settings) program.setup.env[name] = value;
    trial.answer.is_cured = true;
    for (int k = 0; k < trial.entry->launches; ++k) {
      wave.add(trial.entry->name, {program, {.patience = Patience::hasty}},
               [&answer = trial.answer](const Verdict& verdict) {
                 answer.is_cured = answer.is_cured && verdict.passed();
               });
    }
  }
  wave.run(executor, "trying the workaround of", status);
}

/// A failure in any placement outweighs a skip, and a skip outweighs a pass. Settings must cure it
/// in all.
Answer combined(const Answer& first, const Answer& second) {
  if (first.state != State::fails) return second.state != State::passes ? second : first;
  Answer answer = first;
  answer.is_cured = first.is_cured && (second.state != State::fails || second.is_cured);
  return answer;
}

void require_a_start(Executor& executor) {
  const Case empty{.ranks = 2};
  const Verdict verdict =
      executor.run(across_nodes(empty, executor.platform().site).value_or(empty), {});
  if (verdict.passed()) return;
  throw std::runtime_error(
      trim(fmt::format("{} cannot run an empty program, and mpirepro doctor may say why: {}\n{}",
                       executor.platform().traits.version, verdict.summary(), verdict.output)));
}

}  // namespace

std::string_view name_of(Answer::State state) {
  return state == State::passes ? "pass" : state == State::fails ? "fail" : "skipped";
}

std::optional<std::string> obstacle_to(const Entry& entry, const Traits& traits) {
  if (const auto lacking = first_lacking(traits, entry.program.origin))
    return "it has no " + *lacking;
  // Another family's setting does nothing here, and leaves a program that is still worth running.
  for (const auto& setting : entry.program.origin.env) {
    const auto offers = [&](const Algorithm& algorithm) {
      return std::ranges::count(algorithm.env, setting) > 0;
    };
    if (traits.family->algorithm_variable(setting.first) &&
        std::ranges::none_of(traits.algorithms, offers))
      return fmt::format("it has no {}={}", setting.first, setting.second);
  }
  return std::nullopt;
}

std::vector<Answer> try_entries(Executor& executor, const std::vector<Entry>& entries,
                                const StatusLine& status) {
  const Platform& platform = executor.platform();
  require_a_start(executor);
  std::vector<Answer> answers;
  std::vector<Trial> trials;
  for (const Entry& entry : entries) {
    const auto obstacle = obstacle_to(entry, platform.traits);
    answers.push_back(obstacle ? Answer{State::skipped, *obstacle} : Answer());
    if (!obstacle) std::ranges::move(trials_of(entry, platform.site), std::back_inserter(trials));
  }
  launch_each(executor, trials, status);
  Controls controls;
  repeat_the_doubtful(executor, trials, controls, status);
  for (Trial& trial : trials) trial.answer = answer_of(trial, platform);
  try_settings(executor, trials, status);
  for (const Trial& trial : trials) {
    Answer& answer = answers.at(static_cast<std::size_t>(trial.entry - entries.data()));
    answer = combined(answer, trial.answer);
  }
  return answers;
}

}  // namespace mpirepro::check
