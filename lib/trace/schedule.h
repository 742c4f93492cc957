// Puts all ranks' calls in one order. Ranks that make the same calls share a role, and each role
// goes on for as long as it can, so that its loops stay in one piece.
#pragma once

#include <functional>

#include "trace/recording.h"

namespace mpirepro::trace {

/// One call, made by some ranks together.
struct Move {
  int gesture = 0;
  std::vector<int> runners;                  ///< ascending
  std::vector<std::pair<int, Entry>> parts;  ///< of those runners that got so far
  bool is_unsafe = false;
};

/// With `as_misuse`, a collective that its ranks disagree on is unsafe and ends the schedule. Else
/// those that never came to a call are taken to have been on their way.
void schedule(const Recording& recording, bool as_misuse,
              const std::function<void(const Move&)>& use);

}  // namespace mpirepro::trace
