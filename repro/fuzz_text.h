// What `fuzz` prints, and what `report` prints of its folder.
#pragma once

#include "cli.h"
#include "fuzz/pool.h"

namespace mpirepro::cli {

/// The findings and pending cases that a baseline lacks. Empty if there is no baseline.
using NewBugs = std::optional<std::set<fs::path>>;

std::string status_line(const fuzz::Result& now);
/// The findings and other failures of a `fuzz::overview_of`.
std::string failures_text(const Json& overview, const fuzz::Folders& folders);
std::string summary_of(fuzz::Result result, const fuzz::Folders& folders, const NewBugs& new_bugs);
Json as_json(const fuzz::Result& result, std::uint64_t seed, const NewBugs& new_bugs);
/// A test for each failure, which is skipped if the baseline has it, and one for the run itself.
std::string as_junit(const fuzz::Result& result, const fuzz::Folders& folders,
                     const NewBugs& new_bugs);

}  // namespace mpirepro::cli
