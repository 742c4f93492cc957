// Reports the hang, the crash or the error that ended a run, and who may be behind it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "diagnose/failing_call.h"
#include "diagnose/final_state.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using trace::Event;
using trace::OpenCall;
using trace::RankTrace;

/// "in Allreduce, call 812 on MPI_COMM_WORLD at solve.c:40".
std::string where_is(Examination& exam, const RankTrace& trace, const OpenCall& call) {
  const int rank = trace.state().rank;
  std::uint64_t object = call.object;
  std::uint64_t sequence = call.sequence;
  const auto& requests = exam.matcher.open_requests(trace);
  if (const auto awaited =
          call.awaited.size() == 1 ? requests.find(call.awaited[0]) : requests.end();
      awaited != requests.end()) {
    object = awaited->second.object;
    sequence = awaited->second.row().is_sequenced() ? awaited->second.sequence : 0;
  }
  return fmt::format(
      "in {}{}{}{}{}", replace_all(exam.naming.function(rank, call.site), "MPI_", ""),
      sequence > 0 ? fmt::format(", call {}", sequence) : "",
      object != 0 ? " on " + exam.naming.object(object) : "", exam.naming.place(rank, call.site),
      call.is_in_callback ? ", in a callback of the program" : "");
}

/// "rank 0 is in Allreduce, call 812 on MPI_COMM_WORLD; ranks 1-149 are in Finalize".
std::string who_is_where(Examination& exam) {
  constexpr std::size_t most_places = 8;
  std::map<std::string, std::vector<int>> places;
  for (const RankTrace& trace : exam.run.ranks) {
    const trace::RankState& state = trace.state();
    std::set<std::string> own;
    for (const OpenCall& call : state.open_calls) own.insert(where_is(exam, trace, call));
    if (own.empty())
      own.insert(trace.is_damaged()                      ? "somewhere unknown"
                 : state.phase == trace::Phase::finished ? "past Finalize"
                                                         : "outside MPI");
    for (const std::string& place : own) places[place].push_back(state.rank);
  }
  std::vector<std::pair<std::vector<int>, std::string>> groups;
  groups.reserve(places.size());
  for (const auto& [place, ranks] : places) groups.emplace_back(ranks, place);
  // Small groups come first: the few ranks that are somewhere else are the ones to look at.
  std::sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first.size(), a.first[0]) < std::pair(b.first.size(), b.first[0]);
  });
  std::vector<std::string> parts;
  for (const auto& [ranks, place] : groups) {
    if (parts.size() == most_places) {
      parts.push_back(fmt::format("others in {} more places", groups.size() - most_places));
      break;
    }
    parts.push_back(
        fmt::format("{} {} {}", brief_ranks(ranks), ranks.size() == 1 ? "is" : "are", place));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

/// For a hang that is no deadlock of the program's.
Attribution attribution_of_hang(const Examination& exam) {
  bool all_are_understood = true;
  for (const RankTrace& trace : exam.run.ranks) {
    const trace::RankState& state = trace.state();
    if (std::ranges::any_of(state.open_calls, &OpenCall::is_in_callback))
      return Attribution::suspecting(Party::program);
    const auto is_understood = [&](const OpenCall& call) {
      const api::Call& row = *api::function_named(trace.site(call.site).function).call;
      // Once the library's function has returned, a rank is held up in the preload and not in the
      // library. But one that polls is as likely to be found after that function as in it.
      if (call.has_returned && !row.has(api::trait::polls)) return false;
      return !call.events.empty() || !call.awaited.empty() || row.as<api::Request>() != nullptr;
    };
    // A window's calls can wait for locks and epochs, which the search for a deadlock does not
    // follow.
    const auto is_on_window = [](const OpenCall& call) {
      return !call.events.empty() && call.events[0].row().has(api::Arg::window);
    };
    all_are_understood =
        all_are_understood && trace.is_whole() &&
        (has_made_its_last_call(trace) ||
         (!state.open_calls.empty() && std::ranges::all_of(state.open_calls, is_understood) &&
          std::ranges::none_of(state.open_calls, is_on_window)));
  }
  if (exam.has_stuck_call) return {Party::library};
  return all_are_understood ? Attribution::suspecting(Party::library) : Attribution();
}

/// For a failure that no broken rule explains. `call` is null if the rank was outside MPI.
Attribution attribution_of_crash(const Failure& failure, const OpenCall* call) {
  if (call == nullptr || call->is_in_callback || call->has_returned || failure.is<symptom::Exit>())
    return {};
  if (const auto* const abort = failure.as<symptom::Abort>())
    return abort->by_program ? Attribution() : Attribution::suspecting(Party::library);
  const auto* const error = failure.as<symptom::MpiError>();
  // The event of an MPI_Start says nothing of the requests that it was given.
  const auto covers_arguments = [](const Event& e) {
    return e.has(Event::sized) && (!e.has(Event::persistent) || e.creates_persistent_collective());
  };
  const bool were_arguments_checked =
      !call->events.empty() && !call->remark && std::ranges::all_of(call->events, covers_arguments);
  if (error == nullptr)
    return were_arguments_checked ? Attribution::suspecting(Party::library) : Attribution();
  if (!names_an_argument(*error)) return Attribution::suspecting(Party::library);
  // The library says that an argument is wrong. We have found none, if we could look at them all.
  return were_arguments_checked ? Attribution() : Attribution::suspecting(Party::program);
}

void show_failure(Examination& exam, const Verdict& verdict) {
  Diagnosis& result = exam.result;
  const Spot spot = exam.final_spot(verdict.rank);
  const bool hangs = verdict.failure.is<symptom::Hang>();
  if (hangs && std::ranges::all_of(exam.run.ranks, [](const RankTrace& trace) {
        return trace.state().open_calls.empty() && !trace.is_damaged();
      })) {
    result.doubt = "the time was up, though no rank was in an MPI call; raise --timeout";
    return;
  }
  result.add_cause(hangs ? Topic::hang : Topic::crash, spot, cause_of_ending(exam, verdict));
  if (hangs)
    return result.show(Topic::hang, spot, attribution_of_hang(exam),
                       [&] { return who_is_where(exam); });
  const OpenCall* const call = open_call_of(exam.run, verdict);
  // Some libraries cannot finalize with a window left, though MPI asks only that its epochs be
  // closed.
  const bool may_be_leftover = verdict.failure.call == "MPI_Finalize" && exam.has_unfreed_window;
  result.show(Topic::crash, spot,
              may_be_leftover ? Attribution::suspecting(Party::program)
                              : attribution_of_crash(verdict.failure, call),
              [&] {
                const std::string place =
                    call != nullptr ? exam.naming.place(verdict.rank, call->site) : "";
                return fmt::format("{}{}{}",
                                   verdict.rank >= 0 ? fmt::format("rank {}: ", verdict.rank) : "",
                                   verdict.failure.signature(), place.empty() ? "" : "," + place);
              });
}

}  // namespace

bool names_an_argument(const symptom::MpiError& error) {
  static const std::set<std::string_view> about_arguments = {
      "MPI_ERR_ARG",     "MPI_ERR_ASSERT",    "MPI_ERR_BASE",     "MPI_ERR_BUFFER", "MPI_ERR_COMM",
      "MPI_ERR_COUNT",   "MPI_ERR_DIMS",      "MPI_ERR_DISP",     "MPI_ERR_FILE",   "MPI_ERR_GROUP",
      "MPI_ERR_INFO",    "MPI_ERR_KEYVAL",    "MPI_ERR_LOCKTYPE", "MPI_ERR_OP",     "MPI_ERR_RANK",
      "MPI_ERR_REQUEST", "MPI_ERR_RMA_RANGE", "MPI_ERR_RMA_SYNC", "MPI_ERR_ROOT",   "MPI_ERR_SIZE",
      "MPI_ERR_TAG",     "MPI_ERR_TOPOLOGY",  "MPI_ERR_TRUNCATE", "MPI_ERR_TYPE",   "MPI_ERR_WIN"};
  return about_arguments.contains(error.error_class);
}

void examine_ending(Examination& exam) {
  Diagnosis& result = exam.result;
  if (exam.failure() != nullptr) return show_failure(exam, exam.launch->verdict);
  bool has_finished = true;
  for (const RankTrace& trace : exam.run.ranks) {
    const trace::RankState& state = trace.state();
    has_finished = has_finished && state.phase == trace::Phase::finished;
    if (!state.has_aborted) continue;
    result.show(Topic::crash, exam.final_spot(state.rank), [&] {
      return fmt::format("rank {}: MPI_Abort with code {}", state.rank, state.abort_code);
    });
  }
  if (!has_finished) {
    // The job may have been killed at any moment, so ranks that are in a call need not have been
    // stuck.
    const std::string where = who_is_where(exam);
    result.doubt = "the run did not finish: " + where;
    if (result.outcome() == Outcome::fail)
      result.seen.push_back("When the run ended: " + where + ".");
  }
  if (exam.launch && !exam.launch->verdict.passed()) result.doubt = exam.launch->verdict.detail;
}

}  // namespace mpirepro
