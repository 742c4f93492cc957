#include "shrink/shrink.h"

#include "shrink/passes.h"
#include "shrink/simulated_nodes.h"
#include "shrink/speculation.h"

namespace mpirepro {
namespace {

struct Pass {
  Activity activity;
  void (*run)(Search&);
};

constexpr std::array structure_passes = std::to_array<Pass>({
    {{"isolating the failing step"}, isolate_failing_step},
    {{"deleting steps"}, delete_steps},
    {{"completing requests at once"}, settle_requests},
    {{"giving accesses their own epochs"}, close_epochs},
    {{"making locks portable"}, use_portable_locks},
    {{"unwrapping blocks"}, unwrap_blocks},
    {{"merging loops"}, merge_loops},
    {{"dropping communicators and datatypes"}, use_parents},
});

constexpr std::array value_passes = std::to_array<Pass>({
    {{"restoring defaults"}, restore_defaults},
    {{"choosing plainer arguments"}, plainer_choices},
    {{"choosing plainer types"}, plainer_elements},
    {{"shortening lists"}, shorten_lists},
    {{"dropping assertions and hints"}, shorten_sets},
    {{"lowering numbers"}, lower_numbers},
    {{"simplifying expressions"}, simplify_expressions},
    {{"simplifying declarations"}, plainer_declarations},
    {{"trying fewer nodes", Activity::Kind::reducing_ranks}, fewer_nodes},
    {{"dropping settings"}, drop_environment},
});

/// Whether the pass changed anything.
bool advance(Search& search, const Pass& pass) {
  if (search.input.on_phase) search.input.on_phase(pass.activity);
  const int before = search.epoch();
  pass.run(search);
  search.undo_slip();
  return search.epoch() != before;
}

template <typename Passes>
bool advance_all(Search& search, const Passes& passes) {
  bool changed = false;
  for (const Pass& pass : passes) changed = advance(search, pass) || changed;
  return changed;
}

bool trade_symptom_for_steps(Search& search) {
  search.lenient = true;
  const bool changed = advance_all(search, structure_passes);
  search.lenient = false;
  return changed;
}

void descend(Search& search) {
  const Pass measure{{"measuring", Activity::Kind::measuring}, [](Search& s) {
                       s.try_heap_probe();
                       s.calibrate();
                     }};
  // Ranks go first. If measuring shows that the new best was a fluke, a larger case comes back, and
  // the climb starts again.
  for (int ranks = 0; search.best().ranks > ranks && !search.rival;) {
    advance(search, {{"trying fewer ranks", Activity::Kind::reducing_ranks}, climb_ranks});
    ranks = search.best().ranks;
    advance(search, measure);
  }
  // Then the stages below, the cheapest first. Each runs only when those before it have nothing
  // left, and any progress starts them over. A rival ends the search at once.
  for (bool changed = true; changed && !search.rival;) {
    changed = advance_all(search, structure_passes);
    if (changed && search.is_flaky()) advance(search, measure);
    changed =
        changed || advance_all(search, value_passes) || advance(search, measure) || search.rival ||
        advance(search,
                {{"trying fewer ranks", Activity::Kind::reducing_ranks}, close_rank_gaps}) ||
        trade_symptom_for_steps(search) ||
        advance(search,
                {{"forcing algorithms", Activity::Kind::reducing_ranks}, force_algorithms}) ||
        advance(search, {{"simulating nodes", Activity::Kind::reducing_ranks}, simulate_nodes});
  }
}

Shrunk shrink_failure(Executor& executor, ShrinkInput input, const Verdict& failure, int passes) {
  Search search(executor, input, failure, passes);
  try {
    descend(search);
    if (!search.rival) return search.finish();
  } catch (const BudgetSpent&) {
    Shrunk shrunk = search.result();
    shrunk.stopped = true;
    return shrunk;
  }
  input.may_retarget = false;
  Shrunk shrunk = shrink_failure(executor, input, *search.rival, 1);
  shrunk.given_up = failure.failure;
  return shrunk;
}

/// A failure that was seen on a cluster may lie in the paths between nodes.
Shrunk shrink_on_nodes(Executor& executor, ShrinkInput input, const Verdict& pass) {
  if (!input.may_force || !executor.platform().traits.can_simulate_nodes(input.original.env))
    return {pass};
  for (Case& c : on_simulated_nodes(input.original, executor.platform())) {
    if (input.on_phase) input.on_phase({"simulating nodes", Activity::Kind::confirming});
    const Verdict verdict = executor.run(c, {});
    if (!verdict.failed()) continue;
    input.original = std::move(c);
    return shrink_failure(executor, input, verdict, 0);
  }
  return {pass};
}

Shrunk confirm_and_shrink(Executor& executor, const ShrinkInput& input) {
  if (input.known_failure) return shrink_failure(executor, input, *input.known_failure, 0);
  if (input.on_phase) input.on_phase({"confirming the failure", Activity::Kind::confirming});
  // Damage to the heap can be silent, so every other attempt is made under the probe.
  ShrinkInput probed = input;
  if (input.may_probe) probed.original.instruments.heap_probe = true;
  bool is_probing = true;
  const auto attempt = [&] {
    is_probing = !is_probing;
    return executor.run((is_probing ? probed : input).original, {});
  };
  const Estimate estimate = measure(attempt, {}, until_failure(input.attempts).without_retries());
  if (estimate.failures == 0)
    return estimate.last.passed() ? shrink_on_nodes(executor, input, estimate.last)
                                  : Shrunk{estimate.last};
  const int passes = estimate.trials - 1;
  const bool needs_probe = is_probing && probed.original != input.original &&
                           estimate.shown.failure.is<symptom::HeapDamage>();
  return needs_probe ? shrink_failure(executor, probed, estimate.shown, passes / 2)
                     : shrink_failure(executor, input, estimate.shown, passes);
}

}  // namespace

Shrunk shrink(Executor& executor, const ShrinkInput& input) {
  return executor.parallel() > 1 ? with_speculation(executor, input, confirm_and_shrink)
                                 : confirm_and_shrink(executor, input);
}

}  // namespace mpirepro
