// Puts the calls of all ranks in one order, which a case can have. Internal to this room.
#pragma once

#include <set>

#include "record/sequence.h"

namespace mpirepro::record {

/// Empties `Run::calls` into the sequence.
void schedule(Sequence& sequence);

/// The calls that the ranks have yet to make.
class Queues {
 public:
  explicit Queues(Run& run) : run_(run) {}

  /// Null for a rank that has made all its calls, or is not known.
  [[nodiscard]] const Action* front(int rank) const {
    return rank < 0 || of(rank).empty() ? nullptr : of(rank).front();
  }
  [[nodiscard]] std::deque<const Action*>& of(int rank) const {
    return run_.calls.at(static_cast<std::size_t>(rank));
  }
  void pop(const Actions& fronts) const {
    for (const Action* action : fronts) of(action->rank).pop_front();
  }
  /// Whether the rank was killed, or crashed, before it could make another call.
  [[nodiscard]] bool was_cut_short(int rank) const {
    return rank < 0 || (of(rank).empty() && !run_.has_finalized.at(static_cast<std::size_t>(rank)));
  }

 private:
  Run& run_;
};

// Each family of calls has a part of the schedule. `advance` gets the ranks' next calls of that
// family, makes moves of those that can return now, and says whether there were any.

/// Collectives, fences, and the making of communicators and windows.
class MatchedCalls {
 public:
  explicit MatchedCalls(Sequence& sequence)
      : sequence_(sequence), run_(sequence.run), queues_(run_) {}

  /// `goes_ahead` says which members that are not there need not be waited for.
  bool advance(const Actions& fronts, const std::function<bool(int rank)>& goes_ahead);
  /// Moves the other members' matching calls to the fronts of their queues.
  void call_members(const Action& call);
  [[nodiscard]] bool is_made_by_all(const Action& call) const;
  /// Each rank makes its own call, whatever the others do.
  void add_unsafely(const Actions& fronts);
  /// Whether the members of a group have made different calls, which is the program's mistake.
  [[nodiscard]] bool has_clash() const { return has_clash_; }

 private:
  struct PresentMembers {
    Actions calls;
    Ranks ranks;  ///< with those that are absent
    const Sequence::Written* form = nullptr;
  };
  [[nodiscard]] bool are_matched(const Action& a, const Action& b) const;
  std::optional<PresentMembers> present_members(const Action& call,
                                                const std::function<bool(int)>& goes_ahead) const;
  [[nodiscard]] int remote_leader(const PresentMembers& side) const;
  void join_local_groups(PresentMembers& both);
  const Sequence::Written& form_of(const Actions& calls);
  void add(const std::vector<PresentMembers>& alike);
  bool is_added_by_the_case(const Step& step, int subject);
  void note_made(const Move& move, const Actions& calls);

  Sequence& sequence_;
  Run& run_;
  Queues queues_;
  /// The communicators of dynamic windows that have just been made.
  std::set<int> exchanging_addresses_;
  bool has_clash_ = false;
};

/// Messages, and the starting and completing of all requests.
class Traffic {
 public:
  explicit Traffic(Sequence& sequence)
      : sequence_(sequence), run_(sequence.run), queues_(run_), deferred_(run_.calls.size()) {}

  /// Rewrites or drops the rank's next call, if it needs that. True if it has.
  bool prepare(int rank);
  /// With `is_forced`, no call waits for its other side.
  bool advance(const Actions& fronts, bool is_forced = false);
  /// Lets the rank go on without waiting in this call. False if it is none that can be put off.
  bool put_off(const Action& call);

 private:
  /// What a start or a wait lists: a request's thing, and the side if only one is meant.
  using Entry = std::pair<int, std::optional<MessageSide>>;

  [[nodiscard]] const Action* offered_by(int rank) const {
    return offered_.at(static_cast<std::size_t>(rank));
  }
  [[nodiscard]] bool has_partner_started(const Half& half) const;
  [[nodiscard]] const Half* partner_at_front(const Half& half) const;
  [[nodiscard]] bool can_complete(const Action& call) const;
  [[nodiscard]] bool is_kept(const Half& half) const;
  [[nodiscard]] std::vector<Entry> entries_of(const Action& call) const;
  void replace_front(int rank, const Actions& calls);
  const Action& post_of(const Action& call, int half);
  void split_exchange(const Action& call);
  void declare(std::vector<Message*> messages, std::string_view later);
  void declare_step(const std::vector<Message*>& messages, std::string_view later);
  /// Returns how many sides that opens, and how many it closes.
  std::pair<int, int> note_start(const Half& half);
  bool post(const Actions& calls, bool is_forced);
  bool exchange(const Actions& calls);
  struct Exchange {
    /// `waiting` until all are offered; `must_split` if a partner makes another kind of call.
    enum State : std::uint8_t { ready, waiting, must_split } state;
    Actions members = {};
  };
  Exchange closed_exchange(const Action& call);
  void start_all(const Actions& calls);
  void complete(Actions calls);
  void add_completion(std::string_view operation, std::string_view how, std::int64_t nulls,
                      const std::vector<Entry>& entries, const Actions& calls);

  Sequence& sequence_;
  Run& run_;
  Queues queues_;
  std::vector<std::deque<const Action*>> deferred_;  ///< by rank: waits that have been put off
  std::set<const Action*> split_;
  Actions offered_;  ///< by rank, in this turn
};

/// One-sided calls other than fences.
class Epochs {
 public:
  explicit Epochs(Sequence& sequence) : sequence_(sequence), run_(sequence.run), queues_(run_) {}

  /// Deals with the rank's next call, if that needs no turn of its own. True if it has.
  bool prepare(int rank);
  bool advance(const Actions& fronts);

 private:
  /// The window, the target's and the origin's world rank.
  using Pair = std::tuple<int, std::int64_t, std::int64_t>;

  [[nodiscard]] bool can_return(const Action& call);
  void follow_groups(const Action& call);
  void add(const Actions& calls);

  Sequence& sequence_;
  Run& run_;
  Queues queues_;
  std::multiset<Pair> posted_, completed_;
  /// By window and rank.
  std::map<std::pair<int, int>, const CallValues*> latest_post_, latest_start_;
  std::unordered_map<int, int> attachments_;  ///< their things
  std::set<int> released_;
};

}  // namespace mpirepro::record
