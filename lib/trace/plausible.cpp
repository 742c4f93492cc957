// Rejects an event, of either format, that would make the checks read out of bounds.
#include "trace/decoder.h"
#include "trace/sample.h"

namespace mpirepro::trace {
namespace {

bool is_plausible_reduction(const Event& event) {
  const auto& [sent, received] = event.data;
  if (!event.has(Event::has_input) || sent.bytes == 0) return true;
  const api::Element& element = api::elements()[event.sent_element];
  if (event.op == api::Op::user || !api::allows(event.op, element) ||
      element.first.form == api::Number::Form::quadruple || sent.bytes % element.bytes() != 0 ||
      received.bytes % element.bytes() != 0 || received.bytes > sent.bytes)
    return false;
  if (event.has(Event::start_only)) return event.kept_in >= element.bytes();
  const bool has_output = event.has(Event::receives | Event::has_output);
  return event.kept_in == (event.has(Event::sends) ? kept_of_vector(event, sent.bytes) : 0) &&
         (!has_output || event.kept_out == kept_of_vector(event, received.bytes)) &&
         (!has_output || event.row().is(api::Collective::reduce_scatter) ||
          received.bytes == sent.bytes) &&
         (event.has(Event::sends | Event::receives) || !event.row().is(api::Collective::allreduce));
}

}  // namespace

bool is_plausible(const Event& event, int world) {
  // A group that holds ranks twice can be larger than the world.
  const auto is_member = [&](int member, int size) {
    return member >= 0 && member < size && size <= 4 * world;
  };
  if (event.object == 0 || event.call > api::calls().size() || event.stage >= Event::stages ||
      static_cast<unsigned>(event.op) >= api::op_count ||
      event.sent_element >= api::elements().size() ||
      event.received_element >= api::elements().size() || !is_member(event.member, event.size) ||
      !is_member(event.first_group, event.size) || event.time < 0)
    return false;
  if (event.stage == Event::remarked)
    return event.remark.rule < Remark::rules && event.remark.role < api::Arg::roles;
  const api::Call& row = event.row();
  if (row.is_sequenced() && event.sequence == 0) return false;
  if (event.has(Event::makes))
    return row.as<api::Message>() == nullptr &&
           (event.made.object == 0 || is_member(event.made.member, event.made.size));
  if (row.as<api::Message>() != nullptr) {
    const bool is_send = event.has(Event::sends);
    return is_send != event.has(Event::receives) && event.peer >= (is_send ? 0 : any) &&
           event.peer < world;
  }
  return !row.is_reduction() || is_plausible_reduction(event);
}

}  // namespace mpirepro::trace
