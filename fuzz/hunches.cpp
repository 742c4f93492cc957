#include "fuzz/hunches.h"

namespace mpirepro::fuzz {
namespace {

/// A tag also pairs with itself.
template <typename Use>
void each_pair(const Tags& tags, const Use& use) {
  for (auto a = tags.begin(); a != tags.end(); ++a) {
    for (auto b = a; b != tags.end(); ++b) use(*a, *b);
  }
}

}  // namespace

std::uint32_t& Hunches::passes(const std::string& a, const std::string& b) {
  const auto hash = std::hash<std::string>();
  return passes_[(hash(a) * 31 + hash(b)) % passes_.size()];
}

void Hunches::note_pass(const std::vector<Profile>& profiles) {
  for (const Profile& profile : profiles)
    each_pair(profile.tags, [&](const std::string& a, const std::string& b) { ++passes(a, b); });
}

bool Hunches::note_failure(const Profile& failing, double seconds) {
  constexpr double rest_for_a_second_lost = 25;
  Tags guess;
  std::tuple<std::uint32_t, bool, bool, std::uint32_t> best;
  each_pair(failing.tags, [&](const std::string& a, const std::string& b) {
    // Of equals: one that has failed before, then a true pair, then the rarer tags.
    const std::tuple rank(passes(a, b), !hunches_.contains({a, b}), a == b,
                          passes(a, a) + passes(b, b));
    if (!guess.empty() && rank >= best) return;
    guess = {a, b};
    best = rank;
  });
  const auto [entry, is_new] = hunches_.try_emplace(guess);
  entry->second.cost += seconds;
  entry->second.rests_until = clock_.seconds() + rest_for_a_second_lost * entry->second.cost;
  return is_new;
}

bool Hunches::steers_from(const std::vector<Profile>& profiles) const {
  const double now = clock_.seconds();
  return std::any_of(hunches_.begin(), hunches_.end(), [&](const auto& hunch) {
    return now < hunch.second.rests_until && any_has(profiles, hunch.first);
  });
}

}  // namespace mpirepro::fuzz
