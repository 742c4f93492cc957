// Writes the step that stands for some calls of the ranks. A *form* is such a step before it has
// names (a `StepTemplate`), and its *parts* are those calls. Internal to this room.
#pragma once

#include "record/fit.h"
#include "record/run.h"

namespace mpirepro::record {

using Actions = std::vector<const Action*>;

/// A step without its names. "$0" is its subject, and "$1" and up are its `sources`.
struct StepTemplate {
  /// Where the calls have a derived datatype, or the bridge of MPI_Intercomm_create.
  struct Source {
    static constexpr int bridge = -1;
    std::size_t part;  ///< which of the calls
    int slot;          ///< an Action::Slot
    int entry = -1;    ///< in the array of datatypes, for MPI_Alltoallw and its like

    bool operator==(const Source&) const = default;
  };

  std::optional<Step> step;  ///< empty if a case cannot say it
  std::vector<Source> sources = {};
  /// How the step differs from the calls, each as the rest of a sentence that begins with their
  /// function. If there is no step, why not, as a clause.
  std::vector<std::string> notes = {};
};

/// The datatype that a source names.
int type_at(const Run& run, const Actions& parts, const StepTemplate::Source& source);

/// The calls of one communicator's members, or of those that got there, in the order of the
/// members.
StepTemplate collective_form(const Run& run, const Actions& parts);
/// Whether two members have made what can be one collective call.
bool are_one_collective(const Run& run, const Action& a, const Action& b);
/// As `collective_form`, for making a communicator. For MPI_Intercomm_create, the calls of both
/// sides.
StepTemplate communicator_form(const Run& run, const Actions& parts);
StepTemplate window_form(const Run& run, const Actions& parts);

/// One-sided calls of several ranks with the same `grouping_key`. Accesses must also
/// `lie_in_a_row`.
StepTemplate one_sided_form(const Run& run, const Actions& parts);
/// What one-sided calls must have in common to be one step.
Values grouping_key(const Run& run, const Action& action);
/// Whether each access lies a fixed number of cells, or none, beyond that of the rank before.
bool lie_in_a_row(const Run& run, const Actions& accesses);
/// Whether the attachment is part of the cells of its window's step.
bool is_window_memory(const Run& run, const Action& attachment);

using Messages = std::vector<const Message*>;
/// The calls of the messages: for each, that of its send and that of its receive, or null.
Actions parts_of(const Run& run, const Messages& messages);
/// `later` is the value of that parameter. With `is_exchange`, the step is a sendrecv.
StepTemplate message_form(const Run& run, const Messages& messages, std::string_view later,
                          bool is_exchange);
Values grouping_key(const Run& run, const Message& message);

// What the forms share.

/// The symbols of a member, with `size` and `rank` as its own side of the group has them.
Sample sample_of(const Group& group, int member, std::int64_t value, std::int64_t peer = 0);
/// An expression for the samples in the symbols that the parameter allows. Empty if there is none.
std::optional<Expr> fit_for(const Step& step, std::string_view key,
                            const std::vector<Sample>& samples);
/// Sets the parameter to what `fit_for` finds, or else to the largest sample, with a note.
void fit_into(StepTemplate& form, std::string_view key, const std::vector<Sample>& samples);
/// Names the datatype in the parameter.
void set_type(StepTemplate& form, const Run& run, std::string_view key, int type,
              StepTemplate::Source source);
/// Sets `mode`, `wide` and `memory` as the call has them.
void set_call_variant(Step& step, const CallValues& call);
/// Sets `info` from the bits of `script::hints`, and notes the keys that the step cannot have.
void set_hints(StepTemplate& form, std::int64_t bits);
void set_reduction(Step& step, const Action& action);
/// A count that cannot overflow when it is multiplied by the size of a datatype.
std::int64_t bounded(std::int64_t count);

inline constexpr const char* note_on_flattening =
    "moves plain elements, as a case cannot pair or hold its datatypes";

}  // namespace mpirepro::record
