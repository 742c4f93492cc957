// Decides from the ranks' records when a job has to be ended.
#pragma once

#include "launch/job.h"
#include "verdict/judge.h"

namespace mpirepro {

class Watchdog {
 public:
  explicit Watchdog(const Launcher& launcher)
      : is_remote_(launcher.is_remote), start_patience_(launcher.start_patience) {}

  /// `now` counts from the launch.
  std::optional<Evidence::Ending> look(const Job& job, const std::vector<RankEvidence>& ranks,
                                       double now);

  std::optional<double> patience;  ///< takes the place of the job's own measure of a hang

 private:
  std::optional<Evidence::Ending> decide(const Job& job, const std::vector<RankEvidence>& ranks,
                                         double now);

  bool is_remote_;
  std::optional<double> start_patience_;
  double waited_ = 0;  ///< for the first rank, on a remote site
  std::map<int, std::pair<std::int32_t, double>>
      heartbeats_;  ///< by rank: the last, and when it came
  std::int64_t progress_ = 0;
  double moved_at_ = 0;
  double started_at_ = -1;  ///< negative until it has happened
  double failed_at_ = -1;
};

}  // namespace mpirepro
