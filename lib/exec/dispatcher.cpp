#include "exec/dispatcher.h"

#include <thread>

#include "emit/emit.h"

namespace mpirepro {

const fs::path& Dispatcher::workspace() {
  if (!workspace_)
    workspace_.emplace(work_folder.empty() ? fs::temp_directory_path() : work_folder);
  return workspace_->path();
}

std::size_t Dispatcher::known(const std::string& key) const {
  const auto ready = ready_.find(key);
  return (journal_ ? journal_->count(key) : 0) + (ready != ready_.end() ? ready->second.size() : 0);
}

double Dispatcher::rank_seconds() const {
  double total = spent_.rank_seconds;
  for (const Flight& flight : flights_) total += flight.order.ranks * flight.clock.seconds();
  return total;
}

void Dispatcher::retire(std::list<Flight>::iterator flight) {
  spent_.rank_seconds +=
      flight->order.ranks * (flight->verdict ? flight->verdict->seconds : flight->clock.seconds());
  if (flight->job) flight->job->ask_to_end();
  ending_.splice(ending_.end(), flights_, flight);
}

void Dispatcher::anticipate(std::vector<Order> orders) {
  wanted_ = std::move(orders);
  std::map<std::string, std::size_t> needed, flying;
  for (const Order& order : wanted_) ++needed[order.key];
  for (auto flight = flights_.begin(); flight != flights_.end();) {
    const std::string& key = flight->order.key;
    if (known(key) + ++flying[key] <= needed[key] || flight->verdict) {
      ++flight;
    } else {
      ++spent_.cancelled;
      retire(flight++);
    }
  }
}

void Dispatcher::end_launches() {
  anticipate({});
  flights_.clear();
  ending_.clear();
}

void Dispatcher::settle() {
  end_launches();
  workspace_.reset();
}

void Dispatcher::start_wanted() {
  if (jobs == 1) ending_.clear();
  std::map<std::string, std::size_t> seen, flying;
  int ranks = 0;
  for (const Flight& flight : flights_) {
    ++flying[flight.order.key];
    ranks += flight.order.ranks;
  }
  for (const Order& order : wanted_) {
    if (++seen[order.key] <= known(order.key) + flying[order.key]) continue;
    const bool is_needed_now = &order == &wanted_.front();
    if (is_needed_now && std::ssize(flights_) >= jobs) {
      ++spent_.cancelled;
      --flying[flights_.back().order.key];
      retire(std::prev(flights_.end()));
    }
    if (!is_needed_now && (std::ssize(flights_) >= jobs || ranks + order.ranks > most_ranks_))
      return;
    Flight& flight = flights_.emplace_back(order, workspace());
    ++flying[order.key];
    ranks += order.ranks;
    try {
      flight.job = order.start(flight.folder.path());
      flight.clock = {};
    } catch (const Interrupted&) {
      throw;
    } catch (const CannotWrite&) {
      throw;
    } catch (const std::runtime_error& error) {
      flight.verdict = Verdict{.detail = error.what()};
    }
  }
}

void Dispatcher::poll() {
  double patience = flights_.size() == 1 ? 0.02 + 0.001 * flights_.front().order.ranks : 0.01;
  // Verdicts for one key are given in the order in which their launches started. Otherwise quick
  // failures would come first, and distort the rate.
  std::set<std::string> held;
  for (auto flight = flights_.begin(); flight != flights_.end();) {
    if (!flight->verdict && flight->job->look(std::exchange(patience, 0))) {
      Evidence evidence = flight->job->evidence();
      evidence.wrong_size_status = wrong_size_status;
      flight->verdict = judge(evidence);
      flight->job->ask_to_end();
      site.learn_from(evidence.launcher_output, !evidence.started.empty());
      for (const RankEvidence& rank : evidence.started)
        markers_lost = markers_lost || rank.record.markers_lost != 0;
      if (flight->order.review) {
        flight->job.reset();
        flight->verdict = flight->order.review(flight->folder.path(), *flight->verdict);
      }
    }
    const Order& order = flight->order;
    if (!flight->verdict || held.contains(order.key)) {
      held.insert(order.key);
      ++flight;
      continue;
    }
    if (journal_ && order.is_journalled) journal_->append(order.key, order.ranks, *flight->verdict);
    ready_[order.key].push_back(*flight->verdict);
    retire(flight++);
  }
  ending_.remove_if([](Flight& flight) { return !flight.job || flight.job->has_ended(); });
}

Verdict Dispatcher::await(const Order& order) {
  const auto expected = std::find_if(wanted_.begin(), wanted_.end(),
                                     [&](const Order& o) { return o.key == order.key; });
  anticipate(expected != wanted_.end() ? std::vector(expected, wanted_.end()) : std::vector{order});
  while (known(order.key) == 0) {
    if (is_over_budget && is_over_budget()) throw BudgetSpent();
    start_wanted();
    poll();
    if (while_waiting) while_waiting();
  }
  wanted_.erase(wanted_.begin());
  if (auto verdict = journal_ ? journal_->replay(order.key) : std::nullopt) {
    ++spent_.replayed;
    spent_.rank_seconds += order.ranks * verdict->seconds;
    return *verdict;
  }
  const auto ready = ready_.find(order.key);
  Verdict verdict = std::move(ready->second.front());
  ready->second.pop_front();
  if (ready->second.empty()) ready_.erase(ready);
  return verdict;
}

Verdict Dispatcher::fetch(const Order& order) {
  constexpr int most_retries = 3;
  throw_if_interrupted();
  Verdict verdict = await(order);
  for (int retries = 0; verdict.lost; ++retries) {
    ++spent_.lost;
    if (retries == most_retries) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(250 << retries));
    wanted_.insert(wanted_.begin(), order);
    verdict = await(order);
  }
  ++spent_.launches;
  spent_.inconclusive += verdict.outcome == Outcome::inconclusive && !verdict.lost ? 1 : 0;
  return verdict;
}

}  // namespace mpirepro
