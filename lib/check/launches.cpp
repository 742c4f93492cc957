#include "check/launches.h"

#include "case/analysis.h"

namespace mpirepro::check {

std::vector<Verdict> run_side_by_side(Executor& executor, const std::vector<Launch>& launches,
                                      const std::function<void(std::size_t)>& on_each) {
  executor.expect(launches);
  std::vector<Verdict> verdicts;
  for (const Launch& launch : launches) {
    if (on_each) on_each(verdicts.size());
    verdicts.push_back(executor.run(launch.subject, launch.conditions));
  }
  return verdicts;
}

std::optional<Case> across_nodes(Case c, const Site& site) {
  c.ranks_per_node = site.spread(c.ranks);
  return c.ranks_per_node > 0 && is_valid(c) ? std::optional(c) : std::nullopt;
}

}  // namespace mpirepro::check
