// The rules of legality for the making of windows, and for the memory that is attached to them.
#include <set>

#include "case/comm_rules.h"
#include "case/limits.h"
#include "case/one_sided.h"
#include "case/rules.h"

namespace mpirepro {
namespace {

void check_cell_counts(const Check& check, const Element& cell) {
  const Interval allowed(0, limits::buffer_bytes / cell.bytes);
  const Expr& count = check.step.expr("count");
  const bool same_size = check.step.has_word("info", "same_size");
  const bool piles_up = check.step.flag("keep") && !check.step.flag("bare");
  for (const int size : check.facts.sizes) {
    const std::int64_t first = check.evaluate("count", count, allowed, 0, size);
    for (int rank = 0; rank < (count.is_number() ? 1 : size); ++rank) {
      const std::int64_t cells = check.evaluate("count", count, allowed, rank, size);
      if (same_size && cells != first)
        check.fail({"info"}, "same_size is not true: rank 0 has {} cells and rank {} has {}", first,
                   rank, cells);
      if (piles_up && cells * check.facts.executions > allowed.high) {
        check.fail({"count", "keep"},
                   "a step may keep at most {} MiB; use fewer cells or repeat less",
                   limits::buffer_bytes >> 20);
      }
    }
  }
}

/// MPI 4.0, sections 12.2.1 to 12.2.4 give the keys that each call takes.
void check_info_applies(const Check& check) {
  const Step& step = check.step;
  if (step.has_word("info", "noncontig") && !step.is("shared"))
    check.fail({"info"}, "noncontig is only for a window made by 'shared'");
  if (step.is("dynamic") &&
      (step.has_word("info", "same_size") || step.has_word("info", "same_disp_unit")))
    check.fail({"info"}, "a dynamic window has no size or unit to be the same");
}

void check_one_node(const Check& check) {
  const int per_node = check.analysis.input->ranks_per_node;
  if (per_node == 0) return;
  for (const auto& group : check.facts.subject->partition->groups) {
    if (!(*check.facts.runners)[static_cast<std::size_t>(group.front())]) continue;
    const auto [low, high] = std::minmax_element(group.begin(), group.end());
    if (*low / per_node != *high / per_node) {
      check.fail({}, "a shared window needs one node, but ranks {} and {} are on different ones",
                 *low, *high);
    }
  }
}

}  // namespace

std::int64_t cells_of(const Object& window, int rank, int size) {
  return value_at(window.step->expr("count"), rank, size).value_or(0);
}

std::int64_t most_cells(const Analysis& analysis, const Object& window) {
  std::int64_t most = 0;
  for (const int size : analysis.at(window.declared_at).sizes) {
    for (int rank = 0; rank < (window.step->expr("count").is_number() ? 1 : size); ++rank)
      most = std::max(most, cells_of(window, rank, size));
  }
  return most;
}

void derive_window(const Check& check, Object& object) {
  object.partition = object.parent->partition;
  if (object.space == Space::memory) {
    if (!object.parent->step->is("dynamic"))
      check.fail({}, "attach needs a window made by 'dynamic', and {} is not", check.step.subject);
    object.layout = object.parent->layout;
    return check_cell_counts(check, object.layout.element);
  }
  refuse_intercommunicator(check);
  const Object& type = *check.facts.type;
  object.layout = type.layout;
  constexpr unsigned cell_groups = type_group::scalar | type_group::pair | type_group::complex;
  if (type.step != nullptr || (type.layout.element.group & cell_groups) == 0)
    check.fail({"type"}, "a window's type must be a predefined type, not {}", type.name);
  check_info_applies(check);
  check_cell_counts(check, type.layout.element);
  if (check.step.is("shared")) check_one_node(check);
}

void check_window_styles(const Analysis& analysis) {
  std::set<const Object*> spelled_out;
  for (const Facts& facts : analysis.steps) {
    if (is_synchronisation(*facts.step)) spelled_out.insert(facts.subject);
  }
  for (const Facts& facts : analysis.steps) {
    const Step& step = *facts.step;
    if (step.op->family != Operation::Family::rma && !is_synchronisation(step)) continue;
    const Object& window = *facts.subject;
    if (takes_locks(step) && window.step->has_word("info", "no_locks")) {
      refuse(analysis, analysis.at(window.declared_at), {"info"},
             fmt::format("no_locks is not true: line {} locks {}", step.line, window.name));
    }
    if (is_synchronisation(step) || is_open_access(step) == spelled_out.contains(&window)) continue;
    if (is_open_access(step)) {
      refuse(analysis, facts, {"sync"},
             fmt::format("no step opens an epoch on {}; add win_fence, win_lock or win_start",
                         window.name));
    }
    refuse(
        analysis, facts, {},
        fmt::format(
            "{} has steps that synchronise it, whose epochs could mix with this one; use sync=open",
            window.name));
  }
}

}  // namespace mpirepro
