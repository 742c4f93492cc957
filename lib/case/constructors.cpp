// The layout that each of MPI's datatype constructors makes.
//
// The standard pads the extent of every datatype to its alignment, unless its bounds were set (MPI
// 4.1, "Lower-Bound and Upper-Bound Markers"). Libraries agree on that for an ordinary struct.
// Elsewhere some pad and some do not, and some forget that a member's bounds were set. Where that
// would make a difference the layout has `bounds_vary`, and nothing may depend on its extent.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "case/limits.h"
#include "case/placement.h"

namespace mpirepro {
namespace placement {
namespace {

using Numbers = std::vector<std::int64_t>;

const Interval any_distance(-limits::buffer_bytes, limits::buffer_bytes);

Numbers numbers_of(const Step& step, std::string_view key, Interval allowed,
                   std::size_t entries = 0) {
  Numbers numbers;
  for (const Expr& entry : step.expr(key).args) {
    require(entry.is_number() && allowed.holds(entry.value),
            fmt::format("{} must be plain numbers from {} to {}", key, allowed.low, allowed.high));
    numbers.push_back(entry.value);
  }
  require(entries == 0 || numbers.size() == entries,
          fmt::format("{} must have {} entries, as the step's other lists do", key, entries));
  return numbers;
}

std::int64_t extent_of(const Layout& base) {
  require(!base.bounds_vary || base.elements == 0,
          "libraries differ on the extent of the type that this one repeats; resize that first");
  return base.extent;
}

/// `base`, seen as bytes unless all the distances are whole elements. Turns them into elements.
Layout fitted_to(const Layout& base, Numbers& distances) {
  const auto is_whole = [&](std::int64_t bytes) { return bytes % base.element.bytes == 0; };
  if (!std::all_of(distances.begin(), distances.end(), is_whole)) return as_bytes(base);
  for (std::int64_t& distance : distances) distance /= base.element.bytes;
  return base;
}

bool is_aligned(const Layout& layout, std::int64_t distance) {
  return layout.has_set_bounds || distance * layout.element.bytes % layout.alignment().high == 0;
}

Layout repeated(const Layout& base, std::int64_t count, std::int64_t stride) {
  Layout layout = arranged(base, count, Symbol::i, {0, count - 1}, stride);
  require_room_for(count, base, stride);
  return layout;
}

Layout contiguous_layout(const Layout& base, std::int64_t count) {
  return repeated(base, count, count > 1 ? extent_of(base) : base.extent);
}

Layout with_bounds(Layout layout, std::int64_t lb, std::int64_t extent) {
  layout.lb = lb;
  layout.extent = extent;
  layout.has_set_bounds = true;
  layout.bounds_vary = false;
  return layout;
}

Layout vector_layout(const Step& step, Layout base) {
  const std::int64_t count = step.number("count");
  const std::int64_t length = step.number("length");
  if (count == 0 || length == 0) return emptied(base);
  if (count == 1) return contiguous_layout(base, length);
  Numbers stride = {step.number("stride")};
  if (step.is("hvector")) {
    base = fitted_to(base, stride);
  } else {
    stride[0] = product(stride[0], extent_of(base));
  }
  Layout layout = repeated(contiguous_layout(base, length), count, stride[0]);
  layout.bounds_vary = base.bounds_vary || !is_aligned(base, stride[0]);
  return layout;
}

/// Blocks of `lengths[k]` items, `starts[k]` elements from the origin. None is empty.
Layout blocks_layout(const Layout& base, const Numbers& lengths, const Numbers& starts) {
  const std::int64_t longest = *std::max_element(lengths.begin(), lengths.end());
  (void)contiguous_layout(base, longest);  // so no block overlaps itself
  // The formula is shortest in the largest unit.
  std::int64_t unit = base.extent;
  for (const std::int64_t start : starts) unit = std::gcd(unit, start);
  unit = std::max<std::int64_t>(unit, 1);
  const std::int64_t pitch = base.extent / unit;
  const Expr i = Symbol::i;
  Expr slot = 0;
  Interval slots = starts[0] / unit;
  std::int64_t items = 0;
  std::vector<Interval> pieces;
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    const Interval block(starts[k] / unit, starts[k] / unit + (lengths[k] - 1) * pitch);
    const Expr here = i * pitch + (block.low - items * pitch);
    slot = k == 0 ? here : choose(at_least(i, items), here, slot);
    slots = {std::min(slots.low, block.low), std::max(slots.high, block.high)};
    pieces.emplace_back(block.low * unit + base.first, block.high * unit + base.end - 1);
    items += lengths[k];
  }
  Layout layout = arranged(base, items, slot, slots, unit);
  require_no_overlap(layout, std::move(pieces));
  for (const std::int64_t start : starts)
    layout.bounds_vary = layout.bounds_vary || !is_aligned(base, start - starts[0]);
  return layout;
}

Layout indexed_layout(const Step& step, const Layout& base) {
  const Numbers displs = numbers_of(step, "displs", any_distance);
  const Numbers given = step.op->find("length") != nullptr
                            ? Numbers(displs.size(), step.number("length"))
                            : numbers_of(step, "lengths", {0, any_distance.high}, displs.size());
  const bool in_bytes = step.is("hindexed") || step.is("hindexed_block");
  Numbers lengths;
  Numbers starts;
  for (std::size_t k = 0; k < displs.size(); ++k) {
    if (given[k] == 0) continue;
    lengths.push_back(given[k]);
    starts.push_back(in_bytes || displs[k] == 0 ? displs[k] : product(displs[k], extent_of(base)));
  }
  if (lengths.empty()) return emptied(base);
  const Layout fitted = in_bytes ? fitted_to(base, starts) : base;
  return blocks_layout(fitted, lengths, starts);
}

/// The indices of one dimension that a part of an array has: `count` of them, from `start`, in
/// blocks of `block` that are `cycle` apart.
struct Dimension {
  std::int64_t size, count, start, block, cycle;
};

Layout array_layout(const Step& step, const Layout& base, std::vector<Dimension> dimensions) {
  if (step.word("order") == "c") std::reverse(dimensions.begin(), dimensions.end());
  const Expr i = Symbol::i;
  Layout layout = base;
  std::int64_t stride = extent_of(base);
  std::int64_t origin = 0;
  for (const Dimension& d : dimensions) {
    const std::int64_t next_stride = product(stride, d.size);
    const Expr slot =
        d.count <= d.block || d.block == d.cycle ? i : i / d.block * d.cycle + i % d.block;
    const std::int64_t last = substitute(slot, {{Symbol::i, d.count - 1}}).value;
    require_room_for(last + 1, layout, stride);
    layout = arranged(layout, d.count, slot, {0, last}, stride);
    if (d.count > 0) origin += d.start * stride;
    stride = next_stride;
  }
  return with_bounds(shifted(layout, origin), 0, stride);
}

Layout subarray_layout(const Step& step, const Layout& base) {
  const Interval positive(1, any_distance.high);
  const Numbers sizes = numbers_of(step, "sizes", positive);
  const Numbers subsizes = numbers_of(step, "subsizes", positive, sizes.size());
  const Numbers starts = numbers_of(step, "starts", {0, positive.high}, sizes.size());
  std::vector<Dimension> dimensions;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    require(starts[d] + subsizes[d] <= sizes[d],
            fmt::format("{} entries from {} do not fit in a dimension of size {}", subsizes[d],
                        starts[d], sizes[d]));
    dimensions.push_back({sizes[d], subsizes[d], starts[d], sizes[d], sizes[d]});
  }
  return array_layout(step, base, std::move(dimensions));
}

/// The block that a dimension of a darray is dealt out in. `given` is 0 for the default.
std::int64_t dealt_block(std::int64_t spread, std::int64_t given, std::int64_t size,
                         std::int64_t processes) {
  enum : std::uint8_t { none, block, cyclic };
  if (spread == cyclic) return std::max<std::int64_t>(given, 1);
  require(spread == block || processes == 1, "a dimension with a spread of 0 needs a grid of 1");
  if (spread == none || given == 0) return (size + processes - 1) / processes;
  require(
      given * processes >= size,
      fmt::format("{} blocks of {} do not cover a dimension of size {}", processes, given, size));
  return given;
}

Layout darray_layout(const Step& step, const Layout& base) {
  const Numbers sizes = numbers_of(step, "sizes", {1, any_distance.high});
  const Numbers grid = numbers_of(step, "grid", {1, INT32_MAX}, sizes.size());
  const Numbers spread = numbers_of(step, "spread", {0, 2}, sizes.size());
  const Numbers blocks = numbers_of(step, "blocks", {0, INT32_MAX}, sizes.size());
  std::vector<Dimension> dimensions(sizes.size());
  std::int64_t processes = 1;
  // The grid of processes is in row-major order, whatever the array's order is.
  for (std::size_t d = sizes.size(); d-- > 0;) {
    const std::int64_t block = dealt_block(spread[d], blocks[d], sizes[d], grid[d]);
    const std::int64_t start = step.number("position") / processes % grid[d] * block;
    const std::int64_t cycle = block * grid[d];
    const std::int64_t rest = std::clamp<std::int64_t>(sizes[d] % cycle - start, 0, block);
    dimensions[d] = {sizes[d], sizes[d] / cycle * block + rest, start, block, cycle};
    processes *= grid[d];
    require(processes <= INT32_MAX, "the product of grid must fit in an int");
  }
  require(step.number("position") < processes,
          fmt::format("position must be below {}, the product of grid", processes));
  return array_layout(step, base, std::move(dimensions));
}

Layout resized_layout(const Step& step, const Layout& base) {
  Numbers bounds = {step.number("lb"), step.number("extent")};
  const Layout fitted = step.is("hresized") ? fitted_to(base, bounds) : base;
  return with_bounds(fitted, bounds[0], bounds[1]);
}

Layout record_layout(const Step& step) {
  std::vector<const Element*> members;
  for (const std::string& name : step.words("members")) {
    const Element* member = find_predefined_type(name);
    require(member != nullptr && (member->group & type_group::scalar) != 0,
            fmt::format("a member must be a predefined type of one number, not '{}'", name));
    members.push_back(member);
  }
  require(members.size() <= 26, "a struct may have at most 26 members");
  return {.element = struct_of(members), .depth = 1, .has_set_bounds = true};
}

/// The predefined type that a Fortran compiler would choose for this range and precision.
std::string_view fortran_kind(const Step& step) {
  const std::int64_t range = step.number("range");
  if (step.is("f90_integer")) {
    if (range <= 4) return range <= 2 ? "integer1" : "integer2";
    return range <= 9 ? "integer4" : "integer8";
  }
  require(range >= 0 || step.number("precision") >= 0, "precision and range cannot both be -1");
  const bool is_single = step.number("precision") <= 6 && range <= 37;
  if (step.is("f90_real")) return is_single ? "real4" : "real8";
  return is_single ? "complex8" : "complex16";
}

/// An `f90_` type matches only one that was made with the same arguments, so they are in its name.
Layout fortran_layout(const Step& step) {
  Element element = *find_predefined_type(fortran_kind(step));
  element.name = step.op->name;
  for (const std::string_view key : {"precision", "range"}) {
    if (step.op->find(key) == nullptr) continue;
    element.name += step.number(key) < 0 ? "_any" : fmt::format("_{}", step.number(key));
  }
  element.mpi_name = {};
  return {.element = element};
}

/// Adds the padding that a C compiler would, and notes whether libraries may pad otherwise.
/// `widest` is the alignment of all the members, those without data too.
void pad_struct(Layout& whole, const std::vector<Layout>& parts, std::int64_t widest) {
  const std::int64_t width = whole.element.bytes;
  const auto padded = [&](std::int64_t alignment) {
    return (whole.extent * width + alignment - 1) / alignment * alignment;
  };
  const std::int64_t bytes = padded(whole.has_set_bounds ? 1 : whole.alignment().low);
  whole.bounds_vary = bytes != padded(widest);
  for (const Layout& part : parts) {
    const bool is_packed =
        !part.has_set_bounds && (part.lb - whole.lb) * width % part.alignment().low != 0;
    whole.bounds_vary = whole.bounds_vary || part.bounds_vary || is_packed ||
                        part.has_set_bounds != whole.has_set_bounds;
  }
  whole.extent = bytes / width;
}

Layout built_on(const Step& step, const Layout& base) {
  if (step.is("type_dup")) return base;
  if (step.is("contiguous")) return contiguous_layout(base, step.number("count"));
  if (step.is("vector") || step.is("hvector")) return vector_layout(step, base);
  if (step.is("resized") || step.is("hresized")) return resized_layout(step, base);
  if (step.is("subarray")) return subarray_layout(step, base);
  if (step.is("darray")) return darray_layout(step, base);
  return indexed_layout(step, base);
}

Layout finished(Layout layout, int base_depth) {
  require(base_depth < limits::datatype_depth,
          fmt::format("datatypes may nest at most {} deep", limits::datatype_depth));
  require_within_a_buffer(layout);
  layout.depth = base_depth + 1;
  layout.most_items =
      layout.bounds_vary && layout.elements > 0 ? 1 : most_copies(layout, layout.extent);
  return layout;
}

}  // namespace
}  // namespace placement

Layout derive_layout(const Step& step, const Layout* base) {
  using namespace placement;
  if (base == nullptr) return step.is("struct") ? record_layout(step) : fortran_layout(step);
  return finished(built_on(step, *base), base->depth);
}

Layout derive_struct_layout(const Step& step, const std::vector<const Layout*>& members) {
  using namespace placement;
  require(!members.empty() && std::ssize(members) <= limits::list_entries,
          fmt::format("types must name from 1 to {} datatypes", limits::list_entries));
  const Numbers lengths = numbers_of(step, "lengths", {0, any_distance.high}, members.size());
  const Numbers displs = numbers_of(step, "displs", any_distance, members.size());
  std::vector<Layout> parts;
  Numbers starts;
  int depth = 0;
  std::int64_t widest = 1;
  bool has_empty_member = false;  // some libraries count the bounds of one, and some do not
  bool is_uniform = true;
  for (std::size_t k = 0; k < members.size(); ++k) {
    const Layout& member = *members[k];
    depth = std::max(depth, member.depth);
    widest = std::max(widest, member.alignment().high);
    has_empty_member = has_empty_member || (member.elements == 0 && lengths[k] > 0);
    Layout part = contiguous_layout(member, lengths[k]);
    if (part.elements == 0) continue;
    parts.push_back(std::move(part));
    starts.push_back(displs[k]);
    is_uniform = is_uniform && member.element.name == parts[0].element.name &&
                 displs[k] % member.element.bytes == 0;
  }
  if (parts.empty()) return finished(emptied(*members[0]), depth);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Layout part = is_uniform ? parts[k] : as_bytes(parts[k]);
    parts[k] = shifted(part, starts[k] / part.element.bytes);
  }
  Layout whole = joined(parts);
  pad_struct(whole, parts, widest);
  whole.bounds_vary = whole.bounds_vary || has_empty_member;
  return finished(std::move(whole), depth);
}

}  // namespace mpirepro
