#include "worker/evaluator.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace mpirepro {
namespace {

using Kind = Expr::Kind;

/// With the operator fixed at compile time, the loop has no branch and vectorises.
template <Kind Op>
void apply_to_run(Run& a, const Run& b, std::size_t length) {
  for (std::size_t k = 0; k < length; ++k) a[k] = apply_operator(Op, a[k], b[k]);
}

}  // namespace

std::int64_t load_integer(const std::byte* at, const Scalar& type) {
  return with_type(type, [&](auto stored) -> std::int64_t {
    std::memcpy(&stored, at, sizeof stored);
    if constexpr (std::is_floating_point_v<decltype(stored)>) {
      if (!(stored > -9e18F && stored < 9e18F)) return -1;
    }
    return static_cast<std::int64_t>(+stored);
  });
}

std::int64_t Evaluator::value(const Expr& expr) {
  switch (expr.kind) {
    case Kind::number: return expr.value;
    case Kind::variable: return (*this)[expr.value];
    case Kind::address: return reinterpret_cast<std::int64_t>(&(*this)[expr.value]);
    case Kind::offset:
      return (*this)[expr.value] + value(expr.args[0]) * plan_.at(expr.value).element.bytes;
    case Kind::load: {
      const Element& element = plan_.at(expr.value).element;
      return load_integer(pointer(expr.value) + value(expr.args[0]) * element.bytes,
                          element.scalar());
    }
    case Kind::index: {
      const auto& table = expr.args[0].args;
      return value(table[static_cast<std::size_t>(value(expr.args[1])) % table.size()]);
    }
    case Kind::negate: return apply_operator(Kind::subtract, 0, value(expr.args[0]));
    case Kind::logical_not: return value(expr.args[0]) == 0 ? 1 : 0;
    case Kind::choose: return value(expr.args[value(expr.args[0]) != 0 ? 1 : 2]);
    default: return apply_operator(expr.kind, value(expr.args[0]), value(expr.args[1]));
  }
}

void Evaluator::spread(const Expr& expr, Run& out) {
  if (!vary(expr, out)) std::fill_n(out.begin(), length_, out[0]);
}

bool Evaluator::vary_binary(const Expr& expr, Run& out) {
  Run right;
  const bool left_varies = vary(expr.args[0], out);
  const bool right_varies = vary(expr.args[1], right);
  if (!left_varies && !right_varies) {
    out[0] = apply_operator(expr.kind, out[0], right[0]);
    return false;
  }
  if (!left_varies) std::fill_n(out.begin(), length_, out[0]);
  if (!right_varies) std::fill_n(right.begin(), length_, right[0]);
  switch (expr.kind) {
    case Kind::add: apply_to_run<Kind::add>(out, right, length_); break;
    case Kind::multiply: apply_to_run<Kind::multiply>(out, right, length_); break;
    case Kind::remainder: apply_to_run<Kind::remainder>(out, right, length_); break;
    default:
      for (std::size_t k = 0; k < length_; ++k)
        out[k] = apply_operator(expr.kind, out[k], right[k]);
  }
  return true;
}

bool Evaluator::vary(const Expr& expr, Run& out) {
  if (expr.kind >= Kind::multiply && expr.kind <= Kind::logical_or) return vary_binary(expr, out);
  if (expr.kind == Kind::variable) {
    for (const auto& [variable, values] : varying_) {
      if (variable != expr.value) continue;
      std::copy_n(values->begin(), length_, out.begin());
      return true;
    }
  }
  if (expr.args.empty() || expr.kind == Kind::load) {  // no load depends on the element
    out[0] = value(expr);
    return false;
  }
  // The rarer operators go element by element.
  for (std::size_t k = 0; k < length_; ++k) {
    for (const auto& [variable, values] : varying_) (*this)[variable] = (*values)[k];
    out[k] = value(expr);
  }
  return true;
}

void Evaluator::fold_run(const plan::Fold& fold, Run& result) {
  Run filter;
  Run term;
  spread(fold.start, result);
  const std::int64_t end = value(fold.to);
  for (std::int64_t r = value(fold.from); r < end; ++r) {
    (*this)[fold.counter] = r;
    spread(fold.filter, filter);
    spread(fold.term, term);
    for (std::size_t k = 0; k < length_; ++k) {
      if (filter[k] != 0) result[k] = combine(fold.kind, fold.type, result[k], term[k]);
    }
  }
}

void Evaluator::run(const plan::Sweep& sweep, std::int64_t first, std::size_t length, Run& indices,
                    Run& values) {
  Run counter;
  std::array<Run, 2> results;
  length_ = length;
  std::iota(counter.begin(), counter.begin() + length, first);
  varying_.assign(1, {sweep.counter, &counter});
  for (std::size_t k = 0; k < sweep.folds.size(); ++k) {
    fold_run(sweep.folds[k], results.at(k));
    varying_.emplace_back(sweep.folds[k].result, &results.at(k));
  }
  spread(sweep.index, indices);
  spread(sweep.value, values);
  varying_.clear();
}

}  // namespace mpirepro
