// Fewer statements and settings.
#include <algorithm>

#include "case/analysis.h"
#include "case/order.h"
#include "shrink/passes.h"
#include "shrink/rewrites.h"

namespace mpirepro {
namespace {

using Family = Operation::Family;

const Step& step_at(const Case& c, int number) {
  return *all_steps(c).at(static_cast<std::size_t>(number));
}

/// The name that a step declares or frees. A failing step's must stay, though nothing uses it.
std::string name_in(const Step& step) { return step.name.empty() ? step.subject : step.name; }

/// Applies a rewrite to every step for which `wanted` holds, last first so that numbers stay put.
Case for_all(Case c, const std::function<bool(const Step&)>& wanted, Case (*rewrite)(Case, int)) {
  for (int number = step_count(c); number-- > 0;) {
    if (!wanted(step_at(c, number))) continue;
    if (Case changed = rewrite(c, number); is_valid(changed)) c = std::move(changed);
  }
  return c;
}

bool is_block(const Step& step) { return step.op->family == Family::block; }
bool has_parent(const Step& step) {
  return step.op->declares == Space::comm || step.op->declares == Space::type;
}

/// Offers the rewrite of each step for which `wanted` holds.
void offer_each(Search& search, bool (*wanted)(const Step&), Case (*rewrite)(Case, int)) {
  for (int number = step_count(search.best()); number-- > 0;) {
    if (number < step_count(search.best()) && wanted(step_at(search.best(), number))) {
      search.offer(repair(rewrite(search.best(), number)));
    }
  }
}

/// A launch is wasted on a case that no longer makes the failing call.
bool may_still_fail(const Search& search, const Case& c) {
  if (search.verdict().step < 0 || may_be_damage(search.target())) return !c.steps.empty();
  const Step& failing = step_at(search.best(), search.verdict().step);
  const auto steps = all_steps(c);
  return failing.is("free") || std::any_of(steps.begin(), steps.end(),
                                           [&](const Step* s) { return s->op == failing.op; });
}

/// Offers ever larger slices round one step.
bool isolate(Search& search, int failing) {
  const Case best = search.best();
  const Analysis analysis = analyse(best);
  const std::string keep = name_in(step_at(best, failing));
  // Keeps the failing step, those for which `also` holds, and what they need.
  const auto slice = [&](const std::function<bool(const Facts&)>& also) {
    Case c = best;
    erase_steps(c, [&](const Step& step, int number) {
      const Facts& facts = analysis.at(number);
      const bool holds_failing = number <= failing && failing < facts.end;
      if (step.op->family == Family::block) return !holds_failing && !also(facts);
      return !holds_failing && step.op->family != Family::declaration && !also(facts);
    });
    return without_unused(repair(std::move(c)), keep);
  };
  const Case alone = slice([](const Facts&) { return false; });
  // The calls that start and complete the failing step, or that open and close its epoch.
  const Facts& own = analysis.at(failing);
  const Case with_its_calls = slice([&](const Facts& facts) {
    const Family family = facts.step->op->family;
    return family == Family::block || family == Family::completion ||
           (family == Family::epoch && facts.subject == own.subject);
  });
  const Case in_world = for_all(
      alone, [](const Step& s) { return s.op->declares == Space::comm; }, replaced_by_parent);
  const Case once = for_all(in_world, is_block, unwrapped);
  // A failure that needs many calls may take them all from the one step.
  const std::int64_t others = std::max(step_count(best) - step_count(alone), 1) + 1;
  const Case often = looped(in_world, affordable_loop(in_world, others));
  const Object* subject = analysis.at(failing).subject;
  const Case same_subject = slice([&](const Facts& facts) { return facts.subject == subject; });
  const Case own_block = slice([&](const Facts& facts) {
    int top = failing;
    while (analysis.at(top).block >= 0) top = analysis.at(top).block;
    return top <= facts.number && facts.number < analysis.at(top).end;
  });
  for (const Case& candidate : {once, in_world, alone, with_its_calls, often, same_subject,
                                own_block, repair(cut_after(best, failing))}) {
    if (!candidate.steps.empty() && search.offer(candidate)) return true;
  }
  return false;
}

}  // namespace

void isolate_failing_step(Search& search) {
  const int failing = search.verdict().step;
  if (failing < 0) return;
  // The call may have failed as a small part of a step, when another step makes just that call.
  const auto makes_the_call = [&](const Step* step) {
    return "MPI_" + std::string(step->op->function) == search.verdict().failure.call;
  };
  const auto steps = all_steps(search.best());
  const auto plainer = std::find_if(steps.begin(), steps.end(), makes_the_call);
  const bool is_part =
      !makes_the_call(steps.at(static_cast<std::size_t>(failing))) && plainer != steps.end();
  if (!is_part || !isolate(search, static_cast<int>(plainer - steps.begin())))
    isolate(search, failing);
}

void delete_steps(Search& search) {
  for (int chunk = std::max(step_count(search.best()) / 2, 1); chunk > 0; chunk /= 2) {
    for (int end = step_count(search.best()); end > 0;
         end = std::min(end - chunk, step_count(search.best()))) {
      Case c = search.best();
      const int failing = search.verdict().step;
      erase_steps(c, [&](const Step& step, int number) {
        const bool spared =
            chunk > 1 && (number == failing || is_block(step) || !step.name.empty());
        return !spared && number < end && number >= end - chunk;
      });
      c = repair(std::move(c));
      // An unused declaration may be what fails, so it stays when steps are deleted one by one.
      if (chunk > 1)
        c = without_unused(std::move(c),
                           failing < 0 ? "" : name_in(step_at(search.best(), failing)));
      if (may_still_fail(search, c)) search.offer(c);
    }
  }
}

void unwrap_blocks(Search& search) { offer_each(search, is_block, unwrapped); }

void settle_requests(Search& search) {
  offer_each(
      search, [](const Step& step) { return step.is_request(); }, completed_at_once);
}

void close_epochs(Search& search) {
  for (const char* sync : {"fence", "lock", "shared", "lock_all", "flush", "pscw"}) {
    const Case closed = with_own_epochs(search.best(), sync);
    const bool has_access = std::ranges::any_of(all_steps(closed), [&](const Step* step) {
      return step->op->family == Operation::Family::rma;
    });
    if (closed == search.best() || !has_access || search.offer(repair(closed))) return;
  }
}

void use_portable_locks(Search& search) { search.offer(with_portable_locks(search.best())); }

void merge_loops(Search& search) {
  const auto holds_one_loop = [](const Step& step) {
    return step.is("repeat") && step.body.size() == 1 && step.body[0].is("repeat");
  };
  offer_each(search, holds_one_loop, [](Case c, int outer) {
    Step& loop = *all_steps(c).at(static_cast<std::size_t>(outer));
    loop.set("times", loop.expr("times") * loop.body[0].expr("times"));
    return unwrapped(std::move(c), outer + 1);
  });
}

void use_parents(Search& search) {
  offer_each(search, has_parent, replaced_by_parent);
  // The parent of a merged communicator is an intercommunicator, on which all else changes too.
  Case c = search.best();
  std::set<std::string> replaced = {"self"};
  for (Step* step : all_steps(c)) {
    if (replaced.contains(step->subject)) step->subject = "world";
    if (step->is("merge")) replaced.insert(step->name);
  }
  if (c != search.best()) search.offer(without_unused(std::move(c), ""));
}

void drop_environment(Search& search) {
  const Environment settings = search.best().env;
  for (const auto& setting : settings) {
    Case c = search.best();
    c.env.erase(setting.first);
    search.offer(c);
  }
}

}  // namespace mpirepro
