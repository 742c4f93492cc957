// Keeps the fuzzer away from failures that wait to be shrunk, by a guess at their trigger.
#pragma once

#include <list>
#include <unordered_set>

#include "failure/likeness.h"
#include "failure/verdict.h"
#include "fuzz/avoidance.h"

namespace mpirepro::fuzz {

class Suppressions {
 public:
  struct Entry {
    Tags trigger;
    Failure failure;
    /// The step that the guess is from, with only the tags that its call's other failures have too.
    Profile culprit;
    Avoidance avoidance = {};

    [[nodiscard]] bool covers(const Profile& profile) const {
      return profile.has(trigger) || profile.has(culprit.tags);
    }
  };
  using Handle = std::list<Entry>::iterator;

  void note_pass(const std::vector<Profile>& profiles);
  /// The guess is the pair of tags that has passed least often.
  Handle add(const std::vector<Profile>& profiles, const Verdict& verdict);
  void lift(Handle handle) { entries_.erase(handle); }
  /// Whether the failure looks like one that waits. If so, its `seconds` are charged to that. With
  /// `may_widen`, the same call and symptom are enough, unless a call with just the tags that the
  /// two share has passed. What they share is then covered too.
  bool absorbs(const std::vector<Profile>& profiles, const Failure& failure, double seconds,
               bool may_widen = false);
  bool steers_from(const std::vector<Profile>& profiles);

  [[nodiscard]] const std::list<Entry>& entries() const { return entries_; }

 private:
  std::uint32_t& passes(std::size_t a, std::size_t b) {
    return passes_[(a * 31 + b) % passes_.size()];
  }

  std::vector<std::uint32_t> passes_ = std::vector<std::uint32_t>(1 << 17);  ///< by a pair's hashes
  /// A hash of all the tags of each call that passed.
  std::unordered_set<std::size_t> passed_tags_;
  std::list<Entry> entries_;
};

}  // namespace mpirepro::fuzz
