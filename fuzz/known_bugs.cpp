#include "fuzz/known_bugs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <thread>

#include "finding/finding.h"
#include "fuzz/folder.h"
#include "fuzz/trigger.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

void read_minimal(const Document& found, KnownBug& known) {
  known.set_minimal(case_in(known.folder / "case.mpir"),
                    found.at("failures") != found.at("trials") || found.value("looped", false));
}

KnownBug read_known(const fs::path& folder) {
  try {
    const Document found = read_finding(folder);
    KnownBug known{
        .trigger = found.at("trigger"),
        .failures = {minimal_failure_of(found)},
        .folder = folder,
        .needs_preloads =
            found.value("instruments", Document::object()).value(without_preloads_reading, "") ==
            "pass",
        .also = found.at("also").get<Variants>()};
    read_minimal(found, known);
    return known;
  } catch (const Document::exception& error) {
    throw std::invalid_argument(fmt::format("{} is not a whole finding of fuzz; move it away: {}",
                                            (folder / "finding.json").string(), error.what()));
  }
}

/// A library's threshold may count elements, or the bytes of all ranks, so messages of an eighth
/// the size may still reach it. A small size is more likely the type's than a threshold.
int least_scale_for(const Profile& culprit) {
  constexpr int small_scale = 8, slack = 3;
  return culprit.scale > small_scale ? culprit.scale - slack : 0;
}

}  // namespace

void KnownBug::set_minimal(const Case& c, bool is_flaky) {
  minimal = c;
  flaky = is_flaky;
  may_corrupt_memory = is_damage(failures.front()) || failures.front().is<symptom::Signal>();
  needs_several_calls = transfer_count(c) > 1;
  if (flaky || needs_several_calls) avoidance.distrust_passes();
  const Profile culprit = culprit_of(c, {});
  other_calls = transfers_in(c);
  other_calls.erase(find_operation(culprit.particulars.at("call")));
  // A flaky failure may have passed by luck in what the shrinker tried.
  least_ranks = flaky ? 0 : c.ranks;
  least_scale = flaky ? 0 : least_scale_for(culprit);
}

void KnownBug::widen_to(const KnownBug& same) {
  least_ranks = std::min(least_ranks, same.least_ranks);
  least_scale = std::min(least_scale, same.least_scale);
  std::erase_if(other_calls, [&](const Operation* op) { return !same.other_calls.contains(op); });
}

bool KnownBug::has_other_calls_in(const Case& c) const {
  return std::ranges::includes(transfers_in(c), other_calls);
}

bool KnownBug::is_set_off_by(const Profile& profile) const {
  return profile.ranks >= least_ranks && profile.scale >= least_scale && profile.has(trigger);
}

bool KnownBug::could_cause(const Failure& failure) const {
  // An algorithm that declines some calls may still have bugs in those that it takes.
  if (!minimal && !is_refusal(failure)) return false;
  return std::ranges::any_of(failures,
                             [&](const Failure& own) { return may_share_a_cause(own, failure); });
}

bool KnownBug::is_same_bug(const KnownBug& other) const {
  return needs_preloads == other.needs_preloads && joined(trigger, other.trigger) &&
         !are_at_different_lines(failures.front(), other.failures.front()) &&
         (could_cause(other.failures.front()) || (flaky && other.flaky));
}

bool KnownBug::has_own_finding() const {
  return !folder.empty() && folder.parent_path().filename() != special_cases_folder;
}

void KnownBugs::refresh() {
  const auto take_in = [&](const fs::path& folder) {
    if (std::ranges::count(entries, folder, &KnownBug::folder) > 0) return;
    try {
      entries.push_back(read_known(folder));
    } catch (const std::invalid_argument&) {
      if (fs::exists(folder)) throw;  // else another job has just moved it
    }
  };
  for (const fs::path& folder : findings_in(folder_)) {
    take_in(folder);
    for (const fs::path& special : findings_in(folder / special_cases_folder)) take_in(special);
  }
}

Descriptor KnownBugs::lock() const {
  Descriptor folder(
      ::open((folder_ / "../triage.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  while (::flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return folder;
}

void KnownBugs::admit(const fs::path& draft, KnownBug& known) {
  Document found = read_finding(draft);
  found["trigger"] = known.trigger;
  write_document(draft / "finding.json", found);
  list_in_finding(draft, known.also);
  Particulars own =
      relevant(culprit_of(known.minimal.value_or(Case()), {}).particulars, known.trigger);
  if (known.also.contains("algorithm")) own["algorithm"] = *known.also["algorithm"].begin();
  std::string name;
  for (const char* key : {"call", "op", "type", "algorithm"}) {
    if (own.contains(key)) name += own[key] + "-";
  }
  name = replace_all(name + found["kind"].get<std::string>(), "_", "-");
  // Another job may still know a finding by a name that it had before it moved.
  std::set<fs::path> reserved;
  for (const KnownBug& other : entries) reserved.insert(other.folder.filename());
  known.folder = unused_name(folder_, name, reserved);
  fs::rename(draft, known.folder);
  read_minimal(found, known);
}

void KnownBugs::add_variants(KnownBug& known, const Variants& more) {
  // Another job may have moved the finding.
  if (!add_to(known.also, more) || !fs::exists(known.folder)) return;
  list_in_finding(known.folder, more);
  if (!known.has_own_finding()) list_in_finding(known.folder.parent_path().parent_path(), more);
}

void KnownBugs::merge(KnownBug& special, KnownBug& general) {
  if (!fs::exists(special.folder) || !fs::exists(general.folder)) return;
  for (KnownBug& inner : entries) {
    if (inner.folder.parent_path() == special.folder / special_cases_folder) merge(inner, general);
  }
  // The general bug's own `also` stays, since that tells what its trigger has been seen to cover.
  list_in_finding(general.folder, special.also);
  make_folder(general.folder / special_cases_folder);
  const fs::path moved =
      unused_name(general.folder / special_cases_folder, special.folder.filename());
  fs::rename(std::exchange(special.folder, moved), moved);
}

void KnownBugs::note_pass(const std::vector<Profile>& profiles) {
  for (KnownBug& known : entries) {
    for (const Profile& profile : profiles) {
      if (known.is_set_off_by(profile)) known.avoidance.note_pass(profile);
    }
  }
}

bool KnownBugs::steers_from(const std::vector<Profile>& profiles) {
  for (KnownBug& known : entries) {
    for (const Profile& profile : profiles) {
      if (known.is_set_off_by(profile) && known.avoidance.rejects(profile)) return true;
    }
  }
  return false;
}

}  // namespace mpirepro::fuzz
