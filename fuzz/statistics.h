// What one job of a fuzzing run has done so far.
#pragma once

#include "document/document.h"
#include "exec/executor.h"
#include "fuzz/sweep.h"

namespace mpirepro::fuzz {

/// A trigger that the fuzzer has kept away from.
struct Avoided {
  Tags trigger;
  std::string finding;  ///< its folder; empty if it has none
  std::int64_t cases = 0;
};

struct Statistics {
  std::int64_t executions = 0;
  std::int64_t calls = 0, bytes = 0;  ///< of the cases that passed; see `Profiled`
  double seconds_in_triage = 0;       ///< with the failing cases, and the restarts after them
  double seconds = 0;
  Coverage coverage;
  std::int64_t features = 0;
  std::int64_t dismissed = 0, unreplayed = 0;  ///< see `Triage`
  std::int64_t inconclusive = 0;
  int ranks = 0;        ///< whose turn it is
  StageTallies stages;  ///< of the sweep
  bool is_sweeping = false;
  std::vector<Avoided> avoided;

  [[nodiscard]] Tally sweep() const { return sum_of(stages); }
  /// Takes in another job of the same run.
  Statistics& operator+=(const Statistics& other);
};

Document stored_form(const Tally& tally);
Document stored_form(const Avoided& avoided);

/// How a job's process hands its statistics to the command. This form is never stored.
Document message_of(Statistics statistics);
Statistics statistics_from(const Document& message);

}  // namespace mpirepro::fuzz
