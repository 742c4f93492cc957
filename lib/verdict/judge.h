// From what the ranks and the launcher left behind to a verdict.
#pragma once

#include <vector>

#include "verdict/record.h"
#include "verdict/verdict.h"

namespace mpirepro {

struct RankEvidence {
  RankRecord record;
  std::string output;
};

struct Evidence {
  enum class Ending : std::uint8_t {
    exited,
    cut_short,  ///< we ended it, because a rank had already failed
    stalled,    ///< no rank made progress
    timed_out,
    vanished,  ///< a rank on another node stopped giving signs of life
  };
  int ranks = 0;
  /// Whether the ranks keep records of their progress, as the worker does.
  bool marked = true;
  /// The status with which an unmarked program says that its world has the wrong size.
  int wrong_size_status = -1;
  Ending ending = Ending::exited;
  int launcher_status = 0;
  std::string launcher_output;
  std::vector<RankEvidence> started;
  double seconds = 0;
  bool is_remote = false;
};

/// A pass needs evidence from every rank. So does a failure from one: the rest is inconclusive.
Verdict judge(const Evidence& evidence);

}  // namespace mpirepro
