#include "shrink/numbers.h"

namespace mpirepro {

std::set<int> ladder(int failing, int below) {
  std::set<int> sizes = {failing};
  for (int size = 1; size <= every_size_to; ++size) sizes.insert(size);
  for (int power = every_size_to; power < below; power *= 2) {
    sizes.insert({power + failing % 2, power + power / 2 + failing % 2});
  }
  sizes.erase(sizes.lower_bound(below), sizes.end());
  return sizes;
}

void minimise(std::int64_t value, std::int64_t least,
              const std::function<bool(std::int64_t)>& works) {
  std::int64_t too_small = least - 1;
  while (too_small < 2 && too_small + 1 < value) {
    if (works(++too_small)) return;
  }
  if (value - too_small <= 1) return;
  if (works(value - 1)) {
    --value;
  } else {
    // It may have to be a multiple of something.
    const std::int64_t start = value;
    while (value / 2 > too_small && works(value / 2)) value /= 2;
    if (value == start) return;
  }
  while (value - too_small > 1) {
    const std::int64_t middle = too_small + (value - too_small) / 2;
    (works(middle) ? value : too_small) = middle;
  }
}

}  // namespace mpirepro
