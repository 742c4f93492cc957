#include "fuzz/backlog.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace mpirepro::fuzz {
namespace {

/// Up to this total, triage may use more time than the search has had.
constexpr double most_early_seconds = 150;

}  // namespace

bool Backlog::is_long() const { return seconds_searched() > most_early_seconds; }

bool Backlog::is_within_allowance(Urgency urgency, bool spare_time) const {
  // Triage may have had `advance` seconds, and `pace` seconds more for each one of the search. So a
  // short campaign proves its first failures at once. Beyond `most_early_seconds` in all, triage
  // gets no more time than the search has had, so a long campaign searches for half of its time.
  // Forced, flaky and hanging failures take ten times as long as a plain one, so they wait for the
  // sweep, whose failures are mostly plain. A negative advance is such a wait.
  const double searched = seconds_searched();
  const auto is_within = [&](double advance, double pace) {
    return seconds_spent_ <
           std::min(advance + pace * searched, std::max(most_early_seconds, searched));
  };
  switch (urgency) {
    case Urgency::plain: return is_within(spare_time ? 120 : 90, 1);
    case Urgency::forced:
    case Urgency::flaky:
    case Urgency::hang: return spare_time ? is_within(120, 1) : is_within(-5, 0.8);
    case Urgency::survey: return spare_time && is_within(20, is_long() ? 1 : 0.5);
    case Urgency::least: break;
  }
  return spare_time && is_within(-3, 0.4);
}

std::optional<Urgency> Backlog::next(bool spare_time) const {
  const auto takes_turns = [&](Urgency urgency) {
    return urgency == Urgency::forced || urgency == Urgency::flaky || urgency == Urgency::hang ||
           (urgency == Urgency::survey && is_long());
  };
  std::optional<Urgency> first;
  for (const auto& [urgency, queue] : queues_) {
    if (queue.jobs.empty()) continue;
    const bool overtakes = first && takes_turns(*first) && takes_turns(urgency) &&
                           queue.seconds_spent < queues_.at(*first).seconds_spent &&
                           is_within_allowance(urgency, spare_time);
    if (!first || overtakes) first = urgency;
  }
  return first;
}

bool Backlog::is_due(bool spare_time) const {
  const std::optional<Urgency> urgency = next(spare_time);
  return urgency && is_within_allowance(*urgency, spare_time);
}

void Backlog::work(bool spare_time) {
  const std::optional<Urgency> urgency = next(spare_time);
  if (!urgency) throw std::logic_error("the backlog has no job");
  Queue& queue = queues_.at(*urgency);
  const Job job = std::move(queue.jobs.extract(queue.jobs.begin()).mapped());
  const Stopwatch clock;
  at_work_ = clock;
  job();
  at_work_.reset();
  queue.seconds_spent += clock.seconds();
  seconds_spent_ += clock.seconds();
}

}  // namespace mpirepro::fuzz
