// Gives a verdict on a case, a C program or a user's command, on one MPI, and counts what that
// cost.
#pragma once

#include <functional>
#include <memory>

#include "mpi/installation.h"
#include "mpi/traits.h"
#include "runner/dispatcher.h"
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
  int ranks_per_node = 0;
};

/// A user's own program. It runs under the preload of `watch`, which tells where it waits.
struct Command {
  Arguments words;  ///< what one rank runs
  int ranks = 1;
  int ranks_per_node = 0;
  Setup setup = {};
  std::string fails_with = {};  ///< a regular expression for a line that counts as a failure
  double stall_seconds = 15;    ///< of all ranks inside MPI, after which it hangs
  std::optional<double> seconds = {};
  fs::path trace_folder = {};  ///< empty for no traces; those of an earlier launch are removed
  std::function<void(std::string_view)> on_output = {};

  [[nodiscard]] std::string identity() const;
};

/// How one launch differs from the usual.
struct Manner {
  bool preloads = true;
  /// Calls a hang early. That is good enough to steer a search, but not to report.
  bool hasty = false;
};

/// How long the case's ranks may all stand still before that is a hang, given how long is allowed
/// for small messages under no tool.
double stall_seconds(const Case& c, double least);

class Runner {
 public:
  struct Settings {
    std::vector<fs::path> preloads;
    std::optional<double> timeout;
    Site site = {};
    int jobs = 1;  ///< launches at once; 0 fills the allocation, if there is one
  };

  Runner(Installation mpi, Settings settings);

  /// The case must be valid. Both throw Interrupted.
  Verdict run(const Case& c, Manner manner = {}) { return dispatcher_->fetch(order(c, manner)); }
  Verdict run(const Program& program, Manner manner = {}) {
    return dispatcher_->fetch(order(program, manner));
  }

  /// A case without a placement is spread over the allocation. Throws CaseError if it cannot be.
  [[nodiscard]] Case placed(Case c) const;

  /// For `Dispatcher::anticipate`. The runner must stay where it is while these are wanted.
  Order order(const Case& c, Manner manner = {});
  Order order(const Program& program, Manner manner = {});
  /// Throws std::invalid_argument for a bad regular expression.
  Order order(const Command& command);
  /// Says that the next `times` runs will be of this.
  void expect(const Order& next, int times);

  /// Starts ranks that take their cases from a mailbox, in that file's folder. They get the
  /// settings and instruments of `shell`. Throws std::runtime_error if they cannot be started.
  std::unique_ptr<RunningJob> serve(const Case& shell, bool preloads, const fs::path& mailbox);

  /// Whether hasty launches and long-lived ranks get `quick_start_settings` from now on.
  void start_quickly(bool wanted);
  [[nodiscard]] bool starts_quickly() const { return starts_quickly_; }

  /// A runner for another MPI, with this one's dispatcher and without its preloads.
  [[nodiscard]] Runner on(Installation other) const;

  [[nodiscard]] const Installation& mpi() const { return mpi_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Spending& spent() const { return dispatcher_->spent(); }
  Dispatcher& dispatcher() { return *dispatcher_; }
  const Traits& traits();

 private:
  /// A job but for its program, which `prepare` puts in its folder.
  struct Outline {
    int ranks, ranks_per_node;
    Setup setup;
    Manner manner;
    bool yields;
    std::function<void(Job& job, const fs::path& folder)> prepare;
  };
  Order order(const std::string& identity, Outline outline);
  std::unique_ptr<RunningJob> start(const Outline& outline, const fs::path& folder);
  void add_worker(Job& job, const Setup& setup, const fs::path& input);

  Installation mpi_;
  Settings settings_;
  std::shared_ptr<Dispatcher> dispatcher_;
  std::string key_prefix_;  ///< tells this runner's launches from those of the one that made it
  std::optional<Traits> traits_;
  std::optional<Variables> quick_settings_;
  bool starts_quickly_ = false;
  std::map<Arguments, fs::path> workers_;         ///< by compiler flags
  std::pair<std::string, std::string> compiled_;  ///< the last program's identity and executable
};

}  // namespace mpirepro
