// The run as one list of *moves*, each of which is a step that some ranks take together. A *thing*
// is a communicator, window, datatype or request that a move declares; later moves name it by its
// number. A move's *parts* are the ranks' calls that it stands for. Internal to this room.
#pragma once

#include <unordered_map>

#include "record/forms.h"
#include "record/numbering.h"

namespace mpirepro::record {

using Ranks = std::vector<int>;  ///< world ranks, ascending

/// What one declaration of the case makes, on all the ranks that have it.
struct Declared {
  static constexpr int world = 0, self = 1;
  /// A move that starts or completes something on a request, or synchronises a window. A *busy
  /// span* runs from a moment when nothing is open on the thing to the next such moment.
  struct Use {
    int move;
    bool begins_span, ends_span;
    bool is_flush = false;  ///< needed only right after an access
  };

  Space space = Space::none;
  int declared_at = -1;
  int holders = 0;  ///< in `Sequence::rank_sets`
  int unfreed = 0;  ///< how many ranks have yet to free it
  bool is_freed = false, is_unsafe = false, is_persistent = false;
  int open = 0;  ///< sides in flight, or epochs
  std::vector<Use> uses = {};
  std::array<int, 2> sides = {};  ///< of a request: the ranks that have each `MessageSide`
  std::vector<int> bases = {};    ///< of a datatype
};

struct Move {
  int step;                 ///< in `Sequence::steps`
  std::vector<int> things;  ///< what its "$0", "$1" and so on stand for; -1 for none
  int declares = -1;
  /// The ranks that take the step, and those that would without `on=`.
  int ranks = 0, all_ranks = 0;
  std::size_t first_part = 0, parts = 0;  ///< its calls, in `Sequence::parts`
  bool is_dropped = false;
};

/// A form without its sources, as many moves share it.
struct SharedStep {
  Step step;
  std::vector<std::string> notes;
};

class Sequence {
 public:
  explicit Sequence(Run& run_);

  /// A form that has been written, or has been found to need no step.
  struct Written {
    int step = -1;  ///< in `steps`; -1 if there is none
    std::vector<StepTemplate::Source> sources = {};
    std::string why_not = {};
  };
  /// Calls `write` only if no calls with the same arguments, and the same `context`, came before.
  const Written& written(const Actions& calls, Values context,
                         const std::function<StepTemplate()>& write);
  /// The number of the step in `steps`, where equal steps with equal notes are stored once.
  int share(const Step& step, std::vector<std::string> notes = {});

  /// The things that the form names. Declares any datatype that its rank has yet to reach.
  std::vector<int> things_for(const Written& form, int subject, const Actions& calls,
                              const Ranks& ranks);
  /// With `declared`, the move makes a new thing, which `ranks` hold.
  Move& add(int step, std::vector<int> named, const Ranks& ranks, int all_ranks,
            const Actions& calls, Space declared = Space::none);
  void leave_out(const Actions& calls, const std::string& why);

  /// Declares the datatypes, which several ranks have made alike, as one.
  void add_type(const std::vector<int>& types, const Ranks& ranks, const Actions& calls);
  /// One rank has freed the thing. The case does so after the last.
  void note_free(int number, const Action& call);
  void add_free(int number, const Actions& calls);
  /// If the run failed in a free that the other ranks never reached, adds that free.
  void add_failing_free();
  /// The last move changes by so much what is open on the thing.
  void note_use(int number, int opened, int closed);

  Declared& thing(int number) { return things.at(static_cast<std::size_t>(number)); }
  [[nodiscard]] const Declared& thing(int number) const {
    return things.at(static_cast<std::size_t>(number));
  }
  [[nodiscard]] const Move& move(int number) const {
    return moves.at(static_cast<std::size_t>(number));
  }
  [[nodiscard]] const Step& step(int number) const {
    return steps.at(static_cast<std::size_t>(number)).step;
  }
  [[nodiscard]] std::span<const Action* const> parts_of(const Move& of) const {
    return std::span(parts).subspan(of.first_part, of.parts);
  }

  Run& run;
  std::deque<Declared> things;
  std::deque<Move> moves;
  std::deque<SharedStep> steps;
  Actions parts;
  Numbering<Ranks> rank_sets;  ///< 0 is the world
  int culprit = -1;            ///< the move that holds the run's failing call

 private:
  struct Hash {
    std::size_t operator()(const Values& values) const;
  };
  /// A datatype is made on every rank that takes a step with it.
  void widen(int type_thing, const Ranks& ranks);

  std::unordered_map<Values, Written, Hash> written_;
  std::unordered_map<std::string, int> shared_;
  int freed_by_culprit_ = -1;
};

/// The ranks of the calls.
Ranks ranks_of(const Actions& parts);
/// Adds those that are not -1, and leaves `to` sorted and without repeats.
void add_ranks(Ranks& to, const Ranks& more);

}  // namespace mpirepro::record
