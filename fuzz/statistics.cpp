#include "fuzz/statistics.h"

#include <algorithm>

namespace mpirepro::fuzz {

Statistics& Statistics::operator+=(const Statistics& other) {
  executions += other.executions;
  calls += other.calls;
  bytes += other.bytes;
  seconds_in_triage += other.seconds_in_triage;
  dismissed += other.dismissed;
  unreplayed += other.unreplayed;
  inconclusive += other.inconclusive;
  ranks = std::max(ranks, other.ranks);
  is_sweeping = is_sweeping || other.is_sweeping;
  for (const auto& [stage, tally] : other.stages) add_to_stage(stages, stage, tally);
  for (const Avoided& more : other.avoided) {
    const auto same = std::ranges::find(avoided, more.trigger, &Avoided::trigger);
    if (same == avoided.end()) {
      avoided.push_back(more);
    } else {
      same->cases += more.cases;
    }
  }
  // Jobs share their corpus, so they cover much the same.
  if (other.coverage.reached >= coverage.reached) coverage = other.coverage;
  features = std::max(features, other.features);
  return *this;
}

Document stored_form(const Tally& tally) {
  return {{"share_covered", tally.share_covered()},
          {"covered", tally.covered},
          {"blocked", tally.blocked},
          {"open", tally.open}};
}

Document stored_form(const Avoided& avoided) {
  return {{"trigger", avoided.trigger},
          {"finding", avoided.finding.empty() ? Document() : Document(avoided.finding)},
          {"cases", avoided.cases}};
}

}  // namespace mpirepro::fuzz
