// Starts a job, watches its ranks' records, ends it, and gathers what it left.
#pragma once

#include "launch/tap.h"
#include "launch/watchdog.h"

namespace mpirepro {

/// A job from its start. It is ended when this is destroyed.
class RunningJob {
 public:
  /// `folder` must be empty but for the job's inputs; the caller removes it.
  RunningJob(const Launcher& launcher, Job job, fs::path folder);

  /// Waits at most this long. True once the job is over, or has to be ended. Throws Interrupted.
  bool look(double seconds);
  [[nodiscard]] Evidence evidence() const;
  Evidence end();
  /// Ends it without waiting. Its evidence must be taken first: our own signals are none.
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
  Watchdog watchdog_;
  std::optional<Child> child_;
  std::optional<int> status_;
  Evidence::Ending ending_ = Evidence::Ending::exited;
  Tap tap_;
  std::optional<std::string> telltale_;
};

/// Runs a job to its end. Throws Interrupted.
Evidence launch(const Launcher& launcher, const Job& job, const fs::path& folder);

/// The name under which the ranks load a preload: LD_PRELOAD cannot hold a space or a colon.
fs::path loadable_name(const fs::path& preload, const fs::path& folder);

}  // namespace mpirepro
