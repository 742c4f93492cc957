#include "model/by_rank.h"

#include <algorithm>

namespace mpirepro::plan {

// Prefers a formula, which reads well in the emitted C: `rank % k`, a table that repeats,
// `rank / k` or `rank + shift`. The last resort is a table with an entry for every rank.
Expr by_world_rank(const std::vector<std::optional<std::int64_t>>& values) {
  constexpr std::int64_t longest_period = 64;
  const Expr rank = read(world_rank);
  const auto fits = [&](const auto& formula) {
    std::int64_t r = 0;
    return std::all_of(values.begin(), values.end(),
                       [&](const auto& v) { return formula(r++) == v || !v; });
  };
  const auto table_of = [&](std::size_t period) {
    std::vector<Expr> table(period);
    for (std::size_t r = 0; r < values.size(); ++r) {
      if (values[r]) table[r % period] = *values[r];
    }
    return table;
  };
  const auto known =
      std::find_if(values.begin(), values.end(), [](const auto& v) { return v.has_value(); });
  const std::int64_t shift = known != values.end() ? **known - (known - values.begin()) : 0;
  for (std::int64_t k = 1; k <= std::min(longest_period, std::ssize(values)); ++k) {
    if (k > 1 && fits([&](std::int64_t r) { return r % k; })) return rank % k;
    const auto table = table_of(static_cast<std::size_t>(k));
    if (fits([&](std::int64_t r) { return table[static_cast<std::size_t>(r % k)].value; }))
      return lookup(table, rank);
    if (fits([&](std::int64_t r) { return r / k; })) return rank / k;
    if (k == 1 && fits([&](std::int64_t r) { return r + shift; })) return rank + shift;
  }
  return lookup(table_of(values.size()), rank);
}

Expr among(const Runners& chosen, const Runners& all) {
  std::vector<std::optional<std::int64_t>> values(all.size());
  std::vector<std::int64_t> in;
  std::vector<std::int64_t> out;
  for (std::size_t r = 0; r < all.size(); ++r) {
    if (!all[r]) continue;
    values[r] = chosen[r] ? 1 : 0;
    (chosen[r] ? in : out).push_back(static_cast<std::int64_t>(r));
  }
  const Expr rank = read(world_rank);
  if (in.empty() || out.empty()) return in.empty() ? 0 : 1;
  if (in.size() == 1) return equal(rank, in[0]);
  if (out.size() == 1) return unequal(rank, out[0]);
  if (in.back() < out[0]) return less(rank, out[0]);
  if (out.back() < in[0]) return at_least(rank, in[0]);
  return unequal(by_world_rank(values), 0);
}

}  // namespace mpirepro::plan
