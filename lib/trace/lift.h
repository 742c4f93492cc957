// The recorder: lifts the ranks' traces into one case.
#pragma once

#include "case/case.h"
#include "trace/reader.h"

namespace mpirepro::trace {

struct Lifted {
  Case c;                                        ///< valid
  std::map<std::string, std::int64_t> left_out;  ///< calls of all ranks, by what they are
  int steps_without_data = 0;                    ///< that send `auto` instead of what was sent
  bool is_cut = false;                           ///< it holds only the start of the run
};

/// Every rank must have been watched. `as_misuse` keeps a disagreement of the ranks as unsafe
/// steps.
Lifted lift(Run run, bool as_misuse);

}  // namespace mpirepro::trace
