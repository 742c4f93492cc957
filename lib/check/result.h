// What `check` has learned of each MPI, as the JSON that it prints and takes back as a baseline.
// docs/checking.md has the fields.
#pragma once

#include "check/trials.h"
#include "document/document.h"

namespace mpirepro::check {

/// Tries the whole catalogue, and then sweeps for what is left of the `seconds`. The result is one
/// element of "mpis".
Document check_mpi(Executor& executor, const std::vector<Entry>& entries, double seconds,
                   const StatusLine& status);

/// The bugs that each MPI of an earlier result had.
class Baseline {
 public:
  /// Throws std::invalid_argument unless the file is what `check --json` has printed.
  explicit Baseline(const fs::path& file);

  /// Compares with the earlier MPI of this version or, as after an upgrade, with the same maker's
  /// in the same column. A failure of the sweep is not new if the earlier one ran out of time
  /// before it.
  [[nodiscard]] bool is_new(const std::string& version, std::size_t column,
                            const Document& bug) const;

 private:
  struct Earlier {
    std::string version;
    std::set<std::string> bugs = {};
    std::int64_t cases_swept = INT64_MAX;
  };
  std::vector<Earlier> mpis_;
};

/// The whole result. Its "outcome" is "fail" if any MPI has a bug that the baseline lacks.
Document result_of(Document mpis, const std::optional<Baseline>& baseline,
                   bool are_all_checked = true);

}  // namespace mpirepro::check
