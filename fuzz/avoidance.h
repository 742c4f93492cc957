// Keeps the fuzzer away from one trigger, without making it blind to what lies next to that.
//
// A meeting is one more failure from the trigger's bug. It costs ranks if they must then be started
// again, as after anything but wrong data. A facet of a call is one of its tags, its exact type,
// its rank count or its size.
//
// A trigger is a few tags, so it also covers calls that do not meet the bug, and those may have
// bugs of their own. Three things keep them in view. The fuzzer stays away only for a while after
// each meeting. A facet that has passed under the trigger and has never failed is cleared, and a
// call with a cleared facet always runs. And if meetings cost no ranks, so does any call with a
// facet that has not yet been seen to fail.
#pragma once

#include <unordered_map>

#include "fuzz/profile.h"

namespace mpirepro::fuzz {

/// Every profile that is passed to a member must have the trigger.
class Avoidance {
 public:
  [[nodiscard]] bool has_cleared_facet(const Profile& profile) const;
  /// Whether the call should be left out for now. Each yes adds to `rejections`.
  bool rejects(const Profile& profile);

  void note_pass(const Profile& profile);
  /// The more meetings, and the more `seconds` this one cost, the longer the fuzzer stays away.
  void note_meeting(const Profile& profile, double seconds, bool has_cost_ranks);
  /// For a bug that can lie in wait in a case that passes. No facet is cleared from then on.
  void distrust_passes() { trusts_passes_ = false; }

  [[nodiscard]] std::int64_t rejections() const { return rejections_; }

 private:
  struct Facet {
    int passes = 0;
    bool has_failed = false;
  };
  std::unordered_map<std::size_t, Facet> facets_;  ///< by hash
  int passes_to_clear_ = 2;
  bool trusts_passes_ = true;
  bool costs_ranks_ = true;
  int meetings_ = 0;
  Stopwatch since_meeting_;
  double seconds_to_stay_away_ = 0;
  std::int64_t rejections_ = 0;
};

}  // namespace mpirepro::fuzz
