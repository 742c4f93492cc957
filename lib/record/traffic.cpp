// The part of the schedule for messages and requests. A message is declared where its first side
// starts, together with all others that start in that turn and are alike. Its second side, and
// each wait, is a later move that names the declaration.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "case/limits.h"
#include "record/schedule.h"

namespace mpirepro::record {
namespace {

/// The `thing` of a message that no later move names.
constexpr int nameless = -2;

MessageSide other_side(MessageSide side) {
  return side == MessageSide::send ? MessageSide::recv : MessageSide::send;
}

bool is_buffered(const Half& half) { return half.action->row().is(api::Message::buffered_send); }

/// The `later` of a message that is declared as `first` starts: which side does not start with it.
std::string_view later_for(const Half& first, std::int64_t persistent_sides, bool has_other_side,
                           bool starts_together) {
  if (!has_other_side || persistent_sides == 2) return "none";
  if (persistent_sides == 1) return "both";
  if (starts_together) return "none";
  return first.side == MessageSide::send ? "recv" : "send";
}

std::string_view how_of(const api::Call& row) {
  static const std::map<std::string_view, std::string_view> ways = {
      {"Wait", "each"},        {"Waitall", "all"},       {"Waitany", "any"},
      {"Waitsome", "some"},    {"Test", "test"},         {"Testall", "test_all"},
      {"Testany", "test_any"}, {"Testsome", "test_some"}};
  const auto way = ways.find(row.name);
  return way != ways.end() ? way->second : "get_status";
}

}  // namespace

bool Traffic::is_kept(const Half& half) const {
  if (!half.is_message())
    return half.thing >= 0 || (half.request >= 0 && run_.half(half.request).thing >= 0);
  return half.message >= 0 && run_.group(half.action->group).thing >= 0 &&
         run_.message(half.message).thing != nameless;
}

bool Traffic::has_partner_started(const Half& half) const {
  if (half.message < 0 || !is_kept(half) || is_buffered(half)) return true;
  const Message& message = run_.message(half.message);
  const MessageSide other = other_side(half.side);
  return message.half(other) < 0 || message.starts.at(static_cast<std::size_t>(other)) > half.round;
}

const Half* Traffic::partner_at_front(const Half& half) const {
  const int partner = run_.message(half.message).half(other_side(half.side));
  const Action* const front = partner >= 0 ? offered_by(run_.half(partner).action->rank) : nullptr;
  if (front == nullptr || front->kind != Action::Kind::post) return nullptr;
  const Half& offered = run_.half(front->half);
  return offered.message == half.message && offered.side != half.side && offered.round == half.round
             ? &offered
             : nullptr;
}

bool Traffic::can_complete(const Action& call) const {
  return std::ranges::all_of(run_.list(call.list),
                             [&](int half) { return has_partner_started(run_.half(half)); });
}

std::vector<Traffic::Entry> Traffic::entries_of(const Action& call) const {
  std::vector<Entry> entries;
  for (const int number : run_.list(call.list)) {
    const Half& half = run_.half(number);
    if (!is_kept(half)) continue;
    const bool has_sides = half.is_message() && (half.action->kind != Action::Kind::exchange ||
                                                 split_.contains(half.action));
    const Entry entry{half.is_message() ? run_.message(half.message).thing : half.thing,
                      has_sides ? std::optional(half.side) : std::nullopt};
    if (entry.first >= 0 && (entries.empty() || entries.back() != entry)) entries.push_back(entry);
  }
  return entries;
}

void Traffic::replace_front(int rank, const Actions& calls) {
  auto& queue = queues_.of(rank);
  if (queue.front() == run_.culprit && !calls.empty()) run_.culprit = calls[0];
  queue.pop_front();
  queue.insert(queue.begin(), calls.begin(), calls.end());
}

/// A call like `call` that starts just one of its halves.
const Action& Traffic::post_of(const Action& call, int half) {
  const Action& maker = *run_.half(half).action;
  Action& single = run_.add(call);
  single.kind = Kind::post;
  std::tie(single.half, single.group, single.member) = std::tie(half, maker.group, maker.member);
  return single;
}

void Traffic::split_exchange(const Action& call) {
  split_.insert(&call);
  Actions calls = {&post_of(call, call.half + 1), &post_of(call, call.half)};
  for (const int half : {call.half + 1, call.half}) {
    if (std::exchange(run_.half(half).form, api::Form::nonblocking) != api::Form::blocking)
      continue;
    Action& wait = run_.add(run_.add_wait(call.rank, half));
    wait.outcome = call.outcome;
    calls.push_back(&wait);
  }
  ++run_.changed[function_name(*call.given) +
                 " becomes a receive and a send, as its partners make other calls"];
  replace_front(call.rank, calls);
}

bool Traffic::prepare(int rank) {
  auto& deferred = deferred_[static_cast<std::size_t>(rank)];
  if (!deferred.empty() && (can_complete(*deferred.front()) || queues_.of(rank).empty())) {
    queues_.of(rank).push_front(deferred.front());
    deferred.pop_front();
  }
  const Action* const call = queues_.front(rank);
  if (call == nullptr) return false;
  if (call->kind == Kind::start) {
    const auto is_plain_start = [&](int number) {
      const Half& half = run_.half(number);
      return half.is_message() && is_kept(half) && half.form == api::Form::persistent &&
             !half.action->given->has(Arg::partitions);
    };
    if (call->given->has(Arg::length) && std::ranges::all_of(run_.list(call->list), is_plain_start))
      return false;
    if (call->given->has(Arg::length))
      ++run_.changed["MPI_Startall becomes a call for each request"];
    Actions singles;
    for (const int half : run_.list(call->list)) {
      if (is_kept(run_.half(half))) singles.push_back(&post_of(*call, half));
    }
    replace_front(rank, singles);
    return true;
  }
  const Half* const half = call->half >= 0 ? &run_.half(call->half) : nullptr;
  if (call->kind == Kind::free_request && is_kept(*half)) {
    const int request = half->is_message() ? run_.message(half->message).thing : half->thing;
    if (request >= 0 && --sequence_.thing(request).unfreed == 0 &&
        sequence_.thing(request).open == 0)
      sequence_.add_free(request, {call});
  }
  const bool is_idle =
      call->kind == Kind::free_request ||
      (call->kind == Kind::complete && entries_of(*call).empty()) ||
      (call->kind == Kind::post &&
       (half->message < 0 || run_.message(half->message).thing == nameless)) ||
      (call->kind == Kind::init && (!is_kept(*half) || run_.message(half->message).thing >= 0));
  if (is_idle) queues_.pop({call});
  return is_idle;
}

std::pair<int, int> Traffic::note_start(const Half& half) {
  Message& message = run_.message(half.message);
  const bool is_first =
      message.starts.at(static_cast<std::size_t>(other_side(half.side))) <= half.round;
  ++message.starts.at(static_cast<std::size_t>(half.side));
  return {!is_first                                  ? 0
          : message.half(other_side(half.side)) >= 0 ? 2
                                                     : 1,
          half.form == api::Form::blocking ? 1 : 0};
}

/// A step has at most one send and one receive on a rank, so it may take several.
void Traffic::declare(std::vector<Message*> messages, std::string_view later) {
  while (!messages.empty()) {
    std::set<std::pair<MessageSide, int>> taken;
    std::vector<Message*> together;
    std::erase_if(messages, [&](Message* message) {
      std::vector<std::pair<MessageSide, int>> ends;
      for (const MessageSide side : both_sides) {
        if (message->half(side) >= 0)
          ends.emplace_back(side, run_.half(message->half(side)).action->rank);
      }
      if (std::ranges::any_of(ends, [&](const auto& end) { return taken.contains(end); }))
        return false;
      taken.insert(ends.begin(), ends.end());
      together.push_back(message);
      return true;
    });
    declare_step(together, later);
  }
}

/// `later` is empty for a sendrecv.
void Traffic::declare_step(const std::vector<Message*>& messages, std::string_view later) {
  const Messages view(messages.begin(), messages.end());
  const Actions parts = parts_of(run_, view);
  Values context = grouping_key(run_, *messages[0]);
  context.push_back(later.empty() ? 0 : later[0]);
  std::array<Ranks, 2> sides;
  Actions starting;
  int persistent = 0, opened = 0, closed = 0;
  for (const Message* message : messages) {
    for (const MessageSide side : both_sides) {
      if (message->half(side) < 0) continue;
      const Half& half = run_.half(message->half(side));
      context.insert(context.end(), {half.peer, half.tag});
      sides.at(static_cast<std::size_t>(side)).push_back(half.action->rank);
      persistent += half.form == api::Form::persistent ? 1 : 0;
      if (half.form == api::Form::persistent || later == "both" ||
          later == (side == MessageSide::send ? "send" : "recv"))
        continue;
      const auto [opens, closes] = note_start(half);
      std::tie(opened, closed) = std::pair(opened + opens, closed + closes);
      if (!later.empty() || side == MessageSide::send)
        starting.push_back(queues_.front(half.action->rank));
    }
  }
  const Sequence::Written& form = sequence_.written(
      parts, std::move(context), [&] { return message_form(run_, view, later, later.empty()); });
  const Ranks ranks = ranks_of(parts);
  const Action& any =
      **std::ranges::find_if(parts, [](const Action* part) { return part != nullptr; });
  const int comm = run_.group(any.group).thing;
  int request = nameless;
  if (form.step < 0) {
    sequence_.leave_out(parts, form.why_not);
  } else {
    const bool is_named = opened != closed || persistent > 0;
    const Move& move = sequence_.add(form.step, sequence_.things_for(form, comm, parts, ranks),
                                     ranks, sequence_.thing(comm).holders, starting,
                                     is_named ? Space::request : Space::none);
    if (is_named) request = move.declares;
    if (run_.culprit != nullptr && run_.culprit->kind == Action::Kind::init &&
        std::ranges::count(parts, run_.culprit) > 0)
      sequence_.culprit = static_cast<int>(sequence_.moves.size()) - 1;
  }
  for (Message* message : messages) message->thing = request;
  if (request == nameless) return;
  Declared& thing = sequence_.thing(request);
  std::tie(thing.is_persistent, thing.unfreed) = std::pair(persistent > 0, persistent);
  for (std::size_t side = 0; side < sides.size(); ++side) {
    add_ranks(sides.at(side), {});
    thing.sides.at(side) = sequence_.rank_sets.number_of(sides.at(side));
  }
  if (opened > 0) sequence_.note_use(request, opened, closed);
}

bool Traffic::post(const Actions& calls, bool is_forced) {
  std::map<std::pair<Values, std::string_view>, std::vector<Message*>> fresh;
  Actions taken, starts;
  for (const Action* call : calls) {
    const Half& half = run_.half(call->half);
    Message& message = run_.message(half.message);
    const bool is_init = call->kind == Action::Kind::init;
    const Half* const partner = is_init ? nullptr : partner_at_front(half);
    const bool blocks = !is_init && (half.form == api::Form::blocking || half.probe != nullptr);
    if (blocks && !is_forced && partner == nullptr && !has_partner_started(half)) continue;
    taken.push_back(call);
    const auto count_persistent = std::ranges::count_if(message.halves, [&](int each) {
      return each >= 0 && run_.half(each).form == api::Form::persistent;
    });
    if (!is_init && (message.thing >= 0 || count_persistent > 0)) starts.push_back(call);
    if (message.thing >= 0) continue;
    const std::string_view later = later_for(
        half, count_persistent, message.half(other_side(half.side)) >= 0, partner != nullptr);
    auto& alike = fresh[{grouping_key(run_, message), later}];
    if (std::ranges::count(alike, &message) == 0) alike.push_back(&message);
  }
  for (auto& [key, messages] : fresh) declare(std::move(messages), key.second);
  // A receive goes first, as a ready send needs that.
  std::map<std::pair<bool, int>, Actions> by_side;
  for (const Action* call : starts) {
    const Half& half = run_.half(call->half);
    if (const int request = run_.message(half.message).thing; request >= 0)
      by_side[{half.side == MessageSide::send, request}].push_back(call);
  }
  for (const auto& [key, same] : by_side) {
    add_completion("start", "each", 0,
                   {{key.second, key.first ? MessageSide::send : MessageSide::recv}}, same);
    std::pair<int, int> change = {0, 0};
    for (const Action* call : same) {
      const auto [opens, closes] = note_start(run_.half(call->half));
      change = {change.first + opens, change.second + closes};
    }
    sequence_.note_use(key.second, change.first, change.second);
  }
  queues_.pop(taken);
  return !taken.empty();
}

/// The calls of MPI_Sendrecv that pass messages only among themselves.
Traffic::Exchange Traffic::closed_exchange(const Action& call) {
  Actions members = {&call};
  std::set<const Action*> known = {&call};
  std::optional<Values> key;
  bool is_waiting = false;
  for (std::size_t k = 0; k < members.size(); ++k) {
    for (const int number : {members[k]->half, members[k]->half + 1}) {
      const Half& half = run_.half(number);
      if (half.message < 0) return {Exchange::must_split};
      const Message& message = run_.message(half.message);
      const int partner = message.half(other_side(half.side));
      if (partner < 0) continue;
      const Action* const other = run_.half(partner).action;
      const Values own = grouping_key(run_, message);
      if (other->kind != Action::Kind::exchange || split_.contains(other) ||
          &other->row() != &call.row() ||
          other->given->function.form != call.given->function.form || own != key.value_or(own))
        return {Exchange::must_split};
      key = own;
      is_waiting = is_waiting || offered_by(other->rank) != other;
      if (offered_by(other->rank) == other && known.insert(other).second) members.push_back(other);
    }
  }
  return {is_waiting ? Exchange::waiting : Exchange::ready, std::move(members)};
}

bool Traffic::exchange(const Actions& calls) {
  std::map<Values, std::vector<Message*>> alike;
  std::set<const Action*> seen;
  Actions taken;
  bool has_split = false;
  for (const Action* call : calls) {
    if (seen.contains(call)) continue;
    const auto [state, members] = closed_exchange(*call);
    if (state == Exchange::must_split) split_exchange(*call);
    has_split = has_split || state == Exchange::must_split;
    if (state != Exchange::ready) continue;
    std::vector<Message*> messages;
    for (const Action* member : members) {
      seen.insert(member);
      taken.push_back(member);
      messages.push_back(&run_.message(run_.half(member->half).message));
      if (Message& received = run_.message(run_.half(member->half + 1).message);
          received.half(MessageSide::send) < 0)
        messages.push_back(&received);
    }
    // The step takes its datatypes and wildcards from its first message.
    std::stable_partition(messages.begin(), messages.end(), [](const Message* message) {
      return message->halves[0] >= 0 && message->halves[1] >= 0;
    });
    auto& same = alike[grouping_key(run_, *messages[0])];
    same.insert(same.end(), messages.begin(), messages.end());
  }
  for (const auto& [key, messages] : alike) declare_step(messages, "");
  queues_.pop(taken);
  return has_split || !taken.empty();
}

void Traffic::add_completion(std::string_view operation, std::string_view how, std::int64_t nulls,
                             const std::vector<Entry>& entries, const Actions& calls) {
  Values context = {operation[0], static_cast<std::int64_t>(std::hash<std::string_view>()(how)),
                    nulls};
  std::vector<int> requests;
  Ranks having;
  for (const auto& [request, side] : entries) {
    context.push_back(side ? static_cast<int>(*side) : -1);
    requests.push_back(request);
    add_ranks(having, sequence_.rank_sets[sequence_.thing(request).sides.at(
                          static_cast<std::size_t>(side.value_or(MessageSide::send)))]);
  }
  const Sequence::Written& form = sequence_.written({}, std::move(context), [&] {
    std::vector<std::string> words;
    words.reserve(entries.size());
    for (const auto& [request, side] : entries)
      words.push_back(fmt::format("${}{}", words.size(),
                                  !side                       ? ""
                                  : side == MessageSide::send ? ".send"
                                                              : ".recv"));
    StepTemplate made{Step(operation)};
    made.step->set_words("requests", words);
    made.step->set("how", std::string(how));
    if (nulls > 0) made.step->set("nulls", Expr(nulls));
    return made;
  });
  sequence_.add(form.step, std::move(requests), ranks_of(calls),
                sequence_.rank_sets.number_of(having), calls);
}

void Traffic::start_all(const Actions& calls) {
  for (const Action* call : calls) {
    for (const int half : run_.list(call->list)) {
      if (Message& message = run_.message(run_.half(half).message); message.thing == -1)
        declare({&message}, "none");
    }
  }
  std::map<std::vector<Entry>, Actions> alike;
  for (const Action* call : calls) alike[entries_of(*call)].push_back(call);
  for (const auto& [entries, same] : alike) {
    if (entries.empty()) continue;
    add_completion("start", "all", 0, entries, same);
    std::map<int, int> opened;
    for (const Action* call : same) {
      for (const int half : run_.list(call->list)) {
        if (is_kept(run_.half(half)))
          opened[run_.message(run_.half(half).message).thing] += note_start(run_.half(half)).first;
      }
    }
    for (const auto& [request, count] : opened) sequence_.note_use(request, count, 0);
  }
  queues_.pop(calls);
}

/// A rank joins another's wait if its list is the same but for sides that it does not have.
void Traffic::complete(Actions calls) {
  queues_.pop(calls);
  std::map<const Action*, std::vector<Entry>> lists;
  for (const Action* call : calls) lists[call] = entries_of(*call);
  std::ranges::stable_sort(calls, std::greater(),
                           [&](const Action* call) { return lists[call].size(); });
  while (!calls.empty()) {
    const CallValues& first = *calls[0]->given;
    const std::vector<Entry>& entries = lists[calls[0]];
    Actions together;
    std::erase_if(calls, [&](const Action* call) {
      std::vector<Entry> own;
      std::ranges::copy_if(entries, std::back_inserter(own), [&](const Entry& entry) {
        const int side =
            sequence_.thing(entry.first)
                .sides.at(static_cast<std::size_t>(entry.second.value_or(MessageSide::send)));
        return std::ranges::binary_search(sequence_.rank_sets[side], call->rank);
      });
      const bool joins =
          together.empty() ||
          (&call->row() == &first.row() &&
           call->given->one(Arg::length) == first.one(Arg::length) && own == lists[call]);
      if (joins) together.push_back(call);
      return joins;
    });
    const std::string_view how = how_of(first.row());
    const std::int64_t nulls =
        how == "get_status" ? 0
                            : std::clamp<std::int64_t>(first.one(Arg::length) - std::ssize(entries),
                                                       0, limits::list_entries);
    add_completion("wait", how, nulls, entries, together);
    std::map<int, int> closed;
    for (const Action* call : together) {
      for (const auto& [request, side] : lists[call])
        closed[request] +=
            !side && sequence_.step(sequence_.move(sequence_.thing(request).declared_at).step)
                         .is("sendrecv")
                ? 2
                : 1;
    }
    for (const auto& [request, count] : closed) sequence_.note_use(request, 0, count);
  }
}

bool Traffic::advance(const Actions& fronts, bool is_forced) {
  Actions posts, exchanges, starts, completions;
  offered_.assign(run_.calls.size(), nullptr);
  for (const Action* call : fronts) {
    offered_[static_cast<std::size_t>(call->rank)] = call;
    if (call->kind == Kind::post || call->kind == Kind::init) posts.push_back(call);
    if (call->kind == Kind::exchange) exchanges.push_back(call);
    if (call->kind == Kind::start) starts.push_back(call);
    if (call->kind == Kind::complete && (is_forced || can_complete(*call)))
      completions.push_back(call);
  }
  const bool has_posted = post(posts, is_forced);
  start_all(starts);
  complete(completions);
  return exchange(exchanges) || has_posted || !starts.empty() || !completions.empty();
}

bool Traffic::put_off(const Action& call) {
  auto& deferred = deferred_[static_cast<std::size_t>(call.rank)];
  if (call.kind == Kind::exchange) {
    split_exchange(call);
    return true;
  }
  if (call.kind == Kind::complete && queues_.of(call.rank).size() > 1) {
    deferred.push_back(&call);
    queues_.pop({&call});
    ++run_.changed
          [function_name(*call.given) +
           " comes later, as a case may not rely on buffering, threads or the overlap of calls"];
    return true;
  }
  if (call.kind != Kind::post || run_.message(run_.half(call.half).message).thing >= 0)
    return false;
  Half& half = run_.half(call.half);
  half.probe = nullptr;
  if (std::exchange(half.form, api::Form::nonblocking) == api::Form::blocking)
    deferred.push_back(&run_.add_wait(call.rank, call.half));
  ++run_.changed
        [function_name(*call.given) +
         " does not block, as a case may not rely on buffering, threads or the overlap of calls"];
  return true;
}

}  // namespace mpirepro::record
