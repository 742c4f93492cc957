// The bugs of an earlier campaign, which may be of another version of the library. It judges a run
// afterwards, and does not steer the search.
#pragma once

#include "fuzz/folder.h"
#include "fuzz/known_bugs.h"

namespace mpirepro::fuzz {

class Baseline {
 public:
  /// Takes in the bugs now, so a run may go on to add to the same folder. Throws
  /// std::invalid_argument unless that is a whole campaign's, on this library's family.
  Baseline(const fs::path& folder, const Traits& traits, Grammar grammar);

  /// The campaign's findings and pending cases that no bug of the baseline accounts for.
  [[nodiscard]] std::set<fs::path> lacks(const Folders& campaign) const;

 private:
  [[nodiscard]] bool has(const KnownBug& bug) const;
  [[nodiscard]] bool has_pending(const Case& c) const;

  Grammar grammar_;
  std::list<KnownBug> bugs_;
  std::vector<Profile> pending_;  ///< the culprit of each case that was not yet proven
};

}  // namespace mpirepro::fuzz
