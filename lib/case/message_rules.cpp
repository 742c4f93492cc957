// The rules of legality for one message step, or one `start` or `wait`, by itself.
// request_rules.cpp has those that depend on the steps round it.
#include <algorithm>
#include <set>

#include "case/limits.h"
#include "case/messages.h"
#include "case/rules.h"
#include "case/text.h"

namespace mpirepro {
namespace {

/// A parameter's value on one member of a group.
std::int64_t value_on(const Check& check, std::string_view key, Interval allowed,
                      const std::vector<int>& group, int rank) {
  const Expr& expr = check.step.expr(key);
  if (expr.is_number() && allowed.holds(expr.value)) return expr.value;
  const int world = group[static_cast<std::size_t>(rank)];
  const Expr here = contains(expr, Symbol::world) ? with_world_rank(expr, world) : expr;
  return check.evaluate(key, here, allowed, rank, static_cast<int>(group.size()));
}

bool calls_with_null(const Step& step, MessageSide side) {
  const std::string_view given = step.word("null");
  return step.is("sendrecv") || given == "both" ||
         given == (side == MessageSide::send ? "send" : "recv");
}

/// Lists the messages of a step, and refuses one whose receiver skips the step or would get two.
class Envelopes {
 public:
  explicit Envelopes(const Check& check)
      : check_(check),
        step_(check.step),
        runners_(*check.facts.runners),
        is_reached_(runners_.size()) {}

  std::vector<Envelope> list() {
    const Partition& partition = *check_.facts.subject->partition;
    for (std::size_t k = 0; k < partition.groups.size(); ++k) {
      const std::size_t peers = partition.peers_of(k);
      each_runner(partition.groups[k],
                  [&](int rank) { add_send(partition.groups[k], rank, partition.groups[peers]); });
    }
    if (!calls_with_null(step_, MessageSide::recv)) return std::move(found_);
    for (const auto& group : partition.groups) {
      each_runner(group, [&](int rank) {
        const int receiver = group[static_cast<std::size_t>(rank)];
        if (is_reached_[static_cast<std::size_t>(receiver)]) return;
        const Envelope own = sent_by(group, rank);
        found_.push_back({.receiver = receiver,
                          .target = rank,
                          .recvcount = room_for(own.count, group, rank),
                          .tag = own.tag});
      });
    }
    return std::move(found_);
  }

 private:
  void each_runner(const std::vector<int>& group, const std::function<void(int)>& use) const {
    for (std::size_t rank = 0; rank < group.size(); ++rank) {
      if (runners_[static_cast<std::size_t>(group[rank])]) use(static_cast<int>(rank));
    }
  }

  [[nodiscard]] Envelope sent_by(const std::vector<int>& group, int rank) const {
    return {.sender = group[static_cast<std::size_t>(rank)],
            .source = rank,
            .count = value_on(check_, "count", {0, limits::buffer_bytes}, group, rank),
            .tag = value_on(check_, "tag", {0, limits::highest_tag}, group, rank)};
  }

  /// The count that a receiver passes.
  [[nodiscard]] std::int64_t room_for(std::int64_t count, const std::vector<int>& group,
                                      int rank) const {
    const std::int64_t given =
        step_.args.contains("recvcount")
            ? value_on(check_, "recvcount", {-1, limits::buffer_bytes}, group, rank)
            : -1;
    const std::int64_t each = check_.facts.far_type->layout.elements;
    if (given >= 0) return given;
    // A message that is too long is refused later, but must not overflow here.
    const std::int64_t per_item = check_.facts.type->layout.elements;
    const std::int64_t items = std::min(count, INT64_MAX / 2 / std::max<std::int64_t>(per_item, 1));
    return each == 0 ? 1 : (items * per_item + each - 1) / each;
  }

  void add_send(const std::vector<int>& group, int rank, const std::vector<int>& peers) {
    const auto target = value_on(check_, "to", {-1, std::ssize(peers) - 1}, group, rank);
    if (target < 0 && !calls_with_null(step_, MessageSide::send)) return;
    Envelope& message = found_.emplace_back(sent_by(group, rank));
    if (target < 0) return;
    message.target = static_cast<int>(target);
    message.receiver = peers[static_cast<std::size_t>(target)];
    message.recvcount = room_for(message.count, peers, message.target);
    const auto receiver = static_cast<std::size_t>(message.receiver);
    if (!runners_[receiver])
      check_.fail({"on"}, "world rank {} sends to world rank {}, which skips the step",
                  message.sender, receiver);
    if (is_reached_[receiver]) {
      check_.fail({"to"},
                  "rank {} would get two messages; a step brings a rank at most one, so use a step "
                  "for each, and to=-1 for none",
                  target);
    }
    is_reached_[receiver] = true;
  }

  const Check& check_;
  const Step& step_;
  const Runners& runners_;
  std::vector<bool> is_reached_;  ///< by world rank
  std::vector<Envelope> found_;
};

void check_modes(const Check& check) {
  const Step& step = check.step;
  const std::string_view probe = step.word("probe");
  const bool probes = step.args.contains("probe");
  if (step.args.contains("later") && !step.is_request())
    check.fail({"later"},
               "later needs a name to start that side by; write 'request NAME = send ...'");
  if (step.is("sendrecv") && step.is_request() && step.word("mode") == "blocking")
    check.fail({"request"}, "a request needs mode=nonblocking");
  if (step.word("recv") == "persistent" && (probe == "mprobe" || probe == "improbe"))
    check.fail({"probe"}, "MPI has no persistent receive of a probed message");
  if (step.flag("replace") && (step.args.contains("recvtype") || step.args.contains("recvcount")))
    check.fail({"recvtype", "recvcount"},
               "replace has one buffer, so it takes no recvtype or recvcount");
  if (step.word("kind") != "ready") return;
  // MPI 4.0, section 3.4: a send in ready mode may start only once its receive is posted.
  if (probes || (step.word("recv") == "blocking" && !step.flag("unsafe")))
    check.fail({"kind"},
               "kind=ready needs its receive posted first, so that may neither block nor probe");
  if (step.is_request()) return;
  for (const auto& group : check.facts.subject->partition->groups) {
    if (!std::ranges::all_of(group, [&](int rank) {
          return (*check.facts.runners)[static_cast<std::size_t>(rank)];
        }))
      check.fail({"kind"},
                 "kind=ready has a barrier before the send, so all of {} must run the step",
                 step.subject);
  }
}

void check_envelope(const Check& check, const Envelope& message) {
  const Step& step = check.step;
  const Layout& near = check.facts.type->layout;
  const Layout& far = check.facts.far_type->layout;
  const std::int64_t partitions = step.is("partitioned") ? step.number("partitions") : 1;
  for (const auto& [count, layout] :
       {std::pair(message.count, &near), std::pair(message.recvcount, &far)}) {
    check.count_fits(count);
    check.fits_in_memory(count * partitions, *layout);
  }
  const std::int64_t elements = message.count * near.elements;
  check.facts.most_elements = std::max(check.facts.most_elements, elements * partitions);
  if (!message.has_both_ends()) return;
  if (elements > message.recvcount * far.elements && !step.flag("unsafe")) {
    check.fail({"recvcount", "recvtype"},
               "rank {} sends {} elements, but rank {} has room for {}; mark the step unsafe to "
               "stage that",
               message.source, elements, message.target, message.recvcount * far.elements);
  }
  if (step.is("partitioned") && step.number("recvpartitions") > 0 &&
      message.count * partitions % step.number("recvpartitions") != 0)
    check.fail({"recvpartitions"}, "{} items do not divide into recvpartitions={}",
               message.count * partitions, step.number("recvpartitions"));
  if (message.sender == message.receiver && step.is("send") &&
      blocks_on_start(step, MessageSide::send) && blocks_on_start(step, MessageSide::recv) &&
      !step.flag("unsafe")) {
    check.fail({"recv", "probe", "kind"},
               "rank {} sends to itself, which hangs unless one side is nonblocking",
               message.source);
  }
}

/// With `replace`, a rank's one count describes both the message that it sends and the one it gets.
void check_replacement(const Check& check, const std::vector<Envelope>& messages) {
  std::map<int, std::int64_t> own_counts;
  for (const Envelope& message : messages) own_counts[message.sender] = message.count;
  for (const Envelope& message : messages) {
    if (message.has_both_ends() && own_counts.at(message.receiver) != message.count)
      check.fail({"replace"}, "replace needs ranks {} and {} to have the same count",
                 message.source, message.target);
  }
}

/// MPI 4.0, section 7.4.4. Before MPI 4 a duplicate inherited its parent's hints.
void check_hints(const Check& check, const std::vector<Envelope>& messages) {
  const Step& step = check.step;
  const bool is_exact = std::ranges::all_of(messages, [&](const Envelope& m) {
    return m.receiver == Envelope::nobody ||
           m.count * check.facts.type->layout.elements ==
               m.recvcount * check.facts.far_type->layout.elements;
  });
  for (const Object* comm = check.facts.subject; comm->step != nullptr; comm = comm->parent) {
    for (const auto& [hint, is_broken] : {std::pair("no_any_tag", step.flag("any_tag")),
                                          std::pair("no_any_source", step.flag("any_source")),
                                          std::pair("exact_length", !is_exact)}) {
      if (!is_broken || !comm->step->has_word("info", hint)) continue;
      refuse(check.analysis, check.analysis.at(comm->declared_at), {"info"},
             fmt::format("info={} is not true of the message on line {}", hint, step.line));
    }
  }
}

}  // namespace

std::vector<Envelope> envelopes_of(const Analysis& analysis, const Facts& facts) {
  Facts copy = facts;
  return Envelopes(Check(analysis, copy)).list();
}

std::string_view mode_of(const Step& step, MessageSide side) {
  if (step.is("partitioned")) return "persistent";
  return step.word(side == MessageSide::recv && step.is("send") ? "recv" : "mode");
}

bool has_two_sides(const Step& step) { return step.is("send") || step.is("partitioned"); }

bool starts_at_once(const Step& step, MessageSide side) {
  const std::string_view later = step.word("later");
  return mode_of(step, side) != "persistent" && later != "both" &&
         later != (side == MessageSide::send ? "send" : "recv");
}

bool blocks_on_start(const Step& step, MessageSide side) {
  const bool blocks = mode_of(step, side) == "blocking";
  return side == MessageSide::send ? blocks && step.word("kind") != "buffered"
                                   : blocks || step.args.contains("probe");
}

std::vector<Awaited> requests_of(const Facts& completion) {
  std::vector<Awaited> entries;
  for (const std::string& word : completion.step->words("requests")) {
    Awaited& entry =
        entries.emplace_back(Awaited{completion.named.at("requests").at(entries.size())});
    if (word.ends_with(".send")) entry.side = MessageSide::send;
    if (word.ends_with(".recv")) entry.side = MessageSide::recv;
  }
  return entries;
}

BufferedLoad buffered_load(const Analysis& analysis) {
  BufferedLoad load;
  const auto add = [&](const Facts& message, std::int64_t times) {
    if (message.step->word("kind") != "buffered" || load.bytes > limits::buffered_bytes) return;
    const std::int64_t bytes = message.most_elements * message.type->layout.element.bytes;
    load = {load.messages + times, load.bytes + times * std::min(bytes, limits::buffered_bytes + 1),
            &message};
  };
  for (const Facts& facts : analysis.steps) {
    if (!facts.step->is_request() || starts_at_once(*facts.step, MessageSide::send))
      add(facts, facts.executions);
    if (!facts.step->is("start")) continue;
    for (const Awaited& entry : requests_of(facts)) {
      if (entry.covers(MessageSide::send))
        add(analysis.at(entry.request->declared_at), facts.executions);
    }
  }
  return load;
}

void check_message(const Check& check) {
  check_modes(check);
  check.signatures_match(0, "recvtype");
  const std::vector<Envelope> messages = Envelopes(check).list();
  for (const Envelope& message : messages) check_envelope(check, message);
  if (check.step.flag("replace")) check_replacement(check, messages);
  check_hints(check, messages);
  check.data_is_exact();
}

void check_completion(const Check& check) {
  const Step& step = check.step;
  const std::vector<std::string> words = step.words("requests");
  if (words.empty()) check.fail({}, "{} needs the name of a request", step.op->name);
  if (std::ssize(words) > limits::requests_at_once)
    check.fail({}, "{} takes at most {} requests", step.op->name, limits::requests_at_once);
  const std::string_view how = step.word("how");
  if (step.args.contains("nulls") && (how == "each" || how == "test" || how == "get_status"))
    check.fail({"nulls"}, "nulls needs a call that takes an array, such as how=all");
  std::size_t k = 0;
  for (const Awaited& entry : requests_of(check.facts)) {
    const Step& request = *entry.request->step;
    const std::string& word = words[k++];
    if (word != request.name && (!entry.side || !has_two_sides(request))) {
      check.fail(
          {},
          "'{}' names nothing; only a send or partitioned request has the sides .send and .recv",
          word);
    }
    if (!step.is("start")) continue;
    if (!has_two_sides(request) && mode_of(request, MessageSide::send) != "persistent")
      check.fail({}, "{} starts where it is declared, and only once; give it mode=persistent",
                 word);
    const bool is_plain_start =
        !request.is("partitioned") && !request.args.contains("probe") &&
        std::ranges::all_of(both_sides, [&](MessageSide side) {
          return !entry.covers(side) || mode_of(request, side) == "persistent";
        });
    if (how == "all" && !is_plain_start)
      check.fail(
          {"how"},
          "how=all is MPI_Startall, which takes only persistent requests that need no other call");
  }
}

}  // namespace mpirepro
