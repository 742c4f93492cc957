// The most that a shrink may spend.
#pragma once

#include <string>

namespace mpirepro {

struct Budget {
  double amount = 0;             ///< 0: no limit
  bool in_rank_seconds = false;  ///< else in seconds of wall time
};

/// "90", "90s", "30m", "2h", "1:30:00", or rank-seconds as "5000rs". Throws std::invalid_argument.
Budget parse_budget(const std::string& text);

}  // namespace mpirepro
