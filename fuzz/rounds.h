// The rounds in which a campaign runs the cases that it mutates.
//
// A round has one rank count and one set of long-lived ranks, and ends by taking them through
// MPI_Finalize. A cycle is one round at each rank count. Whatever must be chosen at launch changes
// from round to round: the heap probe, a quick start, simulated nodes, and an algorithm that
// running ranks cannot switch to.
#pragma once

#include <utility>

#include "fuzz/plan.h"

namespace mpirepro::fuzz {

class Rounds {
 public:
  /// The grammar and the plan must outlive the rounds.
  Rounds(const Grammar& grammar, const Plan& plan);

  [[nodiscard]] int ranks() const { return plan_.sizes[round_ % plan_.sizes.size()]; }
  /// The probe slows the ranks and changes their heap, and a quick start hides some bugs.
  [[nodiscard]] bool probes() const { return turn() % 3 == 1; }
  [[nodiscard]] bool starts_quickly() const { return turn() % 2 == 0; }
  /// Empty on one node.
  [[nodiscard]] const Variables& placement() const { return placement_; }
  [[nodiscard]] const Grammar& grammar() const { return own_; }
  /// The part of that which most programs use.
  [[nodiscard]] const Grammar& plain_grammar() const { return plain_; }

  void count(std::int64_t cases, double seconds);
  [[nodiscard]] bool is_over(double seconds_to_start) const;
  /// A job's first round is a short one of plain cases, which comes even before the sweep.
  [[nodiscard]] bool is_first() const { return std::cmp_equal(round_, plan_.job); }
  void begin_next();
  [[nodiscard]] double seconds_in_finished() const { return seconds_in_finished_; }
  /// After a change to the campaign's grammar.
  void choose_again();

 private:
  [[nodiscard]] std::size_t cycle() const { return round_ / plan_.sizes.size(); }
  /// Differs from size to size in a cycle, and from cycle to cycle at a size.
  [[nodiscard]] std::size_t turn() const { return cycle() + round_ % plan_.sizes.size(); }
  void choose_algorithms();

  const Grammar& whole_;
  const Plan& plan_;
  std::size_t round_;
  Grammar own_, plain_;
  Variables placement_;
  std::int64_t cases_ = 0;
  double seconds_ = 0, seconds_in_finished_ = 0;
};

}  // namespace mpirepro::fuzz
