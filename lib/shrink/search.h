// The gate that every candidate goes through, and the best case so far. Internal to this room.
#pragma once

#include <map>

#include "shrink/shrink.h"

namespace mpirepro {

class Search {
 public:
  /// `passes` is how often the original passed before it gave `failure`.
  Search(const ShrinkInput& input_, const Verdict& failure, int passes);

  enum class Answer : std::uint8_t { accepted, passes, unclear };
  enum class Care : std::uint8_t { glance, usual, great };

  /// Takes the candidate if it is valid, simpler than the best, and fails in the same way.
  Answer consider(const Case& candidate, Care care);
  bool offer(const Case& candidate) { return consider(candidate, Care::usual) == Answer::accepted; }

  [[nodiscard]] const Case& best() const { return best_.c; }
  [[nodiscard]] const Verdict& verdict() const { return best_.verdict; }
  [[nodiscard]] const Signature& target() const { return target_; }
  /// Counts changes of the best case and of what a rejection is worth.
  [[nodiscard]] int epoch() const { return epoch_; }

  /// Measures how reliably the best fails, and adapts to a flaky failure. A best that never fails
  /// again was a fluke, and the search goes back to the last one that was measured.
  void calibrate();
  [[nodiscard]] bool is_flaky() const { return rate_ < 1; }
  /// Whether a candidate that passes is worth another launch under the heap probe.
  [[nodiscard]] bool probe_may_help() const;
  /// Keeps the heap probe on from here, if it sees the failure: damage shows by luck without it.
  void try_heap_probe();
  /// Takes off the aids that the failure can do without.
  Shrunk finish();
  /// The best as it is.
  Shrunk result();

  const ShrinkInput& input;
  /// Whether a candidate may trade the original's signature for one that stands in for it.
  bool lenient = false;
  /// Set by `calibrate`: another failure of the original itself, which drowns out the target on
  /// few ranks. One race can show in several ways; this search should give way to one for that.
  std::optional<Verdict> rival;

 private:
  struct Tally {
    int trials = 0;
    int failures = 0;
    int others = 0;   ///< different failures
    Verdict failure;  ///< its step is numbered as in the case without its loop
    Signature other;
  };
  struct Checkpoint {
    std::size_t history = 0;
    Failing best;
    std::int64_t work = 0;
  };
  /// Launches until the case has had `trials`, or with `until_failure` has failed. Null if its
  /// launches are inconclusive.
  const Tally* sample(const Case& c, std::int64_t loop, int trials, bool until_failure);
  /// Null as soon as the case has missed more often than that.
  const Tally* fails_often(const Case& c, std::int64_t loop, int trials, int misses);
  [[nodiscard]] bool matches(const Verdict& verdict) const;
  bool needs_preloads(const Case& launched, const Verdict& failure);
  void adopt(const Case& c, std::int64_t loop, const Verdict& failure);
  bool raise_rate();
  void disown_best();
  [[nodiscard]] std::optional<Verdict> other_failure_of_original(const Signature& other) const;

  Signature target_;
  Failing best_;
  std::vector<Failing> history_;
  std::map<std::string, Tally> tallies_;
  Checkpoint trusted_;
  int rivals_ = 0;  ///< launches that failed in another way
  bool asked_original_ = false;
  int epoch_ = 0;
  double rate_ = 1;
  std::int64_t work_ = 0;  ///< every candidate runs in a loop that brings it up to this much
  bool probe_tried_ = false;
  std::optional<bool> preloads_matter_;
  bool passed_bare_ = false;
  int inconclusive_in_a_row_ = 0;
};

}  // namespace mpirepro
