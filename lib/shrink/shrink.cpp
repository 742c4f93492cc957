#include "shrink/shrink.h"

#include "shrink/foresight.h"
#include "shrink/passes.h"

namespace mpirepro {
namespace {

struct Pass {
  Activity activity;
  void (*run)(Search&);
};

constexpr std::array structure_passes = std::to_array<Pass>({
    {{"isolating the failing step"}, isolate_failing_step},
    {{"deleting steps"}, delete_steps},
    {{"unwrapping blocks"}, unwrap_blocks},
    {{"merging loops"}, merge_loops},
    {{"dropping communicators and datatypes"}, use_parents},
});

constexpr std::array value_passes = std::to_array<Pass>({
    {{"restoring defaults"}, restore_defaults},
    {{"choosing plainer arguments"}, plainer_choices},
    {{"choosing plainer types"}, plainer_elements},
    {{"shortening lists"}, shorten_lists},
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
  return search.epoch() != before;
}

template <typename Passes>
bool advance_all(Search& search, const Passes& passes) {
  bool changed = false;
  for (const Pass& pass : passes) changed = advance(search, pass) || changed;
  return changed;
}

bool trade_signature_for_steps(Search& search) {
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
  for (int ranks = 0; search.best().ranks > ranks && !search.rival;) {
    advance(search, {{"trying fewer ranks", Activity::Kind::reducing_ranks}, climb_ranks});
    ranks = search.best().ranks;
    advance(search, measure);  // which undoes a fluke
  }
  // Each stage runs only when those before it have nothing left, and progress starts them over.
  for (bool changed = true; changed && !search.rival;) {
    changed = advance_all(search, structure_passes);
    if (changed && search.is_flaky()) advance(search, measure);
    changed =
        changed || advance_all(search, value_passes) || advance(search, measure) || search.rival ||
        advance(search,
                {{"trying fewer ranks", Activity::Kind::reducing_ranks}, close_rank_gaps}) ||
        trade_signature_for_steps(search) ||
        advance(search, {{"forcing algorithms", Activity::Kind::reducing_ranks}, force_algorithms});
  }
}

Shrunk shrink_failure(ShrinkInput input, const Verdict& failure, int passes) {
  Search search(input, failure, passes);
  try {
    descend(search);
    if (!search.rival) return search.finish();
  } catch (const StopSearch&) {
    Shrunk shrunk = search.result();
    shrunk.stopped = true;
    return shrunk;
  }
  input.may_retarget = false;
  Shrunk shrunk = shrink_failure(input, *search.rival, 1);
  shrunk.given_up = failure.signature;
  return shrunk;
}

Shrunk confirm_and_shrink(const ShrinkInput& input) {
  if (input.on_phase) input.on_phase({"confirming the failure", Activity::Kind::confirming});
  Verdict verdict;
  for (int passes = 0; passes < input.attempts; ++passes) {
    // Damage to the heap can be silent, so every other attempt is made under the probe.
    ShrinkInput tried = input;
    const bool probing =
        input.may_probe && passes % 2 == 1 && !input.original.instruments.heap_probe;
    if (probing) tried.original.instruments.heap_probe = true;
    verdict = (input.confirm ? input.confirm : input.run)(tried.original);
    if (verdict.outcome == Outcome::inconclusive) break;
    if (verdict.passed()) continue;
    const bool needs_probe = probing && verdict.signature.kind == FailureKind::heap;
    return shrink_failure(needs_probe ? tried : input, verdict, needs_probe ? passes / 2 : passes);
  }
  return {verdict};
}

}  // namespace

Shrunk shrink(const ShrinkInput& input) {
  return input.foresee && input.lookahead > 1 ? with_foresight(input, confirm_and_shrink)
                                              : confirm_and_shrink(input);
}

}  // namespace mpirepro
