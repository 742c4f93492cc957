// Runs a proven failure on other MPIs. workaround.cpp has the rest of survey.h.
#include "finding/survey.h"

#include <algorithm>

#include "model/lower.h"

namespace mpirepro {
namespace {

/// Why the work on another MPI could not be done. A broken one must not cost the finding.
std::optional<std::string> trouble_in(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Interrupted&) {
    throw;
  } catch (const CannotWrite&) {
    throw;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

Reading run_on(Executor& other, const Proof& proof) {
  const Traits& traits = other.platform().traits;
  if (const auto lacking = first_lacking(traits, proof.source.c))
    return {traits.version, {.detail = "it has no " + *lacking}};
  Program program = proof.program;
  program.yields = true;
  const int trials = trials_to_trust(proof.estimate.rate(), sampling::miss_in_search);
  const Estimate estimate = measure(other, {program}, {}, until_failure(trials).without_retries());
  other.expect({});
  return {traits.version, estimate.last};
}

}  // namespace

std::optional<std::string> first_lacking(const Traits& traits, const Case& c) {
  if (!traits.has_persistent && std::ranges::any_of(all_steps(c), [](const Step* step) {
        return step->op->family == Operation::Family::collective &&
               step->word("mode") == "persistent";
      }))
    return "persistent collectives";
  if (traits.names.empty()) return std::nullopt;  // the library was not asked
  const plan::Plan lowered = lower(c, {});
  std::vector<std::string> needed;
  plan::walk(lowered.body, [&](const plan::Statement& statement) {
    if (const auto* call = std::get_if<plan::Call>(&statement)) needed.push_back(call->function);
  });
  for (const Element& type : predefined_types()) {
    if (type.is_optional &&
        std::ranges::count(lowered.variables, type.mpi_name, &plan::Variable::name) > 0)
      needed.emplace_back(type.mpi_name);
  }
  const auto lacking = std::ranges::find_if(
      needed, [&](const std::string& name) { return !traits.names.contains(name); });
  return lacking != needed.end() ? std::optional(*lacking) : std::nullopt;
}

std::vector<Reading> run_elsewhere(const Proof& proof, const std::vector<OtherMpi>& others) {
  std::vector<Reading> readings;
  for (const OtherMpi& other : others) {
    const auto trouble = trouble_in([&] { readings.push_back(run_on(*other.executor, proof)); });
    if (trouble) readings.push_back({other.wrapper, {.detail = *trouble}});
  }
  return readings;
}

std::optional<Reading> find_access(const Proof& proof, const Platform& platform,
                                   const std::vector<OtherMpi>& others) {
  // The others run without the preloads, so what they met would be another bug.
  if (platform.has_preloads || proof.source.verdict.failure.is<symptom::Hang>())
    return std::nullopt;
  Case c = proof.source.c;
  c.instruments = {.under = Under::asan};
  const int trials = trials_to_trust(proof.estimate.rate(), sampling::miss_in_search);
  for (const OtherMpi& other : others) {
    if (!other.has_asan || trouble_in([&] { other.executor->platform(); })) continue;
    const Traits& traits = other.executor->platform().traits;
    if (traits.family != platform.traits.family || first_lacking(traits, c)) continue;
    const Verdict verdict =
        measure(*other.executor, {c}, {}, until_failure(trials).without_retries()).last;
    if (verdict.failed() && names_the_access(verdict.failure) && !verdict.failure.location.empty())
      return Reading{traits.version, verdict};
  }
  return std::nullopt;
}

}  // namespace mpirepro
