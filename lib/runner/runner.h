// Gives a verdict on a case or a C program, on one MPI, and counts what that cost.
#pragma once

#include <functional>
#include <memory>

#include "launch/launch.h"
#include "mpi/installation.h"
#include "mpi/traits.h"
#include "runner/journal.h"
#include "runner/setup.h"

namespace mpirepro {

/// A standalone C program, with all that it needs to run.
struct Program {
  std::string source;
  int ranks = 1;
  Setup setup;
  /// It has no markers, so a hang is a launch that outlasts this.
  double seconds = 60;
  /// Whether waiting ranks may be made to sleep. Without that, slowness can pass for a hang.
  bool yields = false;
};

/// How one launch differs from the usual.
struct Manner {
  bool preloads = true;
  /// Calls a hang early. That is good enough to steer a search, but not to report.
  bool hasty = false;
};

struct Spending {
  int launches = 0;
  int replayed = 0;  ///< of the launches, those that the journal answered
  int inconclusive = 0;
  double rank_seconds = 0;
};

/// How long the case's ranks may all stand still before that is a hang, given how long is allowed
/// for small messages under no tool.
double stall_seconds(const Case& c, double least);

class Runner {
 public:
  struct Settings {
    std::vector<fs::path> preloads;
    std::optional<double> timeout;
  };

  Runner(Installation mpi, Settings settings)
      : mpi_(std::move(mpi)), settings_(std::move(settings)) {}

  /// The case must be valid. Both throw Interrupted.
  Verdict run(const Case& c, Manner manner = {});
  Verdict run(const Program& program, Manner manner = {});

  /// Starts ranks that take their cases from a mailbox, in that file's folder. They get the
  /// settings and instruments of `shell`. Throws std::runtime_error if they cannot be started.
  std::unique_ptr<RunningJob> serve(const Case& shell, bool preloads, const fs::path& mailbox);

  /// From now on hasty launches and long-lived ranks get `quick_start_settings`.
  void start_quickly();

  /// A runner for another MPI, with this one's journal and without its preloads.
  [[nodiscard]] Runner on(Installation other) const;

  /// From now on verdicts are written to the journal, and read from it when it has them.
  void keep_journal(const fs::path& path, const std::string& input) {
    journal_ = std::make_shared<Journal>(path, input);
  }

  [[nodiscard]] const Installation& mpi() const { return mpi_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Spending& spent() const { return spent_; }
  const Traits& traits();

 private:
  using Preparation = std::function<void(Job& job, const fs::path& folder)>;
  Verdict attempt(const std::string& identity, int ranks, const Setup& setup, Manner manner,
                  bool yields, const Preparation& prepare);
  Verdict start(int ranks, const Setup& setup, Manner manner, bool yields,
                const Preparation& prepare);
  /// Throws std::runtime_error if something that the job needs is missing.
  Job make_job(int ranks, const Setup& setup, Manner manner, bool yields,
               const Preparation& prepare, const fs::path& folder);
  void add_worker(Job& job, const Setup& setup, const fs::path& input);
  [[nodiscard]] Launcher launcher() const { return {{mpi_.launcher}, launcher_environment()}; }

  Installation mpi_;
  Settings settings_;
  std::optional<Traits> traits_;
  /// For hasty launches. UCX takes seconds over the backtrace of a crash, which only a report
  /// needs.
  Variables haste_ = {{"UCX_HANDLE_ERRORS", "none"}};
  std::shared_ptr<Journal> journal_;
  std::string journal_prefix_;  ///< tells this runner's keys from those of the one that made it
  Spending spent_;
  std::map<Arguments, fs::path> workers_;         ///< by compiler flags
  std::pair<std::string, std::string> compiled_;  ///< the last program's identity and executable
};

}  // namespace mpirepro
