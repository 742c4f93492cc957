#include "check/label.h"

#include "check/trials.h"
#include "fuzz/selection.h"
#include "fuzz/trigger.h"

namespace mpirepro::check {
namespace {

/// The size at which a bug begins to show depends on the ranks and the instruments.
fuzz::Tags tags_of(const fuzz::Profile& culprit, bool in_any_call) {
  fuzz::Tags tags = culprit.tags;
  std::erase_if(tags, [&](const std::string& tag) {
    return tag == "256 bytes" || tag == "8 KiB" || (in_any_call && tag.starts_with("call:"));
  });
  return tags;
}

bool has_bug(const Entry& entry, Executor& executor) {
  const Traits& traits = executor.platform().traits;
  if (std::ranges::count(entry.affected, traits.version) > 0) return true;
  if (obstacle_to(entry, traits)) return false;
  const Verdict verdict = measure(executor, {entry.program, {.preloads = false}}, {},
                                  until_failure(entry.launches).without_retries())
                              .last;
  return verdict.failed() && entry.fails_as(verdict.failure);
}

}  // namespace

std::optional<KnownAs> label_of(const Failing& minimal, const std::vector<Entry>& entries,
                                Executor& executor) {
  const fuzz::Grammar grammar =
      fuzz::grammar_of(executor.platform().traits, fuzz::transfers_named({}), {});
  const fuzz::Profile found = fuzz::culprit_of(minimal.c, grammar);
  // The candidates, closest first: by how many of the call, mode, type and operation differ.
  std::multimap<std::ptrdiff_t, const Entry*> alike;
  for (const Entry& entry : entries) {
    if (!entry.fails_as(minimal.verdict.failure)) continue;
    const fuzz::Profile known = fuzz::culprit_of(entry.program.origin, grammar);
    if (!fuzz::joined(tags_of(known, entry.in_any_call), tags_of(found, entry.in_any_call)))
      continue;
    const auto differs = [&](const auto& particular) {
      return std::ranges::count(found.particulars, particular) == 0;
    };
    alike.emplace(std::ranges::count_if(known.particulars, differs), &entry);
  }
  for (const auto& [differences, entry] : alike) {
    if (has_bug(*entry, executor))
      return KnownAs{entry->name, entry->report_for(executor.platform().traits)};
  }
  return std::nullopt;
}

}  // namespace mpirepro::check
