// The work of triage that waits for its turn, and how the campaign's time is shared with it.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "support/process.h"

namespace mpirepro::fuzz {

/// The most urgent first. But `forced`, `flaky` and `hang` are all slow to shrink, and of those the
/// kind that has had the least time goes first, so that one stubborn race does not keep every hang
/// waiting. In a long campaign `survey` takes turns with them, since their queues may never empty.
enum class Urgency : std::uint8_t {
  plain,   ///< it is quick to shrink, and happens with default settings
  forced,  ///< it was met with a forced algorithm or simulated nodes
  flaky,   ///< it has also passed, or a first try to shrink it has run out of time
  hang,
  survey,  ///< of a finding that is proven
  least,   ///< only for spare time, such as a hang under a forced algorithm, or a slow proof
};

class Backlog {
 public:
  using Job = std::function<void()>;

  /// Of one urgency the job of least `size` goes first, and equals keep their order.
  void push(Urgency urgency, Job job, std::size_t size = 0) {
    queues_[urgency].jobs.emplace(size, std::move(job));
  }
  [[nodiscard]] bool is_empty() const { return !next(true); }
  /// Whether triage is still within the next job's allowance. `spare_time` raises all allowances;
  /// `survey` and `least` have none without it.
  [[nodiscard]] bool is_due(bool spare_time) const;
  /// Does the next job, whether or not it is due. There must be one.
  void work(bool spare_time = true);

  /// Adds the time that a failure has cost outside any job.
  void charge(double seconds) { seconds_spent_ += seconds; }
  /// With the job that is under way.
  [[nodiscard]] double seconds_spent() const {
    return seconds_spent_ + (at_work_ ? at_work_->seconds() : 0);
  }
  /// All the time since the start that triage has not had.
  [[nodiscard]] double seconds_searched() const { return clock_.seconds() - seconds_spent(); }

 private:
  struct Queue {
    std::multimap<std::size_t, Job> jobs;  ///< by size
    double seconds_spent = 0;
  };
  [[nodiscard]] bool is_long() const;
  [[nodiscard]] bool is_within_allowance(Urgency urgency, bool spare_time) const;
  [[nodiscard]] std::optional<Urgency> next(bool spare_time) const;

  std::map<Urgency, Queue> queues_;
  Stopwatch clock_;
  std::optional<Stopwatch> at_work_;
  double seconds_spent_ = 0;
};

}  // namespace mpirepro::fuzz
