#include "fuzz/campaign.h"

#include <fmt/core.h>

#include "case/text.h"
#include "fuzz/mutator.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

Grammar grammar_for(Runner& runner, const Plan& plan) {
  Grammar grammar{plan.transfers, runner.traits().has_persistent};
  for (const Algorithm& algorithm : runner.traits().algorithms) {
    // A setting of the user's is never overridden.
    const bool is_free =
        std::none_of(algorithm.env.begin(), algorithm.env.end(), [&](const auto& setting) {
          const auto given = plan.base.env.find(setting.first);
          const std::string own = given != plan.base.env.end()
                                      ? given->second
                                      : environment_value(setting.first.c_str());
          return !own.empty() && (own != setting.second || forces_algorithm(setting.first));
        });
    if (is_free) grammar.algorithms.push_back(algorithm);
  }
  return grammar;
}

}  // namespace

Campaign::Campaign(Runner& runner, Plan plan, Observer observer)
    : runner_(runner),
      plan_(std::move(plan)),
      observer_(std::move(observer)),

      grammar_(grammar_for(runner, plan_)),
      plain_(plain_part_of(grammar_)),
      this_round_(grammar_),
      sessions_(runner),
      triage_(runner, sessions_, grammar_, plan_.folders, plan_.effort, observer_),

      round_(static_cast<std::size_t>(plan_.job)) {
  sessions_.coverage.wanted = plan_.coverage;
  if (plan_.job == 0) triage_.backlog.resume();
  choose_algorithms();
}

Case Campaign::read(std::string_view input, const Grammar& grammar) const {
  if (input == latest_.first && latest_.second.ranks == ranks()) return latest_.second;
  try {
    return conform(parse_case(input), ranks(), grammar);
  } catch (const CaseError&) {
    return {.ranks = ranks()};
  }
}

std::string Campaign::offer(const std::function<Case(const Grammar&)>& make) {
  // The search starts with what every program does, and comes back to that now and then.
  constexpr std::int64_t first_cases = 600;
  const bool plain = cycle() == 0 ? cases_in_round_ < first_cases : cases_in_round_ % 1000 < 100;
  Case c = make(plain ? plain_ : this_round_);
  latest_ = {print_case(c), std::move(c)};
  return latest_.first;
}

std::string Campaign::mutate(std::string_view input, std::uint32_t seed) {
  Dice dice(seed);
  return offer(
      [&](const Grammar& grammar) { return fuzz::mutate(read(input, grammar), grammar, dice); });
}

std::string Campaign::cross(std::string_view mother, std::string_view father, std::uint32_t seed) {
  constexpr double share_of_crossings = 0.2;
  Dice dice(seed);
  // libFuzzer would cross half of the time.
  if (!dice.chance(2 * share_of_crossings)) return mutate(mother, seed + 1);
  return offer([&](const Grammar& grammar) {
    return fuzz::cross(read(mother, grammar), read(father, grammar), grammar, dice);
  });
}

void Campaign::test(std::string_view input, std::span<std::uint8_t, counter_count> counters) {
  throw_if_interrupted();
  if (triage_.backlog.is_behind()) in_triage([&] { triage_.catch_up(); });
  counters.back() = 1;  // libFuzzer gives up if its first input reaches nothing
  Case c = read(input, this_round_);
  const std::vector<Profile> profiles = profiles_of(c, grammar_);
  if (profiles.empty() || triage_.steers_from(profiles)) return;
  c.env.insert(plan_.base.env.begin(), plan_.base.env.end());
  c.instruments = plan_.base.instruments;
  // The probe slows the ranks and changes their heap, so the sizes take turns with and without it.
  const bool probing = (cycle() + round_ % plan_.sizes.size()) % 3 == 1;
  if (probing && plan_.effort.may_probe && c.instruments.under == Under::nothing)
    c.instruments.heap_probe = true;

  // A quick start hides some bugs, so every other round does without.
  runner_.start_quickly((cycle() + round_ % plan_.sizes.size()) % 2 == 0);
  const double starting_before = sessions_.seconds_starting();
  const Verdict verdict = sessions_.run(c);
  // A failure's own time, and the start of the ranks that it ended, are not time between failures.
  if (std::exchange(after_triage_, false))
    statistics_.seconds_in_triage += sessions_.seconds_starting() - starting_before;
  if (verdict.failed()) statistics_.seconds_in_triage += verdict.seconds;
  if (verdict.outcome == Outcome::inconclusive) return note_inconclusive(verdict);
  inconclusive_in_a_row_ = 0;
  Coverage& coverage = sessions_.coverage;
  if (++statistics_.executions == 1 && coverage.wanted && coverage.watched == 0 && plan_.job == 0)
    observer_.note("the library's functions cannot be watched here; going on without coverage");
  if (verdict.failed()) {
    take({c, verdict});
  } else {
    triage_.hunches.note_pass(profiles);
    for (const std::uint16_t slot : coverage.fresh) counters[slot] = 1;
    for (const std::size_t feature : features_of(profiles, c.ranks)) {
      const std::size_t slot = feature % coverage_slots;
      counters[coverage_slots + slot] = 1;
      statistics_.features += features_seen_[slot] ? 0 : 1;
      features_seen_[slot] = true;
    }
  }
  coverage.fresh.clear();
  ++cases_in_round_;
  seconds_in_round_ += verdict.seconds;
  // The first rounds are short, so that every size is soon seen.
  const std::int64_t length = cycle() == 0 ? 1000 : 4000;
  const double longest = 5 + 10 * sessions_.seconds_starting() / sessions_.starts();
  if (verdict.passed() && (cases_in_round_ >= length || seconds_in_round_ > longest)) end_round(c);
}

void Campaign::note_inconclusive(const Verdict& verdict) {
  ++statistics_.inconclusive;
  if (++inconclusive_in_a_row_ >= (statistics_.executions == 0 ? 3 : 10))
    throw std::runtime_error(trim(verdict.detail + "\n" + verdict.output));
}

/// An algorithm that running ranks cannot switch to takes a launch, so a round has just one such.
void Campaign::choose_algorithms() {
  const auto is_writable = [&](const Algorithm& algorithm) {
    Variables env = algorithm.env;
    runner_.traits().take_writes(env);
    return std::none_of(env.begin(), env.end(),
                        [](const auto& setting) { return forces_algorithm(setting.first); });
  };
  std::vector<Algorithm>& chosen = this_round_.algorithms = grammar_.algorithms;
  const auto rest = std::stable_partition(chosen.begin(), chosen.end(), is_writable);
  if (rest == chosen.end()) return;
  std::iter_swap(
      rest,
      rest + Dice(plan_.seed + static_cast<std::uint32_t>(round_)).below(chosen.end() - rest));
  chosen.erase(rest + 1, chosen.end());
}

void Campaign::in_triage(const std::function<void()>& work) {
  in_triage_.emplace();
  // A shrink's candidates never join the corpus, so they must not use up the breakpoints.
  sessions_.coverage.wanted = false;
  work();
  sessions_.coverage.wanted = plan_.coverage;
  statistics_.seconds_in_triage += std::exchange(in_triage_, std::nullopt)->seconds();
  after_triage_ = true;
  observer_.status("");
}

void Campaign::take(Failing suspect) {
  suspect.c.instruments = plan_.base.instruments;
  in_triage([&] { triage_.take(suspect); });
}

void Campaign::end_round(const Case& last) {
  const Verdict verdict = sessions_.close_last();
  if (verdict.failed()) take({last, verdict});
  ++round_;
  choose_algorithms();
  latest_ = {};
  cases_in_round_ = 0;
  seconds_in_round_ = 0;
}

Statistics Campaign::statistics() const {
  Statistics now = statistics_;
  now.seconds = clock_.seconds();
  if (in_triage_) now.seconds_in_triage += in_triage_->seconds();
  now.functions = static_cast<std::int64_t>(sessions_.coverage.count);
  now.functions_watched = sessions_.coverage.watched;
  now.ranks = ranks();
  now.dismissed = triage_.dismissed;
  return now;
}

}  // namespace mpirepro::fuzz
