// Checks what the ranks left behind: handles, requests, messages, and calls that came too late or
// not at all.
#include <fmt/format.h>

#include "diagnose/final_state.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using api::Arg;
using trace::RankTrace;

/// The role of the handle that the function makes.
Arg kind_made_by(std::string_view function) {
  const api::Call& row = *api::function_named(function).call;
  if (row.has(Arg::new_comm)) return Arg::new_comm;
  if (row.has(Arg::new_window)) return Arg::new_window;
  return row.as<api::Type>() != nullptr ? Arg::new_type : Arg::new_request;
}

std::string_view noun_for(Arg kind) {
  return kind == Arg::new_comm     ? "communicator"
         : kind == Arg::new_window ? "window"
         : kind == Arg::new_type   ? "datatype"
                                   : "request";
}

class Leftovers {
 public:
  explicit Leftovers(Examination& exam) : exam_(exam) {}

  void examine(RankTrace& trace) {
    const std::vector<trace::SiteUse> uses = trace.uses();
    const trace::RankState& state = trace.state();
    for (const trace::SiteUse& use : uses) {
      if (use.calls > 0) exam_.result.functions[use.function] += use.calls;
      if (use.unknown_calls > 0) exam_.result.unknown_calls[use.function] += use.unknown_calls;
      if (use.alive > 0 && state.phase != trace::Phase::running) add_survivor(trace, use);
    }
    if (state.late_site != 0)
      add(Topic::late_call, state.rank, exam_.naming.site(state.rank, state.late_site));
    const Failure* const failure = exam_.failure();
    const bool has_crashed = failure != nullptr && !failure->is<symptom::Hang>();
    if (state.has_exited && state.phase == trace::Phase::running && state.open_calls.empty() &&
        !state.has_aborted && !has_crashed)
      add(Topic::no_finalize, state.rank, "exited with MPI still running");
    if (has_crashed && exam_.launch->verdict.rank == state.rank && !is_damage(*failure))
      look_for_leak(state, uses);
  }

  void show_all() {
    for (const auto& entry : faults_) {
      exam_.result.show(entry.first.first, exam_.final_spot(entry.second[0]),
                        [&] { return brief_ranks(entry.second) + ": " + entry.first.second; });
    }
  }

 private:
  void add(Topic topic, int rank, const std::string& text) {
    auto& ranks = faults_[{topic, text}];
    if (ranks.empty() || ranks.back() != rank) ranks.push_back(rank);
  }

  /// Until MPI_Finalize returns, its callbacks may yet free what is left. Windows are listed even
  /// so, because some libraries crash on one there.
  void add_survivor(const RankTrace& trace, const trace::SiteUse& use) {
    const Arg kind = kind_made_by(use.function);
    const bool is_collective =
        api::function_named(use.function).call->as<api::Collective>() != nullptr;
    const int rank = trace.state().rank;
    exam_.has_unfreed_window = exam_.has_unfreed_window || kind == Arg::new_window;
    if (is_collective || kind == Arg::new_window ? has_made_its_last_call(trace)
                                                 : trace.state().phase == trace::Phase::finished) {
      add(is_collective ? Topic::live_handle : Topic::unfreed, rank,
          fmt::format("the {} of {} was never {}", noun_for(kind),
                      exam_.naming.site(rank, use.site),
                      kind == Arg::new_request ? "completed" : "freed"));
    }
  }

  /// The call that failed makes a handle, and one place holds a great many of that kind. MPI sets
  /// no least number that a library must allow, but no library's limit is known to be this low.
  void look_for_leak(const trace::RankState& state, const std::vector<trace::SiteUse>& uses) {
    // Programs have good use for thousands of requests or datatypes.
    const auto great_many = [](Arg kind) { return kind == Arg::new_comm ? 1000U : 100'000U; };
    const Failure& failure = *exam_.failure();
    const auto* const error = failure.as<symptom::MpiError>();
    const bool may_have_run_out = error != nullptr ? !names_an_argument(*error)
                                                   : failure.is<symptom::Assertion>() ||
                                                         failure.is<symptom::Abort>() ||
                                                         failure.is<symptom::Exit>();
    for (const trace::OpenCall& call : state.open_calls) {
      const std::string function = exam_.naming.function(state.rank, call.site);
      const api::Function failed = api::function_named(function);
      const Arg kind = kind_made_by(function);
      if (!may_have_run_out || std::ranges::count(failed.args, kind) == 0) continue;
      for (const trace::SiteUse& use : uses) {
        // A window takes a communicator of the library's own.
        const auto pool_of = [](Arg made) {
          return made == Arg::new_window ? Arg::new_comm : made;
        };
        if (use.alive < great_many(pool_of(kind)) ||
            pool_of(kind_made_by(use.function)) != pool_of(kind))
          continue;
        add(Topic::leak, state.rank,
            fmt::format(
                "{} of {} are alive, and {} fails",
                counted(static_cast<long long>(use.alive), noun_for(kind_made_by(use.function))),
                exam_.naming.site(state.rank, use.site), function));
      }
    }
  }

  Examination& exam_;
  std::map<std::pair<Topic, std::string>, std::vector<int>> faults_;
};

void look_for_unreceived(Examination& exam) {
  const trace::MessageMatcher& messages = exam.matcher.messages;
  for (const trace::RankEvent& part : messages.leftovers()) {
    const trace::Event& e = part.event;
    const RankTrace* const receiver = e.has(trace::Event::sends) ? exam.run.find(e.peer) : nullptr;
    if (receiver == nullptr || receiver->state().phase != trace::Phase::finished ||
        !messages.is_ordered(part.rank) || !messages.is_ordered(e.peer))
      continue;
    exam.show(Topic::unreceived, part, [&] {
      return fmt::format("rank {} sends {} {}", part.rank,
                         amount_of(e.data.sent.bytes, e.sent_element), envelope_of(e));
    });
  }
}

}  // namespace

void examine_leftovers(Examination& exam) {
  Leftovers leftovers(exam);
  for (RankTrace& trace : exam.run.ranks) leftovers.examine(trace);
  leftovers.show_all();
  look_for_unreceived(exam);
}

}  // namespace mpirepro
