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

  /// From now on verdicts are written to the journal, and read from it when it has them.
  void keep_journal(const fs::path& path, const std::string& input) {
    journal_.emplace(path, input);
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

  Installation mpi_;
  Settings settings_;
  std::optional<Traits> traits_;
  std::optional<Journal> journal_;
  Spending spent_;
  std::map<Arguments, fs::path> workers_;         ///< by compiler flags
  std::pair<std::string, std::string> compiled_;  ///< the last program's identity and executable
};

}  // namespace mpirepro
