// Where a datatype's elements lie in memory. All figures count elements, not bytes.
#pragma once

#include "case/case.h"
#include "case/types.h"

namespace mpirepro {

struct Layout {
  Element element;
  std::int64_t elements = 1;  ///< in one item of the datatype
  std::int64_t lb = 0;
  std::int64_t extent = 1;
  std::int64_t first = 0;   ///< the true lower bound
  std::int64_t end = 1;     ///< the true upper bound
  Expr offset = Symbol::i;  ///< of an item's element `i`
  int depth = 0;

  /// Whether consecutive items fill memory, in order, from offset 0.
  [[nodiscard]] bool dense() const;
  /// The offset of element `k` of an array of items.
  [[nodiscard]] Expr position(const Expr& k) const;
  /// The offsets that `count` items span, by both their bounds and their true bounds.
  [[nodiscard]] Interval span(std::int64_t count) const;
  /// How many items hold the data of `count` items of `from`. An empty datatype is passed once.
  [[nodiscard]] Expr items_for(const Expr& count, const Layout& from) const;
};

/// The layout that a `type` step builds. Throws std::invalid_argument if its elements would
/// overlap, which MPI forbids in a receive buffer.
Layout derive_layout(const Step& step, const Layout* base);

}  // namespace mpirepro
