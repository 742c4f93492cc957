// The rules that keep messages and requests legal and free of deadlock, at any size.
//
// The steps are played through in the order of the text, as if no library buffered anything. A rank
// that waits for a side whose other end has not started is *held*, until a later step starts that
// end. A held rank may have no part in any step. If the whole case can be played like this, then
// its text is one schedule in which every call returns, and MPI's rule of progress (MPI 4.0,
// section 3.5) makes every other schedule end too.
//
// MPI pairs a receive with the earliest send that fits it, and the reverse. Between two ranks that
// does not depend on timing, so the play also does that pairing, and refuses a case in which a side
// would get another partner than its own. message_races.cpp has the rules for receives that have no
// such order to rely on.
#include <algorithm>
#include <list>
#include <set>
#include <utility>

#include "case/limits.h"
#include "case/messages.h"
#include "case/rules.h"
#include "case/timeline.h"

namespace mpirepro {
namespace {

using Family = Operation::Family;

/// One rank's side of one message, or its part in another request.
struct Endpoint {
  bool is_active = false;   ///< started, and not yet waited for
  bool holds_rank = false;  ///< its rank is held until the other end starts
  std::int64_t starts = 0, started_at = 0;
};

/// One message, or one rank's part in another request, which counts as a send to nobody.
struct Passage {
  const Facts* facts;
  Envelope envelope;
  std::array<Endpoint, 2> ends = {};
  bool sender_knows = false;  ///< that the receive has been posted

  Endpoint& end(MessageSide side) { return ends.at(static_cast<std::size_t>(side)); }
  [[nodiscard]] bool has_both_ends() const { return envelope.has_both_ends(); }
  /// How many more times the send has started than the receive.
  [[nodiscard]] std::int64_t lead() const {
    return has_both_ends() ? ends[0].starts - ends[1].starts : 0;
  }
};

MessageSide opposite(MessageSide side) {
  return side == MessageSide::send ? MessageSide::recv : MessageSide::send;
}

/// Whether the world rank makes a call in the step that another rank might wait for.
bool has_part_in(const Facts& facts, int rank) {
  const Step& step = *facts.step;
  const bool is_about_a_type = step.op->declares == Space::type ||
                               (step.is("free") && (facts.subject->space == Space::type ||
                                                    facts.subject->space == Space::request));
  if (is_about_a_type || !(*facts.runners)[static_cast<std::size_t>(rank)]) return false;
  if (step.op->find("target") == nullptr ||
      (step.op->family == Family::rma && uses_window_communicator(step)))
    return true;
  for (const auto& group : facts.subject->partition->groups) {
    const auto member = std::ranges::find(group, rank);
    if (member == group.end()) continue;
    const auto target =
        symbol_bounds(step.expr("target"),
                      {.rank = member - group.begin(), .size = std::ssize(group), .world = rank});
    return target.value_or(0).low >= 0;
  }
  return false;
}

class Play {
 public:
  explicit Play(const Analysis& analysis) : analysis_(analysis) {}

  void step(const Facts& facts) {
    const Step& step = *facts.step;
    ++now_;
    freed_.erase(facts.declared);
    if (step.op->family == Family::completion) return follow_completion(facts);
    require_complete(facts, facts.subject);
    for (const auto& [key, objects] : facts.named) {
      for (const Object* object : objects) require_complete(facts, object);
    }
    if (step.op->family == Family::message) return follow_message(facts);
    for (const auto& [rank, holding] : held_) {
      if (has_part_in(facts, rank)) require_not_held(facts, rank);
    }
    if (const auto own = own_messages_of(facts)) require_quiet(facts, *own);
    if (step.is("barrier") && !step.is_request() && !step.flag("unsafe")) note_barrier(facts);
    if (!step.is_request()) return;
    if (step.word("mode") == "blocking" || step.word("mode").empty() ||
        (step.op->family == Family::rma && step.word("sync") != "open")) {
      refuse(
          analysis_, facts, {"request"},
          "a request needs mode=nonblocking or mode=persistent, and if it is one-sided, sync=open");
    }
    auto& passages = requests_[facts.declared];
    for (std::size_t rank = 0; rank < facts.runners->size(); ++rank) {
      // With `null`, a rank without a target still makes the call, and gets a request.
      const bool makes_call =
          step.flag("null") ? (*facts.runners)[rank] : has_part_in(facts, static_cast<int>(rank));
      if (makes_call) passages.push_back({&facts, {.sender = static_cast<int>(rank)}});
    }
    if (starts_at_once(step, MessageSide::send)) start(facts, passages, MessageSide::send);
  }

  void end_of(const Object& object, const Facts& at) {
    freed_[&object] = &at;
    // Freeing a communicator or a window is collective.
    if ((object.space == Space::comm || object.space == Space::win) && !object.step->flag("keep"))
      require_none_held(at, *object.holders);
    for (const auto& [request, passages] : requests_) {
      const bool needs_it =
          request == &object || (object.space == Space::win && request->parent == &object);
      if (needs_it && !request->step->flag("unsafe") &&
          std::ranges::any_of(passages, is_unfinished)) {
        refuse_request(*request,
                       fmt::format("{} is still in flight where {} ends; start both its sides "
                                   "as often, and wait for them",
                                   request->name, object.name));
      }
    }
    if (object.step->flag("unsafe")) {
      for (auto& [channel, queues] : unpaired_) {
        for (auto& queue : queues)
          queue.remove_if([&](const Passage* p) { return p->facts->declared == &object; });
      }
    }
    requests_.erase(&object);
  }

  [[nodiscard]] std::vector<std::int64_t> state() const {
    std::vector<std::int64_t> numbers;
    for (const auto& [request, passages] : requests_) {
      for (const Passage& passage : passages) {
        numbers.push_back(passage.lead());
        numbers.push_back(passage.sender_knows && passage.lead() < 0 ? 1 : 0);
        for (const Endpoint& end : passage.ends)
          numbers.push_back((end.is_active ? 1 : 0) + (end.holds_rank ? 2 : 0));
        if (!is_unfinished(passage)) continue;
        for (const Passage* posted : receives_against(passage)) {
          if (is_ready(*posted)) numbers.push_back(tells_of(passage, *posted) ? 1 : 0);
        }
      }
    }
    for (const auto& [channel, queues] : unpaired_) {
      for (const auto& queue : queues) {
        for (const Passage* passage : queue) numbers.push_back(passage->facts->number);
      }
    }
    return numbers;
  }

 private:
  using Passages = std::vector<Passage>;
  /// The communicator, the sender, the receiver, and the step if it is partitioned.
  using Channel = std::tuple<const Object*, int, int, const Facts*>;

  static bool is_unfinished(const Passage& passage) {
    return passage.lead() != 0 || passage.ends[0].is_active || passage.ends[1].is_active;
  }

  static bool is_ready(const Passage& passage) {
    return passage.facts->step->word("kind") == "ready";
  }

  /// The cure is to make the request a step that completes by itself.
  [[noreturn]] void refuse_request(const Object& request, const std::string& cause) const {
    refuse(analysis_, analysis_.at(request.declared_at),
           {request.space == Space::request ? "request" : "mode"}, cause);
  }

  void require_not_held(const Facts& facts, int rank) const {
    const auto held = held_.find(rank);
    if (held == held_.end()) return;
    const Object& request = *(*held->second.begin())->facts->declared;
    refuse_request(
        request,
        fmt::format(
            "world rank {} is needed on line {} while it waits for the other side of {}, which may "
            "deadlock; start that side first, or mark the request unsafe",
            rank, facts.step->line, request.name));
  }

  void require_none_held(const Facts& facts, const Runners& needed) const {
    for (const auto& [rank, holding] : held_) {
      if (needed[static_cast<std::size_t>(rank)]) require_not_held(facts, rank);
    }
  }

  /// A communicator from MPI_Comm_idup may not be used before its request is complete.
  void require_complete(const Facts& facts, const Object* object) const {
    const auto found = requests_.find(object);
    if (found == requests_.end() || object->space == Space::request) return;
    for (const Passage& passage : found->second) {
      if (is_unfinished(passage) &&
          (*facts.runners)[static_cast<std::size_t>(passage.envelope.sender)])
        refuse_request(*object, fmt::format("{0} is used on line {1} before 'wait {0}'",
                                            object->name, facts.step->line));
    }
  }

  /// No unpaired send or receive may fit the messages that the step exchanges by itself.
  void require_quiet(const Facts& facts, const OwnMessages& own) const {
    for (const auto& [channel, queues] : unpaired_) {
      if (std::get<0>(channel) != own.comm) continue;
      for (const auto& queue : queues) {
        for (const Passage* passage : queue) {
          if (passage->envelope.tag == own.tag || passage->facts->step->flag("any_tag"))
            refuse_request(*passage->facts->declared,
                           fmt::format("this message could be taken for one of the {} on line {}",
                                       facts.step->op->name, facts.step->line));
        }
      }
    }
  }

  /// MPI 4.0, section 3.9: MPI_Startall starts its requests in any order.
  void require_any_order(const Facts& startall) {
    struct Started {
      std::set<std::int64_t> tags;
      bool has_any_tag = false;
    };
    std::map<std::pair<Channel, MessageSide>, Started> started;
    for (const Awaited& entry : requests_of(startall)) {
      for (const MessageSide side : both_sides) {
        if (!entry.covers(side)) continue;
        each_side(startall, requests_.at(entry.request), side, [&](Passage& passage, int) {
          if (!passage.has_both_ends()) return;
          Started& others = started[{channel_of(passage), side}];
          others.has_any_tag = others.has_any_tag || passage.facts->step->flag("any_tag");
          const bool may_cross = !others.tags.insert(passage.envelope.tag).second ||
                                 (others.has_any_tag && others.tags.size() > 1);
          const bool may_be_early = side == MessageSide::send && is_ready(passage) &&
                                    passage.end(MessageSide::recv).started_at == now_;
          if (may_cross || may_be_early)
            refuse(analysis_, startall, {"how"},
                   fmt::format("how=all starts its requests in any order, and {} depends on one",
                               entry.request->name));
        });
      }
    }
  }

  void follow_message(const Facts& facts) {
    const Step& step = *facts.step;
    if (!step.is_request() && requests_.empty()) return;
    // The plan has a barrier between the two sides.
    if (!step.is_request() && step.word("kind") == "ready")
      require_none_held(facts, *facts.runners);
    Passages own;
    Passages& passages = step.is_request() ? requests_[facts.declared] : own;
    for (const Envelope& envelope : envelopes_of(analysis_, facts))
      passages.push_back({&facts, envelope});
    const bool sends = !step.is_request() || starts_at_once(step, MessageSide::send);
    const bool receives = !step.is_request() || starts_at_once(step, MessageSide::recv);
    if (sends && receives) {
      start_both(facts, passages);
    } else if (sends || receives) {
      start(facts, passages, sends ? MessageSide::send : MessageSide::recv);
    }
    for (Passage& passage : own) note_arrival(passage);
  }

  void follow_completion(const Facts& facts) {
    for (const Awaited& entry : requests_of(facts)) {
      Passages& passages = requests_.at(entry.request);
      if (facts.step->is("wait")) {
        for (const MessageSide side : both_sides) {
          if (entry.covers(side)) wait(facts, passages, side);
        }
      } else if (entry.side || !has_two_sides(*entry.request->step)) {
        start(facts, passages, entry.side.value_or(MessageSide::send));
      } else {
        start_both(facts, passages);
      }
    }
    if (facts.step->is("start") && facts.step->word("how") == "all") require_any_order(facts);
  }

  /// Calls `use` for each passage whose side is on a rank that runs the step.
  static void each_side(const Facts& at, Passages& passages, MessageSide side,
                        const std::function<void(Passage&, int rank)>& use) {
    for (Passage& passage : passages) {
      const int rank = passage.envelope.rank_of(side);
      if (rank != Envelope::nobody && (*at.runners)[static_cast<std::size_t>(rank)])
        use(passage, rank);
    }
  }

  /// Both sides in one step. The plan orders each rank's two calls so that they cannot deadlock,
  /// provided that the other ends start in this step too.
  void start_both(const Facts& at, Passages& passages) {
    for (const MessageSide side : both_sides)
      each_side(at, passages, side, [&](Passage&, int rank) { require_not_held(at, rank); });
    for (const MessageSide side : {MessageSide::recv, MessageSide::send})
      each_side(at, passages, side, [&](Passage& passage, int) { begin(at, passage, side); });
    for (const Passage& passage : passages) {
      if (passage.ends[0].holds_rank || passage.ends[1].holds_rank)
        refuse(
            analysis_, at, {"on"},
            "a side would block here without its other end; start the two sides in separate steps");
    }
  }

  void start(const Facts& at, Passages& passages, MessageSide side) {
    std::size_t started = 0;
    each_side(at, passages, side, [&](Passage&, int rank) { require_not_held(at, rank); });
    each_side(at, passages, side, [&](Passage& passage, int) {
      begin(at, passage, side);
      ++started;
    });
    if (started < passages.size() && passages[0].facts->step->op->family == Family::collective)
      refuse(analysis_, at, {"on"},
             "all the ranks of a persistent collective must start it in one step");
  }

  void begin(const Facts& at, Passage& passage, MessageSide side) {
    const Facts& facts = *passage.facts;
    const Step& step = *facts.step;
    Endpoint& end = passage.end(side);
    if (end.is_active)
      refuse(analysis_, at, {}, fmt::format("{} is started again before its wait", step.name));
    if (mode_of(step, side) != "persistent" || step.args.contains("probe")) {
      for (const Object* used :
           {facts.subject, side == MessageSide::send ? facts.type : facts.far_type}) {
        if (const auto gone = freed_.find(used); gone != freed_.end())
          refuse(analysis_, *gone->second, {},
                 fmt::format("{} is freed before line {} starts {} with it", used->name,
                             at.step->line, step.name));
      }
    }
    ++end.starts;
    end.started_at = now_;
    end.is_active = mode_of(step, side) != "blocking";
    if (!passage.has_both_ends()) return;
    if (is_ready(passage) && step.is_request()) follow_ready(passage, side);
    pair(passage, side);
    if (passage.lead() == 0) release(passage, opposite(side));
    if (blocks_on_start(step, side)) hold_until_paired(passage, side);
  }

  void wait(const Facts& at, Passages& passages, MessageSide side) {
    each_side(at, passages, side, [&](Passage& passage, int) {
      const Step& step = *passage.facts->step;
      if (mode_of(step, side) == "blocking") return;
      if (!std::exchange(passage.end(side).is_active, false))
        refuse(analysis_, at, {},
               fmt::format("{} is not in flight here; start it first, and wait once", step.name));
      if (side == MessageSide::recv || step.word("kind") != "buffered")
        hold_until_paired(passage, side);
    });
  }

  void hold_until_paired(Passage& passage, MessageSide side) {
    if (side == MessageSide::send ? passage.lead() <= 0 : passage.lead() >= 0) {
      if (side == MessageSide::recv && !passage.end(side).is_active) note_arrival(passage);
    } else if (!passage.facts->step->flag("unsafe")) {
      passage.end(side).holds_rank = true;
      held_[passage.envelope.rank_of(side)].insert(&passage);
    }
  }

  void release(Passage& passage, MessageSide side) {
    if (!std::exchange(passage.end(side).holds_rank, false)) return;
    const auto held = held_.find(passage.envelope.rank_of(side));
    held->second.erase(held->second.find(&passage));
    if (held->second.empty()) held_.erase(held);
    if (side == MessageSide::recv && !passage.end(side).is_active) note_arrival(passage);
  }

  /// Partitioned requests are paired once, as they are made, and only with each other.
  static Channel channel_of(const Passage& passage) {
    return {passage.facts->subject, passage.envelope.sender, passage.envelope.receiver,
            passage.facts->step->is("partitioned") ? passage.facts : nullptr};
  }

  /// Does what MPI does with a side that has just started.
  void pair(Passage& passage, MessageSide side) {
    const Facts& facts = *passage.facts;
    const Envelope& own = passage.envelope;
    const Channel channel = channel_of(passage);
    auto& queues = unpaired_[channel];
    auto& others = queues.at(static_cast<std::size_t>(opposite(side)));
    const auto first = std::ranges::find_if(others, [&](const Passage* other) {
      return other->envelope.tag == own.tag ||
             (side == MessageSide::recv ? &passage : other)->facts->step->flag("any_tag");
    });
    if (first == others.end()) return queues.at(static_cast<std::size_t>(side)).push_back(&passage);
    if (*first != &passage) {
      refuse_request(
          *(*first)->facts->declared,
          fmt::format("MPI would pair a side of this message with one from line {}; give them "
                      "different tags, or start them in the same order on both ranks",
                      facts.step->line));
    }
    others.erase(first);
    if (queues[0].empty() && queues[1].empty()) unpaired_.erase(channel);
  }

  /// MPI 4.0, section 3.4: a send in ready mode must come after its receive, whatever the timing.
  void follow_ready(Passage& passage, MessageSide side) {
    if (side == MessageSide::recv) {
      passage.sender_knows = passage.envelope.sender == passage.envelope.receiver;
    } else if ((passage.lead() > 0 || !passage.sender_knows) &&
               !passage.facts->step->flag("unsafe")) {
      refuse(analysis_, *passage.facts, {"kind"},
             "kind=ready needs a barrier, or a message from the receiver, between the start of the "
             "receive and that of the send");
    }
  }

  /// Calls `use` for each posted receive whose ready send is yet to start.
  void each_ready_receive(const std::function<void(Passage&)>& use) {
    for (auto& [channel, queues] : unpaired_) {
      for (Passage* passage : queues[1]) {
        if (is_ready(*passage)) use(*passage);
      }
    }
  }

  void note_barrier(const Facts& barrier) {
    if (barrier.subject->partition->is_inter()) return;
    each_ready_receive([&](Passage& ready) {
      for (const auto& group : barrier.subject->partition->groups) {
        ready.sender_knows =
            ready.sender_knows || ((*barrier.runners)[static_cast<std::size_t>(group[0])] &&
                                   std::ranges::count(group, ready.envelope.sender) > 0 &&
                                   std::ranges::count(group, ready.envelope.receiver) > 0);
      }
    });
  }

  /// The receives that a message's sender has posted for sends that its receiver has yet to start.
  [[nodiscard]] const std::list<Passage*>& receives_against(const Passage& message) const {
    static const std::list<Passage*> none;
    const auto backwards = unpaired_.find(
        {message.facts->subject, message.envelope.receiver, message.envelope.sender, nullptr});
    return backwards != unpaired_.end() ? backwards->second[1] : none;
  }

  /// A message tells its receiver of every receive that its sender had posted before sending it.
  static bool tells_of(const Passage& message, const Passage& posted) {
    return posted.ends[1].started_at < message.ends[0].started_at;
  }

  void note_arrival(const Passage& arrived) {
    if (arrived.lead() != 0) return;
    for (Passage* posted : receives_against(arrived))
      posted->sender_knows = posted->sender_knows || tells_of(arrived, *posted);
  }

  const Analysis& analysis_;
  std::int64_t now_ = 0;  ///< counts the steps played
  std::map<const Object*, Passages> requests_;
  /// The sends and the receives that have started without their other end, oldest first.
  std::map<Channel, std::array<std::list<Passage*>, 2>> unpaired_;
  std::map<int, std::multiset<const Passage*>> held_;  ///< by world rank
  std::map<const Object*, const Facts*> freed_;
};

}  // namespace

void check_requests(const Analysis& analysis) {
  check_message_races(analysis);
  // Each buffered message also takes MPI_BSEND_OVERHEAD, which is about 100 bytes.
  constexpr std::int64_t ample_overhead = 256;
  if (const BufferedLoad load = buffered_load(analysis);
      load.bytes + ample_overhead * load.messages > limits::buffered_bytes) {
    refuse(analysis, *load.last, {"kind"},
           fmt::format("all buffered messages of a case must fit in {} MiB at once",
                       limits::buffered_bytes >> 20));
  }
  if (std::ranges::none_of(analysis.steps,
                           [](const Facts& facts) { return facts.step->is_request(); }))
    return;
  Play play(analysis);
  follow(analysis, {[&](const Facts& facts) { play.step(facts); },
                    [&](const Object& object, const Facts& at) { play.end_of(object, at); },
                    [&] { return play.state(); }});
}

}  // namespace mpirepro
