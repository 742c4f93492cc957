// Runs the minimal case under each instrument (guard pages, heap probe, ASan, valgrind), and picks
// the failing launches, or "witnesses", that later experiments repeat.
#pragma once

#include "finding/proof.h"

namespace mpirepro {

/// What one instrument, the control or another MPI made of the failure.
struct Reading {
  std::string name;
  Verdict verdict;
  std::optional<Instruments> instruments = {};  ///< if it is the minimal case under these
  bool is_without_preloads = false;
};

/// The name of that reading, in finding.json too.
inline constexpr const char* without_preloads_reading = "repro.c without the preloads";

/// With `sparing`, only the instruments that may have something to add.
std::vector<Reading> take_readings(Executor& executor, const Proof& proof, bool sparing,
                                   const std::function<void(const std::string&)>& on_reading);

/// What the finding goes by. That is the worker's failure, unless that only came of an earlier bad
/// access, and an instrument has named the access itself.
const Verdict& best_evidence(const Proof& proof, const std::vector<Reading>& readings);

/// A launch that is known to fail, and how.
struct Witness {
  Launch launch;
  Wanted wanted;
};

/// The launches by which to judge whether a change makes the failure go away.
struct Witnesses {
  Witness quick;
  /// Must agree with the quick one. Whether damage shows depends on where blocks happen to lie,
  /// which any setting may change, so this is the sharpest instrument that saw it.
  std::optional<Witness> sharp;
  double rate = 1;  ///< of the failure, on the low side

  /// The same, with each launch changed.
  [[nodiscard]] Witnesses with(const std::function<void(Launch&)>& change) const;
};

Witnesses witnesses_of(const Proof& proof, const std::vector<Reading>& readings);

/// For `Witnesses::rate`. A failure that has never missed counts as missing once in 100 launches,
/// so that no claim rests on one launch.
double low_rate_of(const Estimate& estimate);

}  // namespace mpirepro
