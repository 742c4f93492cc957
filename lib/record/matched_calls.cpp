// The part of the schedule for calls that all members of a group make. Each communicator's call
// gets its own step, and sibling communicators whose steps come out equal share one move.
#include <algorithm>

#include "record/schedule.h"

namespace mpirepro::record {
namespace {

/// The thing of the persistent collective that the call starts, or -1.
int request_started_by(const Run& run, const Action& call) {
  return call.row().is(api::Request::start) ? run.half(run.half(call.half).request).thing : -1;
}

}  // namespace

bool MatchedCalls::are_matched(const Action& a, const Action& b) const {
  return a.kind == Action::Kind::collective && b.kind == a.kind && a.callers == b.callers &&
         request_started_by(run_, a) == request_started_by(run_, b);
}

std::optional<MatchedCalls::PresentMembers> MatchedCalls::present_members(
    const Action& call, const std::function<bool(int)>& goes_ahead) const {
  PresentMembers found;
  for (const int rank : run_.group(call.callers).ranks) {
    const Action* const front = queues_.front(rank);
    const bool is_there = front != nullptr && are_matched(call, *front);
    if (!is_there && !goes_ahead(rank)) return std::nullopt;
    if (is_there) found.calls.push_back(front);
  }
  add_ranks(found.ranks, run_.group(call.callers).ranks);
  return found;
}

/// For one side of MPI_Intercomm_create: the world rank of the other side's leader, or -1.
int MatchedCalls::remote_leader(const PresentMembers& side) const {
  for (const Action* call : side.calls) {
    if (call->member != call->given->one(Arg::root) || call->second_group < 0) continue;
    const Group& bridge = run_.group(call->second_group);
    const std::int64_t leader = call->given->one(Arg::integer);
    if (bridge.first_group == 0 && Interval(0, bridge.size() - 1).holds(leader))
      return bridge.rank_of(static_cast<int>(leader));
  }
  return -1;
}

const Sequence::Written& MatchedCalls::form_of(const Actions& calls) {
  return sequence_.written(calls, {}, [&] {
    const api::Call& row = calls[0]->row();
    if (row.is(api::Request::start)) {
      StepTemplate form{Step("start")};
      form.step->set("requests", "$0");
      return form;
    }
    return (row.as<api::Collective>() != nullptr ? collective_form
            : row.as<api::Comm>() != nullptr     ? communicator_form
            : row.as<api::Window>() != nullptr   ? window_form
                                                 : one_sided_form)(run_, calls);
  });
}

bool MatchedCalls::advance(const Actions& fronts, const std::function<bool(int)>& goes_ahead) {
  std::map<std::vector<int>, std::vector<PresentMembers>> alike;
  std::set<std::pair<int, int>> seen;
  for (const Action* call : fronts) {
    const int request = request_started_by(run_, *call);
    if (!seen.emplace(call->callers, request).second) continue;
    std::optional<PresentMembers> found = present_members(*call, goes_ahead);
    if (!found) continue;
    const auto agrees = [&](const Action* other) {
      return request >= 0 || are_one_collective(run_, *found->calls[0], *other);
    };
    if (!std::ranges::all_of(found->calls, agrees) && run_.mistakes.has_deadlock_or_mismatch) {
      has_clash_ = true;
      continue;
    }
    if (const int leader = call->row().is(api::Comm::join) ? remote_leader(*found) : -1;
        leader >= 0) {
      const Action* const other = queues_.front(leader);
      const bool is_there =
          other != nullptr && other->row().is(api::Comm::join) && other->callers != call->callers;
      const std::optional<PresentMembers> remote =
          is_there ? present_members(*other, goes_ahead) : std::nullopt;
      if (!remote && !goes_ahead(leader)) continue;
      if (remote) {
        seen.emplace(other->callers, -1);
        found->calls.insert(found->calls.end(), remote->calls.begin(), remote->calls.end());
        add_ranks(found->ranks, remote->ranks);
      }
    }
    Actions agreeing;
    std::ranges::copy_if(found->calls, std::back_inserter(agreeing), agrees);
    if (agreeing.size() < found->calls.size())
      ++run_.changed[function_name(*call->given) + " is made by all its ranks as by the first"];
    found->form = &form_of(agreeing);
    std::vector<int> key = {
        request >= 0 ? request : run_.group(call->group).thing,
        call->row().is(api::Comm::from_group) ? -1 - call->row().id : found->form->step,
        call->row().is(api::Comm::join) ? call->callers : 0};
    for (const StepTemplate::Source& source : found->form->sources)
      key.push_back(source.slot == StepTemplate::Source::bridge
                        ? 0
                        : run_.types[type_at(run_, agreeing, source)].structure);
    std::stable_partition(found->calls.begin(), found->calls.end(), agrees);
    alike[key].push_back(std::move(*found));
  }
  for (const auto& [key, groups] : alike) add(groups);
  return !alike.empty();
}

/// A `bridge` step joins two sibling communicators, which share one name in the case. If the
/// program's two have different names, a step is added that makes both again under one.
void MatchedCalls::join_local_groups(PresentMembers& both) {
  std::vector<Sample> colours, keys;
  for (const Action* call : both.calls) {
    colours.push_back({.rank = call->rank,
                       .size = run_.ranks(),
                       .value = call->group == both.calls[0]->group ? 0 : 1});
    keys.push_back({.rank = call->rank, .size = run_.ranks(), .value = call->member});
  }
  StepTemplate form{Step("from_group", "$0")};
  form.step->set("how", "members");
  fit_into(form, "by", colours);
  fit_into(form, "key", keys);
  form.notes.emplace_back("joins groups that are first made again, under one name");
  sequence_.add(sequence_.share(*form.step, form.notes), {Declared::world}, both.ranks, 0, {},
                Space::comm);
}

/// A dynamic window of a case gathers its addresses by itself, and a shared one asks for its node.
bool MatchedCalls::is_added_by_the_case(const Step& step, int subject) {
  if (exchanging_addresses_.erase(subject) > 0 && step.is("allgather") &&
      step.word("type") == "aint" && step.expr("count").is(1))
    return true;
  if (step.is("dynamic") && !step.flag("bare")) exchanging_addresses_.insert(subject);
  auto& moves = sequence_.moves;
  if (!step.is("shared") || moves.size() < 2) return false;
  Move& made = moves[moves.size() - 2];
  if (sequence_.step(made.step).is("split_type") && made.things[0] == subject &&
      sequence_.step(moves.back().step).is("free") && moves.back().things[0] == made.declares)
    made.is_dropped = moves.back().is_dropped = true;
  return false;
}

void MatchedCalls::add(const std::vector<PresentMembers>& alike) {
  PresentMembers all = alike[0];
  for (std::size_t k = 1; k < alike.size(); ++k) {
    all.calls.insert(all.calls.end(), alike[k].calls.begin(), alike[k].calls.end());
    add_ranks(all.ranks, alike[k].ranks);
  }
  // Only the members of its group make MPI_Comm_create_group, so one step has to tell apart all the
  // groups that are made now.
  if (all.calls[0]->row().is(api::Comm::from_group)) {
    std::ranges::sort(all.calls, {},
                      [](const Action* call) { return std::pair(call->group, call->member); });
    all.form = &form_of(all.calls);
  }
  queues_.pop(all.calls);
  const Action& first = *all.calls[0];
  const bool is_start = first.row().is(api::Request::start);
  int subject = is_start ? request_started_by(run_, first) : run_.group(first.group).thing;
  if (all.form->step < 0 || subject < 0) return sequence_.leave_out(all.calls, all.form->why_not);
  const Step& step = sequence_.step(all.form->step);
  if (is_added_by_the_case(step, subject)) return;
  if (std::ranges::any_of(all.calls, [&](const Action* call) {
        return !is_start && run_.group(call->group).thing != subject;
      })) {
    join_local_groups(all);
    subject = sequence_.moves.back().declares;
  }
  const Space declared = step.op->declares != Space::none ? step.op->declares
                         : first.half >= 0 && !is_start   ? Space::request
                                                          : Space::none;
  const Move& move =
      sequence_.add(all.form->step, sequence_.things_for(*all.form, subject, all.calls, all.ranks),
                    all.ranks, sequence_.thing(subject).holders, all.calls, declared);
  if (step.is("win_fence")) sequence_.note_use(subject, 0, 0);
  if (is_start) sequence_.note_use(subject, static_cast<int>(all.calls.size()), 0);
  for (const Action* call : all.calls) {
    if (call->half >= 0) run_.half(call->half).thing = is_start ? subject : move.declares;
  }
  if (move.declares >= 0) note_made(move, all.calls);
}

void MatchedCalls::note_made(const Move& move, const Actions& calls) {
  Declared& thing = sequence_.thing(move.declares);
  thing.is_persistent = calls[0]->given->function.form == api::Form::persistent;
  if (calls[0]->half >= 0 && !thing.is_persistent)
    sequence_.note_use(move.declares, static_cast<int>(calls.size()), 0);
  if (thing.space == Space::request) return;
  Ranks holders = sequence_.rank_sets[move.ranks];
  for (const Action* call : calls) {
    if (call->made >= 0) run_.group(call->made).thing = move.declares;
    if (call->made < 0 && call->outcome != nullptr) std::erase(holders, call->rank);
  }
  thing.holders = sequence_.rank_sets.number_of(holders);
  thing.unfreed = static_cast<int>(holders.size());
}

bool MatchedCalls::is_made_by_all(const Action& call) const {
  return std::ranges::all_of(run_.group(call.callers).ranks, [&](int rank) {
    return rank >= 0 && std::ranges::any_of(queues_.of(rank), [&](const Action* each) {
             return are_matched(call, *each);
           });
  });
}

void MatchedCalls::call_members(const Action& call) {
  for (const int rank : run_.group(call.callers).ranks) {
    if (rank < 0) continue;
    auto& queue = queues_.of(rank);
    const auto own =
        std::ranges::find_if(queue, [&](const Action* each) { return are_matched(call, *each); });
    if (own == queue.begin()) continue;
    ++run_.changed[function_name(*call.given) + (own == queue.end()
                                                     ? " is made by a rank that never made it"
                                                     : " comes before other calls of its rank")];
    if (own != queue.end()) std::rotate(queue.begin(), own, own + 1);
  }
}

void MatchedCalls::add_unsafely(const Actions& fronts) {
  Actions waiting;
  std::ranges::copy_if(fronts, std::back_inserter(waiting), [](const Action* call) {
    return call->row().as<api::Collective>() != nullptr;
  });
  while (!waiting.empty()) {
    const Action& first = *waiting[0];
    Actions calls;
    std::erase_if(waiting, [&](const Action* other) {
      const bool is_alike =
          other->callers == first.callers && are_one_collective(run_, first, *other);
      if (is_alike) calls.push_back(other);
      return is_alike;
    });
    const Sequence::Written& form = form_of(calls);
    if (form.step < 0) continue;
    SharedStep unsafe = sequence_.steps.at(static_cast<std::size_t>(form.step));
    unsafe.step.set("unsafe", "yes");
    const int subject = run_.group(first.group).thing;
    const Ranks ranks = ranks_of(calls);
    sequence_.add(sequence_.share(unsafe.step, unsafe.notes),
                  sequence_.things_for(form, subject, calls, ranks), ranks,
                  sequence_.thing(subject).holders, calls);
    queues_.pop(calls);
  }
}

}  // namespace mpirepro::record
