// The gate that every candidate goes through, and the best case so far. Internal to this room.
//
// A candidate becomes the best if it is valid and simpler, shows the original's failure or one that
// has been shown to stand in for it (stand_ins.h), and leaves the blame where it was
// (failure/blame.h). So the failure that a search ends with is the one that it began with.
//
// A sure failure needs one launch a candidate. A flaky one is noticed when the best case, by then
// small, passes one of a few more launches. Its rate is measured, and from then on a candidate is
// launched until a miss is unlikely. If a loop round the case raises the rate, every candidate runs
// in such a loop instead, which is far cheaper than launching again. A best case that never fails
// again was a fluke, and the search goes back to the last one that was measured.
#pragma once

#include <map>

#include "shrink/needed_argument.h"
#include "shrink/stand_ins.h"

namespace mpirepro {

class Search {
 public:
  /// `passes` is how often the original passed before it gave `failure`.
  Search(Executor& executor, const ShrinkInput& input_, const Verdict& failure, int passes);

  enum class Answer : std::uint8_t {
    accepted,
    passes,
    unclear,  ///< it failed in another way, or could not be judged
  };
  /// How hard to look for a flaky failure: in one launch, as the input says, or ten times as
  /// surely.
  enum class Care : std::uint8_t { glance, usual, great };

  Answer consider(const Case& candidate, Care care);
  bool offer(const Case& candidate) { return consider(candidate, Care::usual) == Answer::accepted; }
  /// Offers the best case with one parameter of one step at its default, and remembers if it is
  /// needed.
  void offer_default(std::size_t step, const Parameter& parameter);
  /// Between two passes: goes back to before a slip to another bug (needed_argument.h), if there
  /// was one.
  void undo_slip();

  [[nodiscard]] const Case& best() const { return best_.c; }
  [[nodiscard]] const Verdict& verdict() const { return best_.verdict; }
  [[nodiscard]] const Failure& target() const { return target_; }
  [[nodiscard]] const Platform& platform() const { return executor_.platform(); }
  /// Grows whenever the best case changes, or earlier rejections are worth trying again.
  [[nodiscard]] int epoch() const { return epoch_; }

  /// Measures how reliably the best fails, and adapts to a flaky failure.
  void calibrate();
  [[nodiscard]] bool is_flaky() const { return rate_ < 1; }
  /// Whether a candidate that passes is worth another launch under the heap probe.
  [[nodiscard]] bool probe_may_help() const;
  /// Keeps the heap probe on from here, if it sees the failure: damage shows by luck without it.
  void try_heap_probe();
  /// Takes off the probe and the loop, as far as the failure can do without them.
  Shrunk finish();
  /// The best as it is.
  Shrunk result();

  const ShrinkInput& input;
  /// Whether a candidate may trade the original's symptom for one that stands in for it. That is
  /// worth fewer ranks or steps, but not a plainer argument.
  bool lenient = false;
  /// Set by `calibrate`: another failure of the original itself, which drowns out the target on
  /// few ranks. One race can show in several ways; this search should give way to one for that.
  std::optional<Verdict> rival;

 private:
  struct Checkpoint {
    std::size_t history = 0;  ///< the length of `history_`
    Failing best;
    std::int64_t work = 0;
  };
  /// Adds to the launches of the case in that loop. Null if they are inconclusive. A verdict's step
  /// is numbered as launched, since a case with a loop of its own may share the estimate.
  const Estimate* sample(const Case& c, std::int64_t loop, const Confidence& confidence);
  /// Makes the case the best, if it fails in all but `misses` of its trials.
  bool switch_to(const Case& c, std::int64_t loop, int trials, int misses);
  /// The same, if it fails about as often as the best does.
  bool switch_if_as_likely(const Case& c, std::int64_t loop);
  [[nodiscard]] bool is_target(const Verdict& verdict) const;
  /// The step of `failure` is numbered as launched.
  void adopt(const Case& c, std::int64_t loop, const Verdict& failure);
  /// Whether the failing candidate needs all that the failure has been seen to need.
  bool has_same_needs(const Case& candidate);
  /// Puts the best in a longer loop. False if none makes it fail nearly every time.
  bool raise_rate();
  /// The best was a fluke: goes back to `trusted_`.
  void disown_best();
  /// A launch in which the original fails as `other` does, if it can; see `rival`.
  std::optional<Verdict> other_failure_of_original(const Failure& other);

  Executor& executor_;
  Failure target_;
  StandIns stand_ins_;
  Failing best_;
  std::vector<Failing> history_;               ///< as they were launched, in their loops
  std::map<std::string, Estimate> estimates_;  ///< by the text of the launched case
  Checkpoint trusted_;                         ///< the last best that was not taken for a fluke
  std::vector<NeededArgument> needs_;
  std::optional<std::size_t> contradicted_;  ///< one of those, until `undo_slip`
  bool has_met_others_ = false;              ///< some launch has failed in another way
  bool has_asked_original_ = false;
  int epoch_ = 0;
  double rate_ = 1;
  std::int64_t work_ = 0;  ///< every candidate runs in a loop that brings it up to this much
  bool has_tried_probe_ = false;
  int inconclusive_in_a_row_ = 0;
};

}  // namespace mpirepro
