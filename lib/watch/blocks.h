// The blocks of a collective's buffer: where they lie, and what they hold.
#pragma once

#include <optional>

#include "trace/format.h"
#include "watch/core.h"

namespace mpirepro::watch {

/// Blocks of one buffer. Block k's digest is seeded with `tag + k * tag_step`, which its sender
/// and its receiver both know.
struct Blocks {
  WatchSide side;
  WatchType type;  ///< its `size` is -1 if it is unknown
  int number;
  bool is_wide;
  std::uint64_t tag, tag_step;
};

using Packer = decltype(WatchLibrary::pack);

std::int64_t count_of(const Blocks& blocks, int k);
Blocks every_block(Blocks blocks, int number, std::uint64_t tag = 0, std::uint64_t step = 1);
Blocks one_block(Blocks blocks, int k, int tag);
/// As `Event::sent`.
std::uint64_t shape_of(const Blocks& blocks);
/// Blocks that a program receives into each other prove nothing against the library.
bool may_overlap(const Blocks& blocks);
/// Empty if they cannot be read, or have padding.
std::optional<std::uint64_t> digest_of(const Blocks& blocks, Packer pack);

/// These are for one block of a predefined type.
bool is_boolean(const Blocks& block);
std::uint64_t digest_of_truths(const Blocks& block);
double sum_of(const Blocks& block);
double magnitude_of(const Blocks& block);

}  // namespace mpirepro::watch
