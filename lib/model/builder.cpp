#include "model/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "case/data.h"
#include "model/by_rank.h"

namespace mpirepro::plan {
namespace {

using Role = Variable::Role;

/// A buffer above this size may well be more than the machine has.
constexpr std::int64_t large_buffer_bytes = 1 << 30;

Layout plain(const Element& element) { return {.element = element}; }

/// Rounds up a number of elements so that a datatype which is seen as bytes stays aligned.
std::int64_t keeping_alignment(const Layout& layout, std::int64_t elements) {
  const std::int64_t unit = layout.is_seen_as_bytes() ? layout.alignment().low : 1;
  return (std::max<std::int64_t>(elements, 0) + unit - 1) / unit * unit;
}

/// A library may or may not copy padding, so a check looks at the first byte again in its place.
void skip_padding(const Layout& layout, ElementLoop& loop) {
  const Expr i = read(loop.counter);
  const Expr padding = layout.is_padding(i);
  if (padding.is(0)) return;
  const auto skipping = [&](const Expr& node) {
    return node == i ? std::optional(choose(padding, 0, i)) : std::nullopt;
  };
  loop.index = rewrite(loop.index, skipping);
  loop.value = rewrite(loop.value, skipping);
  for (Fold& fold : loop.folds) {
    for (Expr* expr : {&fold.start, &fold.filter, &fold.term}) *expr = rewrite(*expr, skipping);
  }
}

bool is_idempotent(Reduction::Kind kind) {
  using enum Reduction::Kind;
  return kind != sum && kind != prod && kind != lxor && kind != bxor && kind != alternate;
}

/// The result of a fold whose terms are known once its counter is.
std::optional<std::int64_t> evaluate_fold(const Fold& fold, std::int64_t size,
                                          const Expr& size_expr) {
  const auto at = [&](const Expr& expr, std::int64_t r) {
    return rewrite(expr, [&](const Expr& node) -> std::optional<Expr> {
      if (node == read(fold.counter)) return r;
      return node == size_expr ? std::optional<Expr>(size) : std::nullopt;
    });
  };
  const Expr start = at(fold.start, 0);
  const Expr to = at(fold.to, 0);
  if (!start.is_number() || !to.is_number()) return std::nullopt;
  std::int64_t result = start.value;
  for (std::int64_t r = fold.from.value; r < to.value; ++r) {
    const Expr filter = at(fold.filter, r);
    const Expr term = at(fold.term, r);
    if (!filter.is_number() || !term.is_number()) return std::nullopt;
    if (!filter.is(0)) result = combine(fold.kind, fold.type, result, term.value);
  }
  return result;
}

}  // namespace

Formulas everywhere(const Expr& value) {
  return [value](std::size_t) { return Formula{value}; };
}

void append(Block& to, Block from) { std::move(from.begin(), from.end(), std::back_inserter(to)); }

void when(Block& to, const Expr& condition, Block body) {
  if (condition.is(0) || body.empty()) return;
  if (condition.is_number()) return append(to, std::move(body));
  to.emplace_back(If{condition, std::move(body)});
}

Expr minimum(const Expr& a, const Expr& b) { return choose(less(a, b), a, b); }
Expr maximum(const Expr& a, const Expr& b) { return choose(less(a, b), b, a); }

std::string with_prefix(char prefix, std::string_view function) {
  return fmt::format("{}{}{}", prefix, static_cast<char>(std::tolower(function[0])),
                     function.substr(1));
}

std::optional<Symbol> reverse_of(const Expr& target) {
  if (target == Symbol::self) return Symbol::self;
  if (target == Symbol::next) return Symbol::prev;
  if (target == Symbol::prev) return Symbol::next;
  return std::nullopt;
}

Builder::Builder(const Analysis& analysis_, const Checks& checks)
    : analysis(analysis_), checks_(checks) {
  plan.ranks = analysis.input->ranks;
  edit(variable("rank", Role::number, "int")).range = {0, plan.ranks - 1};
  edit(variable("size", Role::number, "int")).range = plan.ranks;
}

Id Builder::variable(const std::string& name, Role role, const std::string& c_type) {
  std::string unique = name;
  while (!names_.insert(unique).second)
    unique = fmt::format("{}{}", name, ++name_counts_[name] + 1);
  plan.variables.push_back({.role = role, .name = unique, .c_type = c_type});
  return std::ssize(plan.variables) - 1;
}

Id Builder::shared_variable(Variable wanted) {
  const auto [entry, fresh] =
      shared_.try_emplace({wanted.name, wanted.c_type}, std::ssize(plan.variables));
  if (fresh) plan.variables.push_back(std::move(wanted));
  return entry->second;
}

Id Builder::counter(const std::string& name, std::int64_t below) {
  const Id id = shared_variable({.name = name, .range = 0});
  edit(id).range.high = std::max(edit(id).range.high, below - 1);
  if (below > INT32_MAX) edit(id).c_type = "long long";
  return id;
}

Id Builder::declare(Block& to, const std::string& name, std::optional<Expr> value, Interval range) {
  const bool fits_int = Interval(INT32_MIN, INT32_MAX).holds(range);
  const Id id = variable(name, Role::number, fits_int ? "int" : "long long");
  edit(id).range = range;
  to.emplace_back(Declare{id, std::move(value)});
  return id;
}

Id Builder::declare_handle(Block& to, const std::string& name, const std::string& c_type) {
  const Id id = variable(name, Role::handle, c_type);
  to.emplace_back(Declare{id, std::nullopt});
  return id;
}

Id Builder::buffer_variable(const std::string& name, const Element& element) {
  const Id id = variable(name, Role::buffer, "");
  edit(id).element = element;
  return id;
}

Id Builder::array(Block& to, const std::string& name, const std::string& type, Expr count) {
  const Element* predefined = find_predefined_type(type);
  const Element other{.name = type, .members = {Member{}}};
  const Id id = buffer_variable(name, predefined != nullptr ? *predefined : other);
  // The range grows with each value that is stored.
  if (type == "int") edit(id).range = {-1, 1};
  to.emplace_back(Allocate{id, std::move(count), true});
  return id;
}

Id Builder::array_of(Block& to, const std::string& name, const std::string& type,
                     const std::vector<Expr>& values) {
  const Id id = array(to, name, type, std::ssize(values));
  std::int64_t index = 0;
  for (const Expr& value : values) store(to, id, index++, value);
  return id;
}

void Builder::store(Block& to, Id array, Expr index, Expr value) {
  Interval& range = edit(array).range;
  if (const auto stored = plan.range_of(value)) {
    range = {std::min(range.low, stored->low), std::max(range.high, stored->high)};
  }
  to.emplace_back(Fill{{array, 0, counter("i", 1), 1, std::move(index), {}, std::move(value)}});
}

Expr Builder::constant(std::string_view name) {
  return read(shared_variable({.role = Role::constant, .name = std::string(name)}));
}

Expr Builder::info(Block& before, Block& after,
                   const std::vector<std::pair<std::string, std::string>>& entries) {
  if (entries.empty()) return constant("MPI_INFO_NULL");
  const Id handle = declare_handle(before, "info", "MPI_Info");
  const auto text = [&](const std::string& words) {
    return read(shared_variable({.role = Role::text, .name = words, .c_type = "char"}));
  };
  call(before, "Info_create", {address(handle)});
  for (const auto& [key, value] : entries)
    call(before, "Info_set", {read(handle), text(key), text(value)});
  call(after, "Info_free", {address(handle)});
  return read(handle);
}

std::string Builder::sized(std::string_view function) const {
  return std::string(function) + (facts->step->flag("wide") ? "_c" : "");
}

void Builder::expect_number(Block& to, Id number, const Expr& value) {
  expect_result(to, {{.id = number}, plain(*find_predefined_type("int")), 0, 1}, everywhere(value));
}

Expr Builder::is_among(const Runners& chosen) const {
  const Expr rank = read(world_rank);
  const auto on_world = [&](const Expr& where) {
    return substitute(where, {{Symbol::rank, rank}, {Symbol::size, read(world_size)}});
  };
  const Runners& all = analysis.runners_of_block(facts->block);
  if (&chosen == &all || chosen == all) return 1;
  const Expr where = facts->step->args.contains("on") ? facts->step->expr("on") : 1;
  bool is_as_written = true;
  for (std::size_t r = 0; r < all.size(); ++r) {
    if (!all[r]) continue;
    is_as_written =
        is_as_written && (value_at(where, static_cast<int>(r), plan.ranks) != 0) == chosen[r];
  }
  return is_as_written ? on_world(where) : among(chosen, all);
}

Block Builder::guarded(const Expr& condition, Block body) const {
  if (condition.is_number() && !condition.is(0)) return body;
  Block out;
  Block pending;  // the statements for the next `if`
  for (Statement& statement : body) {
    Expr* computed = nullptr;  // what a rank that skips the body may be unable to work out
    Expr otherwise = 1;
    if (auto* declaration = std::get_if<Declare>(&statement)) {
      const Variable& variable = plan.at(declaration->variable);
      otherwise = std::clamp<std::int64_t>(0, variable.range.low, variable.range.high);
      if (variable.role == Role::number && !declaration->value) declaration->value = otherwise;
      if (declaration->value) computed = &*declaration->value;
    } else if (auto* allocation = std::get_if<Allocate>(&statement)) {
      computed = &allocation->count;
    } else if (!std::holds_alternative<Release>(statement)) {
      pending.push_back(std::move(statement));
      continue;
    }
    const bool varies = computed != nullptr && !computed->is_number();
    if (varies) *computed = choose(condition, *computed, otherwise);
    if (varies || std::holds_alternative<Release>(statement))
      when(out, condition, std::exchange(pending, {}));
    out.push_back(std::move(statement));
  }
  when(out, condition, std::move(pending));
  return out;
}

Expr Builder::size_of(const Element& element) {
  return read(shared_variable({Role::size_of, "sizeof", element.name, element.bytes, element}));
}

void Builder::call(Block& to, std::string_view function, std::vector<Expr> args,
                   std::string_view operation) {
  to.emplace_back(Call{fmt::format("MPI_{}", function), std::move(args),
                       fmt::format("MPI_{}", operation.empty() ? function : operation)});
}

Expr Builder::iteration(int block, int since) const {
  if (block <= since) return 0;
  const Facts& outer = analysis.at(block);
  const auto counted = loop_counters.find(block);
  if (counted == loop_counters.end()) return iteration(outer.block, since);
  return iteration(outer.block, since) * outer.step->number("times") + read(counted->second);
}

Expr Builder::on_rank(const Expr& expr, const Communicator& comm, const Expr& rank,
                      const Expr& peer) {
  return substitute(expr, {{Symbol::rank, rank}, {Symbol::size, comm.size}, {Symbol::peer, peer}});
}

Expr Builder::data(std::string_view key, const Communicator& comm, const Expr& rank,
                   const Expr& peer) const {
  const Expr given = data_expression(analysis, *facts, key);
  const Expr world = contains(given, Symbol::world) ? world_rank_of(comm, rank, plan.ranks) : 0;
  return substitute(on_rank(given, comm, rank, peer),
                    {{Symbol::world, world}, {Symbol::iter, iteration(facts->block)}});
}

const Communicator& Builder::communicator(const Object* object) {
  if (!communicators.contains(object)) {
    communicators[object] =
        object->name == "world"
            ? Communicator{constant("MPI_COMM_WORLD"), read(world_rank), read(world_size),
                           object->partition.get()}
            : Communicator{constant("MPI_COMM_SELF"), 0, 1, object->partition.get()};
  }
  return communicators.at(object);
}

Expr Builder::datatype(const Object* object) {
  return object->step != nullptr ? datatypes.at(object) : constant(object->layout.element.mpi_name);
}

Checks Builder::checks() const {
  const bool checked = checks_.only_step < 0 || checks_.only_step == facts->number;
  return checked ? checks_ : Checks{false, false, false, false};
}

Buffer Builder::allocate(Parts& parts, const std::string& name, const Layout& layout,
                         const Expr& items, bool alloc_mem, bool gaps) {
  const Element& element = layout.element;
  const std::int64_t pad = (canary_bytes + element.bytes - 1) / element.bytes;
  Buffer buffer;
  buffer.id = buffer_variable(name, element);
  buffer.pad_before = checks().pad_before ? pad : 0;
  buffer.pad_after = checks().pad_after ? pad : 0;
  buffer.origin = buffer.pad_before + keeping_alignment(layout, -layout.first);
  const std::int64_t overhang = keeping_alignment(layout, layout.end - layout.extent);
  buffer.length = items * layout.extent + buffer.origin + (overhang + buffer.pad_after);
  buffer.gaps = checks().untouched && (gaps || !layout.dense() || layout.elements == 0);
  // Canaries differ by buffer and by rank, or an overrun could copy one over its twin unseen.
  buffer.filler = read(world_rank) % 8 + (name == "sendbuf" ? 100 : 110);
  Block release;
  if (alloc_mem) {
    parts.setup.emplace_back(Declare{buffer.id, std::nullopt});
    call(parts.setup, "Alloc_mem",
         {buffer.length * size_of(element), constant("MPI_INFO_NULL"), address(buffer.id)});
    call(release, "Free_mem", {read(buffer.id)});
  } else {
    parts.setup.emplace_back(Allocate{buffer.id, buffer.length, false});
    if (plan.range_of(buffer.length).value_or(0).high > large_buffer_bytes / element.bytes) {
      parts.setup.emplace_back(Require{read(buffer.id), "the case needs more memory",
                                       "lower the count, or use a larger machine"});
    }
    release.emplace_back(Release{buffer.id});
  }
  append(parts.teardown, std::move(release));
  fill_canaries(parts.setup, buffer, buffer.gaps);
  return buffer;
}

void Builder::loops_over(const Region& region, const Formulas& formulas,
                         const std::function<void(ElementLoop)>& add) {
  const Expr count = region.count * region.layout.elements;
  if (count.is_number() && count.value <= 0) return;
  const std::int64_t most = plan.range_of(count).value_or(INT32_MAX).high;
  const Id i = counter("i", most);
  const Expr k = count.is(1) ? 0 : read(i);
  const auto bind = [&](Expr& expr) { expr = substitute(expr, {{Symbol::i, k}}); };
  for (std::size_t member = 0; member < region.layout.element.members.size(); ++member) {
    Formula formula = formulas(member);
    bind(formula.value);
    for (Fold& fold : formula.folds) {
      for (Expr* expr : {&fold.start, &fold.filter, &fold.term}) bind(*expr);
    }
    add({region.buffer.id, member, i, count,
         region.start + region.buffer.origin + region.layout.position(k), std::move(formula.folds),
         std::move(formula.value)});
  }
}

void Builder::fill(Block& to, const Region& region, const Formulas& formulas) {
  loops_over(region, formulas, [&](ElementLoop s) { to.emplace_back(Fill{std::move(s)}); });
}

void Builder::expect_result(Block& to, const Region& region, const Formulas& formulas,
                            bool by_truth) {
  if (!checks().results) return;
  std::string title = "wrong data";
  if (const std::string_view op = facts->step->word("op"); !op.empty()) {
    const Reduction& reduction = find_reduction(op);
    title =
        fmt::format("wrong {} result", reduction.is_user() ? "user operation" : reduction.mpi_name);
  }
  loops_over(region, formulas, [&](ElementLoop s) {
    skip_padding(region.layout, s);
    to.emplace_back(Expect{std::move(s), by_truth, false, operation, title, region.buffer.origin});
  });
}

void Builder::expect_untouched(Block& to, const Region& region, const Formulas& formulas,
                               const std::string& title, Padding padding) {
  loops_over(region, formulas, [&](ElementLoop s) {
    skip_padding(region.layout, s);
    to.emplace_back(
        Expect{std::move(s), false, true, operation, title, region.buffer.origin, padding});
  });
}

void Builder::fill_canaries(Block& to, const Buffer& buffer, bool whole) {
  const Layout layout = plain(plan.at(buffer.id).element);
  const Buffer raw{.id = buffer.id};
  const Formulas filler = everywhere(buffer.filler);
  if (whole) return fill(to, {raw, layout, 0, buffer.length}, filler);
  fill(to, {raw, layout, 0, buffer.pad_before}, filler);
  fill(to, {raw, layout, buffer.length + -buffer.pad_after, buffer.pad_after}, filler);
}

void Builder::expect_canaries(Block& to, const Buffer& buffer) {
  const Layout layout = plain(plan.at(buffer.id).element);
  const auto expect = [&](const Expr& start, const Expr& count, const char* title,
                          Padding padding) {
    expect_untouched(to, {buffer, layout, start + (0 - buffer.origin), count},
                     everywhere(buffer.filler), title, padding);
  };
  if (checks().pad_after)
    expect(buffer.length + -buffer.pad_after, buffer.pad_after, "write past the end of a buffer",
           Padding::after);
  if (checks().pad_before)
    expect(0, buffer.pad_before, "write before the start of a buffer", Padding::before);
  if (buffer.gaps && checks().untouched) {
    expect(buffer.pad_before, buffer.length + -(buffer.pad_before + buffer.pad_after),
           "write outside the data", Padding::none);
  }
}

void Builder::expect_canaries_round(Block& to, const Region& data) {
  if (data.buffer.gaps) fill(to, data, everywhere(data.buffer.filler));
  expect_canaries(to, data.buffer);
}

Formula Builder::reduce(Reduction::Kind kind, const Scalar& type, const Communicator& comm,
                        std::optional<Expr> start, const Expr& to,
                        const std::function<Expr(const Expr&)>& term,
                        const std::function<Expr(const Expr&)>& filter, const std::string& name) {
  using enum Reduction::Kind;
  const Id r = counter("r", plan.ranks);
  const Id result =
      shared_variable({Role::number, name, std::string(type.c_type), {INT64_MIN, INT64_MAX}});
  Fold fold{result,
            r,
            0,
            to,
            kind,
            type,
            0,
            filter ? filter(read(r)) : 1,
            term(read(r)),
            facts->step->flag("overflow")};
  if (start) {
    fold.start = *start;
  } else if (is_idempotent(kind) && !contains(fold.term, read(r))) {
    return {fold.term};
  } else if (kind == prod || kind == land) {
    fold.start = 1;
  } else if (is_idempotent(kind) && kind != lor && kind != bor) {
    fold.start = term(0);
    fold.from = 1;
  }
  if (facts->sizes.size() == 1) {
    if (const auto known = evaluate_fold(fold, facts->sizes[0], comm.size)) return {*known};
  }
  return {read(result), {std::move(fold)}};
}

}  // namespace mpirepro::plan
