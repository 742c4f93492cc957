// Self-contained pages: no script, and nothing fetched.
#pragma once

#include "document/document.h"
#include "report/diagnosis.h"

namespace mpirepro {

std::string as_html(const Diagnosis& diagnosis);
/// The page for a finding.json. `source` is the text of the finding's repro.c, or empty.
std::string finding_as_html(const Document& finding, const std::string& source);
/// The page for the overview of a fuzz folder. `folder` is the way there from where the page will
/// be.
std::string overview_as_html(const Document& overview, const fs::path& folder);

}  // namespace mpirepro
