// Finds an expression of the case format for numbers that were observed.
#pragma once

#include <span>

#include "case/expr.h"

namespace mpirepro::trace {

struct Sample {
  std::array<std::int64_t, static_cast<std::size_t>(Symbol::iter) + 1> at;  ///< by Symbol
  std::int64_t value;

  [[nodiscard]] std::int64_t of(Symbol symbol) const {
    return at.at(static_cast<std::size_t>(symbol));
  }
};

/// A formula where one fits, so that it holds at other rank counts too, and else a table. Empty if
/// the samples contradict each other, or a table would be huge. A table goes by the first of
/// `symbols` that varies.
std::optional<Expr> fit(const std::vector<Sample>& samples, std::span<const Symbol> symbols);

}  // namespace mpirepro::trace
