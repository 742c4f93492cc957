// Self-contained pages: no script, and nothing fetched.
#pragma once

#include "document/document.h"
#include "report/diagnosis.h"

namespace mpirepro {

std::string as_html(const Diagnosis& diagnosis);
/// From a finding.json. `source` is its repro.c, if it has one.
std::string finding_as_html(const Document& finding, const std::string& source);

}  // namespace mpirepro
