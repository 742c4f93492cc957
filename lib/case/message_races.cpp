// Refuses a receive that could get another message than its own, as the timing falls. A receive
// from any source is allowed only where all the messages that could fit come from one rank, and one
// on a communicator that lets messages overtake only where a single message could fit.
#include <set>

#include "case/messages.h"
#include "case/rules.h"

namespace mpirepro {
namespace {

constexpr std::int64_t any_tag = -1;

/// The communicator whose hint lets messages overtake on this one, or null. Before MPI 4 a
/// duplicate inherited its parent's hints.
const Object* overtaking_hint(const Object* comm) {
  while (comm->step != nullptr && !comm->step->has_word("info", "allow_overtaking"))
    comm = comm->parent;
  return comm->step != nullptr ? comm : nullptr;
}

void forbid_overtaking(const Analysis& analysis, const Facts& receiving, const Object* comm) {
  if (const Object* const hinted = overtaking_hint(comm)) {
    refuse(analysis, analysis.at(hinted->declared_at), {"info"},
           fmt::format("with info=allow_overtaking, a receive on line {} could get another message",
                       receiving.step->line));
  }
}

void each_message(const Analysis& analysis,
                  const std::function<void(const Facts&, const Envelope&)>& use) {
  for (const Facts& facts : analysis.steps) {
    if (facts.step->op->family != Operation::Family::message) continue;
    for (const Envelope& message : envelopes_of(analysis, facts)) {
      if (message.has_both_ends()) use(facts, message);
    }
  }
}

}  // namespace

std::optional<OwnMessages> own_messages_of(const Facts& facts) {
  // MPI 4.0, section 7.6.2: a bridge's leaders talk over `via` with the step's tag.
  if (facts.step->is("bridge"))
    return OwnMessages{facts.named.at("via").at(0), facts.step->number("tag")};
  if (facts.step->is("doubling_allgather")) return OwnMessages{facts.subject, 0, true};
  return std::nullopt;
}

void check_message_races(const Analysis& analysis) {
  std::set<std::pair<const Object*, std::int64_t>> in_other_use;  // communicators and tags
  bool may_race = false;
  for (const Facts& facts : analysis.steps) {
    if (const auto own = own_messages_of(facts)) {
      if (own->rely_on_order) forbid_overtaking(analysis, facts, own->comm);
      in_other_use.insert({{own->comm, own->tag}, {own->comm, any_tag}});
    }
    may_race =
        may_race || (facts.step->op->family == Operation::Family::message &&
                     (facts.step->flag("any_source") || overtaking_hint(facts.subject) != nullptr));
  }
  if (!may_race) return;
  struct Incoming {
    int first_sender;
    bool has_other_senders = false;
    std::int64_t messages = 0;
  };
  // By communicator, receiver and tag.
  std::map<std::tuple<const Object*, int, std::int64_t>, Incoming> incoming;
  each_message(analysis, [&](const Facts& facts, const Envelope& message) {
    for (const std::int64_t tag : {message.tag, any_tag}) {
      Incoming& fitting =
          incoming.try_emplace({facts.subject, message.receiver, tag}, Incoming{message.sender})
              .first->second;
      if (fitting.first_sender != message.sender) fitting.has_other_senders = true;
      // A request may be started many times.
      fitting.messages +=
          facts.executions + (facts.step->is_request() && !facts.step->is("sendrecv") ? 1 : 0);
    }
  });
  each_message(analysis, [&](const Facts& facts, const Envelope& message) {
    const std::int64_t tag = facts.step->flag("any_tag") ? any_tag : message.tag;
    const Incoming& fitting = incoming.at({facts.subject, message.receiver, tag});
    const bool is_shared = in_other_use.contains({facts.subject, tag});
    if (facts.step->flag("any_source") && (fitting.has_other_senders || is_shared)) {
      refuse(analysis, facts, {"any_tag", "any_source"},
             fmt::format("with any_source, rank {} could get another rank's message here; give "
                         "each sender its own tag",
                         message.target));
    }
    if (fitting.messages > 1) forbid_overtaking(analysis, facts, facts.subject);
  });
}

}  // namespace mpirepro
