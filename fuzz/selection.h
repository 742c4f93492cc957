// Which operations `fuzz --only` selects.
#pragma once

#include "case/case.h"

namespace mpirepro::fuzz {

/// All transfers, for no names. A name is an operation, a workload or a family. Throws
/// std::invalid_argument for any other.
std::vector<const Operation*> transfers_named(const std::vector<std::string>& names);

}  // namespace mpirepro::fuzz
