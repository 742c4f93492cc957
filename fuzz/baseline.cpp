#include "fuzz/baseline.h"

#include "fuzz/kinship.h"
#include "fuzz/trigger.h"

namespace mpirepro::fuzz {
namespace {

std::list<KnownBug> bugs_in(const Folders& folders) {
  KnownBugs known(folders.findings);
  known.refresh();
  return std::move(known.entries);
}

}  // namespace

Baseline::Baseline(const fs::path& folder, const Traits& traits, Grammar grammar)
    : grammar_(std::move(grammar)) {
  const Folders folders{folder};
  try {
    if (const std::string mpi = mpi_of(folders); &family_of(mpi) != traits.family)
      throw std::invalid_argument("this one is of another family of MPIs, " + mpi);
    bugs_ = bugs_in(folders);
    for (const fs::path& file : files_in(folders.pending, ".mpir"))
      pending_.push_back(culprit_of(case_in(file), grammar_));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("--baseline must be the folder of an earlier fuzz: ") +
                                error.what());
  }
}

bool Baseline::has(const KnownBug& bug) const {
  const auto accounts_for_it = [&](const KnownBug& old) {
    const bool is_narrower =
        !old.trigger.empty() && std::ranges::includes(bug.trigger, old.trigger) &&
        old.needs_preloads == bug.needs_preloads && old.could_cause(bug.failures.front());
    return is_narrower || old.is_same_bug(bug) ||
           (fs::exists(old.folder) && old.needs_preloads == bug.needs_preloads &&
            have_one_cause(old, bug));
  };
  // A failure that the baseline had only confirmed may have been proven since.
  return std::ranges::any_of(bugs_, accounts_for_it) ||
         (!bug.trigger.empty() && std::ranges::any_of(pending_, [&](const Profile& old) {
           return joined(old.tags, bug.trigger).has_value();
         }));
}

/// Such a case is not shrunk, and its symptom is not kept, so only its tags can tell.
bool Baseline::has_pending(const Case& c) const {
  return std::ranges::any_of(profiles_of(c, grammar_), [&](const Profile& profile) {
    const auto is_in = [&](const Tags& tags) { return !tags.empty() && profile.has(tags); };
    return std::ranges::any_of(bugs_, is_in, &KnownBug::trigger) ||
           std::ranges::any_of(pending_, is_in, &Profile::tags);
  });
}

std::set<fs::path> Baseline::lacks(const Folders& campaign) const {
  std::set<fs::path> lacking;
  for (const KnownBug& bug : bugs_in(campaign)) {
    if (bug.has_own_finding() && !has(bug)) lacking.insert(bug.folder);
  }
  for (const fs::path& file : files_in(campaign.pending, ".mpir")) {
    if (!has_pending(case_in(file))) lacking.insert(file);
  }
  return lacking;
}

}  // namespace mpirepro::fuzz
