#include "fuzz/statistics.h"

#include <algorithm>
#include <tuple>

namespace mpirepro::fuzz {
namespace {

/// All the members but the two lists, in the order that a message has them.
auto figures_of(Statistics& s) {
  return std::tie(s.executions, s.calls, s.bytes, s.seconds_in_triage, s.seconds, s.coverage.unit,
                  s.coverage.reached, s.features, s.dismissed, s.unreplayed, s.inconclusive,
                  s.ranks, s.is_sweeping);
}

}  // namespace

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

Document message_of(Statistics statistics) {
  Document figures = Document::array(), stages = Document::object(), avoided = Document::array();
  std::apply([&](const auto&... figure) { (figures.push_back(figure), ...); },
             figures_of(statistics));
  for (const auto& [stage, tally] : statistics.stages) stages[stage] = stored_form(tally);
  for (const Avoided& each : statistics.avoided) avoided.push_back(stored_form(each));
  return {{"figures", figures}, {"stages", stages}, {"avoided", avoided}};
}

Statistics statistics_from(const Document& message) {
  Statistics statistics;
  std::size_t next = 0;
  std::apply([&](auto&... figure) { (message.at("figures").at(next++).get_to(figure), ...); },
             figures_of(statistics));
  for (const auto& [stage, tally] : message.at("stages").items())
    statistics.stages.emplace_back(
        stage, Tally{tally.at("covered"), tally.at("blocked"), tally.at("open")});
  for (const Document& each : message.at("avoided")) {
    const Document& finding = each.at("finding");
    statistics.avoided.push_back({each.at("trigger").get<Tags>(),
                                  finding.is_null() ? "" : finding.get<std::string>(),
                                  each.at("cases")});
  }
  return statistics;
}

}  // namespace mpirepro::fuzz
