#include "watch/payload.h"

#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

namespace mpirepro::watch {
namespace {

using trace::Event;
using trace::mix;

std::int64_t entry(const void* array, bool is_wide, int k) {
  return is_wide ? static_cast<const std::int64_t*>(array)[k] : static_cast<const int*>(array)[k];
}

std::int64_t count_of(const Blocks& blocks, int k) {
  const WatchSide& side = blocks.side;
  return side.counts != nullptr ? entry(side.counts, blocks.is_wide, k) : side.count;
}

std::int64_t displacement_of(const Blocks& blocks, int k) {
  const WatchSide& side = blocks.side;
  return side.displs != nullptr ? entry(side.displs, blocks.is_wide, k) : k * side.count;
}

const char* start_of(const Blocks& blocks, int k) {
  const auto* buffer = static_cast<const char*>(blocks.side.buffer);
  return buffer == nullptr ? nullptr : buffer + displacement_of(blocks, k) * blocks.type.extent;
}

std::uint64_t bytes_of(const Blocks& blocks, int k) {
  return static_cast<std::uint64_t>(count_of(blocks, k) * blocks.type.size);
}

std::uint64_t tag_of(const Blocks& blocks, int k) {
  return blocks.tag + static_cast<std::uint64_t>(k) * blocks.tag_step;
}

Blocks every_block(Blocks blocks, int number, std::uint64_t tag = 0, std::uint64_t step = 1) {
  blocks.number = number;
  blocks.tag = tag;
  blocks.tag_step = step;
  return blocks;
}

Blocks one_block(Blocks blocks, int k, int tag) {
  blocks.side = {start_of(blocks, k), count_of(blocks, k)};
  return every_block(blocks, 1, static_cast<std::uint64_t>(tag));
}

std::uint64_t shape_of(const Blocks& blocks) {
  if (blocks.number == 0) return 0;
  if (blocks.side.counts == nullptr) return bytes_of(blocks, 0);
  std::uint64_t sum = 0;
  for (int k = 0; k < blocks.number; ++k) sum += mix(bytes_of(blocks, k), tag_of(blocks, k));
  return sum;
}

std::uint64_t word_at(const char* data, std::size_t bytes = 8) {
  std::uint64_t word = 0;
  std::memcpy(&word, data, bytes);
  return word;
}

std::uint64_t digest_bytes(const char* data, std::size_t bytes, std::uint64_t digest) {
  constexpr std::size_t word = 8;
  constexpr std::size_t lanes = 8;
  std::size_t at = 0;
  if (bytes >= lanes * word) {
    std::array<std::uint64_t, lanes> lane = {};
    for (; at + lanes * word <= bytes; at += lanes * word) {
#pragma GCC unroll 8
      for (std::size_t k = 0; k < lanes; ++k) {
        const std::uint64_t x = (lane[k] + word_at(data + at + k * word)) * 0x9e3779b97f4a7c15U;
        lane[k] = x ^ (x >> 32U);
      }
    }
    for (const std::uint64_t value : lane) digest = mix(digest, value);
  }
  for (; at + word <= bytes; at += word) digest = mix(digest, word_at(data + at));
  return mix(digest, at < bytes ? word_at(data + at, bytes - at) : 0);
}

std::optional<std::uint64_t> digest_of(const Blocks& blocks, Packer pack) {
  std::uint64_t sum = 0;
  for (int k = 0; k < blocks.number; ++k) {
    const std::size_t bytes = bytes_of(blocks, k);
    const char* data = start_of(blocks, k);
    if (bytes > 0 && (data == nullptr || count_of(blocks, k) < 0)) return std::nullopt;
    if (bytes == 0 || blocks.type.layout >= layout_contiguous) {
      sum += digest_bytes(data, bytes, mix(bytes, tag_of(blocks, k)));
      continue;
    }
    std::array<char, 4096> packed;
    if (blocks.type.layout == layout_opaque || bytes > packed.size() ||
        pack(data, static_cast<int>(count_of(blocks, k)), blocks.type.handle, packed.data(),
             packed.size()) != static_cast<int>(bytes))
      return std::nullopt;
    sum += digest_bytes(packed.data(), bytes, mix(bytes, tag_of(blocks, k)));
  }
  return sum;
}

/// Blocks that a program receives into each other prove nothing against the library.
bool may_overlap(const Blocks& blocks) {
  constexpr int most_compared_in_pairs = 256;
  if (blocks.side.displs == nullptr) return false;
  const auto before = [&](int a, int b) {
    return displacement_of(blocks, a) + count_of(blocks, a) <= displacement_of(blocks, b);
  };
  bool ascends = true;
  for (int k = 1; k < blocks.number; ++k) ascends = ascends && before(k - 1, k);
  if (ascends || blocks.number > most_compared_in_pairs) return !ascends;
  for (int a = 0; a < blocks.number; ++a) {
    for (int b = 0; b < a && count_of(blocks, a) > 0; ++b) {
      if (count_of(blocks, b) > 0 && !before(a, b) && !before(b, a)) return true;
    }
  }
  return false;
}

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

template <typename Number>
Number number_at(const Blocks& block, std::size_t k) {
  Number number;
  std::memcpy(&number, static_cast<const char*>(block.side.buffer) + k * sizeof number,
              sizeof number);
  return number;
}

/// Calls `use` with an unsigned number as wide as the block's elements.
template <typename Use>
std::uint64_t with_width(const Blocks& block, const Use& use) {
  return block.type.size == 1   ? use(std::uint8_t{})
         : block.type.size == 2 ? use(std::uint16_t{})
         : block.type.size == 4 ? use(std::uint32_t{})
                                : use(std::uint64_t{});
}

std::size_t length_of(const Blocks& block) { return static_cast<std::size_t>(block.side.count); }

bool is_boolean(const Blocks& block) {
  return block.type.size > 8 || with_width(block, [&](auto bits) {
                                  for (std::size_t k = 0; k < length_of(block); ++k)
                                    bits |= number_at<decltype(bits)>(block, k);
                                  return bits;
                                }) <= 1;
}

std::uint64_t digest_of_truths(const Blocks& block) {
  return with_width(block, [&](auto zero) {
    std::uint64_t digest = 0;
    std::array<char, 1024> truths;
    for (std::size_t first = 0; first < length_of(block); first += truths.size()) {
      const std::size_t length = std::min(truths.size(), length_of(block) - first);
      for (std::size_t k = 0; k < length; ++k)
        truths[k] = number_at<decltype(zero)>(block, first + k) != 0 ? 1 : 0;
      digest = digest_bytes(truths.data(), length, digest);
    }
    return digest;
  });
}

/// In lanes, because each addition waits for the last.
template <typename Float, bool OfMagnitudes>
double total_of(const Blocks& block) {
  std::array<double, 8> lanes = {};
  for (std::size_t first = 0; first < length_of(block); first += lanes.size()) {
    const auto add = [&](std::size_t k) {
      const double x = number_at<Float>(block, first + k);
      lanes[k] += OfMagnitudes ? std::fabs(x) : x;
    };
    if (first + lanes.size() <= length_of(block)) {
      for (std::size_t k = 0; k < lanes.size(); ++k) add(k);
    } else {
      for (std::size_t k = 0; first + k < length_of(block); ++k) add(k);
    }
  }
  return std::accumulate(lanes.begin(), lanes.end(), 0.0);
}

template <bool OfMagnitudes>
double floating_total(const Blocks& block) {
  return block.type.element == element_float ? total_of<float, OfMagnitudes>(block)
                                             : total_of<double, OfMagnitudes>(block);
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
    payload.input_magnitude = floating_total<true>(payload.input);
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
  const trace::Totals totals{payload.input_magnitude, floating_total<false>(payload.output)};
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
