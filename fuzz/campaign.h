// One job of a fuzzing run. It needs executors and nothing else, so it is tested without MPI.
//
// The engine calls `advance` again and again, and each call does one piece of work: a job of triage
// if one is due, else a batch of an earlier run's corpus, else one of the sweep if it is its turn,
// else some mutations of an input. Cases gather in a batch, which long-lived ranks run without a
// pause. The few that reach something new go back to the engine, for its corpus.
#pragma once

#include <deque>

#include "fuzz/feedback.h"
#include "fuzz/rounds.h"
#include "fuzz/statistics.h"
#include "fuzz/sweep.h"
#include "fuzz/triage.h"

namespace mpirepro::fuzz {

class Campaign {
 public:
  /// The search runs on `ranks`, and triage on the testbed, so that neither ends the other's ranks.
  Campaign(LongLivedExecutor& ranks, Testbed& testbed, Plan plan, Observer observer);

  /// Inputs are the text of cases; any other text counts as an empty case. `mate` may be empty.
  /// Throws Interrupted, and std::runtime_error once case after case is inconclusive.
  void advance(std::string_view input, std::string_view mate, std::uint32_t seed);
  /// For an input that the engine has read from the corpus. `advance` runs those before any new
  /// case, and one that reaches something new comes back as a novelty, with the same text.
  void import_input(std::string_view input) { imported_.emplace_back(input); }
  std::optional<Novelty> take_novelty();

  /// Writes down how far the sweep has got.
  void save();
  [[nodiscard]] Statistics statistics() const;

 private:
  struct Queued {
    Profiled input;
    std::optional<Sweep::Ticket> ticket = {};
    /// It follows up a comparison, which the library reports only once, so it is never avoided.
    bool is_follow_up = false;
    std::string imported_text = {};  ///< empty unless it is from the corpus
  };

  /// A digest of all that the saved progress of the sweep depends on.
  [[nodiscard]] std::string sweep_key() const;
  /// Parses the input, and fits it to this round's rank count. With `keeps_ranks` the case keeps
  /// its own count, if the plan has that.
  [[nodiscard]] Case read(std::string_view input, const Grammar& grammar,
                          bool keeps_ranks = false) const;
  [[nodiscard]] bool has_spare_time() const;
  void run_triage_job();
  [[nodiscard]] bool is_sweeps_turn() const;
  void sweep_on();
  void run_imported_batch();
  void add_mutants(std::string_view input, std::string_view mate, std::uint32_t seed);
  /// Gives the case this round's placement and instruments, and adds it unless it is avoided.
  void add_to_round(Case c, std::string imported_text = {});
  void add_users_choices(Case& c, bool probes) const;
  void run_round_batch();
  void run_all(std::vector<Queued> batch, bool quick_start);
  void note_pass(const Case& c, const Queued& queued, const Ran& ran);
  void note_inconclusive(const Case& c, const Verdict& verdict);
  void take_failure(Failing suspect, bool quick_start);

  LongLivedExecutor& ranks_;
  Plan plan_;
  Observer observer_;
  Grammar grammar_;  ///< all that the library has
  Triage triage_;
  Sweep sweep_;
  Rounds rounds_;
  Feedback feedback_;

  std::vector<Queued> round_batch_, follow_ups_;
  /// The cases made for `round_batch_`. Avoided ones count too, or a round of only such would not
  /// end.
  std::size_t mutants_ = 0;
  std::deque<std::string> imported_;
  std::deque<Novelty> novelties_;
  Case last_case_;
  Statistics statistics_;
  Stopwatch clock_, since_save_;
  double seconds_swept_ = 0;
  bool has_just_failed_ = false;  ///< so the start of new ranks counts as triage
  int inconclusive_in_a_row_ = 0, misplaced_in_a_row_ = 0;
};

}  // namespace mpirepro::fuzz
