// The bugs that a campaign knows: what sets each off, what else shows it, and where its finding is.
#pragma once

#include <list>

#include "failure/likeness.h"
#include "fuzz/avoidance.h"
#include "fuzz/variants.h"

namespace mpirepro::fuzz {

struct KnownBug {
  Tags trigger;  ///< what a step must have to set it off, such as its call and its datatype
  std::vector<Failure> failures;  ///< the ways in which it has shown
  /// Without one, as for a forced algorithm's refusal, the bug is only something to steer round.
  std::optional<Case> minimal = {};
  fs::path folder = {};  ///< of its finding, once it has one
  /// The shrinker has shown that the bug needs this many ranks, and this `Profile::scale`.
  int least_ranks = 0, least_scale = 0;
  bool flaky = false;               ///< its minimal case sometimes passes
  bool may_corrupt_memory = false;  ///< the bug may harm memory in a case that passes
  /// Its minimal case has more than one transfer, so a case that passes may set it up for a later
  /// one.
  bool needs_several_calls = false;
  /// The operations that it needs beside the one that its trigger describes.
  std::set<const Operation*> other_calls = {};
  bool needs_preloads = false;
  Variants also = {};
  /// Whether its minimal case fails when it is given these in place of its own.
  std::map<Particulars, bool> transplants = {};
  Avoidance avoidance = {};

  /// Sets `minimal`, and all that follows from it and from the first failure.
  void set_minimal(const Case& c, bool is_flaky);
  /// Drops what another minimal case of the bug does without: ranks, size and other calls.
  void widen_to(const KnownBug& same);
  [[nodiscard]] bool has_other_calls_in(const Case& c) const;
  [[nodiscard]] bool is_set_off_by(const Profile& profile) const;
  /// Whether this bug could be the cause of that failure, going by its symptom and its place in the
  /// library's code.
  [[nodiscard]] bool could_cause(const Failure& failure) const;
  /// Their triggers can be joined, and their symptoms agree. A race can show in any way.
  [[nodiscard]] bool is_same_bug(const KnownBug& other) const;
  /// Whether its finding is in `findings/` itself, and not a special case inside another.
  [[nodiscard]] bool has_own_finding() const;
};

class KnownBugs {
 public:
  explicit KnownBugs(fs::path findings) : folder_(std::move(findings)) {}

  /// Takes in the findings that an earlier run, or another job of this one, has written.
  void refresh();
  /// Keeps other jobs from writing to the campaign's folder while the result lives. Where the
  /// filesystem has no locks, it does not.
  [[nodiscard]] Descriptor lock() const;
  /// Gives a finished finding the bug's trigger, and moves it in under a name of its own.
  void admit(const fs::path& draft, KnownBug& known);
  /// Lists these as showing the bug too, in its finding and in the one that this is inside.
  static void add_variants(KnownBug& known, const Variants& more);
  /// Moves a finding, and its own special cases, into the folder of another of the same bug.
  void merge(KnownBug& special, KnownBug& general);

  void note_pass(const std::vector<Profile>& profiles);
  /// Whether a case would only meet again something that has had its share of the time.
  bool steers_from(const std::vector<Profile>& profiles);

  std::list<KnownBug> entries;

 private:
  fs::path folder_;
};

}  // namespace mpirepro::fuzz
