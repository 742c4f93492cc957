#include <algorithm>

#include "case/limits.h"
#include "case/rules.h"

namespace mpirepro {
namespace {

int edge_count(const Step& topology) {
  return static_cast<int>(topology.is("cart") ? 2 * topology.expr("dims").args.size()
                                              : topology.expr("offsets").args.size());
}

/// Checks every message's count at one communicator size. Returns the largest.
std::int64_t check_counts(const Check& check, int size, int peers) {
  const Expr& count = check.step.expr("count");
  const bool by_rank = contains(count, Symbol::rank);
  const bool by_peer = contains(count, Symbol::peer);
  if (by_rank && by_peer && peers > limits::all_to_all_ranks) {
    check.fail({"count"}, "a count may use both rank and peer on at most {} ranks",
               limits::all_to_all_ranks);
  }
  const Operation& op = *check.step.op;
  const bool symmetric =
      check.step.flag("inplace") && op.has(trait::sends_each | trait::receives_each);
  std::int64_t most = 0;
  for (int rank = 0; rank < (by_rank ? size : 1); ++rank) {
    for (int peer = 0; peer < (by_peer ? peers : 1); ++peer) {
      const auto items =
          check.evaluate("count", count, {0, limits::buffer_bytes}, rank, size, peer);
      check.signatures_match(items, "recvtype");
      const int row = peer;
      const int column = rank;
      if (symmetric && value_at(count, row, size, column) != items) {
        check.fail({"inplace"}, "inplace needs ranks {} and {} to send each other the same count",
                   rank, peer);
      }
      most = std::max(most, items);
    }
  }
  return most;
}

}  // namespace

void check_collective(const Check& check) {
  const Step& step = check.step;
  const Operation& op = *step.op;
  Facts& facts = check.facts;
  if (facts.type == nullptr) return;
  const Layout& layout = facts.type->layout;
  if (op.has(trait::neighbors) && facts.subject->topology == nullptr) {
    check.fail({}, "{} has no topology; make one with cart or graph", step.subject);
  }
  if (op.has(trait::reduces)) {
    if (facts.type->step != nullptr && !find_reduction(step.word("op")).is_user()) {
      check.fail({"type"},
                 "op={} is defined only for predefined types, not type={}; use op=user_sum",
                 step.word("op"), facts.type->name);
    }
    check.reduction_is_defined();
  }
  for (const int size : facts.sizes) {
    if (op.has(trait::rooted))
      (void)check.evaluate("root", step.expr("root"), {0, size - 1}, 0, size);
    const int peers = op.has(trait::neighbors) ? edge_count(*facts.subject->topology) : size;
    const std::int64_t most = check_counts(check, size, peers);
    const std::int64_t gap = op.find("gap") != nullptr ? step.number("gap") : 0;
    const int sends = op.has(trait::sends_each) ? peers : 1;
    const int receives = op.has(trait::receives_each) ? peers : 1;
    check.fits_in_memory((most + gap) * sends, layout);
    const std::int64_t far_items = facts.far_type->layout.items_for(most, layout).value;
    check.fits_in_memory((far_items + gap) * receives, facts.far_type->layout);
    facts.most_elements = std::max(facts.most_elements,
                                   most * layout.elements * (op.has(trait::reduces) ? sends : 1));
  }
  check.data_is_exact();
}

}  // namespace mpirepro
