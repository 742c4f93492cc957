// report.md: a finding as a maintainer wants to read it.
#pragma once

#include "finding/finding.h"
#include "shrink/parameters.h"

namespace mpirepro {

/// The settings as a shell takes them, or else "none of the 5 settings tried".
std::string describe(const Workaround& workaround);

std::string write_report(const Finding& finding, const Recipe& recipe, const Platform& platform);
std::string write_command_report(const ShrunkScale& shrunk, int original_ranks, const Needs& needs,
                                 const Recipe& recipe, const Platform& platform);

}  // namespace mpirepro
