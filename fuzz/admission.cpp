#include "fuzz/admission.h"

#include "case/messages.h"
#include "case/order.h"
#include "shrink/rewrites.h"

namespace mpirepro::fuzz {
namespace {

/// Whether the step only opens or closes an epoch, or starts or completes a request.
bool is_auxiliary(const Step& step) {
  return step.op->family == Operation::Family::epoch ||
         step.op->family == Operation::Family::completion;
}

std::ptrdiff_t main_step_count(const Case& c) {
  return std::ranges::count_if(all_steps(c), [](const Step* step) { return !is_auxiliary(*step); });
}

/// Repairs the case, but first gives each window room for its accesses.
Case repair_with_room(Case c) {
  constexpr std::int64_t ample = 1 << 24;
  std::map<std::string, Expr> wanted;
  for (Step* step : all_steps(c)) {
    if (step->op->declares != Space::win || step->flag("bare")) continue;
    wanted[step->name] = step->expr("count");
    step->set("count", Expr(ample));
  }
  c = repair(std::move(c));
  if (wanted.empty()) return c;
  const Analysis analysis = analyse_own(c);
  const auto steps = all_steps(c);
  for (const Facts& facts : analysis.steps) {
    if (facts.step->op->declares != Space::win || !wanted.contains(facts.step->name)) continue;
    std::int64_t needed = 0;
    for (const int number : facts.declared->accesses) {
      const Facts& access = analysis.at(number);
      const std::int64_t shift = access.step->number("stride") * (c.ranks - 1);
      needed =
          std::max({needed, shift + rma_cells(access).high + 1, shift + access.step->number("at")});
    }
    const Expr& count = wanted.at(facts.step->name);
    std::int64_t least = ample;
    for (const int size : facts.sizes) {
      for (int rank = 0; rank < size; ++rank)
        least = std::min(least, value_at(count, rank, size).value_or(0));
    }
    steps[static_cast<std::size_t>(facts.number)]->set(
        "count", count + std::max<std::int64_t>(needed - least, 0));
  }
  return repair(std::move(c));
}

/// How often a step's calls are made: for a request, as often as a step starts it.
std::int64_t runs_of(const Analysis& analysis, const Facts& facts) {
  std::int64_t runs = facts.executions;
  for (const Facts& start : analysis.steps) {
    if (!start.step->is("start")) continue;
    for (const Awaited& entry : requests_of(start)) {
      if (entry.request == facts.declared) runs = std::max(runs, start.executions);
    }
  }
  return runs;
}

// A cost is a rough estimate of running time, where one small collective counts as 1.
constexpr double bytes_per_unit_of_cost = 1024;
constexpr double highest_cost = 20'000;

/// Goes by the literal counts alone, so it needs no valid case. Most candidates are rejected for
/// their cost, and this spares those the repair.
double least_cost_of(const std::vector<Step>& steps) {
  double cost = 0;
  for (const Step& step : steps) {
    if (step.is("repeat"))
      cost += static_cast<double>(step.number("times")) * least_cost_of(step.body);
    if (!is_transfer(step)) continue;
    const bool has_count = step.op->find("count") != nullptr && step.expr("count").is_number();
    cost += 1 + (has_count ? static_cast<double>(step.number("count")) * sizeof(int) : 0) /
                    bytes_per_unit_of_cost;
  }
  return cost;
}

double cost_of(const Case& c) {
  double cost = 0;
  const Analysis analysis = analyse_own(c);
  for (const Facts& facts : analysis.steps) {
    const Operation& op = *facts.step->op;
    if (is_auxiliary(*facts.step)) cost += static_cast<double>(facts.executions) / 2;
    if (facts.sizes.empty() || is_auxiliary(*facts.step)) continue;
    double cells = 0;
    if (op.declares == Space::win) {
      cells = static_cast<double>(
                  value_at(facts.step->expr("count"), c.ranks - 1, c.ranks).value_or(0)) *
              static_cast<double>(1 + facts.declared->accesses.size());
    } else if (facts.type != nullptr) {
      for (const Layout* side : {&facts.type->layout, &facts.far_type->layout}) {
        const std::int64_t items =
            facts.most_elements / std::max<std::int64_t>(side->elements, 1) + 1;
        cells += static_cast<double>(items * side->extent);
      }
      if (op.has(trait::sends_each) || op.has(trait::receives_each) || op.has(trait::reduces))
        cells *= c.ranks;
    }
    const double calls = op.declares == Space::win ? 8 : op.declares == Space::comm ? 3 : 1;
    // Writing and checking a narrow element takes as long as a wide one.
    const double bytes =
        facts.type != nullptr ? cells * std::max(facts.type->layout.element.bytes, 4) : 0;
    cost += 2 + static_cast<double>(runs_of(analysis, facts)) *
                    (calls + bytes / bytes_per_unit_of_cost);
  }
  return cost;
}

/// Leaves the settings of at most one forced algorithm. They stay only if the case calls the
/// algorithm's collective, and makes no call that a forced algorithm is free to refuse.
void keep_one_algorithm(Case& c, const Grammar& grammar) {
  const Algorithm* forced = grammar.forced_in(c);
  const auto steps = all_steps(c);
  const bool used =
      forced != nullptr && std::any_of(steps.begin(), steps.end(), [&](const Step* s) {
        return algorithm_family(*s) == forced->function;
      });
  c.env = used && !strains_algorithms(c) ? forced->env : Environment();
}

void replace_lacking_types(Step& step, const Grammar& grammar) {
  each_name_or_member(step, [&](std::string& name) {
    const Element* type = find_predefined_type(name);
    if (type != nullptr && !grammar.has(*type)) name = "int";
  });
}

void replace_lacking_calls(Step& step, const Grammar& grammar) {
  const bool is_collective = step.op->family == Operation::Family::collective;
  if (is_collective && step.word("mode") == "persistent" && !grammar.persistent)
    step.set("mode", "nonblocking");
  if (!grammar.has_large_counts) step.args.erase("wide");
  if (step.is("sendrecv") && !grammar.has_isendrecv) step.args.erase("mode");
  if (step.is("dup") && step.args.contains("mode") && !grammar.has_idup_with_info)
    step.args.erase("info");
}

void avoid_false_assumptions(Step& step, const Grammar& grammar) {
  if (!grammar.has_shared_windows && (step.is("shared") || step.is("split_type")))
    step = with_operation(step, *find_operation(step.is("shared") ? "allocate" : "split"));
  if (grammar.keeps_order) return;
  step.args.erase("reorder");
  if (step.is("merge") && step.expr("high").args.front() == step.expr("high").args.back())
    step.args.erase("high");
}

/// Long-lived ranks run thousands of cases, and would run out of communicators and windows if cases
/// kept them. A few datatypes and pieces of attached memory cost only a little of the heap.
void limit_what_is_kept(std::vector<Step>& steps, std::int64_t executions) {
  constexpr std::int64_t most_kept = 9;
  for (Step& step : steps) {
    if (step.op->declares == Space::comm || step.op->declares == Space::win ||
        executions > most_kept)
      step.args.erase("keep");
    const std::int64_t times =
        step.is("repeat") ? std::min(step.number("times"), most_kept + 1) : 1;
    limit_what_is_kept(step.body, std::min(executions * times, most_kept + 1));
  }
}

/// Puts the nearest thing that the grammar has in the place of each that it lacks.
void replace_unsupported(Case& c, const Grammar& grammar) {
  erase_steps(c, [&](const Step& step, int) {
    return step.op->name.starts_with("f90_") && !grammar.has_fortran();
  });
  for (Step* step : all_steps(c)) {
    replace_lacking_types(*step, grammar);
    replace_lacking_calls(*step, grammar);
    avoid_false_assumptions(*step, grammar);
  }
  limit_what_is_kept(c.steps, 1);
}

/// Drops misuse, and the transfers that the grammar lacks. Plain barriers stay in a case that has
/// requests or epochs, which they may put in order.
void drop_foreign_steps(Case& c, const Grammar& grammar) {
  const bool has_auxiliaries = main_step_count(c) < step_count(c);
  erase_steps(c, [&](const Step& step, int) {
    const bool is_allowed = std::ranges::count(grammar.transfers, step.op) > 0 ||
                            (has_auxiliaries && step == Step("barrier", "world"));
    return step.flag("unsafe") || (is_transfer(step) && !is_allowed);
  });
}

bool has_own_transfer(const Case& c, const Grammar& grammar) {
  return std::ranges::any_of(all_steps(c), [&](const Step* step) {
    return std::ranges::count(grammar.transfers, step->op) > 0;
  });
}

/// Drops what no transfer needs. One `attach` stays, though no step can use its memory.
Case without_idle_steps(Case c) {
  std::set<std::string> accessed;
  std::string attached;
  for (const Step* step : all_steps(c)) {
    if (step->op->family == Operation::Family::rma) accessed.insert(step->subject);
    if (step->is("attach")) attached = step->name;
  }
  erase_steps(c, [&](const Step& step, int) {
    return step.op->family == Operation::Family::epoch && !accessed.contains(step.subject);
  });
  return without_unused(std::move(c), attached);
}

/// Keeps one forced algorithm, renames the objects and makes locks portable. A valid case stays so.
Case finished(Case c, const Grammar& grammar) {
  keep_one_algorithm(c, grammar);
  rename(c, "");
  return with_portable_locks(std::move(c));
}

std::optional<Case> tidied_within(Case c, const Grammar& grammar, double most_cost) {
  constexpr int most_steps = 14, most_with_auxiliaries = 24;
  if (step_count(c) > 2 * most_with_auxiliaries || least_cost_of(c.steps) > most_cost)
    return std::nullopt;
  replace_unsupported(c, grammar);
  drop_foreign_steps(c, grammar);
  c = repair_with_room(std::move(c));
  // Dropping a step can make the case illegal, as when a fence of an idle window kept two accesses
  // apart, and a repair can leave more to drop. So the two take turns until nothing is dropped.
  for (;;) {
    const auto before = step_count(c);
    c = without_idle_steps(std::move(c));
    drop_foreign_steps(c, grammar);
    if (step_count(c) == before) break;
    c = repair(std::move(c));
  }
  if (!has_own_transfer(c, grammar) || main_step_count(c) > most_steps ||
      step_count(c) > most_with_auxiliaries)
    return std::nullopt;
  if (cost_of(c) > most_cost) return std::nullopt;
  return finished(std::move(c), grammar);
}

}  // namespace

Analysis analyse_own(const Case& c) {
  try {
    return analyse(c);
  } catch (const CaseError& error) {
    throw std::logic_error(std::string("the fuzzer holds an invalid case: ") + error.what());
  }
}

void rename(Case& c, const std::string& prefix) {
  std::map<std::string, std::string> names;
  std::map<Space, int> counts;
  for (Step* step : all_steps(c)) {
    each_name_used(*step, [&](std::string& name) {
      if (const auto found = names.find(name); found != names.end()) name = found->second;
    });
    if (step->name.empty()) continue;
    const Space space = step->op->declares != Space::none ? step->op->declares : Space::request;
    std::string& name = names[step->name];
    step->name = name = prefix + keyword(space)[0] + std::to_string(++counts[space]);
  }
}

bool is_in_grammar(const Case& c, const Grammar& grammar) {
  if (grammar.forced_in(c) != nullptr && strains_algorithms(c)) return false;
  if (grammar.simulates_nodes_in(c) && needs_one_node(c)) return false;
  Case supported = c;
  replace_unsupported(supported, grammar);
  return supported == c;
}

std::optional<Case> tidied(Case c, const Grammar& grammar) {
  return tidied_within(std::move(c), grammar, highest_cost);
}

std::optional<Case> admit(Case c, const Grammar& grammar, Dice& dice) {
  constexpr double usual_cost = 14;
  // A case of this cost or more is accepted with the chance usual_cost / cost.
  constexpr int grain = 1 << 20;
  const double most_cost = usual_cost * grain / (dice.below(grain) + 1);
  return tidied_within(std::move(c), grammar, std::min(most_cost, highest_cost));
}

Case conform(Case c, int ranks, const Grammar& grammar) {
  c = {.ranks = ranks, .env = std::move(c.env), .steps = std::move(c.steps)};
  drop_foreign_steps(c, grammar);
  replace_unsupported(c, grammar);
  c = repair(std::move(c));
  if (!has_own_transfer(c, grammar)) c.steps.clear();
  return finished(std::move(c), grammar);
}

}  // namespace mpirepro::fuzz
