#include "fuzz/suppressions.h"

#include <algorithm>

namespace mpirepro::fuzz {
namespace {

/// Two unrelated failures share few tags, and a long run passes millions of larger sets.
constexpr std::size_t most_tags_remembered = 8;

/// Calls `use` with two positions among the tags. A tag also pairs with itself.
template <typename Use>
void each_pair(const Profile& profile, const Use& use) {
  for (std::size_t a = 0; a < profile.hashes.size(); ++a) {
    for (std::size_t b = a; b < profile.hashes.size(); ++b) use(a, b);
  }
}

/// The same call, and the same algorithm if the first step had one forced.
bool is_same_route(const Profile& first, const Profile& second) {
  return !first.tags.empty() && std::ranges::all_of(first.particulars, [&](const auto& particular) {
    const auto& [key, value] = particular;
    return (key != "call" && key != "algorithm") ||
           (second.particulars.contains(key) && second.particulars.at(key) == value);
  });
}

std::size_t hash_of(const Tags& tags) {
  std::size_t hash = 0;
  for (const std::string& tag : tags) hash = hash * 1'000'003 + std::hash<std::string>()(tag);
  return hash;
}

}  // namespace

void Suppressions::note_pass(const std::vector<Profile>& profiles) {
  for (const Profile& profile : profiles) {
    each_pair(profile, [&](std::size_t a, std::size_t b) {
      ++passes(profile.hashes[a], profile.hashes[b]);
    });
    if (profile.tags.size() <= most_tags_remembered) passed_tags_.insert(hash_of(profile.tags));
    for (Entry& entry : entries_) {
      if (entry.covers(profile)) entry.avoidance.note_pass(profile);
    }
  }
}

Suppressions::Handle Suppressions::add(const std::vector<Profile>& profiles,
                                       const Verdict& verdict) {
  const bool has_failing_step = std::ranges::count(profiles, verdict.step, &Profile::step) > 0;
  Tags guess;
  Profile culprit;
  std::tuple<std::uint32_t, bool, std::uint32_t> best;
  for (const Profile& profile : profiles) {
    if (has_failing_step && profile.step != verdict.step) continue;
    const Arguments tags(profile.tags.begin(), profile.tags.end());
    const auto passed = [&](std::size_t a, std::size_t b) {
      return passes(profile.hashes[a], profile.hashes[b]);
    };
    each_pair(profile, [&](std::size_t a, std::size_t b) {
      // A tie goes to two different tags before one alone, and then to the rarer tags.
      const std::tuple rank(passed(a, b), a == b, passed(a, a) + passed(b, b));
      if (!guess.empty() && rank >= best) return;
      guess = {tags[a], tags[b]};
      culprit = profile;
      best = rank;
    });
  }
  return entries_.insert(entries_.end(), {guess, verdict.failure, culprit});
}

bool Suppressions::absorbs(const std::vector<Profile>& profiles, const Failure& failure,
                           double seconds, bool may_widen) {
  for (Entry& entry : entries_) {
    if (!may_share_a_cause(entry.failure, failure)) continue;
    for (const Profile& profile : profiles) {
      if (!entry.covers(profile)) {
        if (!may_widen || !is_same_route(entry.culprit, profile) ||
            !are_in_same_call(entry.failure, failure))
          continue;
        Tags shared = entry.culprit.tags;
        std::erase_if(shared, [&](const std::string& tag) { return !profile.tags.contains(tag); });
        if (passed_tags_.contains(hash_of(shared)))
          continue;  // so the two fail for different reasons
        entry.culprit.tags = std::move(shared);
      }
      entry.avoidance.note_meeting(profile, seconds, true);
      return true;
    }
  }
  return false;
}

bool Suppressions::steers_from(const std::vector<Profile>& profiles) {
  for (Entry& entry : entries_) {
    for (const Profile& profile : profiles) {
      if (entry.covers(profile) && entry.avoidance.rejects(profile)) return true;
    }
  }
  return false;
}

}  // namespace mpirepro::fuzz
