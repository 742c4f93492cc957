// When two failures are the same. The shrinker, the proof, the survey, the recorder's replay and
// the fuzzer's triage all ask here.
//
// Two failures are the same if they have the same symptom in the same MPI call. What either of them
// does not know, such as the call in which a C program hung, is taken to agree.
//
// Damage to memory is the one exception. An overrun that makes the library report "Negative count"
// on 150 ranks makes glibc abort on 3, and ASan names it outright. So one sign of damage may stand
// in for another, if at least one of the two is certainly damage. Nothing else may: a wrong result
// never turns into a hang, nor one MPI error into another.
//
// "May stand in" is only a permission. Where the two failures come from one program, as when a tool
// is switched on, it is enough. Where the program has changed as well, the new failure could be
// another bug. The shrinker of cases first tests that by experiment (shrink/stand_ins.h). A command
// has no steps to experiment with, so there the two must also be in the same call.
#pragma once

#include "failure/failure.h"

namespace mpirepro {

enum class Likeness : std::uint8_t {
  /// The same symptom, with the same details, in the same call.
  same,
  /// Not the same, but one is damage to memory (`is_damage`) and the other may be
  /// (`may_be_damage`).
  stands_in,
  /// The same sort of symptom in another call or with other details, such as a wrong MPI_MAX and a
  /// wrong MPI_MIN. These are two failures, though one bug may cause both.
  related,
  different,
};

Likeness likeness(const Failure& wanted, const Failure& seen);

/// An unknown call agrees with any. A command's own code agrees with none. Which rank of a hang has
/// got least far is often luck, so a hang agrees with any call in which one of its ranks waits.
bool are_in_same_call(const Failure& a, const Failure& b);

/// Whether a launch that shows `seen` counts as showing `wanted`: the same, or standing in for it.
bool counts_as(const Failure& wanted, const Failure& seen);

/// Anything but `different`, unless the two `are_at_different_lines`. The fuzzer groups such
/// failures when they also share their trigger.
bool may_share_a_cause(const Failure& wanted, const Failure& seen);

/// Whether both went wrong in one place of the library's code, whichever calls led there. Empty
/// unless both stacks are known.
std::optional<bool> are_in_same_code(const Failure& a, const Failure& b);

/// Each names the line of a bad load or store, and the lines differ. Neither failure then
/// suppresses the other, though the fuzzer may still join their findings.
bool are_at_different_lines(const Failure& a, const Failure& b);

}  // namespace mpirepro
