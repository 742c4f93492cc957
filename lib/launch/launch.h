// Starts a job, watches its ranks' records, ends it, and gathers what it left.
#pragma once

#include "launch/output_follower.h"
#include "launch/watchdog.h"

namespace mpirepro {

/// The constructor starts the job, and the destructor ends it.
class RunningJob {
 public:
  /// `folder` must be empty but for the job's inputs; the caller removes it.
  RunningJob(const Launcher& launcher, Job job, fs::path folder);

  /// Waits at most this long. True once the job is over, or has to be ended. Throws Interrupted.
  bool look(double seconds);
  [[nodiscard]] Evidence evidence() const;
  /// Takes the evidence, ends the job, and waits until it is gone.
  Evidence end();
  /// Ends the job without waiting. Take the evidence first, or it will show what our signals did.
  void ask_to_end() { child_->ask_to_stop(); }
  bool has_ended() { return child_->wait(0).has_value(); }
  /// From now on a hang is just this long without progress.
  void set_patience(double seconds) { watchdog_.patience = seconds; }

 private:
  bool is_over(double seconds);

  Job job_;
  fs::path folder_;
  bool is_remote_;
  Stopwatch clock_;
  double last_look_ = 0, watched_seconds_ = 0, output_read_at_ = 0;
  Watchdog watchdog_;
  InputFeed input_;
  std::optional<Child> child_;
  std::optional<int> status_;
  Evidence::Ending ending_ = Evidence::Ending::exited;
  OutputFollower output_;
  std::optional<std::string> telltale_;  ///< the first line that `on_output` called the failure
};

/// Runs a job to its end. Throws Interrupted.
Evidence launch(const Launcher& launcher, const Job& job, const fs::path& folder);

/// What the ranks inherit of a variable of ours. Empty if it is not set, or the job unsets it.
std::string inherited_value(const Job& job, const std::string& name);

/// The name under which the ranks load a preload: LD_PRELOAD cannot hold a space or a colon.
fs::path loadable_name(const fs::path& preload, const fs::path& folder);

}  // namespace mpirepro
