// Compares each access of an open epoch with those that may still be under way at its target.
// Internal to this room.
//
// Two accesses race if they touch one cell, one of them stores, and nothing is known to order them.
// MPI 4.0, section 12.7 allows a race between accumulates of one operation, and between accesses
// that locks keep apart. It is also accepted here if both origins communicate after the first
// access is complete, since that may order the two. Any other race is refused. An accepted race
// leaves a fetch undetermined, and the cells unknown unless both stores commute.
//
// A target's history files accesses by their cells and their kind, and keeps only the newest of
// each origin. So a loop, or a thousand ranks that add to one counter, make one entry.
#pragma once

#include <memory>
#include <tuple>

#include "case/one_sided.h"

namespace mpirepro {

/// The cells that a step touches, relative to where it starts. Equal footprints are one object.
struct Footprint {
  int number = 0;
  const Layout* layout = nullptr;  ///< null if the cells have no gaps
  std::int64_t elements = 0;
  Interval span;
  std::vector<std::int64_t> offsets = {};  ///< ascending; worked out when first needed
};

/// What the calls of one step have in common.
struct AccessKind {
  const Facts* facts = nullptr;
  std::string_view operation;  ///< the reduction, or else the step's name
  bool stores = false, fetches = false, is_atomic = false;
  bool is_ordered = false;  ///< after the origin's earlier accumulates
  Footprint* footprint = nullptr;
};

/// One rank's call. Times count the steps that have been followed.
struct AccessCall {
  enum class Lock : std::uint8_t { none, shared, exclusive };
  AccessKind kind;
  int origin = 0, target = 0;  ///< world ranks
  std::int64_t start = 0;
  Lock lock = Lock::none;
  std::int64_t completed_at = 0;  ///< when the origin knew that it was over at the target, or 0

  [[nodiscard]] Interval cells() const {
    return {start + kind.footprint->span.low, start + kind.footprint->span.high};
  }
};

/// The accesses to one target that a later one could race with.
struct AccessHistory {
  struct Entry {
    std::map<int, std::shared_ptr<AccessCall>> newest;  ///< by origin
    std::map<int, std::vector<int>> fetches;  ///< by origin: the steps that no store has yet raced
  };
  /// The first cell, the footprint, the operation, whether it fetches, the lock, and the step if it
  /// needs an entry of its own.
  using Key = std::tuple<std::int64_t, int, std::string_view, bool, AccessCall::Lock, int>;
  /// By a power of two that their spans do not exceed, which bounds the search for overlaps.
  std::map<std::int64_t, std::map<Key, Entry>> entries;

  void add(const std::shared_ptr<AccessCall>& call);
  void each_call(const std::function<void(const AccessCall&)>& use) const;
  /// Returns how many calls are left.
  std::int64_t forget_completed();
};

class Races {
 public:
  /// `last_contact` says when each world rank last communicated.
  Races(const Analysis& analysis, Epochs& epochs, const std::vector<std::int64_t>& last_contact)
      : analysis_(analysis), epochs_(epochs), last_contact_(last_contact) {}

  AccessKind kind_of(const Facts& facts);
  /// Throws CaseError at a race that is not allowed, and notes the others in the epochs.
  void compare(AccessHistory& history, const AccessCall& later);
  void make_unknown(const AccessCall& call, Interval cells);
  void make_undetermined(int step, int origin);
  /// Counts work that is not linear in the size of the case, and refuses a case that needs too
  /// much.
  void spend(const Facts& facts, std::int64_t work);

 private:
  void compare(AccessHistory::Entry& entry, const AccessCall& later);
  void require_order(const AccessHistory::Entry& entry, const AccessCall& later,
                     bool locks_separate);
  bool share_a_cell(const AccessCall& a, const AccessCall& b);
  const std::vector<std::int64_t>& offsets_of(const AccessKind& kind);

  const Analysis& analysis_;
  Epochs& epochs_;
  const std::vector<std::int64_t>& last_contact_;
  /// By the formula of the offsets, the number of elements, and the two ends of the span.
  std::map<std::tuple<std::string, std::int64_t, std::int64_t, std::int64_t>, Footprint>
      footprints_;
  /// By the numbers of two footprints, and the distance between their starts.
  std::map<std::tuple<int, int, std::int64_t>, bool> known_overlaps_;
  std::int64_t spare_work_ = 50'000'000;  ///< a few seconds' worth
};

}  // namespace mpirepro
