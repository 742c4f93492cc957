// What is notable about each call of a case. That is the fuzzer's feedback beside coverage, and
// what a bug's trigger is made of.
#pragma once

#include <set>

#include "fuzz/grammar.h"

namespace mpirepro::fuzz {

/// Classes of argument and circumstance: "call:gather", "inplace", "empty type", "op:logical".
using Tags = std::set<std::string>;
/// The exact "call", "type", "op" and "algorithm", as far as the step has them.
using Particulars = std::map<std::string, std::string>;

/// Of a transfer or a declaration.
struct Profile {
  int step = 0;
  Tags tags;
  Particulars particulars;
  int scale = 0;  ///< the bits of its message's size in bytes

  [[nodiscard]] bool has(const Tags& wanted) const {
    return std::includes(tags.begin(), tags.end(), wanted.begin(), wanted.end());
  }
};

inline bool any_has(const std::vector<Profile>& profiles, const Tags& tags) {
  return std::any_of(profiles.begin(), profiles.end(),
                     [&](const Profile& p) { return p.has(tags); });
}

/// The case must be valid.
std::vector<Profile> profiles_of(const Case& c, const Grammar& grammar);

/// A hash for each pair of things that meet in one call, or in two calls in a row.
std::vector<std::size_t> features_of(const std::vector<Profile>& profiles, int ranks);

}  // namespace mpirepro::fuzz
