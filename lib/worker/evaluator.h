// Evaluates a plan's expressions on one rank: singly, or for a run of elements at once.
#pragma once

#include <array>
#include <vector>

#include "model/plan.h"

namespace mpirepro {

/// A run is a batch of consecutive elements. One walk of the expression serves the whole run.
inline constexpr std::int64_t run_length = 128;
using Run = std::array<std::int64_t, run_length>;

/// Reads a stored number. Data is always whole, so a float's fraction is dropped.
std::int64_t load_integer(const std::byte* at, const Scalar& type);

/// Calls `use` with a value of the C++ type that stores `type`.
template <typename Use>
decltype(auto) with_type(const Scalar& type, Use&& use) {
  const bool is_signed = type.form == Scalar::Form::signed_integer;
  if (type.form == Scalar::Form::floating) {
    return type.bytes == sizeof(float)    ? use(0.0F)
           : type.bytes == sizeof(double) ? use(0.0)
                                          : use(0.0L);
  }
  switch (type.bytes) {
    case 1: return is_signed ? use(std::int8_t{}) : use(std::uint8_t{});
    case 2: return is_signed ? use(std::int16_t{}) : use(std::uint16_t{});
    case 4: return is_signed ? use(std::int32_t{}) : use(std::uint32_t{});
    default: return is_signed ? use(std::int64_t{}) : use(std::uint64_t{});
  }
}

class Evaluator {
 public:
  /// The plan's handle buffers must have been given their element size.
  explicit Evaluator(const plan::Plan& plan) : plan_(plan), slots_(plan.variables.size()) {}

  std::int64_t& operator[](plan::Id variable) { return slots_[static_cast<std::size_t>(variable)]; }
  [[nodiscard]] std::byte* pointer(plan::Id buffer) const {
    return reinterpret_cast<std::byte*>(slots_[static_cast<std::size_t>(buffer)]);
  }

  std::int64_t value(const Expr& expr) {
    return expr.kind == Expr::Kind::number     ? expr.value
           : expr.kind == Expr::Kind::variable ? (*this)[expr.value]
                                               : value_of_compound(expr);
  }
  /// The indices and values of the loop's elements from `first`, `length` of them.
  void run(const plan::ElementLoop& loop, std::int64_t first, std::size_t length, Run& indices,
           Run& values);

 private:
  std::int64_t value_of_compound(const Expr& expr);
  /// Evaluates `expr` for the run. False when it is the same throughout; then only `out[0]` is set.
  bool vary(const Expr& expr, Run& out);
  /// The same, but always sets the whole run.
  void spread(const Expr& expr, Run& out);
  bool vary_binary(const Expr& expr, Run& out);
  bool vary_choice(const Expr& expr, Run& out);
  void fold_run(const plan::Fold& fold, Run& result);

  const plan::Plan& plan_;
  std::vector<std::int64_t> slots_;
  std::size_t length_ = 0;
  std::vector<std::pair<plan::Id, const Run*>> varying_;  ///< what differs within the run
};

}  // namespace mpirepro
