// Whether what the ranks received follows from what they sent.
#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "report/checks.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using trace::Event;
using trace::Meeting;
using trace::Part;

std::optional<Complaint> check_moved(const Meeting& meeting) {
  const unsigned call = meeting.event().call;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  bool has_all = true;
  for (const Part& part : meeting.parts) {
    sent += part.event.input;
    received += part.event.output;
    has_all = has_all && part.event.has(Event::has_output);
  }
  if (call == call_scatter || call == call_scatterv || call >= call_alltoall) {
    if (!has_all || sent == received) return std::nullopt;
    return Complaint{Topic::h3, meeting.parts.data(),
                     "some rank received other data than was sent to it"};
  }
  std::vector<int> wronged;
  const Part* first = nullptr;
  for (const Part& part : meeting.parts) {
    const Event& e = part.event;
    const bool receives = e.member == e.root || (call != call_gather && call != call_gatherv);
    if (!receives || !e.has(Event::has_output) || e.output == sent) continue;
    wronged.push_back(part.rank);
    if (first == nullptr) first = &part;
  }
  if (first == nullptr) return std::nullopt;
  return Complaint{Topic::h3, first, fold_ranks(wronged) + " received other data than was sent"};
}

/// Whether two ranks' floating-point results can be one reduction, done in different orders.
bool may_be_rounding(const Meeting& meeting, const Part& a, const Part& b) {
  const Event& e = a.event;
  const Element& element = *trace::element_of(e.sent_element);
  if (element.scalar().form != Scalar::Form::floating) return false;
  if (element.group != type_group::floating || e.op == op_prod) return true;
  double magnitude = 0;
  for (const Part& part : meeting.parts) magnitude += part.last<trace::Totals>().input_magnitude;
  const double step = element.bytes == 4 ? std::numeric_limits<float>::epsilon()
                                         : std::numeric_limits<double>::epsilon();
  // The second term is the rounding of the totals themselves.
  const double slack = magnitude * (2 * e.size * step + static_cast<double>(e.sent) *
                                                            std::numeric_limits<double>::epsilon());
  const double difference =
      std::abs(a.last<trace::Totals>().output_sum - b.last<trace::Totals>().output_sum);
  return !std::isfinite(difference) || !(difference > slack);
}

std::optional<Complaint> compare_digests(const Meeting& meeting) {
  std::map<std::uint64_t, std::vector<const Part*>> results;
  for (const Part& part : meeting.parts) {
    if (part.event.has(Event::has_output)) results[part.event.output].push_back(&part);
  }
  if (results.size() < 2) return std::nullopt;
  const auto [fewest, most] = std::minmax_element(
      results.begin(), results.end(),
      [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
  const Part& odd = *fewest->second[0];
  const Part& usual = *most->second[0];
  return Complaint{may_be_rounding(meeting, odd, usual) ? Topic::uncertain_result : Topic::h3, &odd,
                   fmt::format("rank {} got another result than rank {}", odd.rank, usual.rank)};
}

std::optional<Complaint> check_split(const Meeting& meeting) {
  std::map<int, std::vector<std::tuple<int, int, const Part*>>> colours;
  for (const Part& part : meeting.parts) {
    const auto made = part.last<trace::Made>();
    if (made.colour >= 0) colours[made.colour].emplace_back(made.key, part.event.member, &part);
  }
  for (auto& [colour, members] : colours) {
    std::sort(members.begin(), members.end());
    for (std::size_t k = 0; k < members.size(); ++k) {
      const Part* part = std::get<2>(members[k]);
      const auto made = part->last<trace::Made>();
      if (part->event.state != Event::returned || made.object == 0 ||
          (made.size == std::ssize(members) && made.member == static_cast<int>(k)))
        continue;
      return Complaint{
          Topic::h3, part,
          fmt::format("rank {} became rank {} of {}, but colours and keys make it {} of {}",
                      part->rank, made.member, made.size, k, members.size())};
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_checkable(const Meeting& meeting) {
  const Event& model = meeting.event();
  const bool reduces = trace::is_reduction(model.call);
  bool any_output = false;
  for (const Part& part : meeting.parts) {
    const Event& e = part.event;
    if (e.state == Event::failed || e.has(Event::input_changed)) return false;
    if (e.call == call_comm_split) continue;
    if (!e.has(Event::has_input) || (reduces && e.sent_element != model.sent_element)) return false;
    any_output = any_output || e.has(Event::has_output);
  }
  return meeting.is_whole() && (any_output || model.call == call_comm_split) &&
         (!reduces || (model.op != op_user && trace::element_of(model.sent_element) != nullptr));
}

std::optional<Complaint> check_results(const Meeting& meeting) {
  const Event& model = meeting.event();
  if (model.call == call_comm_split) return check_split(meeting);
  if (!trace::is_reduction(model.call)) return check_moved(meeting);
  auto complaint = check_reduction(meeting);
  if (model.call != call_allreduce || model.sent <= trace::kept_whole ||
      (complaint && complaint->topic == Topic::h3))
    return complaint;
  const auto difference = compare_digests(meeting);
  return difference ? difference : complaint;
}

}  // namespace mpirepro
