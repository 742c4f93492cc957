#include "check/launches.h"

#include "case/analysis.h"

namespace mpirepro::check {

std::vector<Verdict> run_side_by_side(Executor& executor, const std::vector<Launch>& launches,
                                      const std::function<void(std::size_t)>& on_each) {
  // Open MPI's launcher loses the words of an error in 1 launch of 10, which is then inconclusive.
  // Five such in a row happen once in 100,000. A slow launch has timed out, and would again.
  constexpr int most_tries = 5;
  constexpr double slow_seconds = 10;
  std::vector<Verdict> verdicts(launches.size());
  for (int tries = 0; tries < most_tries; ++tries) {
    std::vector<std::size_t> open;
    std::vector<Launch> round;
    for (std::size_t k = 0; k < launches.size(); ++k) {
      if (verdicts[k].outcome != Outcome::inconclusive || verdicts[k].seconds > slow_seconds)
        continue;
      open.push_back(k);
      round.push_back(launches[k]);
    }
    executor.expect(round);
    for (const std::size_t k : open) {
      if (on_each) on_each(k);
      verdicts[k] = executor.run(launches[k].subject, launches[k].conditions);
    }
  }
  return verdicts;
}

std::optional<Case> across_nodes(Case c, const Site& site) {
  c.ranks_per_node = site.spread(c.ranks);
  return c.ranks_per_node > 0 && is_valid(c) ? std::optional(c) : std::nullopt;
}

}  // namespace mpirepro::check
