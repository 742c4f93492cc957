// The executor that starts a fresh job for each verdict, on one MPI.
#pragma once

#include <memory>

#include "exec/dispatcher.h"
#include "exec/executor.h"

namespace mpirepro {

/// How long the case's ranks may all stand still before that is a hang, given how long is allowed
/// for small messages under no tool.
double stall_seconds(const Case& c, double least);
/// The shortest `least` that is of use. A small case takes well under a millisecond, and this
/// leaves room for the scheduler to give each rank of a crowded machine several turns.
inline double brief_stall_seconds(int ranks) { return 0.15 + 0.025 * ranks; }

class Runner : public Executor {
 public:
  struct Options {
    std::vector<fs::path> preloads;
    std::optional<double> timeout;
    Site site = {};
    int jobs = 1;          ///< launches at once; 0 fills the allocation, if there is one
    Variables given = {};  ///< as in `describe_platform`
    std::function<void(const std::string&)> note = {};  ///< takes what a user should know
  };

  Runner(Installation mpi, Options options);

  Verdict run(const Subject& subject, const Conditions& conditions) override;
  /// The first call takes up to a second, so a plain `run` makes none.
  const Platform& platform() override;
  [[nodiscard]] Spending spent() const override { return dispatcher_->spent(); }
  [[nodiscard]] int parallel() const override { return dispatcher_->jobs; }
  /// The runner must stay where it is while these are expected.
  void expect(const std::vector<Launch>& launches) override;

  /// What names no placement is spread over the allocation, unless it is legal only on one node.
  /// Throws CaseError if the case is not legal as it is placed.
  [[nodiscard]] Case placed(Case c) const;
  [[nodiscard]] Command placed(Command command) const;

  /// Starts ranks that take their cases from a mailbox, in that file's folder. They get the
  /// settings and instruments of `shell`. Throws std::runtime_error if they cannot be started.
  std::unique_ptr<RunningJob> serve(const Case& shell, const Conditions& conditions,
                                    const fs::path& mailbox);

  /// A runner for another MPI, with this one's dispatcher and without its preloads.
  [[nodiscard]] std::shared_ptr<Runner> on(Installation other) const;

  [[nodiscard]] const Installation& mpi() const { return mpi_; }
  [[nodiscard]] const Options& options() const { return options_; }
  Dispatcher& dispatcher() { return *dispatcher_; }
  const Traits& traits();
  /// The dispatcher's, with the Slurm plugin that suits this MPI. Finding that takes a launch or a
  /// few.
  Site site();

 private:
  Order order(const Subject& subject, const Conditions& conditions);
  // Each makes the job's own part, and puts the files that it needs in the folder.
  Job job_for(const Case& c, const Conditions& conditions, const fs::path& folder);
  Job job_for(const Program& program, const Conditions& conditions, const fs::path& folder);
  Job job_for(const Command& command, const Conditions& conditions, const fs::path& folder);
  [[nodiscard]] Job bare_job(int ranks, int ranks_per_node, const Setup& wanted,
                             const Conditions& conditions);
  void add_worker(Job& job, const Setup& setup, const fs::path& input);
  bool starts_one_job(const Site& site);
  std::unique_ptr<RunningJob> start(const Site& site, Job job, const Setup& setup, bool may_yield,
                                    const fs::path& folder);

  Installation mpi_;
  Options options_;
  std::shared_ptr<Dispatcher> dispatcher_;
  bool takes_preloads_ = true;  ///< a preload belongs to the MPI that it was built for
  std::optional<std::string> slurm_plugin_;
  std::optional<Traits> traits_;
  std::optional<Platform> platform_;
  std::map<Arguments, fs::path> workers_;         ///< by compiler flags
  std::pair<std::string, std::string> compiled_;  ///< the last program's identity and executable
};

}  // namespace mpirepro
