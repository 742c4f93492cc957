// Diagnoses a watched run from its folder.
#pragma once

#include "report/diagnosis.h"
#include "support/files.h"

namespace mpirepro {

/// What only the launcher of a run can know.
struct Ending {
  int ranks = 0;
  Verdict verdict;
};

inline constexpr const char* ending_file = "watch.json";
void write_ending(const fs::path& folder, const Ending& ending);
/// Empty if mpirepro did not launch the run. Throws std::invalid_argument if it is garbled.
std::optional<Ending> read_ending(const fs::path& folder);

/// Throws std::invalid_argument if the folder holds several runs, or a format of the future.
Diagnosis diagnose_run(const fs::path& folder, const ReportOptions& options);

}  // namespace mpirepro
