// Which numbers to try. Internal to this room.
#pragma once

#include <cstdint>
#include <functional>
#include <set>

namespace mpirepro {

inline constexpr int every_size_to = 8;
/// Trying every size below n costs about n²/2 ranks.
inline constexpr int affordable_ranks = 16;

/// Every size to 8, then 12, 16, 24, 32, 48 and so on, each odd if the failing size is.
std::set<int> ladder(int failing, int below);

/// Tries numbers from `least` to below `value`, which is known to work. The last for which `works`
/// holds is the smallest found. Most values go down to the least or cannot move at all, so those
/// two are tried first; bisection is for the rest.
void minimise(std::int64_t value, std::int64_t least,
              const std::function<bool(std::int64_t)>& works);

}  // namespace mpirepro
