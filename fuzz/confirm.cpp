#include "fuzz/confirm.h"

#include "case/analysis.h"
#include "shrink/rewrites.h"

namespace mpirepro::fuzz {
namespace {

std::optional<Failing> launch_fails(Runner& runner, const Case& c) {
  if (!is_valid(c)) return std::nullopt;
  Verdict verdict = runner.run(c, {.hasty = true});

  return verdict.failed() ? std::optional(Failing{c, std::move(verdict)}) : std::nullopt;
}

/// Runs the cases in turn on new ranks, and drops those after the first that fails.
bool replay_fails(Sessions& sessions, std::vector<Case>& cases) {
  sessions.drop_all();
  for (auto next = cases.begin(); next != cases.end();) {
    const Verdict verdict = sessions.run(*next++);
    if (verdict.outcome == Outcome::inconclusive) return false;
    if (verdict.passed()) continue;
    cases.erase(next, cases.end());
    return true;
  }
  return sessions.close_last().failed();
}

}  // namespace

std::optional<Failing> confirm_alone(Runner& runner, const Failing& suspect, bool may_probe) {
  Case probed = suspect.c;
  probed.instruments.heap_probe = true;
  std::vector<Case> forms = {suspect.c};
  if (may_probe && probed != suspect.c && probed.instruments.under == Under::nothing)
    forms.push_back(probed);
  for (const std::int64_t work : {affordable_work / 100, affordable_work / 10})
    forms.push_back(looped(suspect.c, std::max<std::int64_t>(loop_within(suspect.c, work), 2)));
  for (const Case& form : forms) {
    if (auto failing = launch_fails(runner, form)) return failing;
  }
  return std::nullopt;
}

std::optional<Failing> confirm_with_history(Runner& runner, Sessions& sessions,
                                            std::vector<Case> history) {
  constexpr int most_replays = 30;
  if (!replay_fails(sessions, history)) return std::nullopt;
  int replays = 0;
  for (auto chunk = std::ssize(history) / 2; chunk > 0;
       chunk = std::min(chunk, std::ssize(history)) / 2) {
    for (std::ptrdiff_t first = 0; first < std::ssize(history) - 1 && ++replays < most_replays;) {
      std::vector<Case> fewer = history;
      fewer.erase(fewer.begin() + first, std::min(fewer.begin() + first + chunk, fewer.end() - 1));
      if (replay_fails(sessions, fewer)) {
        history = std::move(fewer);
      } else {
        first += chunk;
      }
    }
  }
  Case all = in_sequence(history);
  for (const Case& c : history) all.env.insert(c.env.begin(), c.env.end());
  all = repair(std::move(all));
  Case unprobed = all;
  unprobed.instruments.heap_probe = false;
  auto failing = launch_fails(runner, unprobed);
  return failing || unprobed == all ? failing : launch_fails(runner, all);
}

}  // namespace mpirepro::fuzz
