// Each blocked call needs something from other ranks: from all the members that have yet to make a
// collective call, or from any one of the ranks that could send a message. A rank can go on if it
// is outside MPI, in a call that we do not understand, or in one whose partners have already made
// theirs; then it is the library's turn, and not the program's. A rank that can go on might make
// any call, so whoever needs only such ranks can go on as well. The ranks that are left when this
// has spread as far as it will are deadlocked, whatever the library does. A standard send may block
// until it is received (MPI 4.0, section 3.4), so a program that counts on buffering is among them.
#include "diagnose/deadlock.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mpirepro {
namespace {

using trace::Event;
using trace::OpenCall;
using trace::RankTrace;

/// What one operation waits for. With no ranks, nothing is known to hold it up.
struct Need {
  std::vector<int> ranks;
  bool any_will_do = false;
  const Event* event = nullptr;
};

struct Wait {
  const OpenCall* call;
  std::vector<Need> needs;
};

class Analysis {
 public:
  Analysis(Examination& exam, const Tallies& tallies)
      : exam_(exam),
        tallies_(tallies),
        waits_(static_cast<std::size_t>(exam.run.world)),
        can_go_on_(waits_.size(), true) {}

  void run() {
    for (const RankTrace& trace : exam_.run.ranks) describe(trace);
    for (bool has_spread = true; has_spread;) {
      has_spread = false;
      for (std::size_t rank = 0; rank < waits_.size(); ++rank) {
        if (can_go_on_[rank] ||
            std::ranges::none_of(waits_[rank], [&](const Wait& wait) { return can_end(wait); }))
          continue;
        can_go_on_[rank] = has_spread = true;
      }
    }
    std::vector<int> stuck;
    for (int rank = 0; rank < exam_.run.world; ++rank) {
      if (!can_go_on(rank) && !waits_[static_cast<std::size_t>(rank)].empty())
        stuck.push_back(rank);
    }
    if (!stuck.empty())
      exam_.result.show(Topic::deadlock, exam_.final_spot(stuck[0]),
                        [&] { return explain(stuck); });
  }

 private:
  [[nodiscard]] bool can_go_on(int rank) const {
    return rank < 0 || can_go_on_[static_cast<std::size_t>(rank)];
  }

  [[nodiscard]] bool can_be_met(const Need& need) const {
    const auto can = [&](int rank) { return can_go_on(rank); };
    return need.ranks.empty() || (need.any_will_do ? std::ranges::any_of(need.ranks, can)
                                                   : std::ranges::all_of(need.ranks, can));
  }

  [[nodiscard]] bool can_end(const Wait& wait) const {
    const auto can = [&](const Need& need) { return can_be_met(need); };
    return wait.needs.empty() || (wait.call->awaits_any ? std::ranges::any_of(wait.needs, can)
                                                        : std::ranges::all_of(wait.needs, can));
  }

  void describe(const RankTrace& trace) {
    const trace::RankState& state = trace.state();
    const auto rank = static_cast<std::size_t>(state.rank);
    if (!trace.is_whole()) return;
    if (has_made_its_last_call(trace)) {
      can_go_on_[rank] = false;
      return;
    }
    const auto& requests = exam_.matcher.open_requests(trace);
    for (const OpenCall& call : state.open_calls) {
      Wait& wait = waits_[rank].emplace_back(Wait{&call, {}});
      for (const Event& event : call.events) {
        // Starting an operation is local: it must return whatever the other ranks do. Creating a
        // persistent collective, as MPI_Bcast_init does, may wait for them.
        const bool is_local =
            event.has(Event::nonblocking) && !event.creates_persistent_collective();
        wait.needs.push_back(is_local || call.has_returned ? Need() : need_of(state.rank, event));
      }
      for (const std::uint64_t number : call.awaited) {
        const auto request = requests.find(number);
        wait.needs.push_back(request != requests.end() ? need_of(state.rank, request->second)
                                                       : Need());
      }
      const auto is_met = [](const Need& need) { return need.ranks.empty(); };
      if (wait.needs.empty() || (call.awaits_any ? std::ranges::any_of(wait.needs, is_met)
                                                 : std::ranges::all_of(wait.needs, is_met)))
        exam_.unhindered_calls.emplace_back(state.rank, &call);
    }
    can_go_on_[rank] = waits_[rank].empty();
  }

  [[nodiscard]] Need need_of(int rank, const Event& event) const {
    const api::Call& row = event.row();
    Need need{.event = &event};
    const auto membership = exam_.matcher.memberships().find(event.object);
    const auto* const members =
        membership != exam_.matcher.memberships().end() ? &membership->second.members : nullptr;
    if (row.as<api::Message>() == nullptr) {
      if (!row.is_sequenced() || row.is(api::Comm::free) || members == nullptr) return need;
      for (const trace::Membership::Member& member : *members) {
        if (member.trace_if_before(event.sequence, exam_.run) != nullptr)
          need.ranks.push_back(member.rank);
      }
      return need;
    }
    if (row.is(api::Message::buffered_send) || row.has(api::Arg::partitions)) return need;
    need.any_will_do = true;
    if (event.peer != trace::any) need.ranks = {event.peer};
    for (int k = 0; event.peer == trace::any && members != nullptr && k < std::ssize(*members);
         ++k) {
      const int sender = (*members)[static_cast<std::size_t>(k)].rank;
      if (event.first_group == 0 || (k < event.first_group) != event.is_in_first_group())
        need.ranks.push_back(sender);
    }
    if (event.object == trace::self_id(rank)) need.ranks = {rank};
    if (!std::ranges::all_of(need.ranks,
                             [&](int peer) { return lacks_partner(rank, event, peer); }))
      need.ranks.clear();
    return need;
  }

  [[nodiscard]] bool lacks_partner(int rank, const Event& event, int peer) const {
    const trace::MessageMatcher& messages = exam_.matcher.messages;
    const RankTrace* const other = exam_.run.find(peer);
    if (other == nullptr || !other->is_whole() || !knows(peer, event.object)) return false;
    if (messages.is_ordered(rank) && messages.is_ordered(peer))
      return messages.lacks_partner(rank, event);
    if (event.has(Event::receives)) return tallies_.are_only_unreceived(peer, rank, {});
    const auto& requests = exam_.matcher.open_requests(*other);
    const auto admits = [&](const Event& e) {
      return e.row().as<api::Message>() != nullptr && e.has(Event::receives) &&
             e.object == event.object && (e.peer == rank || e.peer == trace::any) &&
             (e.tag == event.tag || e.tag == trace::any);
    };
    return tallies_.are_only_unreceived(rank, peer, open_sends_of(rank)) &&
           requests.size() == other->state().requests &&
           std::ranges::none_of(requests,
                                [&](const auto& entry) { return admits(entry.second); }) &&
           std::ranges::none_of(other->state().open_calls, [&](const OpenCall& call) {
             return std::ranges::any_of(call.events, admits);
           });
  }

  [[nodiscard]] std::vector<const Event*> open_sends_of(int rank) const {
    const RankTrace& trace = *exam_.run.find(rank);
    std::vector<const Event*> sends;
    const auto add = [&](const Event& e) {
      if (e.row().as<api::Message>() != nullptr && e.has(Event::sends)) sends.push_back(&e);
    };
    for (const auto& [number, event] : exam_.matcher.open_requests(trace)) add(event);
    for (const OpenCall& call : trace.state().open_calls) std::ranges::for_each(call.events, add);
    return sends;
  }

  /// A rank that does not know the communicator leaves no trace of its calls on it.
  [[nodiscard]] bool knows(int rank, std::uint64_t object) const {
    const auto membership = exam_.matcher.memberships().find(object);
    return object == trace::self_id(rank) ||
           (membership != exam_.matcher.memberships().end() &&
            std::ranges::count(membership->second.members, rank, &trace::Membership::Member::rank) >
                0);
  }

  std::string explain_one(int rank) {
    const Wait& wait = waits_[static_cast<std::size_t>(rank)][0];
    const Need& need =
        *std::ranges::find_if(wait.needs, [&](const Need& each) { return !can_be_met(each); });
    const Event& event = *need.event;
    std::vector<int> awaited;
    std::ranges::copy_if(need.ranks, std::back_inserter(awaited),
                         [&](int other) { return !can_go_on(other); });
    const std::string start =
        event.site != wait.call->site
            ? fmt::format(" (begun by {})", exam_.naming.site(rank, event.site))
            : "";
    const std::string reason =
        event.row().as<api::Message>() == nullptr
            ? fmt::format("for {} to make call {}", brief_ranks(awaited), event.sequence)
        : event.has(Event::sends)
            ? fmt::format("until its message {} is received", envelope_of(event))
            : fmt::format("for a message {}, and none was sent", envelope_of(event));
    const bool all_have_left = std::ranges::all_of(
        awaited, [&](int other) { return waits_[static_cast<std::size_t>(other)].empty(); });
    return fmt::format(
        "rank {} waits in {}{} on {} {}{}", rank, exam_.naming.site(rank, wait.call->site), start,
        exam_.naming.object(event.object), reason,
        all_have_left ? fmt::format(", but {} reached MPI_Finalize", brief_ranks(awaited)) : "");
  }

  /// Follows the waits from the first rank until they come round, or end.
  std::string explain(const std::vector<int>& stuck) {
    constexpr std::size_t most_named = 6;
    std::vector<int> chain;
    for (int rank = stuck[0]; !waits_[static_cast<std::size_t>(rank)].empty();) {
      if (const auto again = std::ranges::find(chain, rank); again != chain.end()) {
        chain.erase(chain.begin(), again);
        break;
      }
      chain.push_back(rank);
      const auto& needs = waits_[static_cast<std::size_t>(rank)][0].needs;
      const Need& need =
          *std::ranges::find_if(needs, [&](const Need& each) { return !can_be_met(each); });
      const auto holds_up = [&](int other) { return !can_go_on(other) && other != rank; };
      const auto next = std::ranges::find_if(need.ranks, holds_up);
      rank = next != need.ranks.end() ? *next : rank;
    }
    if (chain.size() > most_named) chain.erase(chain.begin(), chain.end() - most_named);
    std::vector<std::string> parts;
    parts.reserve(chain.size() + 1);
    for (const int rank : chain) parts.push_back(explain_one(rank));
    if (stuck.size() > chain.size())
      parts.push_back(fmt::format("{} are stuck in all", brief_ranks(stuck)));
    return fmt::format("{}", fmt::join(parts, "; "));
  }

  Examination& exam_;
  const Tallies& tallies_;
  std::vector<std::vector<Wait>> waits_;  ///< by rank, one for each thread that is in a call
  std::vector<bool> can_go_on_;
};

}  // namespace

void look_for_deadlock(Examination& exam, const Tallies& tallies) { Analysis(exam, tallies).run(); }

}  // namespace mpirepro
