// The one way to run something and get a verdict. The shrinker, the proof, the survey, `compare`,
// the recorder's replay and the fuzzer's triage know only this interface. Behind it are fresh
// launches (runner.h), long-lived ranks (sessions.h), or the tests' fake.
#pragma once

#include <span>

#include "exec/platform.h"
#include "exec/subject.h"
#include "failure/sampler.h"

namespace mpirepro {

/// How long ranks may wait before that is called a hang.
enum class Patience : std::uint8_t {
  full,
  hasty,  ///< good enough to steer a search, but not to report
  brief,  ///< a fraction of a second, since the fuzzer meets many hangs
};

/// How one launch differs from the usual. With the subject and the platform, this is all that its
/// verdict depends on, and all three go into the journal's key.
struct Conditions {
  /// Those of --preload, and LD_PRELOAD, whether given or inherited.
  bool preloads = true;
  Patience patience = Patience::full;
  /// Adds `quick_start_settings`.
  bool quick_start = false;
  /// Is neither answered by the journal nor written there.
  bool unjournalled = false;
  std::set<Setting> withheld = {};  ///< inherited settings that the ranks do not get
  /// Nothing else is expected meanwhile, so the ranks need not leave room for other jobs.
  bool runs_alone = false;

  bool operator==(const Conditions&) const = default;
};

struct Launch {
  Subject subject;
  Conditions conditions = {};
};

struct Spending {
  int launches = 0;  ///< whose verdict was asked for
  int replayed = 0;  ///< of those, the ones that the journal answered
  int inconclusive = 0;
  int cancelled = 0;  ///< started ahead of need, and then not needed
  int lost = 0;       ///< to the infrastructure
  double rank_seconds = 0;
};

/// An executor throws this once it may spend no more. A search then ends with its best so far.
struct BudgetSpent : Interrupted {};

class Executor {
 public:
  virtual ~Executor() = default;

  /// Throws Interrupted and BudgetSpent.
  virtual Verdict run(const Subject& subject, const Conditions& conditions) = 0;
  /// Throws std::runtime_error if the MPI cannot be described.
  virtual const Platform& platform() = 0;
  [[nodiscard]] virtual Spending spent() const = 0;

  /// How many launches it can make side by side.
  [[nodiscard]] virtual int parallel() const { return 1; }
  /// What will probably be run next, in order, so that it can start early. Whatever was expected
  /// before is cancelled. No verdict depends on this.
  virtual void expect(const std::vector<Launch>& /*launches*/) {}
};

/// What one case of a batch did.
struct Ran {
  /// The library compared this step's count, or an amount that follows from it, with another.
  struct Comparison {
    int step;
    std::int64_t count;  ///< that would have made the two equal, rounded down
  };
  Verdict verdict;
  std::vector<std::uint32_t> reached = {};   ///< slots of coverage that no case had reached before
  std::vector<Comparison> comparisons = {};  ///< that no case had made before
};

/// How much of the library's code long-lived ranks have run.
struct Coverage {
  /// What is counted: nothing, the functions of a stock library, or the edges of one that was built
  /// with coverage.
  enum class Unit : std::uint8_t { none, function, edge };
  Unit unit = Unit::none;
  std::int64_t reached = 0;
};

/// An executor whose ranks run one case after another, hundreds of times faster than a launch for
/// each. Earlier cases leave their traces there, so its verdicts steer a search and prove nothing.
class LongLivedExecutor : public Executor {
 public:
  /// Runs the first case, and goes on with as many as suit the same ranks. Stops after one that
  /// does not pass.
  virtual std::vector<Ran> run_batch(std::span<const Case> cases, const Conditions& conditions) {
    return {{run(cases.front(), conditions)}};
  }
  [[nodiscard]] virtual Coverage coverage() const { return {}; }
  /// The texts of the cases that the ranks last used have run, the latest included.
  [[nodiscard]] virtual const std::vector<std::string>& history() const = 0;
  /// Takes the ranks last used through MPI_Finalize, if they are alive.
  virtual Verdict close_last() = 0;
  /// Ends the ranks last used, or all ranks, without a verdict.
  virtual void drop_last() { drop_all(); }
  virtual void drop_all() = 0;
  /// On average, where none were started ahead of need.
  [[nodiscard]] virtual double seconds_to_start() const = 0;
};

/// Another executor, with each of its runs passed through a function.
class WrappedExecutor : public Executor {
 public:
  using Run = std::function<Verdict(const Subject&, const Conditions&)>;

  WrappedExecutor(Executor& inner, Run run_) : inner_(inner), run_function_(std::move(run_)) {}

  Verdict run(const Subject& subject, const Conditions& conditions) override {
    return run_function_(subject, conditions);
  }
  const Platform& platform() override { return inner_.platform(); }
  [[nodiscard]] Spending spent() const override { return inner_.spent(); }
  [[nodiscard]] int parallel() const override { return inner_.parallel(); }
  void expect(const std::vector<Launch>& launches) override { inner_.expect(launches); }

 private:
  Executor& inner_;
  Run run_function_;
};

/// The sampler's `measure` for one launch. Its repeats start side by side where they can.
void measure(Executor& executor, const Launch& launch, const Wanted& wanted,
             const Confidence& confidence, Estimate& estimate);
Estimate measure(Executor& executor, const Launch& launch, const Wanted& wanted,
                 const Confidence& confidence);

}  // namespace mpirepro
