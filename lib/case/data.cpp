#include "case/data.h"

#include <algorithm>

#include "case/limits.h"

namespace mpirepro {
namespace {

/// Data that differs by sender, receiver, position and iteration, as far as the type has room.
Expr distinct_data(const Element& element, const SymbolRanges& ranges, const Expr& rank,
                   bool per_peer) {
  const Expr peer = per_peer ? Expr(Symbol::peer) : 0;
  Expr wide = 100 * (rank + 1) + 10 * peer + Symbol::i + 7 * Expr(Symbol::iter);
  const auto range = symbol_bounds(wide, ranges);
  if (range && range->high <= element.ceiling()) return wide;
  const Expr narrow = 17 * rank + 5 * peer + Symbol::i + 3 * Expr(Symbol::iter);
  if (element.ceiling() == 1) return narrow % 2;
  // The moduli are primes, so that no power-of-two displacement maps the data onto itself.
  return narrow % (element.ceiling() > 32749 ? 32749 : 83) + 1;
}

/// Data whose reduction is exact and depends on every rank. `ranks` is how many ranks contribute,
/// as an expression; `most` is its largest value.
Expr reducible_data(Reduction::Kind kind, const Element& element, const Expr& rank,
                    const Expr& ranks, std::int64_t most) {
  using enum Reduction::Kind;
  const Expr turn = rank + Symbol::i + Symbol::iter;
  switch (kind) {
    // Half of the time one rank differs from the rest, so both true and false results occur.
    case lor: return equal(turn % (2 * ranks), 0);
    case land: return unequal(turn % (2 * ranks), 0);
    case lxor: return equal(turn % 3, 0);
    case prod: return choose(equal(turn % ranks, 0), 3, choose(equal(turn % ranks, 1), 2, 1));
    case sum:
    case alternate: {
      const std::int64_t share = std::min<std::int64_t>(element.ceiling() / most, 83);
      if (share < 2) return equal(turn % ranks, 0);
      return (rank + Symbol::i + 3 * Expr(Symbol::iter)) % share + 1;
    }
    default: return (37 * rank + 11 * Expr(Symbol::i) + 5 * Expr(Symbol::iter)) % 83 + 1;
  }
}

/// As `reducible_data`, for an intercommunicator: the results of its two sides differ too.
Expr two_sided_data(Reduction::Kind kind, const Element& element, std::int64_t most) {
  using enum Reduction::Kind;
  const Expr rank = Symbol::rank;
  const Expr size = Symbol::size;
  const Expr side = Symbol::peer;
  const Expr usual = reducible_data(kind, element, rank, size, most);
  switch (kind) {
    case lor:
    case land: return reducible_data(kind, element, rank + side, size, most);
    case lxor: return choose(equal(rank, 0), (size + side + Symbol::i + Symbol::iter) % 2, 1);
    case prod: return usual * choose(equal(rank, 0), side + 1, 1);
    case sum:
    case alternate:
      if (element.ceiling() / most < 2) return usual * (side + 1);
      return reducible_data(kind, element, rank + side, size, most);
    // The lowest bit of the result is the side.
    case bxor: return 2 * (usual % 61) + choose(equal(rank, 0), side, 0);
    default: return 2 * (usual % 61) + side;
  }
}

Expr automatic_data(const Analysis& analysis, const Facts& facts, std::string_view key) {
  const Step& step = *facts.step;
  const Element& element = facts.type->layout.element;
  SymbolRanges ranges = data_ranges(analysis, facts);
  // What a window holds beforehand is one more contribution, after the last rank's.
  const bool windowed = step.op->find("initial") != nullptr;
  const bool is_inter = facts.subject->partition && facts.subject->partition->is_inter();
  const Expr rank = key != "data" ? Symbol::size : is_inter ? Symbol::world : Symbol::rank;
  ranges.rank = {0, ranges.size.high};
  if (step.op->has(trait::reduces) && !find_reduction(step.word("op")).is_rma_only()) {
    const auto kind = find_reduction(step.word("op")).kind;
    if (is_inter && !windowed) return two_sided_data(kind, element, ranges.size.high);
    const int extra = windowed ? 1 : 0;
    return reducible_data(kind, element, rank, Expr(Symbol::size) + extra,
                          ranges.size.high + extra);
  }
  if (key != "data") return Symbol::iter % Expr(element.ceiling() == 1 ? 2 : 83);
  return distinct_data(element, ranges, rank, step.op->has(trait::sends_each));
}

}  // namespace

SymbolRanges data_ranges(const Analysis& analysis, const Facts& facts) {
  const int smallest = facts.sizes.empty() ? 1 : facts.sizes.front();
  const int largest = facts.sizes.empty() ? 1 : facts.sizes.back();
  const bool edges = facts.step->op->has(trait::neighbors);
  return {.rank = {0, largest - 1},
          .size = {smallest, largest},
          .peer = {0, (edges ? 2 * limits::list_entries : largest) - 1},
          .world = {0, analysis.input->ranks - 1},
          .i = {0, std::max<std::int64_t>(facts.most_elements, 1) - 1},
          .iter = {0, facts.executions - 1}};
}

Expr data_expression(const Analysis& analysis, const Facts& facts, std::string_view key) {
  const Element& element = facts.type->layout.element;
  const Expr* given = std::get_if<Expr>(&facts.step->value(key));
  return substitute(given != nullptr ? *given : automatic_data(analysis, facts, key),
                    {{Symbol::lowest, element.lowest},
                     {Symbol::highest, element.highest},
                     {Symbol::topbit, element.topbit()}});
}

}  // namespace mpirepro
