#include <algorithm>

#include "case/limits.h"
#include "case/rules.h"

namespace mpirepro {
namespace {

bool intersect(Interval a, Interval b) {
  return std::max(a.low, b.low) <= std::min(a.high, b.high);
}

void check_targets(const Check& check) {
  const Step& step = check.step;
  const Interval cells = rma_cells(check.facts);
  const bool reduces = step.op->has(trait::reduces) && step.word("op") != "replace";
  const bool exclusive = step.op->has(trait::stores) && !reduces;
  const Runners& runners = *check.facts.runners;
  for (const auto& group : check.facts.subject->partition->groups) {
    const auto size = static_cast<int>(group.size());
    std::vector<int> writer(group.size(), -1);
    for (int rank = 0; rank < size; ++rank) {
      if (!runners[static_cast<std::size_t>(group[static_cast<std::size_t>(rank)])]) continue;
      const auto target = static_cast<int>(
          check.evaluate("target", step.expr("target"), {-1, size - 1}, rank, size));
      if (target < 0) continue;
      const auto count =
          value_at(check.facts.subject->step->expr("count"), target, size).value_or(0);
      const bool outside = cells.low < 0 || cells.high >= count || step.number("at") > count;
      if (outside && !step.flag("unsafe")) {
        check.fail({"at", "targettype", "count", "type"},
                   "cells {} to {} are outside {}, which has {} on rank {}; mark the step unsafe "
                   "to stage that",
                   cells.low, cells.high, step.subject, count, target);
      }
      int& earlier = writer[static_cast<std::size_t>(target)];
      if (exclusive && earlier >= 0) {
        check.fail({"target"},
                   "ranks {} and {} both write rank {}'s cells, so the result is undefined; "
                   "give each its own target, or -1 for none",
                   earlier, rank, target);
      }
      earlier = rank;
    }
  }
}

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
      if (!(*facts.runners)[static_cast<std::size_t>(group[rank])]) continue;
      const auto target = value_at(facts.step->expr("target"), static_cast<int>(rank),
                                   static_cast<int>(group.size()))
                              .value_or(-1);
      if (target >= 0)
        result[static_cast<std::size_t>(group[static_cast<std::size_t>(target)])] = group[rank];
    }
  }
  return result;
}

void check_window(const Check& check) {
  const Object& type = *check.facts.type;
  if (type.step != nullptr || (type.layout.element.group & type_group::scalar) == 0) {
    check.fail({"type"}, "a window's type must be a predefined type of one number, not {}",
               type.name);
  }
  const Interval allowed(0, limits::buffer_bytes / type.layout.element.bytes);
  const Expr& count = check.step.expr("count");
  for (const int size : check.facts.sizes) {
    for (int rank = 0; rank < (count.is_number() ? 1 : size); ++rank) {
      (void)check.evaluate("count", count, allowed, rank, size);
    }
  }
  const int per_node = check.analysis.input->ranks_per_node;
  if (!check.step.is("shared") || per_node == 0) return;
  for (const auto& group : check.facts.subject->partition->groups) {
    const auto [low, high] = std::minmax_element(group.begin(), group.end());
    if (*low / per_node != *high / per_node) {
      check.fail({}, "a shared window needs one node, but ranks {} and {} are on different ones",
                 *low, *high);
    }
  }
}

void check_rma(const Check& check) {
  const Step& step = check.step;
  Facts& facts = check.facts;
  const Object& window = *facts.subject;
  const Element& cell = window.layout.element;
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
  check.fits_in_memory(rma_count(step), facts.type->layout);
  facts.most_elements = rma_count(step) * facts.type->layout.elements;
  if (step.op->has(trait::reduces)) check.reduction_is_defined();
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
  if (step.op->family == Operation::Family::collective) {
    if (step.word("mode") == "blocking")
      check.fail({"overlap"}, "overlap needs mode=nonblocking or mode=persistent");
    return;
  }
  const std::string_view sync = step.word("sync");
  if (next->subject != check.facts.subject || next->step->word("sync") != sync) {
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
