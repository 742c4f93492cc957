// Reads all ranks' traces side by side, and brings together the parts of each collective call.
// A rank is read no further while it waits for the others, so memory depends on the ranks and not
// on the events.
#pragma once

#include <functional>
#include <unordered_map>

#include "trace/reader.h"

namespace mpirepro::trace {

/// One collective call.
struct Meeting {
  std::vector<Part> parts;  ///< by member once it is handed over; never empty
  std::vector<std::size_t> waiting;

  [[nodiscard]] const Event& event() const { return parts[0].event; }
  /// Not if a part was dropped, or a rank never came.
  [[nodiscard]] bool is_whole() const { return std::ssize(parts) == event().size; }
};

/// Who belongs to a communicator or window, and how far each has got.
struct Roster {
  struct Member {
    int rank = -1;  ///< in the world; -1 until it has shown itself
    std::uint64_t calls =
        0;  ///< but for freeing a communicator, which libraries let a rank do alone
    std::uint16_t site = 0;  ///< of the last of those
    int gaps = 0;            ///< in its trace before that
  };
  std::vector<Member> members;
};

class Meetings {
 public:
  explicit Meetings(Run& run) : run_(run), waits_at_(run.ranks.size()) {}

  void read_all();
  /// Of the objects that not all of their ranks have freed.
  [[nodiscard]] const std::unordered_map<std::uint64_t, Roster>& rosters() const {
    return rosters_;
  }

  /// For each event, before any meeting that holds it.
  std::function<void(const Part&)> on_part;
  std::function<void(const Meeting&)> on_meeting;
  /// Blocking calls of which each comes, on some rank, before the one before it. Told once.
  std::function<void(const std::vector<const Part*>&)> on_cycle;

 private:
  using Open = std::map<std::pair<std::uint64_t, std::uint64_t>, Meeting>;

  void enrol(std::uint64_t object, int size, int member, const Roster::Member& state);
  void advance(std::size_t reader);
  void release(Meeting& meeting);
  Open::iterator close(Open::iterator entry);
  bool break_stall();
  void look_for_cycle();
  [[nodiscard]] std::vector<const Meeting*> awaited_by(const Meeting& meeting) const;

  Run& run_;
  Open open_;
  std::unordered_map<std::uint64_t, Roster> rosters_;
  std::vector<Meeting*> waits_at_;  ///< by reader, as `waiting` and `ready_` are
  std::vector<std::size_t> ready_;
  std::size_t open_bytes_ = 0;
  bool has_cycle_ = false;
};

}  // namespace mpirepro::trace
