// The rules of legality for a step's data and its reduction. A result can be checked only if it is
// the same in whatever order a library combines the ranks' values, so no partial result may
// overflow or round. Ranges are first tried for all ranks at once, which is quick but coarse, and
// only if that fails rank by rank.
#include <algorithm>

#include "case/data.h"
#include "case/rules.h"

namespace mpirepro {
namespace {

__extension__ using Total = __int128;

/// The extremes that a reduction can reach on its way, in any order.
class Reach {
 public:
  Reach(Reduction::Kind kind, const Element& element) : kind_(kind), element_(element) {}

  void add(Interval term, std::int64_t times) {
    Total low = term.low;
    Total high = term.high;
    if (element_.scalar().is_uint64() && low < 0) {
      high = high < 0 ? Total{static_cast<std::uint64_t>(term.high)} : Total{UINT64_MAX};
      low = 0;
    }
    const Total magnitude = std::max(-low, high);
    if (kind_ == Reduction::Kind::prod) {
      // Past 2^64 nothing fits, so the product stops growing there.
      for (int k = 0; k < std::min<std::int64_t>(times, 65) && magnitude > 1; ++k) {
        product_ =
            product_ > Total{UINT64_MAX} / magnitude ? Total{UINT64_MAX} + 1 : product_ * magnitude;
      }
    } else if (kind_ == Reduction::Kind::alternate) {
      above_ += magnitude * times;
    } else {
      above_ += std::max<Total>(high, 0) * times;
      below_ += std::min<Total>(low, 0) * times;
    }
  }

  [[nodiscard]] bool fits() const {
    const Total most = element_.scalar().is_uint64() ? Total{UINT64_MAX} : element_.highest;
    return product_ <= most && above_ <= most && below_ >= element_.lowest;
  }

 private:
  Reduction::Kind kind_;
  const Element& element_;
  Total product_ = 1;
  Total above_ = 0;
  Total below_ = 0;
};

/// Calls `use(range, ranks)` for the data of all ranks: all at once, or rank by rank. False if
/// the data may be undefined.
bool each_range(const Check& check, const Expr& data, int size, bool by_rank,
                const std::function<void(Interval, int)>& use) {
  SymbolRanges ranges = data_ranges(check.analysis, check.facts);
  ranges.size = size;
  for (int rank = 0; rank < (by_rank ? size : 1); ++rank) {
    ranges.rank = by_rank ? Interval(rank) : Interval(0, size - 1);
    const auto range = symbol_bounds(data, ranges);
    if (!range) return false;
    use(*range, by_rank ? 1 : size);
  }
  return true;
}

void check_range(const Check& check, std::string_view key) {
  const Element& element = check.facts.type->layout.element;
  const Expr data = data_expression(check.analysis, check.facts, key);
  for (const int size : check.facts.sizes) {
    bool fits = true;
    const auto note = [&](Interval range, int) { fits = fits && element.range().holds(range); };
    if (each_range(check, data, size, false, note) && fits) continue;
    fits = true;
    if (!each_range(check, data, size, true, note)) {
      check.fail({key}, "{} may divide by zero, pass 64 bits or index a table below 0 at size {}",
                 key, size);
    }
    if (!fits) {
      check.fail({key},
                 "{} may not fit type={} ({} to {}) at size {}; use a wider type or a remainder",
                 key, element.name, element.lowest, element.highest, size);
    }
  }
}

void check_overflow(const Check& check) {
  using enum Reduction::Kind;
  const Step& step = check.step;
  const Element& element = check.facts.type->layout.element;
  const auto kind = find_reduction(step.word("op")).kind;
  const bool floating = element.scalar().form == Scalar::Form::floating;
  if (step.flag("overflow")) {
    if (floating || (kind != sum && kind != prod) || find_reduction(step.word("op")).is_user()) {
      check.fail({"overflow"}, "overflow applies only to op=sum and op=prod on integer types");
    }
    return;
  }
  if (kind != sum && kind != prod && kind != alternate) return;
  if (!step.args.contains("data") && !step.args.contains("initial")) return;  // `auto` fits
  const Expr data = data_expression(check.analysis, check.facts, "data");
  for (const int size : check.facts.sizes) {
    const auto fits = [&](bool by_rank) {
      Reach reach(kind, element);
      bool defined =
          each_range(check, data, size, by_rank, [&](Interval r, int n) { reach.add(r, n); });
      if (step.op->find("initial") != nullptr) {
        defined =
            defined && each_range(check, data_expression(check.analysis, check.facts, "initial"),
                                  size, false, [&](Interval r, int) { reach.add(r, 1); });
      }
      return defined && reach.fits();
    };
    if (!fits(false) && !fits(true)) {
      check.fail({"initial", "data"},
                 "op={} of this data over {} ranks may {} type={}; use smaller data{}",
                 step.word("op"), size, floating ? "round in" : "overflow", element.name,
                 floating ? "" : " or a wider type, or add the overflow flag");
    }
  }
}

}  // namespace

void Check::reduction_is_defined() const {
  const Reduction& reduction = find_reduction(step.word("op"));
  const Element& element = facts.type->layout.element;
  if (facts.type->layout.is_seen_as_bytes()) {
    fail({"type"}, "op={} needs a datatype of one kind of element at whole offsets, not type={}",
         reduction.name, facts.type->name);
  }
  if ((reduction.groups & element.group) == 0) {
    const unsigned groups = reduction.groups;
    fail({"op", "type"}, "op={} is not defined for type={}; use {}", reduction.name, element.name,
         groups == type_group::pair             ? "a pair type such as double_int"
         : (groups & type_group::floating) != 0 ? "an integer or floating type"
                                                : "an integer type");
  }
}

void Check::data_is_exact() const {
  for (const Parameter& parameter : step.op->parameters) {
    if (parameter.form == Parameter::Form::data && step.args.contains(parameter.key)) {
      check_range(*this, parameter.key);
    }
  }
  if (step.op->has(trait::reduces)) check_overflow(*this);
}

}  // namespace mpirepro
