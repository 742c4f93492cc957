// How `check` launches: many small programs side by side, on one node and across several. Internal
// to this room.
#pragma once

#include "exec/executor.h"

namespace mpirepro::check {

/// The verdicts, in order. An inconclusive launch is tried again. `on_each` hears the position of
/// each launch before it is waited for.
std::vector<Verdict> run_side_by_side(Executor& executor, const std::vector<Launch>& launches,
                                      const std::function<void(std::size_t)>& on_each = {});

/// The case on as many of the allocation's nodes as it has ranks for. Empty if that is one node, or
/// if the case would not be legal so.
std::optional<Case> across_nodes(Case c, const Site& site);

}  // namespace mpirepro::check
