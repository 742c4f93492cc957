#include "diagnose/remarks.h"

#include <fmt/format.h>

namespace mpirepro {
namespace {

using api::Arg;
using trace::Event;
using trace::RankEvent;
using trace::Remark;

struct Wording {
  Topic topic;
  std::string text;  ///< goes on from the rank: "rank 3 " and then this
};

/// Without `naming`, which reads files, the text lacks the other call.
Wording wording_of(const RankEvent& part, Naming* naming) {
  const Remark& r = part.event.remark;
  const std::string_view argument = api::words_for(r.role);
  const auto other_on = [&](int rank) {
    return naming != nullptr ? naming->site(rank, r.other_site) : "";
  };
  const auto other = [&] { return other_on(part.rank); };
  const std::string target = r.value >= 0 ? fmt::format(" on target {}", r.value) : "";
  switch (r.rule) {
    case Remark::negative:
      return {Topic::invalid_argument,
              fmt::format("gives {} as {}, which may not be negative", r.value, argument)};
    case Remark::out_of_range:
      return {part.event.row().as<api::Access>() != nullptr ? Topic::outside_window
                                                            : Topic::invalid_argument,
              fmt::format("gives {} as {}, which must be from 0 to {}", r.value, argument,
                          r.limit - 1)};
    case Remark::null_argument:
      return {Topic::invalid_argument,
              fmt::format("gives a null pointer or handle as {}", argument)};
    case Remark::misplaced_in_place:
      return {Topic::invalid_argument,
              fmt::format("gives MPI_IN_PLACE as {}, where it is not allowed", argument)};
    case Remark::uncommitted_type:
      return {Topic::invalid_argument, fmt::format("has not committed {}", argument)};
    case Remark::no_topology:
      return {Topic::invalid_argument, "gives a communicator that has no topology"};
    case Remark::unknown_handle:
      return {Topic::invalid_argument,
              fmt::format("gives as {} one that was freed, or never made", argument)};
    case Remark::unsuited_op: {
      const auto op = static_cast<api::Op>(static_cast<std::uint64_t>(r.value) % api::op_count);
      const auto element = static_cast<std::size_t>(r.limit) % api::elements().size();
      return {Topic::invalid_argument,
              fmt::format("applies {} to {}, for which it is not defined", api::name_of(op),
                          element != 0 ? api::elements()[element].mpi_name : "a derived datatype")};
    }
    case Remark::sides_differ:
      return {Topic::message_mismatch,
              r.role == Arg::target_type
                  ? "gives datatypes for the origin and the target that do not match"
                  : fmt::format("moves {} bytes into room for {}", r.value, r.limit)};
    case Remark::overlap:
      return {Topic::overlap,
              r.other_site != 0
                  ? fmt::format("gives a buffer that overlaps that of {}, while both are in flight",
                                other())
              : r.role == Arg::receive_buffer ? "receives two blocks into the same place"
                                              : "gives send and receive buffers that overlap"};
    case Remark::changed_input:
      if (r.value != 0)
        return {Topic::uncertain_result,
                "sends from a window's memory, which changed before the call was complete"};
      return {Topic::changed_buffer, "changes the send buffer before the call is complete"};
    case Remark::outside_epoch:
      return {Topic::epoch,
              fmt::format("has no epoch open{}; a fence, a lock or MPI_Win_start must come first",
                          target)};
    case Remark::not_locked: return {Topic::epoch, "holds no lock" + target};
    case Remark::locked_twice: return {Topic::epoch, "already holds a lock" + target};
    case Remark::not_started: return {Topic::epoch, "has not called MPI_Win_start"};
    case Remark::not_posted: return {Topic::epoch, "has not called MPI_Win_post"};
    case Remark::epoch_left_open:
      if (r.other_site != 0)
        return {Topic::live_handle,
                "still has a lock, an epoch or an access open on the window of " + other()};
      return {Topic::epoch, "still has a lock, an epoch or an access open on the window"};
    case Remark::false_assertion:
      return {Topic::epoch,
              "gives MPI_MODE_NOPRECEDE, though the fence completes accesses of its own"};
    case Remark::concurrent_collectives:
      return {Topic::concurrent_collectives, "has another thread in " + other()};
    case Remark::memory_freed:
      return {Topic::freed_memory, "frees the memory while the window is alive"};
    case Remark::idle_memory_freed:
      return {Topic::early_free, "frees the memory before MPI_Win_free"};
    case Remark::rank_listed_twice:
      return {Topic::h4, fmt::format("lists {} twice in a group", r.value)};
    case Remark::error_returned: return {Topic::error_code, "gets an error"};
    case Remark::wrong_fetch:
      return {Topic::h3, fmt::format("got other data than rank {} held", r.value)};
    case Remark::wrong_update:
      return {
          Topic::h3,
          fmt::format("has completed the call, but rank {} does not hold what it should", r.value)};
    case Remark::wrong_update_here: {
      const int origin = static_cast<int>(r.value);
      return {Topic::h3, fmt::format("does not hold what rank {} should have left there with {}",
                                     origin, other_on(origin))};
    }
    case Remark::rules: break;
  }
  throw std::logic_error("the reader has let a remark with no rule through");
}

/// The error with which the library would reject what the preload has only doubted.
bool confirms(const Failure& failure, const Remark& remark) {
  const auto* const error = failure.as<symptom::MpiError>();
  if (error == nullptr) return remark.rule == Remark::null_argument;
  const std::string& name = error->error_class;
  if (remark.rule == Remark::null_argument) return true;
  switch (remark.role) {
    case Arg::op: return name == "MPI_ERR_OP";
    case Arg::comm:
    case Arg::comm_slot: return name == "MPI_ERR_COMM";
    case Arg::window:
    case Arg::window_slot: return name == "MPI_ERR_WIN";
    case Arg::lock_kind: return name == "MPI_ERR_LOCKTYPE";
    default: return name == "MPI_ERR_TYPE";
  }
}

/// `is_fatal` says that the call never returned.
void show_remark(Examination& exam, const RankEvent& part, bool is_fatal) {
  const Event& e = part.event;
  const Remark& remark = e.remark;
  const auto text = [&] {
    return fmt::format("rank {} {}", part.rank, wording_of(part, &exam.naming).text);
  };
  Topic topic = wording_of(part, nullptr).topic;
  std::optional<Attribution> attribution;
  if (e.has(Event::failed)) topic = Topic::error_code;
  if (topic == Topic::invalid_argument && !is_fatal) topic = Topic::odd_argument;
  if (topic == Topic::h3 && remark.limit != 0) topic = Topic::uncertain_result;
  // The program can store into a window, or into the origin's buffer, unseen.
  if (topic == Topic::h3) attribution = Attribution::suspecting(Party::library);
  std::optional<Cause> cause;
  if (remark.rule == Remark::wrong_update_here) {
    const int origin = static_cast<int>(remark.value);
    cause = {Culprit{origin, remark.other_site},
             wrong_data_in(exam.naming.function(origin, remark.other_site))};
  }
  exam.show(topic, part, text, attribution, {}, cause);
}

}  // namespace

void examine_remark(Examination& exam, const RankEvent& part) { show_remark(exam, part, false); }

void examine_open_remarks(Examination& exam) {
  for (const trace::RankTrace& trace : exam.run.ranks) {
    const int rank = trace.state().rank;
    for (const trace::OpenCall& call : trace.state().open_calls) {
      if (!call.remark) continue;
      const Remark& remark = call.remark->remark;
      const Failure* const failure = exam.failure();
      const bool has_failed_here =
          failure != nullptr && exam.launch->verdict.rank == rank && !failure->is<symptom::Hang>();
      if (call.has_returned || !remark.needs_confirmation() ||
          (has_failed_here && confirms(*failure, remark)))
        show_remark(exam, {rank, *call.remark}, !call.has_returned);
    }
  }
}

}  // namespace mpirepro
