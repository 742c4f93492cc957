// The epochs that are open on one window as a case is followed. Internal to this room.
#pragma once

#include <set>

#include "case/lock_log.h"
#include "case/races.h"

namespace mpirepro {

/// What the windows of a case share while it is followed. The vectors go by world rank.
struct EpochContext {
  explicit EpochContext(const Analysis& analysis_)
      : analysis(analysis_),
        last_contact(static_cast<std::size_t>(analysis.input->ranks)),
        last_wait(last_contact),
        locks_held(last_contact),
        races(analysis, epochs, last_contact) {}

  const Analysis& analysis;
  Epochs epochs;
  std::int64_t now = 0;                    ///< how many steps have been followed
  std::vector<std::int64_t> last_contact;  ///< when the rank last communicated
  std::vector<std::int64_t> last_wait;     ///< when it last did that, or waited for a second lock
  std::vector<std::int64_t> locks_held;
  /// The newest calls of each step that is a request.
  std::map<int, std::vector<std::shared_ptr<AccessCall>>> requests;
  Races races;
};

/// The window of one group of ranks. Each function throws CaseError at a broken rule.
class WindowState {
 public:
  WindowState(EpochContext& context, const Object& window, const std::vector<int>& group)
      : context_(context),
        window_(window),
        known_(context.epochs.windows.at(&window)),
        group_(group),
        members_(group.size()) {}

  void synchronise(const Facts& facts);
  void access(const Facts& facts, const AccessKind& kind);
  /// All the group's ranks pass a barrier.
  void barrier(const Facts& facts);
  void end();

  [[nodiscard]] const std::vector<int>& group() const { return group_; }

 private:
  using Calls = std::map<int, std::vector<std::shared_ptr<AccessCall>>>;  ///< by target
  enum class Progress : std::uint8_t { posted, started, completed };

  struct Member {
    // As an origin:
    std::map<int, HeldLock> locks;  ///< by target
    const Facts* start = nullptr;
    std::set<int> targets;  ///< of that start
    Calls using_buffers;    ///< not yet complete here
    Calls storing;          ///< passive stores that are not yet complete at their target
    // As a target:
    const Facts* post = nullptr;
    std::int64_t posted_at = 0;
    std::map<int, Progress> origins;  ///< of that post
    bool has_been_exposed = false;
    AccessHistory active, passive;
    /// The cells that closed active epochs have used since the last barrier. An origin cannot tell
    /// when its target has left such an epoch.
    Interval lately_stored = no_cells, lately_used = no_cells;
  };

  // In active_epochs.cpp.
  void fence(const Facts& facts);
  void post(const Facts& facts, int rank);
  void start(const Facts& facts, int rank);
  void complete(const Facts& facts, int rank);
  void wait(const Facts& facts, int rank);
  /// Notes that a fence or a post exposes the member, whose first exposure cannot assert nostore.
  void expose(const Facts& facts, Member& exposed) const;
  static void end_exposure(Member& exposed);
  std::set<int> chosen_peers(const Facts& facts, std::string_view key, const Expr& condition,
                             int rank);

  // In passive_epochs.cpp.
  void lock(const Facts& facts, int rank, int target);
  void unlock(const Facts& facts, int rank, int target);
  void flush(const Facts& facts, int rank, int target);
  [[nodiscard]] const HeldLock* lock_on(int rank, int target) const;

  /// Returns the lock that the rank's access is under, if the epoch is passive.
  const HeldLock* require_epoch(const Facts& facts, int rank, int target);
  void note_access(const AccessKind& kind, int rank, int target, const HeldLock* held);
  /// Completes the rank's accesses to `target`, which may be `HeldLock::on_all`: at the origin, and
  /// with `at_target` there too.
  void complete_calls(const Facts& facts, int rank, int target, bool at_target);
  void leave_fences(const Facts& facts);
  void require_all_closed(const std::string& before) const;
  [[noreturn]] void fail(const Facts& facts, std::vector<std::string_view> suspects,
                         const std::string& cause) const;

  Member& member(int rank) { return members_[static_cast<std::size_t>(rank)]; }
  [[nodiscard]] std::size_t world(int rank) const {
    return static_cast<std::size_t>(group_[static_cast<std::size_t>(rank)]);
  }
  [[nodiscard]] int size() const { return static_cast<int>(group_.size()); }

  EpochContext& context_;
  const Object& window_;
  OpenWindow& known_;
  const std::vector<int>& group_;
  std::vector<Member> members_;
  const Facts* last_fence_ = nullptr;
  bool follows_fence_ = false;            ///< no other epoch has been opened since that fence
  const Facts* fenced_access_ = nullptr;  ///< an access that the next fence completes
  /// A lock and a post whose epochs may, on some rank, not be over yet.
  const Facts* recent_lock_ = nullptr;
  const Facts* recent_post_ = nullptr;
  std::int64_t last_barrier_ = 0;
  LockLog log_;
};

}  // namespace mpirepro
