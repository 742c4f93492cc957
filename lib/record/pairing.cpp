// Pairs sends with receives. Between two ranks, on one communicator and with one tag, the k-th send
// to start is received by the k-th receive to be posted (MPI 4.0, section 3.5), once each wildcard
// has been replaced by what it matched.
//
// A case has one step for both ends of a message. So a persistent request stays one only if it
// always meets the same partner; otherwise each of its starts becomes a nonblocking call. A side
// without a partner is given one, if the other rank was cut short before it got there.
#include <algorithm>
#include <utility>

#include "record/run.h"

namespace mpirepro::record {
namespace {

namespace script = trace::script;

class Pairing {
 public:
  explicit Pairing(Run& run) : run_(run), partners_(run.halves.size(), none) {}

  void pair() {
    std::vector<int> unmatched;
    for (int number = 0; number < std::ssize(partners_); ++number) {
      const Half& half = run_.half(number);
      if (!half.is_message() || half.started_at < 0) continue;
      if (half.is_to_cancel && !half.is_cancelled) ++run_.left_out["MPI_Cancel that had no effect"];
      if (half.is_cancelled) {
        ++run_.left_out[function_name(*half.action->given) + " that was cancelled"];
      } else if (half.peer == script::no_process) {
        partner_of(number) = null_partner;
      } else if (half.peer == script::wildcard || half.tag == script::wildcard || !has_peer(half)) {
        unmatched.push_back(number);
      } else {
        channels_[channel_of(half)].at(static_cast<std::size_t>(half.side)).push_back(number);
      }
    }
    for (auto& [channel, sides] : channels_) {
      while (!sides[0].empty() && !sides[1].empty())
        join(take_first(sides[0]), take_first(sides[1]));
    }
    std::erase_if(unmatched, [&](int receive) { return match_wildcard(receive); });
    for (const auto& [channel, sides] : channels_) {
      for (const auto& side : sides) unmatched.insert(unmatched.end(), side.begin(), side.end());
    }
    std::ranges::sort(unmatched);
    for (const int half : unmatched) find_missing_partner(half);
    keep_persistent_pairs();
    for (int number = 0; number < std::ssize(partners_); ++number) {
      if (partner_of(number) != none && run_.half(number).message < 0) add_single_message(number);
    }
  }

 private:
  static constexpr int none = -1, null_partner = -2;
  /// The communicator, the receiving and the sending member, the tag, and whether it is
  /// partitioned.
  using Channel = std::tuple<int, int, int, int, bool>;

  int& partner_of(int half) { return partners_.at(static_cast<std::size_t>(half)); }
  static int take_first(std::deque<int>& queue) {
    const int first = queue.front();
    queue.pop_front();
    return first;
  }
  [[nodiscard]] bool has_peer(const Half& half) const {
    return Interval(0, run_.group(half.action->group).peers(half.action->member) - 1)
        .holds(half.peer);
  }

  [[nodiscard]] Channel channel_of(const Half& half) const {
    const Action& action = *half.action;
    const int other = run_.group(action.group).first_peer(action.member) + half.peer;
    const bool sends = half.side == MessageSide::send;
    return {action.group, sends ? other : action.member, sends ? action.member : other, half.tag,
            action.given->has(Arg::partitions)};
  }

  void join(int one, int other) {
    partner_of(one) = other;
    partner_of(other) = one;
    for (const int half : {one, other}) {
      if (const int request = run_.half(half).request; request >= 0)
        latest_partners_[request] = partner_of(half);
    }
  }

  /// A receive that never completed takes any send that is left over and fits it.
  bool match_wildcard(int receive) {
    Half& half = run_.half(receive);
    const Action& action = *half.action;
    const int first_peer = run_.group(action.group).first_peer(action.member);
    for (auto at = channels_.lower_bound({action.group, action.member, 0, INT32_MIN, false});
         at != channels_.end(); ++at) {
      const auto [group, receiver, sender, tag, is_partitioned] = at->first;
      if (group != action.group || receiver != action.member) break;
      if (at->second[0].empty() || is_partitioned ||
          (half.peer != script::wildcard && half.peer != sender - first_peer) ||
          (half.tag != script::wildcard && half.tag != tag))
        continue;
      std::tie(half.peer, half.tag) = std::pair(sender - first_peer, tag);
      join(take_first(at->second[0]), receive);
      return true;
    }
    return false;
  }

  void find_missing_partner(int number) {
    Half& half = run_.half(number);
    const Action& action = *half.action;
    const Group& group = run_.group(action.group);
    const int own_rank = action.member - group.first_beside(action.member);
    const bool is_stuck =
        run_.mistakes.has_deadlock_or_mismatch && !half.has_ended && half.completed_at != INT64_MAX;
    if (is_stuck && half.peer == script::wildcard)
      half.peer = (own_rank + 1) % group.peers(action.member);
    const int member = group.first_peer(action.member) + half.peer;
    const int rank = has_peer(half) ? group.rank_of(member) : -1;
    const bool was_cut_short =
        rank >= 0 && !is_stuck && !run_.has_finalized[static_cast<std::size_t>(rank)];
    if (was_cut_short && repeat_partner(number, rank)) return note_added_side(action);
    if (rank < 0 || action.given->has(Arg::partitions) || (!is_stuck && !was_cut_short)) {
      ++run_.left_out[function_name(*action.given) + " that has no other side"];
      return;
    }
    half.tag = std::max(half.tag, 0);
    const bool sends = half.side == MessageSide::recv;
    const std::int64_t count = action.given->one(
        action.given->either(sends ? Arg::receive_count : Arg::send_count, Arg::count));
    const CallValues& said = run_.add(CallValues::of(
        sends ? "Isend" : "Irecv", {{Arg::send_count, count}, {Arg::receive_count, count}}));
    Action& made_up = run_.add(Action{.kind = Action::Kind::post,
                                      .rank = rank,
                                      .given = &said,
                                      .outcome = &said,
                                      .group = action.group,
                                      .member = member});
    made_up.types.fill(action.types.at(sends ? Action::received : Action::sent));
    made_up.half = run_.add(Half{.action = &made_up,
                                 .side = sends ? MessageSide::send : MessageSide::recv,
                                 .form = api::Form::nonblocking,
                                 .peer = own_rank,
                                 .tag = half.tag});
    partners_.push_back(none);
    join(number, made_up.half);
    if (is_stuck) return;  // and its partner never starts
    auto& calls = run_.calls[static_cast<std::size_t>(rank)];
    calls.push_back(&made_up);
    run_.half(made_up.half).started_at = std::ssize(calls);
    note_added_side(action);
  }

  void note_added_side(const Action& action) {
    ++run_.changed[function_name(*action.given) +
                   " gets the other side, which its rank never reached"];
  }

  /// Lets `rank` answer this start of a persistent request as it answered the one before, so that
  /// the request can stay persistent. False if there is no such answer.
  bool repeat_partner(int number, int rank) {
    const auto latest = latest_partners_.find(run_.half(number).request);
    if (latest == latest_partners_.end()) return false;
    Half& earlier = run_.half(latest->second);
    if (earlier.action->kind == Action::Kind::exchange || earlier.action->rank != rank)
      return false;
    auto& calls = run_.calls[static_cast<std::size_t>(rank)];
    if (earlier.completed_at == INT64_MAX) {
      calls.push_back(&run_.add_wait(rank, latest->second));
      earlier.completed_at = std::ssize(calls);
    }
    Half again = earlier;
    again.started_at = std::ssize(calls) + 1;
    again.completed_at = again.form == api::Form::blocking ? again.started_at : INT64_MAX;
    Action& call = run_.add(*earlier.action);
    std::tie(call.kind, call.time, call.half) = std::tuple(Action::Kind::post, 0, run_.add(again));
    calls.push_back(&call);
    partners_.push_back(none);
    join(number, call.half);
    return true;
  }

  /// Whether two halves can be rounds of one side of one request.
  [[nodiscard]] bool is_next_round(const Half& earlier, const Half& later) const {
    if (earlier.request >= 0 || later.request >= 0) return earlier.request == later.request;
    const auto structure = [&](const Half& half) {
      return run_.types[half.action->types.at(static_cast<std::size_t>(half.side))].structure;
    };
    return earlier.action->given == later.action->given && structure(earlier) == structure(later) &&
           earlier.probe == later.probe && later.action->kind == Action::Kind::post &&
           earlier.completed_at < later.started_at;
  }

  void keep_persistent_pairs() {
    std::map<int, std::vector<int>> rounds;  // by request
    for (int number = 0; number < std::ssize(partners_); ++number) {
      if (run_.half(number).request >= 0 && partner_of(number) != none)
        rounds[run_.half(number).request].push_back(number);
    }
    for (int number = 0; number < std::ssize(partners_); ++number) {
      const Half& half = run_.half(number);
      if (half.is_message() && half.action->kind == Action::Kind::init && half.request < 0 &&
          !rounds.contains(number))
        ++run_.left_out[function_name(*half.action->given) + " that never carries a message"];
    }
    for (const auto& [request, own] : rounds) {
      if (run_.half(own[0]).message >= 0) continue;
      const int first = partner_of(own[0]);
      const int other_request = first >= 0 ? run_.half(first).request : -1;
      bool is_steady = other_request < 0 || rounds.at(other_request).size() == own.size();
      for (std::size_t k = 1; k < own.size() && first >= 0; ++k)
        is_steady = is_steady &&
                    is_next_round(run_.half(partner_of(own[k - 1])), run_.half(partner_of(own[k])));
      if (!is_steady || (first >= 0 && run_.half(first).action->kind == Action::Kind::exchange))
        continue;
      const int message = add_message(own[0]);
      for (std::size_t k = 0; k < own.size(); ++k) {
        for (const int half : {own[k], partner_of(own[k])}) {
          if (half >= 0)
            std::tie(run_.half(half).message, run_.half(half).round) = std::pair(message, k);
        }
      }
      run_.half(request).message = message;
      if (other_request >= 0) run_.half(other_request).message = message;
    }
  }

  int add_message(int half) {
    Message& message = run_.messages.emplace_back();
    for (const int each : {half, partner_of(half)}) {
      if (each < 0) continue;
      message.halves.at(static_cast<std::size_t>(run_.half(each).side)) = each;
      message.is_unsafe = message.is_unsafe || run_.half(each).started_at < 0;
    }
    return static_cast<int>(run_.messages.size()) - 1;
  }

  void add_single_message(int number) {
    if (run_.half(number).action->given->has(Arg::partitions)) {
      ++run_.left_out[function_name(*run_.half(number).action->given) + " whose partner changes"];
      return;
    }
    const int message = add_message(number);
    for (const int each : {number, partner_of(number)}) {
      if (each < 0) continue;
      Half& half = run_.half(each);
      half.message = message;
      if (half.form != api::Form::persistent) continue;
      half.form = api::Form::nonblocking;
      ++run_.changed[function_name(*half.action->given) +
                     " becomes a nonblocking call at each start, as its partner changes"];
    }
  }

  Run& run_;
  std::vector<int> partners_;           ///< by half
  std::map<int, int> latest_partners_;  ///< of the starts of each persistent request
  std::map<Channel, std::array<std::deque<int>, 2>> channels_;
};

}  // namespace

void pair_messages(Run& run) { Pairing(run).pair(); }

}  // namespace mpirepro::record
