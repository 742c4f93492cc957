#include "case/races.h"

#include <fmt/format.h>

#include <bit>

#include "case/rules.h"
#include "case/text.h"

namespace mpirepro {

void AccessHistory::add(const std::shared_ptr<AccessCall>& call) {
  const AccessKind& kind = call->kind;
  const Interval cells = call->cells();
  const auto reach = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(cells.high - cells.low + 1)));
  const auto entry_for = [&](int step) -> Entry& {
    return entries[reach][{cells.low, kind.footprint->number, kind.operation, kind.fetches,
                           call->lock, step}];
  };
  // A fetch with a request can end before an older one does, and so cannot stand for it.
  Entry& shared = entry_for(0);
  const auto older = shared.newest.find(call->origin);
  const bool overtakes = !kind.stores && kind.facts->step->args.contains("mode") &&
                         older != shared.newest.end() && older->second->completed_at == 0;
  Entry& entry = overtakes ? entry_for(kind.facts->number) : shared;
  entry.newest[call->origin] = call;
  if (kind.fetches) entry.fetches[call->origin].push_back(kind.facts->number);
}

void AccessHistory::each_call(const std::function<void(const AccessCall&)>& use) const {
  for (const auto& [reach, alike] : entries) {
    for (const auto& [key, entry] : alike) {
      for (const auto& [origin, call] : entry.newest) use(*call);
    }
  }
}

std::int64_t AccessHistory::forget_completed() {
  std::int64_t left = 0;
  for (auto& [reach, alike] : entries) {
    for (auto& filed : alike) {
      Entry& entry = filed.second;
      std::erase_if(entry.newest, [](const auto& call) { return call.second->completed_at != 0; });
      std::erase_if(entry.fetches,
                    [&](const auto& steps) { return !entry.newest.contains(steps.first); });
      left += std::ssize(entry.newest);
    }
    std::erase_if(alike, [](const auto& filed) { return filed.second.newest.empty(); });
  }
  return left;
}

AccessKind Races::kind_of(const Facts& facts) {
  const Step& step = *facts.step;
  const Layout& far = facts.far_type->layout;
  const std::int64_t elements = facts.most_elements;
  const Interval span = far.dense() ? Interval(0, elements - 1)
                                    : far.span(far.elements == 0 ? 0 : elements / far.elements);
  const auto found =
      footprints_.try_emplace({print_expr(far.position(Symbol::i)), elements, span.low, span.high},
                              Footprint{static_cast<int>(footprints_.size()),
                                        far.dense() ? nullptr : &far, elements, span});
  return {.facts = &facts,
          .operation =
              step.op->has(trait::reduces) ? find_reduction(step.word("op")).name : step.op->name,
          .stores = changes_cells(step),
          .fetches = step.op->has(trait::fetches),
          .is_atomic = !step.is("put") && !step.is("get"),
          .is_ordered = !facts.subject->step->has_word("info", "unordered"),
          .footprint = &found.first->second};
}

void Races::spend(const Facts& facts, std::int64_t work) {
  spare_work_ -= work;
  if (spare_work_ >= 0) return;
  refuse(analysis_, facts, {},
         "the epochs are too intricate to check; use fewer ranks, fewer cells with gaps, or more "
         "barriers");
}

const std::vector<std::int64_t>& Races::offsets_of(const AccessKind& kind) {
  Footprint& footprint = *kind.footprint;
  if (!footprint.offsets.empty()) return footprint.offsets;
  const Expr position = footprint.layout->position(Symbol::i);
  spend(*kind.facts, footprint.elements * node_count(position));
  for (std::int64_t k = 0; k < footprint.elements; ++k)
    footprint.offsets.push_back(symbol_bounds(position, {.i = k}).value_or(0).low);
  std::sort(footprint.offsets.begin(), footprint.offsets.end());
  return footprint.offsets;
}

bool Races::share_a_cell(const AccessCall& a, const AccessCall& b) {
  if (!intersect(a.cells(), b.cells())) return false;
  const Footprint& first = *a.kind.footprint;
  const Footprint& second = *b.kind.footprint;
  const std::int64_t distance = a.start - b.start;
  if (&first == &second && distance == 0) return true;
  if (first.layout == nullptr) return second.layout == nullptr || share_a_cell(b, a);
  const auto [known, is_new] = known_overlaps_.try_emplace({first.number, second.number, distance});
  if (!is_new) return known->second;
  spend(*b.kind.facts, first.elements);
  return known->second = std::ranges::any_of(offsets_of(a.kind), [&](std::int64_t offset) {
           return second.layout == nullptr
                      ? second.span.holds(offset + distance)
                      : std::ranges::binary_search(offsets_of(b.kind), offset + distance);
         });
}

void Races::compare(AccessHistory& history, const AccessCall& later) {
  // Each call earns this much work, so that a large plain case is never refused.
  constexpr std::int64_t allowance = 16;
  std::int64_t work = -allowance;
  const Interval cells = later.cells();
  for (auto& [reach, alike] : history.entries) {
    for (auto filed =
             alike.lower_bound({cells.low - reach + 1, 0, "", false, AccessCall::Lock::none, 0});
         filed != alike.end() && std::get<0>(filed->first) <= cells.high; ++filed, ++work)
      compare(filed->second, later);
  }
  spend(*later.kind.facts, work);
}

void Races::require_order(const AccessHistory::Entry& entry, const AccessCall& later,
                          bool locks_separate) {
  const auto require = [&](const AccessCall& earlier) {
    const auto has_communicated = [&](int rank) {
      return last_contact_[static_cast<std::size_t>(rank)] >= earlier.completed_at;
    };
    if (earlier.completed_at != 0 &&
        (earlier.origin == later.origin ||
         (has_communicated(earlier.origin) && has_communicated(later.origin))))
      return;
    const std::string race = fmt::format(
        "world rank {} on line {} and world rank {} on line {} access the same cells of world rank "
        "{} at once",
        earlier.origin, earlier.kind.facts->step->line, later.origin, later.kind.facts->step->line,
        later.target);
    const Facts& facts = *later.kind.facts;
    if (earlier.kind.is_atomic && later.kind.is_atomic &&
        (!earlier.kind.stores || !later.kind.stores))
      refuse(analysis_, analysis_.at(facts.subject->declared_at), {"info"},
             "same_op is not true: " + race);
    refuse(analysis_, facts, {},
           race + "; use other cells, or complete the first access and synchronise");
  };
  if (const auto own = entry.newest.find(later.origin); own != entry.newest.end())
    require(*own->second);
  if (locks_separate) return;
  spend(*later.kind.facts, std::ssize(entry.newest));
  for (const auto& [origin, earlier] : entry.newest) require(*earlier);
}

void Races::compare(AccessHistory::Entry& entry, const AccessCall& later) {
  using Lock = AccessCall::Lock;
  const AccessCall& sample = *entry.newest.begin()->second;
  const AccessKind& first = sample.kind;
  const AccessKind& second = later.kind;
  if ((!first.stores && !second.stores) || !share_a_cell(sample, later)) return;
  // MPI 4.0, section 12.2.1: accumulates may race if they have one operation or, by default, no_op.
  const bool are_atomic = first.is_atomic && second.is_atomic &&
                          (first.operation == second.operation ||
                           (first.stores != second.stores &&
                            !second.facts->subject->step->has_word("info", "same_op")));
  if (!are_atomic) {
    require_order(entry, later,
                  std::min(sample.lock, later.lock) != Lock::none &&
                      std::max(sample.lock, later.lock) == Lock::exclusive);
  }
  // MPI 4.0, section 12.7.2: by default, one origin's accumulates keep their order.
  const auto own = entry.newest.find(later.origin);
  const bool follows_own =
      own != entry.newest.end() && (own->second->completed_at != 0 || second.is_ordered);
  if (follows_own && entry.newest.size() == 1) return;
  if (first.stores && second.fetches) make_undetermined(second.facts->number, later.origin);
  if (!second.stores) return;
  std::erase_if(entry.fetches, [&](const auto& steps) {
    if (follows_own && steps.first == later.origin) return false;
    for (const int step : steps.second) make_undetermined(step, steps.first);
    return true;
  });
  const bool commute =
      are_atomic && second.operation != "replace" && second.operation != "compare_and_swap";
  if (first.stores && !commute) make_unknown(later, sample.cells());
}

void Races::make_unknown(const AccessCall& call, Interval cells) {
  widen(epochs_.windows.at(call.kind.facts->subject).unknown[static_cast<std::size_t>(call.target)],
        common_cells(call.cells(), cells));
}

void Races::make_undetermined(int step, int origin) {
  epochs_.accesses.at(step).is_determined[static_cast<std::size_t>(origin)] = false;
}

}  // namespace mpirepro
