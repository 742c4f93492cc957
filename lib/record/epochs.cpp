// The part of the schedule for one-sided calls. Only MPI_Win_start and MPI_Win_wait have to wait
// for other ranks' calls; whether locks could deadlock is left to the case's own rules.
#include <algorithm>

#include "record/schedule.h"

namespace mpirepro::record {

bool Epochs::prepare(int rank) {
  const Action& call = *queues_.front(rank);
  if (call.kind == Kind::detach) {
    if (const auto known = attachments_.find(call.made); known != attachments_.end())
      sequence_.note_free(known->second, call);
  } else if (call.kind == Kind::release) {
    const int window = run_.group(call.group).thing;
    Step release("release", "$0");
    release.set("unsafe", "yes");
    const int holders = sequence_.thing(window).holders;
    if (released_.insert(window).second)
      sequence_.add(sequence_.share(release), {window}, sequence_.rank_sets[holders], holders,
                    {&call});
  } else if (call.kind != Kind::attach || !is_window_memory(run_, call)) {
    return false;
  }
  queues_.pop({&call});
  return true;
}

bool Epochs::can_return(const Action& call) {
  const auto all_have = [&](const CallValues* group, const auto& has) {
    return group == nullptr || std::ranges::all_of(group->all(Arg::group), has);
  };
  if (call.row().is(api::Epoch::start))
    return all_have(call.given, [&](std::int64_t target) {
      return posted_.contains({call.group, target, call.rank});
    });
  return !call.row().is(api::Epoch::wait) ||
         all_have(latest_post_[{call.group, call.rank}], [&](std::int64_t origin) {
           return completed_.contains({call.group, call.rank, origin});
         });
}

void Epochs::follow_groups(const Action& call) {
  using enum api::Epoch;
  const api::Call& row = call.row();
  const bool is_target = row.is(post, wait);
  const CallValues*& latest = (is_target ? latest_post_ : latest_start_)[{call.group, call.rank}];
  if (row.is(post, start)) latest = call.given;
  if (latest == nullptr) return;
  std::multiset<Pair>& pairs = row.is(post, start) ? posted_ : completed_;
  for (const std::int64_t peer : latest->all(Arg::group)) {
    const Pair pair =
        is_target ? Pair{call.group, call.rank, peer} : Pair{call.group, peer, call.rank};
    if (row.is(post, complete)) {
      pairs.insert(pair);
    } else if (const auto found = pairs.find(pair); found != pairs.end()) {
      pairs.erase(found);  // a wrong program's group may list a rank twice
    }
  }
}

bool Epochs::advance(const Actions& fronts) {
  struct Row {
    Actions calls;
    Actions anchors;  ///< up to two accesses of different members, which fix where the row lies
  };
  const auto fits = [&](const Row& row, const Action* call) {
    Actions accesses = row.anchors;
    accesses.push_back(call);
    return call->kind != Action::Kind::access || lie_in_a_row(run_, accesses);
  };
  std::map<Values, std::vector<Row>> alike;
  for (const Action* call : fronts) {
    if (!can_return(*call)) continue;
    std::vector<Row>& rows = alike[grouping_key(run_, *call)];
    if (rows.empty() || !fits(rows.back(), call)) rows.emplace_back();
    auto& [calls, anchors] = rows.back();
    calls.push_back(call);
    if (call->given->one(Arg::destination) >= 0 &&
        (anchors.empty() || (anchors.size() == 1 && anchors[0]->member != call->member)))
      anchors.push_back(call);
  }
  for (const auto& [key, rows] : alike) {
    for (const Row& row : rows) add(row.calls);
  }
  return !alike.empty();
}

void Epochs::add(const Actions& calls) {
  using enum api::Epoch;
  queues_.pop(calls);
  const Action& first = *calls[0];
  const api::Call& row = first.row();
  for (const Action* call : calls) {
    if (row.is(post, start, complete, wait)) follow_groups(*call);
  }
  const Sequence::Written& form =
      sequence_.written(calls, {}, [&] { return one_sided_form(run_, calls); });
  if (form.step < 0) return sequence_.leave_out(calls, form.why_not);
  const Step& step = sequence_.step(form.step);
  // In a step with a target, the ranks that make no call have the target -1. With `null` they would
  // make it all the same, so they skip the step.
  Ranks ranks = ranks_of(calls);
  std::set<int> windows;
  for (const Action* call : calls) {
    if (step.op->find("target") != nullptr && !step.is("shared_query") && !step.flag("null") &&
        windows.insert(call->group).second)
      add_ranks(ranks, run_.group(call->group).ranks);
  }
  const int window = run_.group(first.group).thing;
  const int made = sequence_
                       .add(form.step, sequence_.things_for(form, window, calls, ranks), ranks,
                            sequence_.thing(window).holders, calls,
                            first.half >= 0 ? Space::request : step.op->declares)
                       .declares;
  const auto count = static_cast<int>(calls.size());
  for (const Action* call : calls) {
    if (call->half >= 0) run_.half(call->half).thing = made;
    if (call->kind == Action::Kind::attach) attachments_[call->made] = made;
  }
  if (first.half >= 0) {
    sequence_.thing(made).sides.fill(sequence_.rank_sets.number_of(ranks_of(calls)));
    sequence_.note_use(made, count, 0);
  }
  if (row.as<api::Epoch>() == nullptr || row.is(sync)) return;
  sequence_.note_use(window, row.is(lock, post, start) ? count : 0,
                     row.is(unlock, complete, wait) ? count : 0);
  sequence_.thing(window).uses.back().is_flush = row.is(flush, flush_local);
}

}  // namespace mpirepro::record
