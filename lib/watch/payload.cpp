#include "watch/payload.h"

#include <cstring>

namespace mpirepro::watch {
namespace {

using trace::Event;

void find_reduced_blocks(const Blocks& send, const Blocks& receive, Payload& payload,
                         Event& event) {
  payload.input = one_block(event.has(Event::in_place) ? receive : send, 0, 0);
  payload.output = one_block(receive, 0, 0);
  if (event.call == call_reduce_scatter_block) payload.input.side.count *= event.size;
  if (event.call == call_reduce_scatter) {
    payload.input.side.count = 0;
    for (int k = 0; k < event.size; ++k) payload.input.side.count += count_of(receive, k);
    payload.output.side.count = count_of(receive, event.member);
  }
  if ((event.call == call_reduce && event.member != event.root) ||
      (event.call == call_exscan && event.member == 0))
    payload.output.number = 0;
}

/// Touches only the arguments that MPI says are significant on this rank.
void find_blocks(const Blocks& send, const Blocks& receive, Payload& payload, Event& event) {
  constexpr std::uint64_t row = std::uint64_t{1} << 32U;
  const int me = event.member;
  const bool is_root = me == event.root;
  const bool in_place = event.has(Event::in_place);
  payload.input.number = payload.output.number = 0;
  switch (event.call) {
    case call_barrier: break;
    case call_bcast:
      payload.output = one_block(receive, 0, 0);
      if (is_root) payload.input = payload.output;
      break;
    case call_gather:
    case call_gatherv:
    case call_allgather:
    case call_allgatherv:
      if (is_root || event.call >= call_allgather)
        payload.output = every_block(receive, event.size);
      payload.input = in_place && payload.output.number > 0 ? one_block(receive, me, me)
                                                            : one_block(send, 0, me);
      break;
    case call_scatter:
    case call_scatterv:
      if (is_root) payload.input = every_block(send, event.size);
      payload.output = in_place && is_root ? one_block(send, me, me) : one_block(receive, 0, me);
      break;
    case call_alltoall:
    case call_alltoallv:
    case call_alltoallw:
      payload.input =
          every_block(in_place ? receive : send, event.size, static_cast<std::uint64_t>(me) * row);
      payload.output = every_block(receive, event.size, static_cast<std::uint64_t>(me), row);
      break;
    default: find_reduced_blocks(send, receive, payload, event);
  }
}

std::uint16_t kept_of(std::uint64_t bytes) {
  return static_cast<std::uint16_t>(bytes <= trace::kept_whole ? bytes : trace::kept_start);
}

bool has_totals(const Event& event) {
  return event.call == call_allreduce && event.sent > trace::kept_whole &&
         (event.sent_element == element_float || event.sent_element == element_double);
}

bool is_readable(const Blocks& block) {
  return block.type.layout == layout_predefined && block.side.count >= 0 &&
         (block.side.buffer != nullptr || block.side.count == 0);
}

const void* take_reduced_input(Payload& payload, Event& event) {
  if (!is_readable(payload.input) || event.op == op_user) return nullptr;
  event.flags |= Event::has_input;
  event.kept_in = kept_of(event.sent);
  event.kept_out = kept_of(event.received);
  if (trace::is_logical(event.op) && !is_boolean(payload.input)) event.flags |= Event::not_boolean;
  if (has_totals(event)) {
    payload.input_magnitude = magnitude_of(payload.input);
    event.kept_out += sizeof(trace::Totals);
  }
  return payload.input.side.buffer;
}

const void* take_moved_input(const Payload& payload, Event& event) {
  const Blocks& input = payload.input;
  const auto digest = digest_of(input, payload.pack);
  if (!digest) return nullptr;
  event.flags |= Event::has_input;
  event.input = *digest;
  if (input.number == 0 || input.side.counts != nullptr || input.type.layout < layout_contiguous)
    return nullptr;
  event.kept_in = kept_of(event.sent * static_cast<std::uint64_t>(input.number));
  return input.side.buffer;
}

void take_reduced_output(const Payload& payload, Event& event, char* kept) {
  if (!event.has(Event::has_input) || payload.output.number == 0 || !is_readable(payload.output))
    return;
  event.flags |= Event::has_output;
  copy_kept(kept, payload.output.side.buffer, kept_of(event.received));
  if (event.call != call_allreduce || event.received <= trace::kept_whole) return;
  event.output = trace::is_logical(event.op) ? digest_of_truths(payload.output)
                                             : digest_of(payload.output, payload.pack).value_or(0);
  if (!has_totals(event)) return;
  const trace::Totals totals{payload.input_magnitude, sum_of(payload.output)};
  std::memcpy(kept + trace::kept_start, &totals, sizeof totals);
}

/// By the time that a nonblocking call completes, its arrays and datatypes may be gone.
bool outlives_call(const Blocks& blocks) {
  return blocks.number == 0 ||
         (blocks.side.counts == nullptr && blocks.type.layout >= layout_contiguous);
}

}  // namespace

void describe(const WatchCollective& collective, const WatchType& sent, const WatchType& received,
              Payload& payload, Event& event) {
  const bool is_wide = collective.is_wide != 0;
  find_blocks({collective.send, sent, 0, is_wide}, {collective.receive, received, 0, is_wide},
              payload, event);
  for (const Blocks* blocks : {&payload.input, &payload.output}) {
    if (blocks->number == 0) continue;
    if (blocks->type.size < 0) return;
    if (blocks->type.layout == layout_scattered || blocks->type.layout == layout_contiguous)
      event.flags |= Event::derived_type;
    (blocks == &payload.input ? event.sent_element : event.received_element) =
        static_cast<std::uint8_t>(blocks->type.element);
  }
  event.flags |= Event::sized;
  event.sent = shape_of(payload.input);
  event.received = shape_of(payload.output);
  if (event.call == call_reduce_scatter)
    event.input = shape_of(every_block({collective.receive, received, 0, is_wide}, event.size));
}

const void* take_input(Payload& payload, Event& event) {
  if (payload.pack == nullptr || !event.has(Event::sized)) return nullptr;
  if (event.has(Event::nonblocking) && outlives_call(payload.input))
    payload.first_digest = digest_of(payload.input, payload.pack).value_or(0);
  if (trace::is_reduction(event.call)) return take_reduced_input(payload, event);
  const void* kept = take_moved_input(payload, event);
  // What the recorder needs most of this call is its counts.
  const std::size_t counts = static_cast<std::size_t>(event.size) * (payload.input.is_wide ? 8 : 4);
  if (event.call != call_alltoallv || counts > trace::kept_whole ||
      payload.input.type.layout != layout_predefined)
    return kept;
  event.kept_in = static_cast<std::uint16_t>(counts);
  return payload.input.side.counts;
}

void take_output(const Payload& payload, Event& event, char* kept) {
  if (payload.pack == nullptr || !event.has(Event::sized)) return;
  if (event.has(Event::nonblocking)) {
    if (!event.has(Event::in_place) && outlives_call(payload.input) &&
        digest_of(payload.input, payload.pack).value_or(0) != payload.first_digest)
      event.flags |= Event::input_changed;
    if (!outlives_call(payload.output)) return;
  }
  if (trace::is_reduction(event.call)) return take_reduced_output(payload, event, kept);
  if (payload.output.number > 0 && may_overlap(payload.output)) return;
  if (const auto digest = digest_of(payload.output, payload.pack)) {
    event.flags |= Event::has_output;
    event.output = *digest;
  }
}

}  // namespace mpirepro::watch
