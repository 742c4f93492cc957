// Interval arithmetic: what values an expression can take, and whether it is defined throughout.
#pragma once

#include "case/expr.h"

namespace mpirepro {

struct Interval {
  std::int64_t low = 0;
  std::int64_t high = 0;

  Interval() = default;
  Interval(std::int64_t point) : low(point), high(point) {}
  Interval(std::int64_t low_, std::int64_t high_) : low(low_), high(high_) {}
  [[nodiscard]] bool is_point() const { return low == high; }
  [[nodiscard]] bool holds(Interval other) const { return low <= other.low && other.high <= high; }
};

/// Gives the range of a symbol, or of a plan's variable or buffer element.
using LeafRanges = std::function<Interval(const Expr&)>;

/// A range that holds every value of `expr`; exact when each leaf is a point. Empty when the
/// expression may divide by zero, pass 64 bits or index a table with a negative number.
std::optional<Interval> bounds(const Expr& expr, const LeafRanges& leaves);

/// The ranges of a case's symbols at one step.
struct SymbolRanges {
  Interval rank = 0;
  Interval size = 1;
  Interval peer = 0;
  Interval world = 0;
  Interval i = 0;
  Interval iter = 0;
};

std::optional<Interval> symbol_bounds(const Expr& expr, const SymbolRanges& ranges);

/// The value on one rank of a communicator, if it is defined there.
std::optional<std::int64_t> value_at(const Expr& expr, int rank, int size, int peer = 0);

}  // namespace mpirepro
