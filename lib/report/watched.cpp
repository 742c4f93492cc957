#include "report/watched.h"

#include <fmt/format.h>

#include <unordered_set>

#include "report/checks.h"
#include "report/ending.h"
#include "support/process.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using trace::Event;
using trace::Header;
using trace::Made;
using trace::Meeting;
using trace::Part;

class Examiner {
 public:
  Examiner(trace::Run& run, Diagnosis& result)
      : run_(run), result_(result), naming_(run), last_times_(static_cast<std::size_t>(run.world)) {
    for (const trace::RankTrace& trace : run.ranks)
      origin_ = std::min(origin_, trace.header().started);
    result_.calls.heads = {"Time, ms", "Call", "On", "Number", "Ranks", "Shows"};
  }

  void examine(const std::optional<Ending>& ending) {
    trace::Meetings meetings(run_);
    meetings.on_part = [this](const Part& part) { add(part); };
    meetings.on_meeting = [this](const Meeting& meeting) { add(meeting); };
    meetings.on_cycle = [this](const auto& cycle) { add_cycle(cycle); };
    meetings.read_all();
    for (const auto& [object, roster] : meetings.rosters()) look_for_absentees(object, roster);
    list_comms();
    examine_ending(run_, ending, last_times_, naming_, result_);
    result_.figures["calls_checked"] = checked_;
    result_.figures["results_checked"] = results_checked_;
    result_.figures["calls_incomplete"] = incomplete_;
  }

 private:
  struct Extent {
    std::int64_t bytes = -1, unit = 0;
  };

  [[nodiscard]] Spot spot_of(const Part& part) const {
    return {part.rank, std::max(part.event.time, origin_) - std::max<std::int64_t>(origin_, 0)};
  }

  void show(Topic topic, const Part& part, const std::function<std::string()>& text) {
    if (!result_[topic].is_warning) ++naming_.row_of(part).shown.anomalies;
    result_.show(topic, spot_of(part), [&] { return naming_.call(part) + ": " + text(); });
  }

  void list_call(const Part& part, std::vector<int> ranks, std::string_view shows) {
    const Event& e = part.event;
    result_.calls.rows.push_back(
        {fmt::format("{:.3f}", static_cast<double>(spot_of(part).when) / 1e6),
         naming_.function(part.rank, e.site), naming_.row_of(part).shown.name,
         e.sequence > 0 ? std::to_string(e.sequence) : "", brief_ranks(std::move(ranks)),
         std::string(shows)});
  }

  void add(const Part& part) {
    const Event& e = part.event;
    const Spot spot = spot_of(part);
    if (++result_.blocks % (1 << 16) == 0) throw_if_interrupted();
    result_.heatmap.add(spot.rank, spot.when);
    last_times_[static_cast<std::size_t>(part.rank)] = spot.when;
    if (e.state == Event::failed)
      show(Topic::error_code, part, [&] { return fmt::format("it failed on rank {}", part.rank); });
    if (e.has(Event::input_changed))
      show(Topic::changed_buffer, part, [&] { return fmt::format("on rank {}", part.rank); });
    if (trace::makes_communicator(e.call) || trace::makes_window(e.call))
      add_made(part, part.last<Made>());
    if (e.sequence > 0) return;
    ++checked_;
    ++naming_.row_of(part).shown.calls;
    const std::optional<Complaint> complaint = check_alone(part);
    if (complaint) show(complaint->topic, part, [&] { return complaint->text; });
    if (result_.lists_another_call())
      list_call(part, {part.rank}, complaint ? result_[complaint->topic].id : "");
  }

  void add_made(const Part& part, const Made& made) {
    if (made.object == 0 || made.member < 0 || made.member >= made.size ||
        made.size > 4 * run_.world)
      return;
    naming_.add_made(part, made, spot_of(part));
    if (made.repeated >= 0 && spoiled_.insert(made.object).second)
      show(Topic::h4, part,
           [&] { return fmt::format("its result holds world rank {} twice", made.repeated); });
    if (!trace::makes_window(part.event.call)) return;
    auto& extents = extents_[made.object];
    extents.resize(static_cast<std::size_t>(made.size));
    extents[static_cast<std::size_t>(made.member)] = {made.bytes, made.unit};
  }

  std::optional<Complaint> check_alone(const Part& part) {
    const Event& e = part.event;
    if (e.call == call_memory_freed)
      return Complaint{
          Topic::freed_memory, &part,
          fmt::format("rank {} frees the memory while the window is alive", part.rank)};
    if (e.call == call_group_repeats)
      return Complaint{Topic::h4, &part,
                       fmt::format("rank {} lists {} twice in a group", part.rank, e.root)};
    if (!trace::is_access(e.call) || e.root < 0) return std::nullopt;
    if (e.root >= e.size) {
      return Complaint{Topic::outside_window, &part,
                       fmt::format("rank {} names target {} of {}", part.rank, e.root, e.size)};
    }
    const auto window = extents_.find(e.object);
    if (window == extents_.end() || e.root >= std::ssize(window->second) || e.sent == 0)
      return std::nullopt;
    const auto [bytes, unit] = window->second[static_cast<std::size_t>(e.root)];
    const auto access = part.last<trace::Access>();
    const long double start =
        static_cast<long double>(access.displacement) * static_cast<long double>(unit);
    const long double low = start + static_cast<long double>(access.low);
    const long double high = start + static_cast<long double>(access.high);
    if (unit <= 0 || (low >= 0 && high <= static_cast<long double>(bytes))) return std::nullopt;
    return Complaint{
        Topic::outside_window, &part,
        fmt::format("rank {} accesses bytes {:.0f} to {:.0f} of target {}, which has {}", part.rank,
                    low, high - 1, e.root, bytes)};
  }

  /// After one disagreement, the library may have matched any later calls with each other.
  std::optional<Complaint> check(const Meeting& meeting) {
    if (spoiled_.contains(meeting.event().object)) return std::nullopt;
    if (auto complaint = check_agreement(meeting)) {
      spoiled_.insert(meeting.event().object);
      return complaint;
    }
    (meeting.is_whole() ? checked_ : incomplete_) += std::ssize(meeting.parts);
    if (meeting.event().call == call_barrier || !is_checkable(meeting)) return std::nullopt;
    results_checked_ += std::ssize(meeting.parts);
    return check_results(meeting);
  }

  void add(const Meeting& meeting) {
    const Part& first = meeting.parts[0];
    const Event& e = first.event;
    const bool is_logical = trace::is_reduction(e.call) && trace::is_logical(e.op);
    Naming::Row& row = naming_.row_of(first);
    ++row.shown.calls;
    if (is_logical && row.logical_calls++ == 0) row.first_seen = spot_of(first);
    const std::optional<Complaint> complaint = check(meeting);
    const bool is_wrong = complaint && complaint->topic == Topic::h3;
    if (complaint) show(complaint->topic, *complaint->part, [&] { return explain(*complaint); });
    if (is_wrong && !result_.failure)
      result_.failure = {FailureKind::wrong_result, naming_.function(first.rank, e.site),
                         "wrong data"};
    if (is_logical) check_truth_values(meeting, is_wrong);
    if (result_.lists_another_call()) {
      std::vector<int> ranks;
      for (const Part& part : meeting.parts) ranks.push_back(part.rank);
      list_call(first, ranks, complaint ? result_[complaint->topic].id : "");
    }
    if (meeting.is_whole() && (e.call == call_comm_free || e.call == call_win_free) && !complaint) {
      naming_.forget(e.object);
      extents_.erase(e.object);
    }
  }

  std::string explain(const Complaint& complaint) {
    if (complaint.other == nullptr) return complaint.text;
    const Part& other = *complaint.other;
    return fmt::format("rank {} calls that, but rank {} calls {}{}", complaint.part->rank,
                       other.rank, naming_.function(other.rank, other.event.site),
                       naming_.place(other.rank, other.event.site));
  }

  void check_truth_values(const Meeting& meeting, bool is_wrong) {
    const auto odd = std::find_if(meeting.parts.begin(), meeting.parts.end(), [](const Part& part) {
      return part.event.has(Event::not_boolean);
    });
    if (odd == meeting.parts.end()) return;
    if (is_wrong) result_[Topic::h2].is_warning = false;
    show(Topic::h2, *odd, [&] {
      const Element* element = trace::element_of(odd->event.sent_element);
      const auto width = static_cast<std::size_t>(element != nullptr ? element->bytes : INT32_MAX);
      for (std::size_t at = 0; at + width <= odd->input().size(); at += width) {
        if (const std::int64_t value = trace::integer_at(odd->input(), at, element->scalar());
            value < 0 || value > 1)
          return fmt::format("rank {} contributes {}", odd->rank, value);
      }
      return fmt::format("rank {} contributes such a value", odd->rank);
    });
  }

  void add_cycle(const std::vector<const Part*>& cycle) {
    result_.show(Topic::order, spot_of(*cycle[0]), [&] {
      std::vector<std::string> calls;
      calls.reserve(cycle.size());
      for (const Part* part : cycle)
        calls.push_back(fmt::format("rank {} is first in {}", part->rank, naming_.call(*part)));
      return fmt::format("{}; each may wait for the next", fmt::join(calls, "; "));
    });
  }

  /// A rank that has reached MPI_Finalize will make no more calls.
  void look_for_absentees(std::uint64_t object, const trace::Roster& roster) {
    const auto ahead =
        std::max_element(roster.members.begin(), roster.members.end(),
                         [](const auto& a, const auto& b) { return a.calls < b.calls; });
    std::vector<int> absent;
    for (const trace::Roster::Member& member : roster.members) {
      const trace::RankTrace* trace =
          member.calls < ahead->calls ? run_.find(member.rank) : nullptr;
      if (trace != nullptr && trace->header().phase != Header::running &&
          trace->gaps() == member.gaps)
        absent.push_back(member.rank);
    }
    if (absent.empty() || spoiled_.contains(object)) return;
    result_.show(Topic::order, {ahead->rank, last_times_[static_cast<std::size_t>(ahead->rank)]},
                 [&] {
                   return fmt::format(
                       "{} reached MPI_Finalize without call {} on {}, which is {}{} on rank {}",
                       brief_ranks(absent), ahead->calls, naming_.object(object),
                       naming_.function(ahead->rank, ahead->site),
                       naming_.place(ahead->rank, ahead->site), ahead->rank);
                 });
  }

  /// The expected size is that of the communicators that vote, or else of all that are split off.
  void list_comms() {
    auto& rows = naming_.rows();
    const int expected = result_.options.expected_size;
    const bool has_votes =
        std::any_of(rows.begin(), rows.end(), [](const auto& r) { return r.logical_calls > 0; });
    for (Naming::Row& row : rows) {
      if (!row.ranks.empty()) row.shown.ranks = brief_ranks(row.ranks);
      const std::int64_t calls = has_votes     ? row.logical_calls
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

  trace::Run& run_;
  Diagnosis& result_;
  Naming naming_;
  std::int64_t origin_ = INT64_MAX;
  std::vector<std::int64_t> last_times_;
  std::unordered_map<std::uint64_t, std::vector<Extent>> extents_;
  std::unordered_set<std::uint64_t> spoiled_;
  std::int64_t checked_ = 0, results_checked_ = 0, incomplete_ = 0;
};

}  // namespace

Diagnosis diagnose_run(const fs::path& folder, const ReportOptions& options) {
  Diagnosis result(folder.string(), false, options);
  const std::optional<Ending> ending = read_ending(folder);
  trace::Run run = trace::open_run(folder, ending ? ending->ranks : 0);
  if (!run.ranks.empty()) Examiner(run, result).examine(ending);
  describe_coverage(run, ending, result);
  return result;
}

}  // namespace mpirepro
