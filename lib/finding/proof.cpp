#include "finding/proof.h"

#include "case/analysis.h"
#include "emit/emit.h"
#include "model/lower.h"

namespace mpirepro {
namespace {

/// The programs that might show the failure, plainest first.
std::vector<Program> programs_for(const Failing& failing) {
  const Case& c = failing.c;
  const Failure& failure = failing.verdict.failure;
  const int step = failing.verdict.step;
  const bool hangs = failure.is<symptom::Hang>();
  const bool errs = failure.is<symptom::MpiError>();
  std::vector<Program> programs;
  const auto add = [&](const Checks& checks, bool heap_buffers, const Setup& setup) {
    Program program{c, emit_c(lower(c, checks), {heap_buffers, errs}), setup,
                    time_limit(c, setup, hangs), hangs};
    if (std::none_of(programs.begin(), programs.end(), [&](const Program& p) {
          return p.source == program.source && p.setup == setup;
        })) {
      programs.push_back(std::move(program));
    }
  };
  const Checks results{
      .results = true, .untouched = false, .pad_before = false, .pad_after = false};
  Checks focused = results;
  focused.only_step = step;
  const Setup own = setup_for({.under = c.instruments.under}, c.env);
  const auto* stray = failure.as<symptom::StrayWrite>();
  if (stray != nullptr) {
    using enum symptom::StrayWrite::Place;
    add({.results = false,
         .untouched = stray->place == inside_buffer,
         .pad_before = stray->place == before_buffer,
         .pad_after = stray->place == after_buffer,
         .only_step = step},
        true, own);
  } else {
    // An error or a hang shows by itself, so the shortest program checks nothing.
    if (hangs || errs) add({false, false, false, false}, false, own);
    add(focused, is_damage(failure), own);
  }
  add(results, true, own);
  if (may_be_damage(failure)) {
    // `perturbed` has glibc fill the blocks that it frees, which takes one variable. `checked` also
    // needs glibc's checking allocator as a preload, which is more for a maintainer to get wrong.
    Setup perturbed = setup_for({.heap_probe = true}, c.env);
    const Setup checked = perturbed;
    perturbed.malloc_checks = false;
    perturbed.env.erase("MALLOC_CHECK_");
    stray != nullptr ? add(Checks{}, true, own) : add(focused, true, perturbed);
    add(focused, true, setup_for({.under = Under::asan}, c.env));
    add(focused, true, checked);
    add(focused, true, setup_for({.under = Under::valgrind}, c.env));
  }
  add(checks_for(c.instruments), true, own);
  return programs;
}

bool adds_a_tool(const Program& program) {
  return program.origin.instruments.under == Under::nothing &&
         (program.setup.valgrind || !program.setup.cflags.empty());
}

/// Launches the program until its rate has been measured, or it has passed too often to be worth
/// that.
Estimate try_program(Executor& executor, const Proof& proof, double expected_rate, bool sparing) {
  using namespace sampling;
  const Program& program = proof.program;
  const Failure& failure = proof.source.verdict.failure;
  const bool is_dear =
      program.setup.valgrind || program.origin.ranks > cheap_ranks || failure.is<symptom::Hang>();
  const int patience = program.setup.valgrind ? 1 : trials_to_trust(expected_rate, miss_in_claim);
  Estimate estimate;
  const auto sample = [&](const Confidence& confidence) {
    if (!estimate.gave_up) measure(executor, {program}, proof.wanted, confidence, estimate);
  };
  const Confidence first_failure{.trials = patience, .enough_failures = 1};
  // Valgrind that cannot start will not start at a second try.
  sample(program.setup.valgrind ? first_failure.without_retries() : first_failure);
  if (estimate.failures == 0) return estimate;
  if (adds_a_tool(program) && !executor.run(emptied(program), {}).passed()) return {};
  if (expected_rate >= 1) {
    sample(nearly_always(is_dear || sparing ? trials_if_dear : trials_in_report, 0));
    if (estimate.always_fails()) return estimate;
  }
  sample(exactly(is_dear || sparing ? trials_in_brief_report : trials_in_flaky_report));
  // One failure may be a fluke, so a second gets as long as the first had.
  sample({.trials = 2 * patience, .enough_failures = 2});
  return estimate;
}

/// With the communicators and datatypes that lead up to the failing step made once, before the
/// loop.
Failing with_setup_outside(Failing looped) {
  std::vector<Step>& steps = looped.c.steps;
  while (std::ssize(steps) < looped.verdict.step) {
    Step first = steps.back().body.at(0);
    if (first.op->declares != Space::comm && first.op->declares != Space::type) break;
    steps.back().body.erase(steps.back().body.begin());
    steps.insert(steps.end() - 1, std::move(first));
  }
  return looped;
}

/// The program has a rate of its own, and a long loop takes minutes on a library whose ranks spin,
/// so the loop that raises the rate is chosen again, cheapest first.
std::vector<Failing> with_other_loops(const Failing& looped) {
  std::vector<Failing> forms;
  for (const Failing& shape : {with_setup_outside(looped), looped}) {
    for (const int tenths : {1, 10, 30}) {  // a tenth as long, as long, and three times as long
      Failing form = shape;
      Step& loop = form.c.steps.back();
      loop.set("times", loop.expr("times") * tenths / 10);
      const bool known =
          std::any_of(forms.begin(), forms.end(), [&](const Failing& f) { return f.c == form.c; });
      if (loop.number("times") > 1 && !known && is_valid(form.c)) forms.push_back(std::move(form));
    }
  }
  return forms;
}

double rate_of(const Estimate& estimate) { return estimate.failures < 2 ? 0 : estimate.rate(); }

}  // namespace

Program emptied(Program program) {
  program.origin.steps.clear();
  program.source = emit_c(lower(program.origin, {}), {});
  return program;
}

double time_limit(const Case& c, const Setup& setup, bool yields) {
  std::int64_t calls = 0;
  for (const Facts& facts : analyse(c).steps) calls += facts.executions;
  // A few seconds to start, and more for each rank. Among ranks that spin, each call can take a
  // scheduler's time slice on each rank.
  const double seconds =
      (yields ? 3 : 10) + c.ranks * (0.3 + static_cast<double>(calls) * (yields ? 0.001 : 0.02));
  return setup.valgrind ? 10 * seconds : seconds;
}

std::optional<Proof> prove(Executor& executor, const Shrunk& shrunk, bool sparing) {
  // This rate sets how long a program is tried. The minimum was picked for failing, so a fifth is
  // taken off its measured rate. And a dozen launches cannot vouch for more than 0.7.
  const double expected_rate = shrunk.is_flaky() ? std::min(0.7, 0.8 * shrunk.estimate.rate()) : 1;
  // A program that falls short of this is kept only if no later one does better. Rates that are
  // measured so roughly can be a factor of three apart by luck. But a loop is there to make the
  // failure likely, so it should fail 4 times in 5.
  const double good_rate = shrunk.looped ? 0.8 : expected_rate / 3;
  std::vector<Failing> sources = {shrunk.history.back()};
  const bool hangs = sources[0].verdict.failure.is<symptom::Hang>();
  // The best of a search that was stopped has only been called a hang hastily.
  if (hangs && shrunk.stopped && executor.run(sources[0].c, {}).passed()) return std::nullopt;
  if (auto loops = shrunk.looped ? with_other_loops(sources[0]) : sources; !loops.empty())
    sources = std::move(loops);
  const std::size_t minimal_sources = sources.size();
  // Then back through the history, in growing strides. But a hang that the minimum does not show
  // was a slow call, and a larger case would only be slower.
  for (std::size_t back = 1; !hangs && back < shrunk.history.size(); back *= 2)
    sources.push_back(shrunk.history[shrunk.history.size() - 1 - back]);

  std::optional<Proof> best;
  for (std::size_t k = 0; k < sources.size() && !(best && k >= minimal_sources); ++k) {
    for (const Program& program : programs_for(sources[k])) {
      Proof proof{.source = sources[k],
                  .program = program,
                  .wanted = {sources[k].verdict.failure, shrunk.other_bugs},
                  .is_minimal = k < minimal_sources && !shrunk.stopped};
      proof.estimate = try_program(executor, proof, expected_rate, sparing);
      const double rate = rate_of(proof.estimate);
      if (rate > 0 && rate >= good_rate) return proof;
      if (rate > (best ? rate_of(best->estimate) : 0)) best = std::move(proof);
      if (best && shrunk.looped) break;  // a longer loop is a better cure than an instrument
    }
  }
  return best;
}

}  // namespace mpirepro
