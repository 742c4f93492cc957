// watch --record: writes a watched run as a case, and replays it.
#pragma once

#include "cli.h"
#include "progress.h"

namespace mpirepro::cli {

/// Returns what to tell the user, and adds the same to `result`.
std::string record(const fs::path& folder, const Diagnosis& diagnosis, const LaunchOptions& options,
                   Runner& runner, Progress& progress, Json& result);

}  // namespace mpirepro::cli
