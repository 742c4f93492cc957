// The rules of legality for a one-sided step taken by itself, and for steps that overlap.
#include <algorithm>

#include "case/one_sided.h"
#include "case/rules.h"

namespace mpirepro {
namespace {

/// Calls `use(group, rank, target)` for each rank that names a target, which must exist.
template <typename Use>
void each_valid_target(const Check& check, const Use& use) {
  const Expr& written = check.step.expr("target");
  const bool uses_world = contains(written, Symbol::world);
  for (const auto& group : check.facts.subject->partition->groups) {
    const auto size = static_cast<int>(group.size());
    for (int rank = 0; rank < size; ++rank) {
      const int world = group[static_cast<std::size_t>(rank)];
      if (!(*check.facts.runners)[static_cast<std::size_t>(world)]) continue;
      const Expr named = uses_world ? with_world_rank(written, world) : written;
      const auto target =
          static_cast<int>(check.evaluate("target", named, {-1, size - 1}, rank, size));
      if (target >= 0) use(group, rank, target);
    }
  }
}

void check_targets(const Check& check) {
  const Step& step = check.step;
  const Interval span = rma_cells(check.facts);
  const bool reduces = step.op->has(trait::reduces) && step.word("op") != "replace";
  // In an open epoch, the rules that follow the order of the steps find the conflicts.
  const bool exclusive = step.op->has(trait::stores) && !reduces && !is_open_access(step);
  std::vector<int> writer(check.facts.runners->size(), -1);
  each_valid_target(check, [&](const std::vector<int>& group, int rank, int target) {
    const auto count = cells_of(*check.facts.subject, target, static_cast<int>(group.size()));
    const std::int64_t shift = rank * step.number("stride");
    const Interval cells(span.low + shift, span.high + shift);
    const bool outside = cells.low < 0 || cells.high >= count || step.number("at") + shift > count;
    if (outside && !step.flag("unsafe")) {
      check.fail({"stride", "at", "targettype", "count", "type"},
                 "cells {} to {} are outside {}, which has {} on rank {}; mark the step unsafe "
                 "to stage that",
                 cells.low, cells.high, step.subject, count, target);
    }
    int& earlier = writer[static_cast<std::size_t>(group[static_cast<std::size_t>(target)])];
    if (exclusive && earlier >= 0) {
      check.fail({"target"},
                 "ranks {} and {} both write rank {}'s cells, so the result is undefined; "
                 "give each its own target, or -1 for none",
                 earlier, rank, target);
    }
    earlier = rank;
  });
}

/// The parameters that belong to one style of synchronisation.
void check_style(const Check& check) {
  const Step& step = check.step;
  if (step.word("mode") == "persistent")
    check.fail({"mode"}, "a one-sided call has no persistent form; use mode=nonblocking");
  if (is_open_access(step)) {
    if (step.flag("overlap"))
      check.fail({"overlap"}, "with sync=open, the steps of an epoch overlap already");
    const std::string_view content = step.is("get") ? "data" : "initial";
    if (step.args.contains(content)) {
      check.fail({content},
                 "{} does not go with sync=open, where cells hold what earlier steps left",
                 content);
    }
    return;
  }
  for (const std::string_view key : {"stride", "null"}) {
    if (step.args.contains(key)) check.fail({key}, "{} needs sync=open", key);
  }
  if (step.is_request()) check.fail({}, "a request needs sync=open, whose epoch outlasts the step");
  // MPI 4.0, section 12.3.5: the request forms are for passive target epochs.
  if (step.args.contains("mode") && (step.runs_free() || !takes_locks(step))) {
    check.fail(
        {"mode"},
        "mode=nonblocking needs a passive epoch: sync=lock, shared, lock_all, flush or open");
  }
}

/// The rules for a step with `lock=`; see `Step::runs_free`.
void check_free_running(const Check& check) {
  const Step& step = check.step;
  const Object& window = *check.facts.subject;
  for (const std::string_view key : {"sync", "type", "targettype", "data", "overlap"}) {
    if (step.args.contains(key)) {
      check.fail({key},
                 "{} does not go with lock=, which moves plain cells that carry their version",
                 key);
    }
  }
  if (window.step->is("dynamic"))
    check.fail({"lock"}, "lock= needs a window that is not dynamic; use sync=lock");
  const std::int64_t versions =
      step.is("put") ? executions_per_window(check.analysis, check.facts) : 0;
  if ((versions + 1) * version_stride >
      std::min<std::int64_t>(window.layout.element.ceiling(), INT32_MAX)) {
    check.fail({"lock"}, "type={} cannot number {} versions; give {} a wider type or repeat less",
               window.layout.element.name, versions, step.subject);
  }
  if (!step.is("put")) return;
  if (step.word("lock") != "exclusive") {
    check.fail({"lock"},
               "a put under a shared lock can conflict with another access; use lock=exclusive");
  }
  std::vector<int> mine;
  for (const int number : window.accesses) {
    const Facts& other = check.analysis.at(number);
    if (!other.step->is("put") || !intersect(rma_cells(other), rma_cells(check.facts))) continue;
    if (mine.empty()) mine = origins(check.facts);
    const std::vector<int> theirs = origins(other);
    for (std::size_t rank = 0; rank < mine.size(); ++rank) {
      if (mine[rank] >= 0 && theirs[rank] >= 0) {
        check.fail({},
                   "the put on line {} writes these cells of world rank {} too; with lock=, each "
                   "cell has one writing step",
                   other.step->line, rank);
      }
    }
  }
}

}  // namespace

std::int64_t rma_count(const Step& step) {
  return step.op->find("count") != nullptr ? step.number("count") : 1;
}

Interval rma_cells(const Facts& facts) {
  const Layout& far = facts.far_type->layout;
  const Interval span = far.span(far.items_for(rma_count(*facts.step), facts.type->layout).value);
  const std::int64_t at = facts.step->number("at");
  return {at + span.low, at + span.high};
}

std::int64_t executions_per_window(const Analysis& analysis, const Facts& facts) {
  return facts.executions / analysis.at(facts.subject->declared_at).executions;
}

std::vector<int> origins(const Facts& facts) {
  std::vector<int> result(facts.runners->size(), -1);
  for (const auto& group : facts.subject->partition->groups) {
    for (std::size_t rank = 0; rank < group.size(); ++rank) {
      const int target = target_of(facts, group, rank);
      if (target >= 0)
        result[static_cast<std::size_t>(group[static_cast<std::size_t>(target)])] = group[rank];
    }
  }
  return result;
}

int target_of(const Facts& facts, const std::vector<int>& group, std::size_t rank) {
  if (!(*facts.runners)[static_cast<std::size_t>(group[rank])]) return -1;
  const auto target = symbol_bounds(
      facts.step->expr("target"),
      {.rank = static_cast<std::int64_t>(rank), .size = std::ssize(group), .world = group[rank]});
  return static_cast<int>(target.value_or(-1).low);
}

bool is_open_access(const Step& step) { return step.word("sync") == "open"; }

bool is_synchronisation(const Step& step) {
  return step.op->family == Operation::Family::epoch && !step.is("shared_query");
}

bool takes_locks(const Step& step) {
  const std::string_view sync = step.word("sync");
  return step.is_win_lock() || step.runs_free() || sync == "lock" || sync == "shared" ||
         sync == "lock_all" || sync == "flush";
}

bool is_local_to_rank(const Step& step) {
  return step.runs_free() || step.is("attach") ||
         (step.op->family == Operation::Family::epoch && !step.is("win_fence"));
}

bool uses_window_communicator(const Step& step) {
  return !step.runs_free() && !is_open_access(step);
}

void check_epoch_step(const Check& check) {
  const Step& step = check.step;
  if (step.op->find("target") != nullptr) each_valid_target(check, [](const auto&, int, int) {});
  if (step.is("shared_query") && !check.facts.sizes.empty() &&
      !check.facts.subject->step->is("shared"))
    check.fail({}, "shared_query needs a window made by 'shared', and {} is not", step.subject);
  // MPI 4.0, section 12.5.5 lists the assertions of each call.
  for (const std::string& word : step.words("assert")) {
    const bool applies = word == "nocheck" ? !step.is("win_fence")
                         : word == "nostore" || word == "noput"
                             ? step.is("win_fence") || step.is("win_post")
                             : step.is("win_fence");
    if (!applies) check.fail({"assert"}, "{} cannot assert {}; leave it out", step.op->name, word);
  }
}

void check_rma(const Check& check) {
  const Step& step = check.step;
  Facts& facts = check.facts;
  const Object& window = *facts.subject;
  const Element& cell = window.layout.element;
  if (window.step->flag("bare"))
    check.fail({}, "{} is bare, so it has no cells to access", step.subject);
  check_style(check);
  if (facts.type->layout.element.name != cell.name) {
    check.fail({"type"}, "type={} is not made of {}, as the cells of {} are", facts.type->name,
               cell.name, step.subject);
  }
  if (!window.accesses.empty() &&
      check.analysis.at(window.accesses[0]).step->runs_free() != step.runs_free()) {
    check.fail({"lock"},
               "{} has steps with lock= and steps without, whose epochs could mix; use two windows",
               step.subject);
  }
  check.signatures_match(rma_count(step), "targettype");
  facts.most_elements = rma_count(step) * facts.type->layout.elements;
  const bool has_two_parts = (cell.group & (type_group::pair | type_group::complex)) != 0;
  if (step.op->has(trait::reduces) &&
      !(has_two_parts && find_reduction(step.word("op")).is_rma_only()))
    check.reduction_is_defined();
  constexpr unsigned comparable =
      type_group::integer | type_group::logical | type_group::multi_language | type_group::byte;
  if (step.is("compare_and_swap") && (cell.group & comparable) == 0) {
    check.fail({}, "compare_and_swap is not defined for type={}; give {} an integer type",
               cell.name, step.subject);
  }
  check_targets(check);
  if (step.runs_free()) check_free_running(check);
  check.data_is_exact();
}

void check_overlap(const Check& check, const std::vector<const Facts*>& group, const Facts* next) {
  const Step& step = check.step;
  if (next == nullptr || next->step->op->family != step.op->family) {
    check.fail({"overlap"}, "overlap joins a step to the next, which must be {} in the same block",
               step.op->family == Operation::Family::rma ? "an RMA step" : "a collective");
  }
  if (step.is_request() || next->step->is_request())
    check.fail({"overlap"}, "overlap does not go with a request, which has its own wait");
  if (step.op->family == Operation::Family::collective) {
    if (step.word("mode") == "blocking")
      check.fail({"overlap"}, "overlap needs mode=nonblocking or mode=persistent");
    return;
  }
  const std::string_view sync = step.word("sync");
  if (next->subject != check.facts.subject || next->step->word("sync") != sync ||
      *next->runners != *check.facts.runners) {
    check.fail({"overlap"}, "steps that share an epoch need the same window and the same sync");
  }
  if ((sync == "lock" || sync == "shared") && next->step->expr("target") != step.expr("target")) {
    check.fail({"overlap"}, "steps under one lock need the same target");
  }
  for (const Facts* member : group) {
    if (intersect(rma_cells(*member), rma_cells(*next))) {
      check.fail({"overlap"},
                 "the steps on lines {} and {} use the same cells in one epoch; move one with at=",
                 member->step->line, next->step->line);
    }
  }
}

}  // namespace mpirepro
