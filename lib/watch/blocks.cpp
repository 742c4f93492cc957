#include "watch/blocks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace mpirepro::watch {
namespace {

using trace::mix;

std::int64_t entry(const void* array, bool is_wide, int k) {
  return is_wide ? static_cast<const std::int64_t*>(array)[k] : static_cast<const int*>(array)[k];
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

}  // namespace

std::int64_t count_of(const Blocks& blocks, int k) {
  const WatchSide& side = blocks.side;
  return side.counts != nullptr ? entry(side.counts, blocks.is_wide, k) : side.count;
}

Blocks every_block(Blocks blocks, int number, std::uint64_t tag, std::uint64_t step) {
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

double sum_of(const Blocks& block) {
  return block.type.element == element_float ? total_of<float, false>(block)
                                             : total_of<double, false>(block);
}

double magnitude_of(const Blocks& block) {
  return block.type.element == element_float ? total_of<float, true>(block)
                                             : total_of<double, true>(block);
}

}  // namespace mpirepro::watch
