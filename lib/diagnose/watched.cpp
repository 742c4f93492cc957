// Reads a run's traces once, and hands each event, call and message to its checks.
#include "diagnose/watched.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_set>

#include "diagnose/checks.h"
#include "diagnose/deadlock.h"
#include "diagnose/final_state.h"
#include "diagnose/remarks.h"
#include "diagnose/scope.h"
#include "diagnose/window_bounds.h"
#include "support/interrupts.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using trace::Event;
using trace::MatchedCall;
using trace::RankEvent;

class Examiner {
 public:
  explicit Examiner(Examination& exam)
      : exam_(exam), result_(exam.result), bounds_(exam), tallies_(exam) {
    result_.calls.heads = {"Time, ms", "Call", "On", "Number", "Ranks", "Shows"};
  }

  /// Returns how many calls were dropped.
  std::int64_t examine() {
    trace::CallMatcher& matcher = exam_.matcher;
    matcher.on_event = [this](const RankEvent& part) { add(part); };
    matcher.on_matched = [this](const MatchedCall& matched) { add(matched); };
    matcher.on_cycle = [this](const auto& cycle) { add_cycle(cycle); };
    matcher.messages.on_pair = [this](const RankEvent& send, const RankEvent& receive) {
      add_message(send, receive);
    };
    matcher.messages.on_unpaired = [this](const RankEvent& part) { tallies_.add(part); };
    matcher.read_all();
    bounds_.close_all();
    result_.figures["results_checked"] = results_checked_;
    tallies_.finish();
    examine_leftovers(exam_);
    examine_open_remarks(exam_);
    for (const auto& [object, membership] : matcher.memberships())
      look_for_absentees(object, membership);
    if (exam_.failure() != nullptr && exam_.failure()->is<symptom::Hang>())
      look_for_deadlock(exam_, tallies_);
    list_comms();
    examine_ending(exam_);
    result_.figures["calls_checked"] = checked_;
    result_.figures["calls_incomplete"] = incomplete_;
    return tallies_.dropped_calls();
  }

 private:
  void list_call(const RankEvent& part, std::vector<int> ranks,
                 const std::optional<Complaint>& complaint) {
    const Event& e = part.event;
    result_.calls.rows.push_back(
        {fmt::format("{:.3f}", static_cast<double>(exam_.spot_of(part).when) / 1e6),
         exam_.naming.function(part.rank, e.site), exam_.naming.row_of(part).shown.name,
         e.row().is_sequenced() ? std::to_string(e.sequence) : "", brief_ranks(std::move(ranks)),
         std::string(complaint ? result_[complaint->topic].id : "")});
  }

  void add(const RankEvent& part) {
    const Event& e = part.event;
    const api::Call& row = e.row();
    const Spot spot = exam_.spot_of(part);
    if (++events_ % (1 << 16) == 0) throw_if_interrupted();
    exam_.last_time = std::max(exam_.last_time, spot.when);
    if (e.stage == Event::remarked && e.remark.rule == trace::Remark::error_returned) {
      exam_.final_errors[part.rank] = e;
    } else if (e.is_call() && !e.has(Event::failed) && !exam_.final_errors.empty()) {
      exam_.final_errors.erase(part.rank);
    }
    if (e.stage == Event::remarked) {
      // Threads that race number their calls differently on each rank.
      if (e.remark.rule == trace::Remark::concurrent_collectives)
        no_longer_checked_.insert(e.object);
      return examine_remark(exam_, part);
    }
    if (!e.is_call()) return;
    ++result_.blocks;
    result_.heatmap.add(spot.rank, spot.when);
    exam_.transfers_seen += row.moves_data() ? 1 : 0;
    if (e.has(Event::makes) && e.made.object != 0) add_made(part);
    if (row.as<api::Window>() != nullptr || row.as<api::Access>() != nullptr) bounds_.add(part);
    if (row.is_sequenced()) return;
    ++checked_;
    ++exam_.naming.row_of(part).shown.calls;
    if (row.as<api::Message>() == nullptr && result_.lists_another_call())
      list_call(part, {part.rank}, std::nullopt);
  }

  void add_made(const RankEvent& part) {
    const trace::Made& made = part.event.made;
    exam_.naming.add_made(part, exam_.spot_of(part));
    if (made.repeated >= 0 && no_longer_checked_.insert(made.object).second)
      exam_.show(Topic::h4, part, [&] {
        return fmt::format("its result holds world rank {} twice", made.repeated);
      });
  }

  /// Two ranks disagree only once the later of them has made its call.
  void show(const Complaint& complaint) {
    Spot spot = exam_.spot_of(*complaint.part);
    const RankEvent* const other = complaint.other;
    if (other != nullptr) spot.when = std::max(spot.when, exam_.spot_of(*other).when);
    const auto text = [&] {
      if (other == nullptr) return complaint.text;
      const std::string other_call = exam_.naming.site(other->rank, other->event.site);
      if (complaint.topic == Topic::order)
        return fmt::format("rank {} calls that, but rank {} calls {}", complaint.part->rank,
                           other->rank, other_call);
      const bool is_same =
          other_call == exam_.naming.site(complaint.part->rank, complaint.part->event.site);
      return is_same ? complaint.text
                     : fmt::format("{}; rank {} calls {}", complaint.text, other->rank, other_call);
    };
    exam_.show(complaint.topic, *complaint.part, text, complaint.attribution, spot);
  }

  void add_message(const RankEvent& send, const RankEvent& receive) {
    const Delivery delivery = check_message(send, receive);
    results_checked_ += delivery.is_checked ? 2 : 0;
    exam_.transfers_checked += delivery.is_checked ? 2 : 0;
    if (delivery.complaint) show(*delivery.complaint);
    if (result_.lists_another_call())
      list_call(
          receive,
          send.rank != receive.rank ? std::vector{send.rank, receive.rank} : std::vector{send.rank},
          delivery.complaint);
  }

  /// After one disagreement, the library may have matched any later calls with each other.
  std::optional<Complaint> check(const MatchedCall& matched) {
    const Event& e = matched.event();
    if (no_longer_checked_.contains(e.object)) return std::nullopt;
    std::optional<Complaint> complaint = check_agreement(matched);
    const bool has_failed = std::ranges::any_of(
        matched.parts, [](const RankEvent& part) { return part.event.has(Event::failed); });
    if (complaint || has_failed) no_longer_checked_.insert(e.object);
    if (complaint) return complaint;
    if (e.is_call()) (matched.is_whole() ? checked_ : incomplete_) += std::ssize(matched.parts);
    if (!matched.is_whole()) {
      for (const RankEvent& part : matched.parts) tallies_.add(part);
      return std::nullopt;
    }
    const auto is_stuck = [&](const RankEvent& part) {
      return part.event.stage == Event::entered && part.event.has(Event::sized) &&
             !part.event.has(Event::misused) &&
             std::ranges::none_of(exam_.run.find(part.rank)->state().open_calls,
                                  &trace::OpenCall::has_returned);
    };
    if (e.row().as<api::Collective>() != nullptr && !e.has(Event::nonblocking) &&
        (e.op != api::Op::user || !e.row().is_reduction()) &&
        std::ranges::all_of(matched.parts, is_stuck))
      exam_.has_stuck_call = true;
    if (e.stage == Event::started) return std::nullopt;
    const Delivery delivery = check_results(matched);
    results_checked_ += delivery.is_checked ? std::ssize(matched.parts) : 0;
    exam_.transfers_checked +=
        delivery.is_checked && e.row().moves_data() ? std::ssize(matched.parts) : 0;
    return delivery.complaint;
  }

  void add(const MatchedCall& matched) {
    const RankEvent& first = matched.parts[0];
    const Event& e = first.event;
    const std::optional<Complaint> complaint = check(matched);
    if (complaint) show(*complaint);
    const bool is_logical = e.row().is_reduction() && api::is_logical(e.op) && !e.has(Event::makes);
    if (is_logical && e.stage != Event::started)
      check_truth_values(matched, complaint && complaint->topic == Topic::h3);
    if ((e.is_call() || complaint) && result_.lists_another_call()) {
      std::vector<int> ranks;
      for (const RankEvent& part : matched.parts) ranks.push_back(part.rank);
      list_call(first, ranks, complaint);
    }
    if (!e.is_call()) return;
    Naming::Row& row = exam_.naming.row_of(first);
    ++row.shown.calls;
    if (is_logical && row.logical_calls++ == 0) row.first_seen = exam_.spot_of(first);
    const bool has_returned = std::ranges::all_of(
        matched.parts, [](const RankEvent& part) { return part.event.stage == Event::returned; });
    if (matched.is_whole() && e.row().is(api::Comm::free, api::Window::free) && has_returned &&
        !complaint) {
      bounds_.close(e.object);
      exam_.naming.forget(e.object);
    }
  }

  void check_truth_values(const MatchedCall& matched, bool is_wrong) {
    const auto odd = std::ranges::find_if(
        matched.parts, [](const RankEvent& part) { return part.event.has(Event::not_boolean); });
    if (odd == matched.parts.end()) return;
    // MPI takes any value but 0 as true, so the program is not to blame for the wrong result.
    if (Section& section = result_[Topic::h2]; is_wrong)
      std::tie(section.is_warning, section.blame) = std::pair(false, std::nullopt);
    exam_.show(Topic::h2, *odd, [&] {
      const api::Number number = api::elements()[odd->event.sent_element].first;
      for (std::size_t at = 0;
           number.bytes > 0 && number.bytes <= 8 && at + number.bytes <= odd->input().size();
           at += number.bytes) {
        if (const std::int64_t value = api::integer_at(&odd->input()[at], number);
            value < 0 || value > 1)
          return fmt::format("rank {} contributes {}", odd->rank, value);
      }
      return fmt::format("rank {} contributes such a value", odd->rank);
    });
  }

  void add_cycle(const std::vector<const RankEvent*>& cycle) {
    const RankEvent* const last =
        std::ranges::max(cycle, {}, [](const RankEvent* part) { return part->event.time; });
    result_.show(Topic::order, exam_.spot_of(*last), [&] {
      std::vector<std::string> calls;
      calls.reserve(cycle.size());
      for (const RankEvent* part : cycle)
        calls.push_back(
            fmt::format("rank {} is first in {}", part->rank, exam_.naming.call(*part)));
      return fmt::format("{}; each may wait for the next", fmt::join(calls, "; "));
    });
  }

  void look_for_absentees(std::uint64_t object, const trace::Membership& membership) {
    const auto ahead =
        std::ranges::max_element(membership.members, {}, &trace::Membership::Member::calls);
    std::vector<int> absent;
    for (const trace::Membership::Member& member : membership.members) {
      const trace::RankTrace* trace = member.trace_if_before(ahead->calls, exam_.run);
      if (trace != nullptr && has_made_its_last_call(*trace)) absent.push_back(member.rank);
    }
    if (absent.empty() || no_longer_checked_.contains(object)) return;
    result_.show(Topic::order, exam_.final_spot(ahead->rank), [&] {
      return fmt::format("{} reached MPI_Finalize without call {} on {}, which is {} on rank {}",
                         brief_ranks(absent), ahead->calls, exam_.naming.object(object),
                         exam_.naming.site(ahead->rank, ahead->site), ahead->rank);
    });
  }

  /// --expect-size applies to the communicators that have a logical reduction. In a program with
  /// none, it applies to all that were split off.
  void list_comms() {
    auto& rows = exam_.naming.rows();
    const int expected = result_.options.expected_size;
    const bool has_logical =
        std::any_of(rows.begin(), rows.end(), [](const auto& r) { return r.logical_calls > 0; });
    for (Naming::Row& row : rows) {
      if (!row.ranks.empty()) row.shown.ranks = brief_ranks(row.ranks);
      const std::int64_t calls = has_logical   ? row.logical_calls
                                 : row.is_part ? std::max<std::int64_t>(row.shown.calls, 1)
                                               : 0;
      if (expected > 0 && calls > 0 && !row.shown.sizes.empty() && row.shown.sizes[0] > expected) {
        result_.show(Topic::h1, row.first_seen, [&] {
          return fmt::format("{} ({}) has {} ranks, but {} were expected", row.shown.name,
                             row.shown.origin, row.shown.sizes[0], expected);
        });
        result_[Topic::h1].count += calls - 1;
        row.shown.anomalies += calls;
      }
      result_.comms.push_back(row.shown);
    }
  }

  Examination& exam_;
  Diagnosis& result_;
  WindowBounds bounds_;
  Tallies tallies_;
  std::unordered_set<std::uint64_t> no_longer_checked_;
  std::int64_t events_ = 0, checked_ = 0, results_checked_ = 0, incomplete_ = 0;
};

}  // namespace

Diagnosis diagnose_run(const fs::path& folder, const ReportOptions& options) {
  Diagnosis result(folder.string(), false, options);
  const std::optional<LaunchSummary> launch = read_launch_summary(folder);
  trace::Run run = trace::open_run(folder, launch ? launch->ranks : 0);
  Examination exam(run, launch, result);
  describe_scope(exam, run.ranks.empty() ? 0 : Examiner(exam).examine());
  result.settle_first_cause();
  if (launch) result.take_in(launch->replay);
  return result;
}

}  // namespace mpirepro
