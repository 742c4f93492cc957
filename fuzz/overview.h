// What a campaign's folder holds, in one document and on one page. docs/fuzzing.md has the fields.
#pragma once

#include "document/document.h"
#include "fuzz/folder.h"

namespace mpirepro::fuzz {

/// The findings are in this order: fails with default settings, not known, needs other settings.
/// Throws std::invalid_argument if a file of the folder is damaged.
Document overview_of(const Folders& folders);

/// Writes overview.html into the folder. Throws NotOurs if that file is the user's.
void write_overview_page(const Folders& folders, const Document& overview);

}  // namespace mpirepro::fuzz
