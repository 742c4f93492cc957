// What the rules for one-sided steps find out, for each other and for the model.
#pragma once

#include <algorithm>

#include "case/analysis.h"

namespace mpirepro {

inline const Interval no_cells(0, -1);

inline Interval common_cells(Interval a, Interval b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}
inline bool is_empty(Interval cells) { return cells.low > cells.high; }
inline bool intersect(Interval a, Interval b) { return !is_empty(common_cells(a, b)); }

/// Widens `cells` just enough to hold `more`.
inline void widen(Interval& cells, Interval more) {
  if (is_empty(more)) return;
  cells = is_empty(cells)
              ? more
              : Interval(std::min(cells.low, more.low), std::max(cells.high, more.high));
}

/// Whether the step is an access with `sync=open`, which lies in an epoch that other steps open.
bool is_open_access(const Step& step);
/// Whether the step is one of those that open, flush and close such epochs.
bool is_synchronisation(const Step& step);
bool takes_locks(const Step& step);
/// Whether the access can change its target.
inline bool changes_cells(const Step& step) {
  return step.op->has(trait::stores) && step.word("op") != "no_op";
}

/// The target that a member of a window's group names in a valid step, or -1.
int target_of(const Facts& facts, const std::vector<int>& group, std::size_t rank);
/// How many cells a window, or a piece of attached memory, has on one rank.
std::int64_t cells_of(const Object& window, int rank, int size);
/// The most that it has on any rank.
std::int64_t most_cells(const Analysis& analysis, const Object& window);
/// The cells that an access spans, over all its origins.
Interval cells_of_all_origins(const Facts& facts);
/// The innermost block that holds both `block` and step `number`, or -1.
int common_block(const Analysis& analysis, int block, int number);

/// Refuses a window that is synchronised in two styles, or that is locked despite `no_locks`.
void check_window_styles(const Analysis& analysis);

/// What is known of an access with `sync=open`. The vectors go by world rank.
struct OpenAccess {
  /// The steps that complete it at its origin, each with the world ranks on which it does.
  std::map<int, std::vector<int>> completions;
  std::int64_t most_in_flight = 1;  ///< executions of it on one rank
  Runners is_determined;            ///< whether what the rank fetches can be known
  bool is_exact = true;             ///< whether what it stores can be computed
};

/// What is known of a window that is synchronised by steps of its own, such as `win_fence`.
struct OpenWindow {
  Expr first_content;             ///< of cell `i` on `rank`
  Interval stored = no_cells;     ///< spans all cells that any step changes
  std::vector<Interval> unknown;  ///< spans the rank's cells whose content cannot be known
  bool by_truth = false;          ///< of a cell, only zero or nonzero is known
  bool is_locked = false;
  bool has_passive_store = false;
  // Just before the window is freed:
  Runners is_at_rest;      ///< no access to the rank can be under way
  Runners may_read_cells;  ///< no store can be, and the rank may take a shared lock on itself
};

struct Epochs {
  std::map<const Object*, OpenWindow> windows;
  std::map<int, OpenAccess> accesses;            ///< by step number
  std::map<int, std::vector<int>> completed_by;  ///< the accesses that each step completes
};

/// Throws CaseError at the first step that breaks a rule of synchronisation.
Epochs follow_epochs(const Analysis& analysis);

/// Works out which of the window's cells and fetches can be known, once the races have been noted.
void bound_contents(const Analysis& analysis, const Object& window, Epochs& epochs);

}  // namespace mpirepro
