// One job of a fuzzing run: what libFuzzer calls to mutate an input, and to test one.
#pragma once

#include <span>

#include "fuzz/triage.h"

namespace mpirepro::fuzz {

struct Plan {
  Folders folders;
  std::vector<int> sizes;  ///< the rank counts, which take turns
  std::vector<const Operation*> transfers;
  Case base;  ///< has the user's settings and instruments
  Effort effort;
  bool coverage = true;
  std::uint32_t seed = 1;
  int job = 0;
};

struct Statistics {
  std::int64_t executions = 0;
  double seconds_in_triage = 0;  ///< with the failing cases, and the restarts after them
  double seconds = 0;
  std::int64_t functions = 0;
  std::int64_t functions_watched = 0;
  std::int64_t features = 0;
  std::int64_t dismissed = 0;
  std::int64_t inconclusive = 0;
  int ranks = 0;  ///< whose turn it is
};

/// The counters of `Campaign::test`: first the library's functions, then the cases' features.
inline constexpr std::size_t counter_count = 2 * coverage_slots;

class Campaign {
 public:
  Campaign(Runner& runner, Plan plan, Observer observer);

  /// Inputs are the text of cases. Any other text counts as an empty case.
  std::string mutate(std::string_view input, std::uint32_t seed);
  std::string cross(std::string_view mother, std::string_view father, std::uint32_t seed);
  /// Throws Interrupted, and std::runtime_error once case after case is inconclusive.
  void test(std::string_view input, std::span<std::uint8_t, counter_count> counters);

  [[nodiscard]] Statistics statistics() const;

 private:
  [[nodiscard]] Case read(std::string_view input, const Grammar& grammar) const;
  std::string offer(const std::function<Case(const Grammar&)>& make);
  void note_inconclusive(const Verdict& verdict);
  void choose_algorithms();
  [[nodiscard]] std::size_t cycle() const { return round_ / plan_.sizes.size(); }
  void in_triage(const std::function<void()>& work);
  void take(Failing suspect);
  void end_round(const Case& last);
  [[nodiscard]] int ranks() const { return plan_.sizes[round_ % plan_.sizes.size()]; }

  Runner& runner_;
  Plan plan_;
  Observer observer_;

  Grammar grammar_;  ///< all that the library has
  Grammar plain_;
  Grammar this_round_;
  Sessions sessions_;
  Triage triage_;
  Stopwatch clock_;
  std::optional<Stopwatch> in_triage_;
  bool after_triage_ = false;
  Statistics statistics_;
  std::vector<bool> features_seen_ = std::vector<bool>(coverage_slots);
  std::pair<std::string, Case> latest_;  ///< the last mutation, which need not be parsed

  int inconclusive_in_a_row_ = 0;
  std::size_t round_ = 0;
  std::int64_t cases_in_round_ = 0;
  double seconds_in_round_ = 0;
};

}  // namespace mpirepro::fuzz
