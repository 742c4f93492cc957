// Pairs each message with the receive that took it.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include "match/posted.h"
#include "trace/reader.h"

namespace mpirepro::trace {

class MessageMatcher {
 public:
  explicit MessageMatcher(const Run& run);

  /// Takes the events of messages, each rank's in its own order.
  void add(const RankEvent& part);
  /// Some of this rank's events are missing from here on.
  void lose_order(int lost);
  /// After the last event.
  void finish();

  /// How many of the rank's events wait for the other end to be read.
  [[nodiscard]] std::size_t backlog(int rank) const { return at(rank).backlog; }
  /// Whether every message of the rank was paired by its order.
  [[nodiscard]] bool is_ordered(int rank) const { return at(rank).is_ordered; }
  /// After `finish`: the sends and receives that were never paired. Some more may have been handed
  /// to `on_unpaired` earlier and forgotten.
  [[nodiscard]] const std::vector<RankEvent>& leftovers() const { return leftovers_; }
  /// After `finish`: whether no send or receive had been made that this one could be paired with.
  /// Both ranks must be ordered.
  [[nodiscard]] bool lacks_partner(int rank, const Event& event) const;

  /// The receive may be one that never completed.
  std::function<void(const RankEvent& send, const RankEvent& receive)> on_pair;
  std::function<void(const RankEvent&)> on_unpaired;

 private:
  struct Rank {
    bool is_ordered = false;
    std::size_t backlog = 0;
    PostedReceives posted;
  };
  /// Holds sends or receives, but never both.
  using Queue = std::list<RankEvent>;

  Rank& at(int rank) { return ranks_[static_cast<std::size_t>(rank)]; }
  [[nodiscard]] const Rank& at(int rank) const { return ranks_[static_cast<std::size_t>(rank)]; }
  void add_receive(const RankEvent& part);
  void enqueue(const RankEvent& part);
  void add_to_pool(const RankEvent& part);
  void empty_pool(bool keeps_leftovers);
  /// The channels on which a message waits that the receive admits, but at most two of them.
  [[nodiscard]] std::vector<Channel> channels_for(const Channel& wanted) const;
  void settle_open_receives(int receiver);

  std::vector<Rank> ranks_;
  std::map<Channel, Queue> queues_;
  std::size_t queued_ = 0;
  std::unordered_map<std::uint64_t, std::vector<RankEvent>> pool_;  ///< by channel and contents
  std::size_t pooled_ = 0;
  std::vector<RankEvent> leftovers_;
  /// The rank, the request or 0, and whether it is a send.
  std::set<std::tuple<int, std::uint64_t, bool>> without_partner_;
};

}  // namespace mpirepro::trace
