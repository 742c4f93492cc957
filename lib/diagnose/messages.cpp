// Checks a message against the receive that took it. MPI 4.0, sections 3.2.4 and 3.3.1: it must fit
// the buffer, and the datatypes must match.
#include <fmt/format.h>

#include "diagnose/checks.h"
#include "diagnose/naming.h"

namespace mpirepro {

Delivery check_message(const trace::RankEvent& send, const trace::RankEvent& receive) {
  using trace::Event;
  const Event& from = send.event;
  const Event& to = receive.event;
  const trace::Side& sent = from.data.sent;
  const trace::Side& got = to.data.received;
  if (!from.has(Event::sized) || !to.has(Event::sized)) return {};
  const auto complaint = [&](Topic topic, std::string_view but) {
    return Complaint{
        topic, &receive,
        fmt::format("rank {} sends {} {}, but rank {} {}", send.rank,
                    amount_of(sent.bytes, from.sent_element), envelope_of(from), receive.rank, but),
        &send};
  };
  // Unless the receive has been seen to complete, its size is that of the buffer.
  const bool is_measured =
      (to.stage == Event::returned || to.stage == Event::completed) && !to.has(Event::unmeasured);
  const bool is_packed = ((from.flags ^ to.flags) & Event::packed) != 0;
  if (sent.bytes > got.bytes && (!is_measured || to.has(Event::filled))) {
    if (is_packed) return {};
    // A program may ask for the error, and handle it.
    return {true, complaint(to.has(Event::failed) ? Topic::error_code : Topic::message_mismatch,
                            "has room for only " + amount_of(got.bytes, to.received_element))};
  }
  if (to.row().has(api::Arg::partitions) && sent.bytes != got.bytes)
    return {true, complaint(Topic::message_mismatch,
                            "expects " + amount_of(got.bytes, to.received_element))};
  if (sent.bytes == got.bytes && sent.signature != got.signature &&
      sent.signature != trace::untyped && got.signature != trace::untyped)
    return {true, complaint(Topic::message_mismatch,
                            "takes that as " + amount_of(got.bytes, to.received_element))};
  if (!from.has(Event::has_input) || !to.has(Event::has_output) ||
      (!is_measured && sent.bytes != got.bytes))
    return {};
  if (sent.bytes == got.bytes && sent.digest == got.digest) return {true};
  return weigh(complaint(Topic::h3, sent.bytes == got.bytes
                                        ? "received other data"
                                        : "received " + amount_of(got.bytes, to.received_element)),
               from.flags | to.flags, from.flags & to.flags);
}

}  // namespace mpirepro
