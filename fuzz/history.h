// history.json in a campaign's folder: its progress over all runs, and where the latest one ended.
#pragma once

#include "document/document.h"
#include "fuzz/folder.h"
#include "fuzz/statistics.h"

namespace mpirepro::fuzz {

/// "progress", "sweep", "avoided" and "unreplayed", which are empty if no run has recorded any.
/// Throws std::invalid_argument if the file is damaged.
Document read_history(const Folders& folders);

/// Adds one run to the file.
class HistoryWriter {
 public:
  explicit HistoryWriter(const Folders& folders);

  /// `seconds` and `now` are of this run; `findings` are all that the folder holds.
  void note(double seconds, const Statistics& now, std::size_t findings);
  void finish(double seconds, const Statistics& now, std::size_t findings);

 private:
  void add_sample(double seconds, const Statistics& now, std::size_t findings);

  fs::path file_;
  Document history_;
  double earlier_seconds_ = 0;
  std::int64_t earlier_cases_ = 0;
  double next_sample_ = 0;
};

}  // namespace mpirepro::fuzz
