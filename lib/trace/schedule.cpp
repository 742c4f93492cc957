#include "trace/schedule.h"

#include <algorithm>
#include <numeric>

namespace mpirepro::trace {
namespace {

class Scheduler {
 public:
  Scheduler(const Recording& recording, bool as_misuse, const std::function<void(const Move&)>& use)
      : recording_(recording), as_misuse_(as_misuse), use_(use) {
    std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> known;
    for (const std::vector<Entry>& entries : recording.ranks) {
      std::uint64_t digest = 0;
      for (const Entry& entry : entries)
        digest = mix(digest + 1, static_cast<std::uint64_t>(entry.gesture));
      const auto [role, is_new] = known.try_emplace({entries.size(), digest}, roles_.size());
      if (is_new) roles_.push_back({&entries});
      roles_[role->second].ranks.push_back(static_cast<int>(role_of_.size()));
      role_of_.push_back(role->second);
    }
  }

  void run() {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (std::size_t role = 0; role < roles_.size(); ++role) {
        while (head(role) != nullptr && advance(role, false)) has_moved = true;
      }
      for (std::size_t role = 0; role < roles_.size() && !has_moved; ++role) {
        if (head(role) == nullptr) continue;
        if (!as_misuse_) has_moved = advance(role, true);
        if (as_misuse_ && is_collective(head(role)->call)) emit(role, {role}, true);
      }
    }
  }

 private:
  struct Role {
    const std::vector<Entry>* entries;
    std::vector<int> ranks = {};
    std::size_t position = 0;
  };

  [[nodiscard]] const Gesture* head(std::size_t role) const {
    const Role& r = roles_[role];
    return r.position < r.entries->size() ? &recording_.gestures[(*r.entries)[r.position].gesture]
                                          : nullptr;
  }

  [[nodiscard]] bool agree(const Gesture& a, const Gesture* b) const {
    if (b == nullptr || a.call != b->call || a.family != b->family) return false;
    return !as_misuse_ || std::tuple(a.op, a.bytes, a.root, a.is_nonblocking) ==
                              std::tuple(b->op, b->bytes, b->root, b->is_nonblocking);
  }

  /// The roles that the family's communicators tie to this one.
  const std::vector<std::size_t>& company(int family, std::size_t role) {
    const auto [entry, is_new] = companies_.try_emplace({family, role}, std::vector{role});
    std::vector<std::size_t>& found = entry->second;
    if (!is_new) return found;
    const auto& made = recording_.family(family).made;
    std::multimap<std::uint64_t, std::size_t> roles_in;
    for (const auto& [rank, part] : made)
      roles_in.emplace(part.object, role_of_[static_cast<std::size_t>(rank)]);
    std::vector<bool> is_found(roles_.size());
    is_found[role] = true;
    for (std::size_t k = 0; k < found.size(); ++k) {
      for (const int rank : roles_[found[k]].ranks) {
        const auto own = made.find(rank);
        if (own == made.end() || own->second.object == 0) continue;
        const auto [first, last] = roles_in.equal_range(own->second.object);
        for (auto other = first; other != last; ++other) {
          if (!is_found[other->second]) found.push_back(other->second);
          is_found[other->second] = true;
        }
        roles_in.erase(first, last);
      }
    }
    return found;
  }

  bool advance(std::size_t role, bool regardless) {
    const Gesture& gesture = *head(role);
    const unsigned call = gesture.call;
    const bool makes = makes_communicator(call) || makes_window(call);
    const bool is_local = call > call_win_free || call == call_comm_free;
    const std::vector<std::size_t> alone = {role};
    const auto& roles =
        is_local ? alone
                 : company(makes ? recording_.family(gesture.family).parent : gesture.family, role);
    if (!regardless && !std::all_of(roles.begin(), roles.end(),
                                    [&](std::size_t r) { return agree(gesture, head(r)); }))
      return false;
    emit(role, roles, false);
    return true;
  }

  void emit(std::size_t leader, const std::vector<std::size_t>& roles, bool is_unsafe) {
    const Gesture gesture = *head(leader);
    Move move{.gesture = (*roles_[leader].entries)[roles_[leader].position].gesture,
              .is_unsafe = is_unsafe};
    for (const std::size_t number : roles) {
      Role& role = roles_[number];
      move.runners.insert(move.runners.end(), role.ranks.begin(), role.ranks.end());
      if (!agree(gesture, head(number))) continue;
      for (const int rank : role.ranks)
        move.parts.emplace_back(rank,
                                recording_.ranks[static_cast<std::size_t>(rank)][role.position]);
      ++role.position;
    }
    std::sort(move.runners.begin(), move.runners.end());
    use_(move);
  }

  const Recording& recording_;
  bool as_misuse_;
  const std::function<void(const Move&)>& use_;
  std::vector<Role> roles_;
  std::vector<std::size_t> role_of_;
  std::map<std::pair<int, std::size_t>, std::vector<std::size_t>> companies_;
};

}  // namespace

void schedule(const Recording& recording, bool as_misuse,
              const std::function<void(const Move&)>& use) {
  Scheduler(recording, as_misuse, use).run();
}

}  // namespace mpirepro::trace
