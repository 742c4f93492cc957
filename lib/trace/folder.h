// Tells traces from a user's own files in a folder, where ".trace" may well mean something else.
#pragma once

#include "support/files.h"

namespace mpirepro::trace {

/// Whether it is named rank-RANK-PROCESS, as the preload names each file of a rank.
bool is_named_for_a_rank(const fs::path& file);

/// The files that have a trace's name or a trace's first bytes. Some may be damaged, or renamed.
std::vector<fs::path> traces_in(const fs::path& folder);

/// Whether the file has both, as the preload leaves it.
bool is_as_written(const fs::path& file);

}  // namespace mpirepro::trace
