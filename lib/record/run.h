// A watched run as the recorder holds it: each rank's calls, with every handle resolved and every
// message paired. Internal to this room.
#pragma once

#include <deque>
#include <map>

#include "case/messages.h"
#include "record/datatypes.h"
#include "trace/script.h"

namespace mpirepro::record {

using api::Arg;

/// Counts of calls, by what has happened to them.
using Tally = std::map<std::string, std::int64_t>;

/// Which of the program's mistakes a recording is to keep, as `unsafe` steps. Where the run shows
/// none, whatever looks like one comes of a rank that was cut short.
struct Mistakes {
  bool has_deadlock_or_mismatch = false;  ///< a deadlock, or collectives that disagree
  bool has_truncation = false, has_access_outside = false;
};

/// Memory that a rank has attached to a dynamic window.
struct Region {
  std::int64_t bytes = 0;
  std::int64_t first_cell = 0;  ///< in the case's window
};
using Regions = std::map<std::int64_t, Region>;  ///< by address

/// The region that holds the address, or null.
const Regions::value_type* region_at(const Regions& regions, std::int64_t address);

/// One communicator or window. The members of an intercommunicator are numbered through both
/// groups.
struct Group {
  std::vector<int> ranks;  ///< world ranks, by member; -1 for one that never got it
  int first_group = 0;     ///< the size of an intercommunicator's first group; else 0
  int thing = -1;          ///< in `Sequence::things`, once the schedule has declared it

  // Of a window.
  bool is_dynamic = false;
  std::vector<std::int64_t> units = {};            ///< of displacements, by member
  std::map<unsigned, std::int64_t> accesses = {};  ///< how many have each element at the target
  std::vector<Regions> reached = {};               ///< by member: the regions that are accessed

  [[nodiscard]] int size() const { return static_cast<int>(ranks.size()); }
  [[nodiscard]] int rank_of(int member) const { return ranks.at(static_cast<std::size_t>(member)); }
  /// The first member of the same group as `member`, and how many that has.
  [[nodiscard]] int first_beside(int member) const {
    return member < first_group ? 0 : first_group;
  }
  [[nodiscard]] int size_beside(int member) const {
    return member < first_group ? first_group : size() - first_group;
  }
  /// The member that is rank 0 as a destination or root in this member's calls.
  [[nodiscard]] int first_peer(int member) const { return member < first_group ? first_group : 0; }
  [[nodiscard]] int peers(int member) const { return size_beside(first_peer(member)); }
  /// As in the case format: 0 for the group whose first member has the lower world rank.
  [[nodiscard]] int side_of(int member) const {
    return rank_of(first_beside(member)) > rank_of(first_peer(member)) ? 1 : 0;
  }
};

/// Gives each region that a member's accesses reach its `first_cell`.
void lay_out_regions(Group& window, int member);

/// One call of one rank.
struct Action {
  enum class Kind : std::uint8_t {
    collective,  ///< also a fence, or the making of a group
    make_type,
    free_type,
    free_group,
    attach,
    detach,
    release,   ///< frees the memory of a living window
    post,      ///< starts `half`
    exchange,  ///< starts `half`, a send, and the receive after it
    init,      ///< makes the persistent request `half`
    start,     ///< starts the halves in `list`
    complete,  ///< waits for the halves in `list`
    free_request,
    epoch,
    access,
  };
  enum Slot : std::uint8_t { sent, received, at_target };

  Kind kind;
  int rank = 0;
  const CallValues* given = nullptr;
  const CallValues* outcome = nullptr;  ///< null if the call never returned
  const Values* data = nullptr;
  std::int64_t time = 0;  ///< 0 for a call that the recorder has added
  int group = -1, member = 0;
  int callers = -1;               ///< the group whose members all make a collective call
  std::array<int, 3> types = {};  ///< by `Slot`
  /// In `Run::lists`. For MPI_Alltoallw and its like, the send types; the receive types follow.
  int list = -1;
  int half = -1;
  int made = -1;  ///< a group or a datatype. An attachment and its detachment share a number.
  int second_group = -1;  ///< the bridge of MPI_Intercomm_create
  bool commutes = true;   ///< its user operation

  [[nodiscard]] const api::Call& row() const { return given->row(); }
};

using Kind = Action::Kind;

/// One start of a request, or one side of a message.
struct Half {
  const Action* action;  ///< the call that has its arguments
  MessageSide side = MessageSide::send;
  api::Form form = api::Form::blocking;
  int request = -1;  ///< for a start of a persistent request, the half that stands for the request
  int message = -1;
  int thing = -1;          ///< of a request that is no message
  std::int64_t round = 0;  ///< how often this side of its message has started before
  int peer = trace::script::no_process, tag = 0;  ///< as matched, if that is known
  const CallValues* probe = nullptr;
  const CallValues* readying = nullptr;  ///< a call that marks several partitions as ready
  /// Positions among its rank's calls.
  std::int64_t started_at = -1, completed_at = INT64_MAX;
  bool has_ended = false;  ///< the program has seen it complete
  bool is_to_cancel = false, is_cancelled = false, wants_status = false;

  [[nodiscard]] bool is_message() const { return action->row().as<api::Message>() != nullptr; }
};

/// A send with its receive. If a side is persistent, it stands for all their rounds.
struct Message {
  /// By `MessageSide`, of the first round; -1 for MPI_PROC_NULL.
  std::array<int, 2> halves = {-1, -1};
  bool is_unsafe = false;
  // Kept by the schedule.
  int thing = -1;
  std::array<std::int64_t, 2> starts = {};

  [[nodiscard]] int half(MessageSide side) const {
    return halves.at(static_cast<std::size_t>(side));
  }
};

struct Run {
  static constexpr int world = 0;  ///< its group; that of MPI_COMM_SELF on rank r is 1 + r

  std::vector<trace::script::Script> scripts;
  std::vector<std::deque<const Action*>> calls;  ///< by rank
  std::vector<bool> has_finalized;
  std::deque<Group> groups;
  Datatypes types;
  std::deque<Half> halves;
  std::deque<Message> messages;
  std::deque<std::vector<int>> lists;
  Mistakes mistakes;
  const Action* culprit = nullptr;
  /// The calls that loading, pairing and scheduling have left out or changed.
  Tally left_out, changed;
  std::int64_t transfers = 0;  ///< the calls that move data, whatever has become of them

  [[nodiscard]] int ranks() const { return static_cast<int>(calls.size()); }
  Group& group(int number) { return groups.at(static_cast<std::size_t>(number)); }
  [[nodiscard]] const Group& group(int number) const {
    return groups.at(static_cast<std::size_t>(number));
  }
  Half& half(int number) { return halves.at(static_cast<std::size_t>(number)); }
  [[nodiscard]] const Half& half(int number) const {
    return halves.at(static_cast<std::size_t>(number));
  }
  Message& message(int number) { return messages.at(static_cast<std::size_t>(number)); }
  std::vector<int>& list(int number) { return lists.at(static_cast<std::size_t>(number)); }
  [[nodiscard]] const std::vector<int>& list(int number) const {
    return lists.at(static_cast<std::size_t>(number));
  }

  /// These keep the value at a fixed address.
  Action& add(const Action& action) { return actions_.emplace_back(action); }
  const CallValues& add(CallValues said) { return made_up_.emplace_back(std::move(said)); }
  int add(const Half& new_half);
  int add(std::vector<int> new_list);
  /// A call of MPI_Wait that the program did not make.
  const Action& add_wait(int rank, int awaited);

 private:
  std::deque<Action> actions_;
  std::deque<CallValues> made_up_;
};

/// "MPI_Ibcast".
std::string function_name(const CallValues& call);

/// A position in the scripts.
struct CallPlace {
  int rank = -1;
  std::size_t position = 0;
};

/// Resolves the handles of the scripts' calls. `culprit` is kept even if it returned an error.
void load(Run& run, CallPlace culprit);
/// Pairs each send with its receive.
void pair_messages(Run& run);
/// Gives the ranks the calls that end what they have left open.
void close_ranks(Run& run);

}  // namespace mpirepro::record
