// Short expressions for what is known of each world rank. Internal to this room.
#pragma once

#include "case/analysis.h"
#include "model/plan.h"

namespace mpirepro::plan {

/// An expression that is `values[r]` on world rank r. Where that is empty, it may be anything.
Expr by_world_rank(const std::vector<std::optional<std::int64_t>>& values);

/// Whether this rank is one of `chosen`, given that it is one of `all`.
Expr among(const Runners& chosen, const Runners& all);

}  // namespace mpirepro::plan
