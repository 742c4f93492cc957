// The shrinker. It knows only "try this case, give me a verdict".
#pragma once

#include <functional>

#include "shrink/rewrites.h"
#include "verdict/verdict.h"

namespace mpirepro {

using Trial = std::function<Verdict(const Case&)>;

/// A call of one of the input's trials.
struct Query {
  enum class Kind : std::uint8_t { run, confirm, bare };
  Case c;
  Kind kind = Kind::run;
  bool operator==(const Query&) const = default;
};

/// A trial may throw this to end the search with its best so far.
struct StopSearch {};

/// What a search is doing.
struct Activity {
  enum class Kind : std::uint8_t { confirming, measuring, reducing_ranks, simplifying };
  const char* name;
  Kind kind = Kind::simplifying;
};

struct ShrinkInput {
  Case original;
  Trial run;
  /// For the original, where a hasty verdict will not do. Defaults to `run`.
  Trial confirm = {};
  /// The same without the user's preloads, if there are any. A candidate that fails here too,
  /// when the original does not, has slipped into another bug.
  Trial run_bare = {};
  /// The settings that force each algorithm of a collective ("allgather", "ibcast").
  std::function<std::vector<Environment>(const std::string&)> algorithms = {};
  /// How often the original may pass before it counts as not failing.
  int attempts = 16;
  /// Whether the heap probe may be switched on to make damage show.
  bool may_probe = true;
  /// Whether another failure of the original may be shrunk instead, if the first will not be.
  bool may_retarget = true;
  /// In small collectives: the most that a loop which raises a failure's rate may hold.
  std::int64_t most_work = affordable_work;
  /// The failure is known to be rare, and to be likely in a loop of `most_work`.
  bool needs_loop = false;
  /// That a flaky candidate is wrongly taken to pass. For a rank count it is a tenth of this.
  double miss_chance = 0.05;
  /// Whether trials honour `ranks_per_node`, and take 0 for one node.
  bool places = false;
  /// Is told, before each trial, of that one and those that will probably follow it. The result
  /// does not depend on it.
  std::function<void(const std::vector<Query>&)> foresee = {};
  int lookahead = 1;  ///< how many it can use
  std::function<void(const Activity&)> on_phase = {};
  std::function<void(const Case&, const Verdict&)> on_best = {};
};

struct Failing {
  Case c;
  Verdict verdict;
};

struct Shrunk {
  Verdict original;  ///< if this is no failure, the rest is empty
  /// Each case that was the best so far. The last is the minimum.
  std::vector<Failing> history;
  int failures = 0;  ///< of the minimum
  int trials = 0;
  bool looped = false;  ///< a loop round the case raises its failure rate
  /// The original's first failure, if that was given up for `original`.
  std::optional<Signature> given_up = {};
  bool stopped = false;  ///< before it had reached the minimum
};

/// Throws std::runtime_error when launch after launch is inconclusive.
Shrunk shrink(const ShrinkInput& input);

/// How many passes in a row leave at most this chance that a failure of this rate was missed.
int trials_to_trust(double rate, double chance);

}  // namespace mpirepro
