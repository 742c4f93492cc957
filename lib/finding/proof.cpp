// Only a C program that fails in fresh launches proves a finding. Its heap is not the worker's, so
// it may need other checks or a sharper instrument, and an earlier, larger case may be all that
// works.
#include <fmt/core.h>

#include "case/analysis.h"
#include "emit/emit.h"
#include "finding/finding.h"
#include "model/lower.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::vector<std::string> opening_comment(const Failing& failing, const std::string& version) {
  const auto [culprit, reason] = blame(failing.c);
  return {fmt::format("{}, on {} with {}.", failing.verdict.signature.text(),
                      counted(failing.c.ranks, "rank"), version),
          culprit == "library" ? "Exits 0 on a correct MPI. run.sh has the settings." : reason};
}

/// The programs that might show the failure, plainest first.
std::vector<Program> programs_for(const Failing& failing, const std::string& version) {
  const Case& c = failing.c;
  const FailureKind kind = failing.verdict.signature.kind;
  const int step = failing.verdict.step;
  const bool hangs = kind == FailureKind::hang;
  std::vector<Program> programs;
  const auto add = [&](const Checks& checks, bool heap_buffers, const Setup& setup) {
    const EmitOptions options{
        heap_buffers, kind == FailureKind::mpi_error ? failing.verdict.signature.operation : "",
        opening_comment(failing, version)};
    Program program{emit_c(lower(c, checks), options), c.ranks, setup,
                    time_limit(c, setup, hangs),       hangs,   c.ranks_per_node};
    if (std::none_of(programs.begin(), programs.end(), [&](const Program& p) {
          return p.source == program.source && p.setup == setup;
        })) {
      programs.push_back(std::move(program));
    }
  };
  const Checks focused{true, false, false, false, step};
  const Setup own = setup_for({.under = c.instruments.under}, c.env);
  const bool in_memory = kind != FailureKind::wrong_result && kind != FailureKind::hang &&
                         kind != FailureKind::mpi_error;
  if (kind == FailureKind::canary) {
    const std::string& title = failing.verdict.signature.title;
    const bool after = includes(title, "past the end");
    const bool before = includes(title, "before the start");
    add({false, !after && !before, before, after, step}, true, own);
  } else {
    add(focused, in_memory, own);
  }
  add({true, false, false, false}, true, own);
  if (failing.verdict.signature.may_be_corruption()) {
    // A preload that the finding needs is one more thing to get wrong, so glibc's comes late.
    Setup perturbed = setup_for({.heap_probe = true}, c.env);
    const Setup checked = perturbed;
    perturbed.malloc_checks = false;
    perturbed.env.erase("MALLOC_CHECK_");
    if (kind != FailureKind::canary) add(focused, true, perturbed);
    if (kind == FailureKind::canary) add(Checks{}, true, own);
    add(focused, true, setup_for({.under = Under::asan}, c.env));
    add(focused, true, checked);
    add(focused, true, setup_for({.under = Under::valgrind}, c.env));
  }
  add(checks_for(c.instruments), true, own);
  return programs;
}

/// A C program says less than the worker: it has no titles, and of a hang not even the call.
bool shows(const Signature& wanted, const Verdict& verdict) {
  if (!verdict.failed()) return false;
  const Signature& seen = verdict.signature;
  if (wanted.may_be_corruption()) return seen.may_be_corruption();
  return seen.kind == wanted.kind &&
         (seen.kind == FailureKind::hang || seen.operation == wanted.operation);
}

/// Launches the program until it has been measured, or has passed too often to be worth it.
Proof measure(Runner& runner, const Failing& failing, const Program& program, double expected_rate,
              bool sparing) {
  constexpr int cheap_ranks = 16;
  Proof proof{failing, program};
  const bool dear = program.setup.valgrind || program.ranks > cheap_ranks ||
                    failing.verdict.signature.kind == FailureKind::hang;
  const int patience = program.setup.valgrind ? 1 : trials_to_trust(expected_rate, 0.01);
  const auto wanted = [&] {
    if (proof.failures == 0) return patience;
    if (proof.failures == proof.trials && expected_rate >= 1) return dear ? 2 : sparing ? 3 : 5;
    return std::max(dear || sparing ? 8 : 20, proof.failures == 1 ? 2 * patience : 0);
  };
  for (int unclear = 0; proof.trials < wanted() && unclear < 3;) {
    // The first launch will probably fail, and then more are wanted.
    runner.expect(runner.order(program), std::max(wanted(), dear ? 2 : 5) - proof.trials);
    const Verdict verdict = runner.run(program);
    if (verdict.outcome == Outcome::inconclusive) {
      unclear += proof.trials == 0 && program.setup.valgrind ? 3 : 1;
      continue;
    }
    unclear = 0;
    ++proof.trials;
    if (!shows(failing.verdict.signature, verdict)) continue;
    if (++proof.failures == 1 || proof.verdict.output.empty()) proof.verdict = verdict;
  }
  return proof;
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
    for (const int tenths : {1, 10, 30}) {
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

double rate_of(const Proof& proof) {
  return proof.failures < 2 ? 0 : 1.0 * proof.failures / proof.trials;
}

}  // namespace

double time_limit(const Case& c, const Setup& setup, bool yields) {
  std::int64_t calls = 0;
  for (const Facts& facts : analyse(c).steps) calls += facts.executions;
  // Among ranks that spin, each call can take a scheduler's time slice on each rank.
  const double seconds =
      (yields ? 3 : 10) + c.ranks * (0.3 + static_cast<double>(calls) * (yields ? 0.001 : 0.02));
  return setup.valgrind ? 10 * seconds : seconds;
}

std::optional<Proof> prove(Runner& runner, const Shrunk& shrunk, bool sparing) {
  const bool sure = shrunk.failures == shrunk.trials && !shrunk.looped;
  const double expected_rate =
      sure ? 1 : std::min(0.7, 0.8 * shrunk.failures / std::max(shrunk.trials, 1));
  const double good_rate = shrunk.looped ? 0.8 : expected_rate / 3;
  std::vector<Failing> sources = {shrunk.history.back()};
  if (shrunk.looped) sources = with_other_loops(sources[0]);
  const std::size_t minimal_sources = sources.size();
  // Then back through the history, in growing strides. But a hang that the minimum does not show
  // was a slow call, and a larger case would only be slower.
  const bool hangs = sources[0].verdict.signature.kind == FailureKind::hang;
  // So may the best of a search that was stopped on the way down.
  if (hangs && shrunk.stopped && runner.run(sources[0].c).passed()) return std::nullopt;
  for (std::size_t back = 1; !hangs && back < shrunk.history.size(); back *= 2)
    sources.push_back(shrunk.history[shrunk.history.size() - 1 - back]);

  std::optional<Proof> best;
  for (std::size_t k = 0; k < sources.size() && !(best && k >= minimal_sources); ++k) {
    for (const Program& program : programs_for(sources[k], runner.traits().version)) {
      Proof proof = measure(runner, sources[k], program, expected_rate, sparing);
      if (rate_of(proof) > 0 && rate_of(proof) >= good_rate) return proof;
      if (rate_of(proof) > (best ? rate_of(*best) : 0)) best = std::move(proof);
      if (best && shrunk.looped) break;  // a longer loop is a better cure than an instrument
    }
  }
  return best;
}

}  // namespace mpirepro
