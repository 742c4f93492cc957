#include "case/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "case/limits.h"

namespace mpirepro {
namespace {

void require(bool holds, const std::string& cause) {
  if (!holds) throw std::invalid_argument(cause);
}

/// `items` copies of `base`, where copy `i` is `slot` extents from the origin.
Layout arrange(const Layout& base, std::int64_t items, const Expr& slot, Interval slots) {
  Layout layout{base.element, 0, 0, 0, 0, 0, Symbol::i, base.depth + 1};
  if (items == 0) return layout;
  const std::int64_t most = limits::buffer_bytes / base.element.bytes / base.extent;
  require(std::max(-slots.low, slots.high) < most && items <= most,
          fmt::format("the datatype spans more than {} MiB", limits::buffer_bytes >> 20));
  layout.elements = items * base.elements;
  layout.lb = slots.low * base.extent + base.lb;
  layout.extent = (slots.high - slots.low + 1) * base.extent;
  layout.first = slots.low * base.extent + base.first;
  layout.end = slots.high * base.extent + base.end;
  const Expr i = Symbol::i;
  if (!base.dense() || slot != i) {
    const Expr item = items == 1 ? 0 : i / base.elements;
    layout.offset = substitute(slot, {{Symbol::i, item}}) * base.extent +
                    substitute(base.offset, {{Symbol::i, items == 1 ? i : i % base.elements}});
  }
  return layout;
}

Layout vector_layout(const Step& step, const Layout& base) {
  const std::int64_t count = step.number("count");
  const std::int64_t length = step.number("length");
  const std::int64_t stride = step.number("stride");
  require(count <= 1 || std::abs(stride) >= length,
          fmt::format("blocks of length={} overlap at stride={}", length, stride));
  const Expr i = Symbol::i;
  const std::int64_t last = (count - 1) * stride;
  return arrange(base, count * length,
                 count == 1 || stride == length ? i : i / length * stride + i % length,
                 {std::min<std::int64_t>(0, last), std::max<std::int64_t>(0, last) + length - 1});
}

Layout indexed_layout(const Step& step, const Layout& base) {
  const auto& lengths = step.expr("lengths").args;
  const auto& displs = step.expr("displs").args;
  require(lengths.size() == displs.size(), "lengths and displs must have as many entries");
  std::vector<Interval> blocks;
  std::vector<std::int64_t> starts;
  std::int64_t items = 0;
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    require(lengths[k].is_number() && Interval(0, limits::buffer_bytes).holds(lengths[k].value) &&
                displs[k].is_number() &&
                Interval(-limits::buffer_bytes, limits::buffer_bytes).holds(displs[k].value),
            "lengths and displs must be plain numbers within 2^30, and no length negative");
    if (lengths[k].is(0)) continue;
    const Interval block(displs[k].value, displs[k].value + lengths[k].value - 1);
    for (const Interval& other : blocks) {
      require(block.high < other.low || other.high < block.low, "the blocks overlap");
    }
    blocks.push_back(block);
    starts.push_back(items);
    items += lengths[k].value;
  }
  const Expr i = Symbol::i;
  Expr slot = 0;
  Interval slots = blocks.empty() ? 0 : blocks[0];
  for (std::size_t k = 0; k < blocks.size(); ++k) {
    const Expr here = i + (blocks[k].low - starts[k]);
    slot = k == 0 ? here : choose(at_least(i, starts[k]), here, slot);
    slots = {std::min(slots.low, blocks[k].low), std::max(slots.high, blocks[k].high)};
  }
  return arrange(base, items, slot, slots);
}

Layout struct_layout(const Step& step) {
  std::vector<const Element*> members;
  std::istringstream names{std::string(step.word("members"))};
  for (std::string name; std::getline(names, name, ',');) {
    const Element* member = find_predefined_type(name);
    require(member != nullptr && (member->group & type_group::scalar) != 0,
            fmt::format("a member must be a predefined type of one number, not '{}'", name));
    members.push_back(member);
  }
  require(members.size() <= 26, "a struct may have at most 26 members");
  return {.element = struct_of(members), .depth = 1};
}

}  // namespace

bool Layout::dense() const { return extent == elements && offset == Symbol::i; }

Expr Layout::position(const Expr& k) const {
  if (dense() || elements == 0) return k;
  return k / elements * extent + substitute(offset, {{Symbol::i, k % elements}});
}

Interval Layout::span(std::int64_t count) const {
  if (count == 0 || elements == 0) return {0, -1};
  return {std::min(first, lb), (count - 1) * extent + std::max(end, lb + extent) - 1};
}

Expr Layout::items_for(const Expr& count, const Layout& from) const {
  if (elements == from.elements) return count;
  if (elements == 0) return 1;
  if (from.elements % elements == 0) return count * (from.elements / elements);
  return count * from.elements / elements;
}

Layout derive_layout(const Step& step, const Layout* base) {
  if (step.is("struct")) return struct_layout(step);
  require(base->elements > 0,
          fmt::format("{} is empty, so no datatype can be built on it", step.subject));
  require(base->depth < limits::datatype_depth,
          fmt::format("datatypes may nest at most {} deep", limits::datatype_depth));
  if (step.is("contiguous")) {
    return arrange(*base, step.number("count"), Symbol::i, {0, step.number("count") - 1});
  }
  if (step.is("vector")) return vector_layout(step, *base);
  if (step.is("indexed")) return indexed_layout(step, *base);
  Layout resized = *base;
  resized.depth += 1;
  resized.lb = step.number("lb");
  resized.extent = step.number("extent");
  require(resized.extent >= base->end - base->first,
          fmt::format("items overlap at extent={}; the data spans {} elements", resized.extent,
                      base->end - base->first));
  require(
      std::max(std::abs(resized.lb), resized.extent) * base->element.bytes <= limits::buffer_bytes,
      fmt::format("the datatype spans more than {} MiB", limits::buffer_bytes >> 20));
  return resized;
}

}  // namespace mpirepro
