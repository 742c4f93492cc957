#include "check/trials.h"

#include <fmt/format.h>

#include "check/launches.h"
#include "finding/survey.h"
#include "support/text.h"

namespace mpirepro::check {
namespace {

using State = Answer::State;

/// One entry's program in one placement.
struct Trial {
  const Entry* entry;
  Program program;
  Answer answer = {};
  Verdict verdict = {Outcome::pass};  ///< of its first launch that did not pass

  void skip(const std::string& reason) { answer = {State::skipped, first_lines(reason, 1)}; }
  void fail(const Failure& failure) {
    answer = {State::fails, failure.signature(),
              nodes_for(program.origin.ranks, program.origin.ranks_per_node)};
  }
};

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

void launch_each(Executor& executor, std::vector<Trial>& trials, const StatusLine& status) {
  for (int round = 0, launched = 1; launched > 0; ++round) {
    Wave wave;
    launched = 0;
    for (Trial& trial : trials) {
      if (round >= trial.entry->launches || !trial.verdict.passed()) continue;
      ++launched;
      wave.add(trial.entry->name, {trial.program, {.patience = Patience::hasty}},
               [&trial](const Verdict& verdict) { trial.verdict = verdict; });
    }
    wave.run(executor, "running", status);
  }
}

/// A forced algorithm may decline a call that it was not written for. That is no bug, unless the
/// catalogue has this very assertion.
bool is_declined(const Trial& trial, const Failure& failure, const Platform& platform) {
  return is_refusal(failure) && platform.forces_algorithm_of(trial.program.origin) &&
         std::ranges::count(trial.entry->failures, failure.title, &Failure::title) == 0;
}

void take_second_opinion(Trial& trial, const Verdict& second, const Platform& platform) {
  const Verdict& first = trial.verdict;
  const bool has_hung = first.failed() && first.failure.is<symptom::Hang>();
  if (second.failed() && is_declined(trial, second.failure, platform)) {
    trial.skip("the forced algorithm declines the call: " + second.summary());
  } else if (second.failed() && (first.failed() || second.failure.is<symptom::WrongData>())) {
    // A launcher can lose the words of an error, and the worker knows where ranks wait.
    trial.fail(first.failed() && !has_hung && !first.failure.is<symptom::Abort>() ? first.failure
                                                                                  : second.failure);
  } else if (second.passed() &&
             (!first.failed() || (has_hung && !trial.entry->fails_as(first.failure)))) {
    // The first launch was only slow, or met trouble of the machine's.
    trial.answer = {};
  } else if (trial.answer.state != State::fails) {
    trial.skip(second.outcome == Outcome::inconclusive
                   ? second.detail
                   : "it failed in only one of its launches, with " +
                         (first.failed() ? first : second).summary());
  }
}

void confirm_each(Executor& executor, std::vector<Trial>& trials, const StatusLine& status) {
  Wave wave;
  std::map<std::string, Verdict> controls;  // by the identity of the empty program
  std::vector<std::pair<Trial*, const Verdict*>> controlled;
  for (Trial& trial : trials) {
    const Verdict& first = trial.verdict;
    if (first.passed()) continue;
    if (first.failed() && first.failure.is<symptom::WrongData>()) {
      trial.fail(first.failure);
      continue;
    }
    const bool has_hung = first.failed() && first.failure.is<symptom::Hang>();
    const Launch again{has_hung ? Subject(trial.program.origin) : Subject(trial.program),
                       {.patience = Patience::hasty}};
    for (int k = 0; k < (has_hung ? 1 : trial.entry->launches); ++k) {
      wave.add(trial.entry->name, again, [&](const Verdict& second) {
        take_second_opinion(trial, second, executor.platform());
      });
    }
    const Program empty = emptied(trial.program);
    const auto [control, is_new] = controls.try_emplace(identity_of(empty));
    Verdict& of_control = control->second;
    if (is_new)
      wave.add(trial.entry->name, {empty}, [&](const Verdict& verdict) { of_control = verdict; });
    controlled.emplace_back(&trial, &of_control);
  }
  wave.run(executor, "confirming", status);
  for (const auto& [trial, control] : controlled) {
    if (!control->passed())
      trial->skip("an empty program does not pass with its settings and tools: " +
                  control->summary());
  }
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

/// A failure in any placement outweighs a skip, and that a pass. Settings must cure it in all.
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
  confirm_each(executor, trials, status);
  try_settings(executor, trials, status);
  for (const Trial& trial : trials) {
    Answer& answer = answers.at(static_cast<std::size_t>(trial.entry - entries.data()));
    answer = combined(answer, trial.answer);
  }
  return answers;
}

}  // namespace mpirepro::check
