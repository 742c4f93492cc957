// Decides from the ranks' records when a job has to be ended.
#pragma once

#include "launch/job.h"
#include "verdict/judge.h"

namespace mpirepro {

class Watchdog {
 public:
  /// `now` counts from the launch.
  std::optional<Evidence::Ending> look(const Job& job, const std::vector<RankEvidence>& ranks,
                                       double now);

  std::optional<double> patience;  ///< takes the place of the job's own measure of a hang

 private:
  std::int64_t progress_ = 0;
  double moved_at_ = 0;
  double started_at_ = -1;  ///< negative until it has happened
  double failed_at_ = -1;
};

}  // namespace mpirepro
