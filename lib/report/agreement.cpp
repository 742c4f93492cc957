// MPI 4.0, section 6.1: all ranks make the same collective calls in the same order, and what is
// sent matches what is received exactly.
#include <fmt/core.h>

#include "report/checks.h"

namespace mpirepro {
namespace {

using trace::Event;
using trace::Meeting;
using trace::Part;

/// One side of a part, where it has a single count.
struct Amount {
  const Part* part;
  const char* verb;
  std::uint64_t bytes;
  const Element* element;

  [[nodiscard]] std::string text() const {
    const auto each = static_cast<std::uint64_t>(element != nullptr ? element->bytes : 0);
    return fmt::format("rank {} {} {}", part->rank, verb,
                       each > 0 && bytes % each == 0
                           ? fmt::format("{} {}", bytes / each, element->mpi_name)
                           : fmt::format("{} bytes", bytes));
  }
};

bool receives(const Event& e) {
  return e.member == e.root || (e.call != call_gather && e.call != call_gatherv);
}

bool sends(const Event& e) {
  return e.member == e.root ||
         (e.call != call_bcast && e.call != call_scatter && e.call != call_scatterv);
}

bool has_counts(unsigned call, bool received) {
  return call == call_alltoallv ||
         (received ? call == call_gatherv || call == call_allgatherv : call == call_scatterv);
}

/// Only a difference that changes the data's meaning counts: programs mix MPI_INT and MPI_INT32_T,
/// or MPI_BYTE and anything, with no harm.
bool clash(const Amount& a, const Amount& b, bool reduces) {
  constexpr unsigned numbers =
      type_group::integer | type_group::floating | type_group::multi_language;
  if (a.bytes == 0 || b.bytes == 0 || a.element == nullptr || b.element == nullptr ||
      (a.element->group & numbers) == 0 || (b.element->group & numbers) == 0)
    return false;
  const Scalar& x = a.element->scalar();
  const Scalar& y = b.element->scalar();
  const bool one_is_floating = x.form == Scalar::Form::floating || y.form == Scalar::Form::floating;
  return x.bytes != y.bytes || (x.form != y.form && (reduces || one_is_floating));
}

std::optional<Complaint> check_amounts(const Meeting& meeting) {
  const unsigned call = meeting.event().call;
  const bool reduces = trace::is_reduction(call);
  const bool varies = has_counts(call, true) || has_counts(call, false);
  std::optional<Amount> first;
  std::optional<Complaint> complaint;
  const auto add = [&](const Amount& amount) {
    if (!first || (varies && first->bytes == 0)) first = amount;
    if (!complaint && ((!varies && amount.bytes != first->bytes) || clash(amount, *first, reduces)))
      complaint = {Topic::mismatch, amount.part,
                   fmt::format("{}, but {}", amount.text(), first->text())};
  };
  for (const Part& part : meeting.parts) {
    const Event& e = part.event;
    if (!e.has(Event::sized)) continue;
    if (sends(e) && !has_counts(call, false))
      add({&part, "sends", e.sent, trace::element_of(e.sent_element)});
    if (receives(e) && !has_counts(call, true) && !reduces)
      add({&part, "expects", e.received, trace::element_of(e.received_element)});
  }
  return complaint;
}

/// An array of counts is known only as a sum over its blocks, which the other side can make too.
std::optional<Complaint> check_counts(const Meeting& meeting) {
  const unsigned call = meeting.event().call;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  for (const Part& part : meeting.parts) {
    const Event& e = part.event;
    if (!e.has(Event::sized)) return std::nullopt;
    const auto member = static_cast<std::uint64_t>(e.member);
    sent += has_counts(call, false) ? e.sent : trace::mix(e.sent, member);
    received += has_counts(call, true) ? e.received : trace::mix(e.received, member);
  }
  for (const Part& part : meeting.parts) {
    const Event& e = part.event;
    if (call == call_alltoallv && sent != received)
      return Complaint{Topic::mismatch, &part,
                       "the counts that are sent are not those that are expected"};
    if ((call == call_scatterv && sends(e) && e.sent != received) ||
        ((call == call_gatherv || call == call_allgatherv) && receives(e) && e.received != sent) ||
        (call == call_reduce_scatter && e.input != meeting.event().input)) {
      return Complaint{Topic::mismatch, &part,
                       fmt::format("rank {}'s counts are not those of the other ranks", part.rank)};
    }
  }
  return std::nullopt;
}

std::string_view shown_op(unsigned op) {
  return op == op_user ? "a user operation" : find_reduction(trace::op_name(op)).mpi_name;
}

}  // namespace

std::optional<Complaint> check_agreement(const Meeting& meeting) {
  const Part& first = meeting.parts[0];
  const Event& model = first.event;
  for (const Part& part : meeting.parts) {
    const Event& e = part.event;
    if (e.call != model.call || e.has(Event::nonblocking) != model.has(Event::nonblocking))
      return Complaint{Topic::order, &first, "", &part};
    if (e.root != model.root) {
      return Complaint{Topic::mismatch, &part,
                       fmt::format("rank {} names root {}, but rank {} root {}", part.rank, e.root,
                                   first.rank, model.root)};
    }
    if (e.op != model.op) {
      return Complaint{Topic::mismatch, &part,
                       fmt::format("rank {} uses {}, but rank {} {}", part.rank, shown_op(e.op),
                                   first.rank, shown_op(model.op))};
    }
  }
  if (!trace::is_collective(model.call)) return std::nullopt;
  if (auto complaint = check_amounts(meeting)) return complaint;
  return meeting.is_whole() ? check_counts(meeting) : std::nullopt;
}

}  // namespace mpirepro
