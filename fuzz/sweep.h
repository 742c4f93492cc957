// The sweep: a fixed list of cases, which takes turns with mutation at the start of a campaign.
//
// Most bugs need one call and two or three particular arguments, which chance is slow to bring
// together. So each form of each call goes through stages, and each stage is a covering of its own.
// All forms finish a stage before any begins the next, and the cheap and plain stages come first.
// docs/fuzzing.md lists the stages.
#pragma once

#include <deque>

#include "fuzz/call_space.h"
#include "fuzz/profile.h"

namespace mpirepro::fuzz {

/// By the names of the stages, in their order.
using StageTallies = std::vector<std::pair<std::string, Tally>>;
void add_to_stage(StageTallies& tallies, const std::string& stage, const Tally& more);
Tally sum_of(const StageTallies& tallies);

/// Which part of the sweep to do.
struct SweepShare {
  int job = 0, jobs = 1;  ///< of the jobs that share the work, this is number `job`
  bool is_short = false;  ///< only the stages "alone" and "values"
};

class Sweep {
 public:
  using Steering = std::function<bool(const std::vector<Profile>&)>;

  struct Ticket {
    std::size_t part;
    Covering::Pick pick;
  };
  struct Item {
    Profiled input;
    Ticket ticket;
  };

  /// The grammar must outlive the sweep.
  Sweep(const Grammar& grammar, std::vector<int> rank_counts, SweepShare share = {});

  /// Leaves out the cases that `steers_from` rejects, and offers those once more at the end. Empty
  /// if nothing is left, though a ticket that fails may bring more.
  std::optional<Item> next(const Steering& steers_from);
  void settle(const Ticket& ticket, bool has_passed);
  /// The ticket's case was not run after all.
  void withdraw(const Ticket& ticket);
  /// Of this job's share.
  [[nodiscard]] Tally tally() const { return sum_of(tallies()); }
  [[nodiscard]] StageTallies tallies() const;

  /// Goes on from the file, if that was saved under this `key`.
  void resume(const fs::path& file, const std::string& key);
  /// Keeps the other jobs' shares. The caller must keep them from saving at the same time.
  void save(const fs::path& file, const std::string& key) const;

 private:
  struct Part {
    std::string stage;
    std::string name;  ///< with a digest of its dimensions
    Form form;
    Dimensions dimensions;
    Covering covering;
  };

  const Grammar& grammar_;
  std::deque<Part> parts_;
  std::size_t current_ = 0;
  bool has_reopened_ = false;
};

}  // namespace mpirepro::fuzz
