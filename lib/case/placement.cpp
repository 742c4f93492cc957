// A layout never lists its elements: it holds a formula for the offset of element `i`, and placing
// copies substitutes one formula in another. Overlap is ruled out from the bounds alone where the
// pieces lie apart. Only where they interleave are the offsets listed. Two copies that are `n`
// strides apart then overlap if two offsets differ by `n` strides, so the nearest two offsets with
// the same remainder by the stride tell how many copies fit.
#include "case/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "case/limits.h"

namespace mpirepro::placement {
namespace {

std::string too_large() {
  return fmt::format("the datatype spans more than {} MiB", limits::buffer_bytes >> 20);
}

void require_apart(bool are_apart, const Layout& listed) {
  require(are_apart, listed.elements <= limits::interleaved_elements
                         ? "the blocks overlap, which MPI forbids in a receive buffer"
                         : fmt::format("the blocks may overlap; blocks of more than {} elements "
                                       "may not interleave",
                                       limits::interleaved_elements));
}

std::int64_t offset_of(const Expr& formula, std::int64_t i) {
  if (formula.args.empty()) return formula.is_number() ? formula.value : i;
  const std::int64_t first = offset_of(formula.args[0], i);
  if (formula.kind == Expr::Kind::choose) return offset_of(formula.args[first != 0 ? 1 : 2], i);
  return apply_operator(formula.kind, first, offset_of(formula.args[1], i));
}

/// Ascending, and counted from the true lower bound.
std::vector<std::int64_t> sorted_offsets(const Layout& layout) {
  std::vector<std::int64_t> offsets(static_cast<std::size_t>(layout.elements));
  std::int64_t i = 0;
  for (std::int64_t& offset : offsets) offset = offset_of(layout.offset, i++) - layout.first;
  std::sort(offsets.begin(), offsets.end());
  return offsets;
}

void extend(Signature& signature, const SignatureRun& run) {
  if (!signature.empty() && signature.back().element.name == run.element.name) {
    signature.back().count += run.count;
    return;
  }
  require(std::ssize(signature) < limits::signature_runs,
          fmt::format("a struct's signature may change its type at most {} times",
                      limits::signature_runs));
  signature.push_back(run);
}

/// The shortest sequence of which `signature` is a number of repeats.
Signature shortest_unit(Signature signature) {
  if (signature.size() == 1) return {{signature[0].element, 1}};
  // Where a unit begins and ends with the same type, its repeats share a run. So does the whole,
  // once it is closed to a ring.
  const Signature open = signature;
  const bool is_closed = open.front().element.name == open.back().element.name;
  if (is_closed) {
    signature.front().count += open.back().count;
    signature.pop_back();
  }
  std::ptrdiff_t period = 1;
  while (std::ssize(signature) % period != 0 ||
         !std::equal(signature.begin() + period, signature.end(), signature.begin()))
    ++period;
  Signature unit(open.begin(), open.begin() + period);
  if (is_closed) unit.push_back(open.back());
  return unit;
}

/// For parts that are bytes, or are seen as bytes.
Signature joined_signature(const std::vector<Layout>& parts) {
  const auto is_like_first = [&](const Layout& part) { return same_signature(part, parts[0]); };
  if (std::all_of(parts.begin(), parts.end(), is_like_first)) return parts[0].signature;
  Signature whole;
  for (const Layout& part : parts) {
    Signature unit = {{part.element, 1}};
    if (part.is_seen_as_bytes()) unit = part.signature;
    std::int64_t bytes = 0;
    for (const SignatureRun& run : unit) bytes += run.count * run.element.bytes;
    if (unit.size() == 1) {
      extend(whole, {unit[0].element, part.elements / bytes});
      continue;
    }
    for (std::int64_t done = 0; done < part.elements; done += bytes) {
      for (const SignatureRun& run : unit) extend(whole, run);
    }
  }
  return shortest_unit(std::move(whole));
}

}  // namespace

void require(bool holds, const std::string& cause) {
  if (!holds) throw std::invalid_argument(cause);
}

std::int64_t product(std::int64_t a, std::int64_t b) {
  if (a != 0 && std::abs(b) > limits::buffer_bytes / std::abs(a))
    throw std::invalid_argument(too_large());
  return a * b;
}

void require_within_a_buffer(const Layout& layout) {
  const std::int64_t reach =
      std::max({std::abs(layout.lb), layout.extent, -layout.first, layout.end, layout.elements});
  require(reach <= limits::buffer_bytes / layout.element.bytes, too_large());
}

Layout as_bytes(const Layout& layout) {
  const Element& byte = *find_predefined_type("byte");
  if (layout.element.name == byte.name) return layout;
  const std::int64_t width = layout.element.bytes;
  Layout result = layout;
  result.element = byte;
  result.signature = {{layout.element, 1}};
  for (const auto figure :
       {&Layout::elements, &Layout::lb, &Layout::extent, &Layout::first, &Layout::end})
    result.*figure *= width;
  const Expr i = Symbol::i;
  if (layout.elements == 1) {
    result.offset = i + result.first;
  } else if (layout.offset != i) {
    result.offset = substitute(layout.offset, {{Symbol::i, i / width}}) * width + i % width;
  }
  return result;
}

Layout emptied(Layout base) {
  base.elements = base.lb = base.extent = base.first = base.end = 0;
  base.offset = Symbol::i;
  return base;
}

Layout shifted(Layout layout, std::int64_t by) {
  layout.lb += by;
  if (layout.elements == 0) return layout;
  layout.first += by;
  layout.end += by;
  layout.offset = layout.offset + by;
  return layout;
}

Layout arranged(const Layout& base, std::int64_t items, const Expr& slot, Interval slots,
                std::int64_t unit) {
  if (items == 0) return emptied(base);
  const auto [low, high] = std::minmax({product(slots.low, unit), product(slots.high, unit)});
  Layout layout = base;
  layout.lb += low;
  layout.extent += high - low;
  if (base.elements > 0) {
    layout.elements = product(items, base.elements);
    layout.first += low;
    layout.end += high;
    const Expr i = Symbol::i;
    if (base.offset != i || unit != base.elements || slot != i) {
      const Expr item = items == 1 ? 0 : i / base.elements;
      layout.offset = substitute(slot, {{Symbol::i, item}}) * unit +
                      substitute(base.offset, {{Symbol::i, items == 1 ? i : i % base.elements}});
    }
  }
  require_within_a_buffer(layout);
  return layout;
}

Layout joined(const std::vector<Layout>& parts) {
  const Expr i = Symbol::i;
  Layout whole = parts[0];
  std::int64_t ub = whole.lb + whole.extent;
  std::vector<Interval> pieces = {{whole.first, whole.end - 1}};
  for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
    whole.offset =
        choose(at_least(i, whole.elements),
               substitute(part->offset, {{Symbol::i, i - whole.elements}}), whole.offset);
    require(node_count(whole.offset) <= limits::layout_terms,
            "the struct is too intricate; give it fewer or plainer members");
    whole.elements += part->elements;
    whole.lb = std::min(whole.lb, part->lb);
    ub = std::max(ub, part->lb + part->extent);
    whole.first = std::min(whole.first, part->first);
    whole.end = std::max(whole.end, part->end);
    pieces.emplace_back(part->first, part->end - 1);
  }
  whole.extent = ub - whole.lb;
  whole.signature = joined_signature(parts);
  require_within_a_buffer(whole);
  require_no_overlap(whole, std::move(pieces));
  return whole;
}

std::int64_t most_copies(const Layout& layout, std::int64_t stride) {
  const std::int64_t width = layout.end - layout.first;
  if (stride >= width) return INT64_MAX;
  if (stride == 0 || layout.elements == width || layout.elements > limits::interleaved_elements)
    return 1;
  std::vector<std::int64_t> offsets = sorted_offsets(layout);
  std::stable_sort(offsets.begin(), offsets.end(),
                   [&](std::int64_t a, std::int64_t b) { return a % stride < b % stride; });
  std::int64_t most = INT64_MAX;
  for (std::size_t k = 1; k < offsets.size(); ++k) {
    const std::int64_t distance = offsets[k] - offsets[k - 1];
    if (distance % stride == 0) most = std::min(most, distance / stride);
  }
  return most;
}

void require_room_for(std::int64_t copies, const Layout& layout, std::int64_t stride) {
  require_apart(copies <= 1 || copies <= most_copies(layout, std::abs(stride)), layout);
}

void require_no_overlap(const Layout& layout, std::vector<Interval> pieces) {
  std::sort(pieces.begin(), pieces.end(), [](Interval a, Interval b) { return a.low < b.low; });
  const auto meet = [](Interval a, Interval b) { return a.high >= b.low; };
  if (std::adjacent_find(pieces.begin(), pieces.end(), meet) == pieces.end()) return;
  require_apart(layout.elements <= limits::interleaved_elements, layout);
  const std::vector<std::int64_t> offsets = sorted_offsets(layout);
  require_apart(std::adjacent_find(offsets.begin(), offsets.end()) == offsets.end(), layout);
}

}  // namespace mpirepro::placement
