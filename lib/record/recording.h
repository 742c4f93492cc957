// Makes cases of a watched run.
//
// The ranks' scripts are loaded (load.cpp), their messages paired (pairing.cpp), what they left
// open is ended (closing.cpp), and their calls are put in one order (schedule.cpp). That is done
// once. Each case is then a slice of that order (slice.cpp), with its loops folded (assemble.cpp),
// and made legal (mend.cpp).
#pragma once

#include <memory>

#include "case/case.h"
#include "report/diagnosis.h"
#include "support/process.h"

namespace mpirepro {

struct RecordedRun {
  Case c;
  std::map<std::string, std::int64_t> left_out;  ///< calls of all ranks, by what they are
  Arguments caveats;                             ///< sentences on how it differs from the run
  double share_kept = 0;  ///< of the calls that move data in the part that it covers
  std::string extent;     ///< "the failing call alone", "the last 256 steps", "the whole run"
  bool has_failing_call = false;

  /// The case's file, with the caveats as comments.
  [[nodiscard]] std::string text() const;
};

class Recorder {
 public:
  Recorder(const fs::path& folder, const Diagnosis& diagnosis);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// Empty if there is a recording; else a plain sentence on why there is none.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  /// Empty, or a plain sentence on why the failing call cannot be in a case.
  [[nodiscard]] const std::string& caveat_on_failure() const { return caveat_; }
  /// Ever longer cases that end at the failure, and last the whole run. Empty after that.
  std::optional<RecordedRun> next_rung();
  [[nodiscard]] RecordedRun whole() const;

 private:
  struct Recording;

  std::string obstacle_, caveat_;
  std::unique_ptr<Recording> recording_;
  std::size_t rungs_tried_ = 0;
  std::optional<Case> last_rung_;
};

}  // namespace mpirepro
