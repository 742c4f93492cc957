// Keeps track of what a window with open epochs must hold, with no MPI call between the program's.
// Each cell starts as a formula of its owner and its position. If any step stores, each rank has a
// shadow: an array with one number for each cell of every rank, or only for its own cells if no
// fetch needs more. At a storing step a rank applies the stores of all origins to its shadow, so
// the shadow shows the window as if every access took effect at once, in the order of the text. The
// case's rules have found where real timing could give another result, and those cells and fetches
// go unchecked.
#include "case/data.h"
#include "model/window.h"

namespace mpirepro::plan {
namespace {

/// 64 MiB on each rank.
constexpr std::int64_t most_shadow_entries = 1 << 23;

const Element& number_element() { return *find_predefined_type("long_long"); }

Expr first_number(const Window& window, const Expr& owner, const Expr& cell) {
  return substitute(window.known->first_content, {{Symbol::rank, owner}, {Symbol::i, cell}});
}

/// What a store leaves in a cell that held `old`.
Expr stored_number(const Builder& b, const Expr& old, const Expr& origin) {
  using enum Reduction::Kind;
  using Kind = Expr::Kind;
  const Step& step = *b.facts->step;
  Expr sent = sent_number(b, "data", origin);
  if (step.is("compare_and_swap"))
    return choose(equal(old, sent_number(b, "compare", origin)), sent, old);
  switch (step.is("put") ? replace : find_reduction(step.word("op")).kind) {
    case sum: return old + sent;
    case prod: return old * sent;
    case max:
    case maxloc: return maximum(old, sent);
    case min:
    case minloc: return minimum(old, sent);
    case land: return both(unequal(old, 0), unequal(sent, 0));
    case lor: return choose(equal(old, 0), unequal(sent, 0), 1);
    case lxor: return unequal(unequal(old, 0), unequal(sent, 0));
    case band: return fold(Kind::bit_and, {old, sent});
    case bxor: return fold(Kind::bit_xor, {old, sent});
    case bor:
      return fold(Kind::bit_xor,
                  {fold(Kind::bit_xor, {old, sent}), fold(Kind::bit_and, {old, sent})});
    default: return sent;
  }
}

/// Checks those of this rank's cells that lie in `span` and are known.
void expect_known_cells(Builder& b, Block& to, const Object& object, Interval span) {
  const Window& window = *b.windows.at(&object);
  const auto expect = [&](const auto& part_of) {
    // On each rank, `part_of` chooses the cells on one side of the unknown ones.
    std::vector<Interval> parts(object.holders->size(), no_cells);
    for (const auto& group : object.partition->groups) {
      const auto size = static_cast<int>(group.size());
      for (int rank = 0; rank < size; ++rank) {
        const auto world = static_cast<std::size_t>(group[static_cast<std::size_t>(rank)]);
        const Interval own = common_cells(span, {0, cells_of(object, rank, size) - 1});
        const Interval part = common_cells(own, part_of(window.known->unknown[world]));
        if (!is_empty(part)) parts[world] = part;
      }
    }
    const Expr first = on_holders(object, [&](std::size_t rank) { return parts[rank].low; });
    const Expr count = on_holders(
        object, [&](std::size_t rank) { return parts[rank].high - parts[rank].low + 1; });
    const Expr number =
        load(window.shadow, window.comm.rank * window.shadow_row + first + Symbol::i);
    b.expect_result(to, {window.memory, object.layout, first, count},
                    cell_formulas(object.layout.element, number), window.known->by_truth);
  };
  expect([](Interval unknown) { return Interval(0, unknown.low - 1); });
  expect([](Interval unknown) { return Interval(unknown.high + 1, INT64_MAX); });
}

/// The last storing step of each operation, last first.
std::vector<const Facts*> last_stores(const Builder& b, const Object& object) {
  std::vector<const Facts*> stores;
  std::set<const Operation*> seen;
  for (std::size_t k = object.accesses.size(); k-- > 0;) {
    const Facts& facts = b.analysis.at(object.accesses[k]);
    if (changes_cells(*facts.step) && !is_empty(cells_of_all_origins(facts)) &&
        seen.insert(facts.step->op).second)
      stores.push_back(&facts);
  }
  return stores;
}

}  // namespace

Formulas cell_formulas(const Element& cell, const Expr& number) {
  // The second member follows from the first in a way that sums, MINLOC and MAXLOC preserve.
  return [group = cell.group, number](std::size_t member) -> Formula {
    if (member == 0) return {number};
    return {group == type_group::pair ? number % 83 : fold(Expr::Kind::negate, {number})};
  };
}

void give_first_content(Builder& b, Block& to, const Window& window) {
  const Object& object = *b.facts->declared;
  Block fill;
  b.fill(fill, {window.memory, object.layout, 0, window.cells},
         cell_formulas(object.layout.element, first_number(window, window.comm.rank, Symbol::i)));
  // The window's making publishes the program's own memory, and a fence or post the library's.
  if (has_own_memory(object) || !window.known->is_locked) return append(to, std::move(fill));
  const bool is_checked = std::ranges::any_of(object.accesses, [&](int number) {
    const OnBehalfOf access(b, b.analysis.at(number));
    return b.checks().results;
  });
  if (!is_checked) return;
  under_own_lock(b, to, window, std::move(fill));
  Builder::call(to, "Barrier", {window.comm.handle});
}

Id allocate_numbers(Builder& b, Block& to, const std::string& name, const Expr& count) {
  const Id id = b.buffer_variable(name, number_element());
  b.plan.variables.back().range = {INT64_MIN, INT64_MAX};
  to.emplace_back(Allocate{id, count, false});
  return id;
}

bool reads_stored_cells(const Builder& b) {
  return intersect(cells_of_all_origins(*b.facts), b.windows.at(b.facts->subject)->known->stored);
}

void make_shadow(Builder& b, Block& to, Window& window) {
  const Object& object = *b.facts->declared;
  const std::int64_t cells = most_cells(b.analysis, object);
  const auto is_misuse = [&](int number) { return b.analysis.at(number).step->flag("unsafe"); };
  if (is_empty(window.known->stored) || cells > most_shadow_entries ||
      std::ranges::any_of(object.accesses, is_misuse))
    return;
  const bool is_fetched = std::ranges::any_of(object.accesses, [&](int number) {
    const OnBehalfOf access(b, b.analysis.at(number));
    return b.facts->step->op->has(trait::fetches) && b.checks().results && reads_stored_cells(b);
  });
  const std::int64_t ranks = b.facts->sizes.back();
  if (is_fetched && cells * ranks <= most_shadow_entries) window.shadow_row = cells;
  const std::int64_t entries = window.shadow_row > 0 ? cells * ranks : cells;
  window.shadow = allocate_numbers(b, to, object.name + "_shadow", entries);
  const Expr i = Symbol::i;
  b.fill(to, {{.id = window.shadow}, {.element = number_element()}, 0, entries},
         everywhere(window.shadow_row > 0 ? first_number(window, i / cells, i % cells)
                                          : first_number(window, window.comm.rank, i)));
}

Expr accessed_number(const Builder& b, bool in_shadow) {
  const Window& window = *b.windows.at(b.facts->subject);
  const Expr target = target_on(b, window.comm.rank);
  const Expr cell = b.facts->far_type->layout.position(Symbol::i) + start_on(b, window.comm.rank);
  return in_shadow ? load(window.shadow, target * window.shadow_row + cell)
                   : first_number(window, target, cell);
}

Expr sent_number(const Builder& b, std::string_view key, const Expr& rank) {
  const Facts& facts = *b.facts;
  const Window& window = *b.windows.at(facts.subject);
  // By default a swap compares with the cell's first content, so that the first swap succeeds.
  if (key == "compare" && !facts.step->args.contains(key))
    return first_number(window, target_on(b, rank), start_on(b, rank));
  // A buffer that an earlier execution may still be reading must not change.
  const bool is_refilled = window.epochs->accesses.at(facts.number).most_in_flight == 1;
  return substitute(on_window_rank(b, data_expression(b.analysis, facts, key), rank),
                    {{Symbol::iter, is_refilled ? b.iteration(facts.block) : 0}});
}

void update_shadow(Builder& b, Block& to) {
  const Facts& facts = *b.facts;
  const Window& window = *b.windows.at(facts.subject);
  if (window.shadow < 0 || !changes_cells(*facts.step) ||
      !window.epochs->accesses.at(facts.number).is_exact)
    return;
  const Id counter = b.counter("origin", b.plan.ranks);
  const Expr origin = read(counter);
  const Expr target = target_on(b, origin);
  Layout far = facts.far_type->layout;
  far.element = number_element();
  const Expr start = target * window.shadow_row + start_on(b, origin);
  Block store;
  b.fill(
      store,
      {{.id = window.shadow},
       far,
       start,
       far.items_for(rma_count(*facts.step), facts.type->layout)},
      everywhere(stored_number(b, load(window.shadow, start + far.position(Symbol::i)), origin)));
  Block body;
  when(body, window.shadow_row > 0 ? has_target(b, target) : equal(target, window.comm.rank),
       std::move(store));
  to.emplace_back(Loop{counter, window.comm.size, std::move(body)});
}

void expect_final_content(Builder& b, Block& to, const Object& object) {
  const Window& window = *b.windows.at(&object);
  if (window.shadow < 0) return;
  const Mark own{b.facts->number, b.iteration(b.facts->block)};
  const std::vector<const Facts*> stores = last_stores(b, object);
  Block checks;
  const auto expect = [&](const Facts& store, Interval cells) {
    const OnBehalfOf access(b, store);
    Block check;
    expect_known_cells(b, check, object, cells);
    if (!check.empty()) checks.emplace_back(Mark{store.number, b.iteration(store.block)});
    append(checks, std::move(check));
  };
  // A wrong cell is reported against the operation that wrote there last, as far as spans can tell.
  if (stores.size() > 1) {
    for (const Facts* store : stores) expect(*store, cells_of_all_origins(*store));
  }
  expect(*stores.at(0), {0, INT64_MAX});
  if (checks.empty()) return;
  checks.emplace_back(own);
  if (window.is_freed) return append(to, std::move(checks));
  // MPI 4.0, section 12.7: a passive store shows in the target's memory at its next lock or fence.
  Block locked;
  window.known->has_passive_store ? under_own_lock(b, locked, window, std::move(checks), false)
                                  : append(locked, std::move(checks));
  when(to, on_holders(object, window.known->may_read_cells), std::move(locked));
}

}  // namespace mpirepro::plan
