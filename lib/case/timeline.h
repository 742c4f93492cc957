// Goes through a case in the order in which it runs, for the rules that depend on that order.
// Internal to this room.
//
// A loop is not walked as often as it runs. If a pass leaves the follower's state as it found it,
// all passes are alike, and one stands for them all. Otherwise a second pass must end as the first
// did, and so stands for all later ones; a loop for which that fails too is refused.
#pragma once

#include "case/analysis.h"

namespace mpirepro {

struct Follower {
  /// Gets each step that is not a block.
  std::function<void(const Facts&)> step;
  /// Gets each object as it is freed, by `free` or, last first, at the end of its block. The step
  /// is that `free`, or else the declaration.
  std::function<void(const Object&, const Facts&)> end_of;
  /// All that the rules remember from step to step, in any encoding that tells states apart.
  std::function<std::vector<std::int64_t>()> state;
};

void follow(const Analysis& analysis, const Follower& follower);

}  // namespace mpirepro
