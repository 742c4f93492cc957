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
  std::int64_t passes = least - 1;
  while (passes < 2 && passes + 1 < value) {
    if (works(++passes)) return;
  }
  if (value - passes <= 1) return;
  if (works(value - 1)) {
    --value;
  } else {
    // It may have to be a multiple of something.
    const std::int64_t start = value;
    while (value / 2 > passes && works(value / 2)) value /= 2;
    if (value == start) return;
  }
  while (value - passes > 1) {
    const std::int64_t middle = passes + (value - passes) / 2;
    (works(middle) ? value : passes) = middle;
  }
}

}  // namespace mpirepro
