#include "fuzz/attribution.h"

#include "fuzz/trigger.h"

namespace mpirepro::fuzz {
namespace {

bool has_symptoms(const Known& known, const Verdict& verdict) {
  return verdict.failed() && known.symptoms.contains(symptoms_of(verdict.signature.kind));
}

}  // namespace

Known* Attribution::explain(const Failing& suspect) {
  const Verdict& verdict = suspect.verdict;
  for (const Profile& profile : profiles_of(suspect.c, grammar_)) {
    for (Known& known : ledger_.entries) {
      const bool reaches = profile.step == verdict.step || known.flaky || known.poisons ||
                           verdict.signature.kind != FailureKind::wrong_result;
      // Whatever the symptom, a case that sets off a known bug is no evidence of another.
      if (reaches && profile.has(known.trigger) && shows_the_same(known, suspect, profile))
        return &known;
    }
  }
  return nullptr;
}

/// Whether the known bug's own minimal case fails with this call, type, operation and algorithm.
bool Attribution::shows_the_same(Known& known, const Failing& seen, const Profile& profile) {
  if (known.folder.empty() || known.flaky) return true;
  const Particulars wanted = relevant(profile.particulars, known.trigger);
  const auto [entry, is_new] = known.transplants.try_emplace(wanted, true);
  const bool listed = std::all_of(wanted.begin(), wanted.end(), [&](const auto& particular) {
    return known.also[particular.first].contains(particular.second);
  });
  if (!is_new || listed) return entry->second;
  const Case transplanted = transplant(known.minimal, wanted, grammar_);
  entry->second = has_symptoms(known, runner_.run(transplanted, {.hasty = true}));
  // A collective's bug can show in a one-sided call too, which takes a case of its own.
  if (entry->second &&
      (relevant(culprit_of(transplanted, grammar_).particulars, known.trigger) == wanted ||
       has_symptoms(known, runner_.run(seen.c, {.hasty = true})))) {
    const Descriptor lock = ledger_.lock();
    ledger_.add_variant(known, wanted);
  }
  return entry->second;
}

Known* Attribution::left_by_earlier_case(const std::vector<Case>& history) {
  for (std::size_t k = history.size(); k-- > 0;) {
    const std::vector<Profile> profiles = profiles_of(history[k], grammar_);
    for (Known& known : ledger_.entries) {
      if ((known.damages || known.poisons) && any_has(profiles, known.trigger)) return &known;
    }
  }
  return nullptr;
}

std::vector<std::string> Attribution::absorb_special_cases(Known& general) {
  std::vector<std::string> names;
  std::erase_if(ledger_.entries, [&](const Known& other) {
    if (&other == &general || general.flaky || other.symptoms != general.symptoms ||
        other.folder.empty() || !Profile{.tags = other.trigger}.has(general.trigger))
      return false;
    const Particulars own =
        relevant(culprit_of(other.minimal, grammar_).particulars, general.trigger);
    if (!has_symptoms(general,
                      runner_.run(transplant(general.minimal, own, grammar_), {.hasty = true})))
      return false;
    ledger_.merge(other, general);
    names.push_back(other.folder.filename());
    return true;
  });
  return names;
}

}  // namespace mpirepro::fuzz
