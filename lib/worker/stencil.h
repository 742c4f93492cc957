// Most data repeats along its buffer and from iteration to iteration. A stencil works out one
// period of a sweep and keeps it, so that filling and checking are memcpy and memcmp.
#pragma once

#include "worker/evaluator.h"

namespace mpirepro {

class Stencil {
 public:
  /// `bytes` of the buffer from `offset` hold `pattern`, again and again.
  struct Tile {
    std::size_t offset = 0, bytes = 0;
    std::vector<std::byte> pattern = {};
  };

  Stencil(const plan::Plan& plan, const plan::Sweep& sweep);

  /// For the variables' present values. Null if the sweep has no short period, or has gaps.
  /// `spare_bytes` is what all stencils may still keep.
  const Tile* tile(Evaluator& values, std::size_t& spare_bytes);
  /// Whether the elements are adjacent, and each exceeds the last by the same amount.
  [[nodiscard]] bool is_ramp() const { return is_ramp_; }

 private:
  static constexpr std::size_t most_inputs = 4;
  using Key = std::array<std::int64_t, most_inputs>;
  struct Input {
    plan::Id variable;
    std::int64_t period;  ///< 0 for none
  };
  struct Entry {
    Key key = {};
    bool is_made = false, is_usable = false;
    Tile tile = {};
  };

  bool make(Evaluator& values, Tile& tile) const;

  const plan::Plan& plan_;
  const plan::Sweep& sweep_;
  std::vector<Input> inputs_;
  std::int64_t period_ = 0;  ///< along the buffer
  bool is_ramp_ = false;
  std::vector<Entry> entries_;  ///< none if it can have no tile; else a power of two
};

}  // namespace mpirepro
