// Writes recorded calls as steps of a case. Internal to the recorder.
#pragma once

#include "case/case.h"
#include "trace/schedule.h"

namespace mpirepro::trace {

using Parts = std::vector<std::pair<int, Entry>>;

/// For every rank of the family's parent. A split that is no function of the parent's ranks gets
/// "world" as its subject; any other subject is left empty.
Step declaration_of(const Recording& recording, const Family& family);

/// Without its subject and its data. Empty if a case cannot say it.
std::optional<Step> step_of(const Recording& recording, const Move& move);

/// `executions` has the ranks' parts in each. Empty if their data is not whole numbers, or fits no
/// expression of a fair size.
std::optional<Expr> data_of(const Recording& recording, const Gesture& gesture,
                            const std::vector<const Parts*>& executions);

/// The condition of an `on` block.
Expr condition_for(const std::vector<int>& runners, int world);

}  // namespace mpirepro::trace
