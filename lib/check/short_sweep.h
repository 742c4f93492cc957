// The first stages of the fuzzer's sweep, for what the catalogue lacks: each value of each argument
// of each call, and each type with each operation.
//
// The fuzzer's long-lived ranks must share memory with it. Here hundreds of cases are joined into
// one, and launched as any case is, so they run under any launcher and across nodes. A case at
// which such a batch fails is launched by itself, and the batch goes on behind it. Nothing is
// shrunk, since each case that is reported has one unusual argument or a few.
#pragma once

#include "check/trials.h"
#include "shrink/shrink.h"

namespace mpirepro::check {

struct SweptFailure {
  std::string name;     ///< stays the same from run to run, for a baseline
  std::string summary;  ///< "A case with MPI_Igather gives wrong data."
  Failing failing;
  std::int64_t position = 0;  ///< how many cases had passed before it
};

struct Swept {
  std::vector<SweptFailure> failures;
  std::int64_t passed = 0;    ///< cases
  std::int64_t left_out = 0;  ///< combinations that fail, or resemble a failure
  int dismissed = 0;          ///< failures that one case, launched twice more, did not show again
  bool is_out_of_time = false;
  std::string trouble;  ///< what has kept even small batches from running; empty if nothing
};

/// Leaves out what would only set off the `known` cases again. Begins no second batch after so many
/// seconds.
Swept short_sweep(Executor& executor, const std::vector<Case>& known, double seconds,
                  const StatusLine& status);

}  // namespace mpirepro::check
