#include "report/heatmap.h"

#include <algorithm>
#include <utility>

namespace mpirepro {
namespace {

std::uint64_t at_least_zero(std::int64_t value) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0));
}

}  // namespace

void Heatmap::include(std::uint64_t rank, std::uint64_t when) {
  const auto merge = [&](std::size_t row_step, std::size_t column_step) {
    for (std::size_t k = 0; k < counts_.size(); ++k) {
      const std::uint64_t count = std::exchange(counts_[k], 0);
      counts_[k / columns / row_step * columns + k % columns / column_step] += count;
    }
  };
  for (; rank >> rank_shift >= rows; ++rank_shift) merge(2, 1);
  for (; when >> time_shift >= columns; ++time_shift) merge(1, 2);
  last_rank = std::max(last_rank, rank);
  last_time = std::max(last_time, when);
}

void Heatmap::add(std::int64_t rank, std::int64_t when) {
  include(at_least_zero(rank), at_least_zero(when));
  ++counts_[(at_least_zero(rank) >> rank_shift) * columns + (at_least_zero(when) >> time_shift)];
}

void Heatmap::mark(std::int64_t rank, std::int64_t when, const std::string& label) {
  if (first_anomaly && first_anomaly->when <= at_least_zero(when)) return;
  first_anomaly = {at_least_zero(rank), at_least_zero(when), label};
  include(first_anomaly->rank, first_anomaly->when);
}

}  // namespace mpirepro
