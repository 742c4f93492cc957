// Whose fault a failure is.
//
// A case is legal MPI unless it says otherwise, so the library is to blame unless it has an excuse.
// The excuses are the values of `Reason` below. One of them blames the program. The others leave
// the matter disputed: the program is legal, but a maintainer could fairly close the report.
//
// "The library" is all that lies behind the MPI calls, preloaded libraries included; a finding says
// separately whether it needs those. A command is never judged: `watch` reports what it saw a
// program do, and its recording is a case like any other.
#pragma once

#include <set>

#include "case/case.h"
#include "failure/likeness.h"

namespace mpirepro {

enum class Party : std::uint8_t { library, program, disputed };

/// "library", "program" or "disputed".
std::string_view name_of(Party party);

enum class Reason : std::uint8_t {
  /// Blames the library: a legal program fails, and nothing below applies.
  no_excuse,
  /// Blames the program: a step is marked `unsafe`, so it breaks a rule of MPI.
  misuse,

  // All that follow are disputed.

  /// A reduction overflows its type, and MPI does not define the result.
  overflow,
  /// The case checks the status of MPI_Isendrecv. One library gives that of the receive, another
  /// leaves it unset, and the standard does not spell it out.
  exchange_status,
  /// The case calls MPI_Win_lock on a window whose memory is from malloc, which MPI does not
  /// require to work.
  unportable_lock,
  /// Handles pile up in a loop until the library refuses another, and MPI lets it have limits.
  resource_limit,
  /// A setting forces an algorithm, which declines the call (`is_refusal`).
  forced_and_refused,
  /// A setting forces an algorithm, on a call that not every algorithm is written for: one with
  /// uneven counts, or an operation that does not commute.
  forced_on_hard_call,
  /// A setting forces an algorithm, on a number of ranks that is no power of two. This does not
  /// apply to a minimal case with a derived datatype: the shrinker has seen that pass with a plain
  /// type on the same ranks, so the algorithm does take that size.
  forced_on_odd_size,
  /// The program is a user's command, and nothing shows that it keeps MPI's rules.
  program_unknown,
};

struct Blame {
  Party party = Party::library;
  Reason reason = Reason::no_excuse;

  /// The reason as a sentence for the report.
  [[nodiscard]] std::string_view explanation() const;
};

/// What blame is decided from.
struct Charge {
  const Case& c;
  /// A setting forces one of the library's algorithms. It makes no difference whether that setting
  /// is in the case, on the command line, in the shell or in a file of the site. Which settings
  /// force one is a matter of each MPI family (mpi/family.h).
  bool forces_algorithm = false;
  const Failure* failure = nullptr;  ///< null for a case that has not been run
  bool is_minimal = false;  ///< it has been shrunk to the end, so all that is left in it matters
};

/// The first excuse that applies, in the order of `Reason`.
Blame blame(const Charge& charge);

/// For a user's command.
inline constexpr Blame blame_for_command{Party::disputed, Reason::program_unknown};

/// Whether a shrink may go on from `best` to `candidate`; both must have their failure.
///
/// Blame must not change by accident on the way down. So a candidate never gains an excuse: on 3
/// ranks a forced algorithm may fail merely because it was written for 4. And a candidate loses an
/// excuse only by showing the very same failure without it, which proves that the excuse had
/// nothing to do with the failure. To clear the program of misuse, that must be on as many ranks as
/// before.
bool keeps_blame(const Charge& best, const Charge& candidate);

/// The part of `keeps_blame` that can be told before the candidate is launched.
bool gains_an_excuse(const Charge& best, const Charge& candidate);

}  // namespace mpirepro
