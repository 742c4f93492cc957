// Judges the calls of which some part was dropped, or never paired, by the sums of trace/tally.h.
#pragma once

#include "diagnose/examination.h"

namespace mpirepro {

class Tallies {
 public:
  explicit Tallies(Examination& exam) : exam_(exam) {}

  /// An event that no other rank's has been matched with.
  void add(const trace::RankEvent& part);
  /// Adds the ranks' summaries, and judges the totals.
  void finish();

  /// After `finish`: whether it is known that these, and no other messages from the sender to the
  /// receiver, have yet to be received.
  [[nodiscard]] bool are_only_unreceived(int sender, int receiver,
                                         const std::vector<const trace::Event*>& sends) const;
  [[nodiscard]] std::int64_t dropped_calls() const { return dropped_calls_; }

 private:
  struct Totals {
    std::array<trace::Cell, trace::cells_per_kind> cells = {};
    int rank = 0;  ///< this rank makes such a call at this site
    std::uint64_t site = 0;
  };
  /// Up to 64 successive calls, given by their communicator and the first one's sequence number.
  using Block = std::pair<std::uint64_t, std::uint64_t>;
  /// The calls of a block that all the ranks so far fall short of.
  struct Shared {
    std::uint64_t calls;
    int ranks_left;
  };

  void add_summary(trace::RankTrace& trace);
  void intersect(const std::vector<trace::Shortfall>& of_one_rank, bool begins);
  void judge(trace::Kind kind, const Totals& totals, const trace::Cell& cell);
  void show_wrong_message(const trace::Cell& cell, const Totals& totals);
  void show(Topic topic, const Totals& totals, bool is_unguarded, const std::string& text,
            const Cause& cause = {});
  void judge_order();
  void judge_shortfalls();

  Examination& exam_;
  std::map<trace::Kind, Totals> totals_;
  std::map<int, std::vector<trace::Shortfall>> unmatched_shortfalls_;  ///< by rank
  std::map<Block, Shared> shortfalls_;
  std::int64_t dropped_calls_ = 0;
  bool is_complete_ = true;  ///< every event of the run has been matched, or is in the totals
  bool has_all_shortfalls_ = true;
};

}  // namespace mpirepro
