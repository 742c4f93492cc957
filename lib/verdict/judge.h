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

/// What a job runs.
enum class Subject : std::uint8_t {
  worker,      ///< it keeps records of its progress
  reproducer,  ///< a C program of ours, which does not
  command,     ///< a user's program, whose MPI calls a preload records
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
  Subject subject = Subject::worker;
  /// The status with which a reproducer says that its world has the wrong size.
  int wrong_size_status = -1;
  Ending ending = Ending::exited;
  int launcher_status = 0;
  std::string launcher_output;
  std::vector<RankEvidence> started;
  double seconds = 0;
  bool is_remote = false;
  std::optional<std::string> telltale = {};  ///< a line that the user counts as the failure

  [[nodiscard]] bool is_marked() const { return subject == Subject::worker; }
};

/// A pass needs evidence from every rank. So does a failure from one: the rest is inconclusive.
Verdict judge(const Evidence& evidence);

}  // namespace mpirepro
