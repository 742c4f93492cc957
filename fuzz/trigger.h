// What it takes to set a bug off, worked out from its minimal case. Two failures with one trigger
// count as one bug.
#pragma once

#include <functional>

#include "fuzz/profile.h"

namespace mpirepro::fuzz {

/// The step of a minimal case that has the most tags. It need not be the one that fails.
Profile culprit_of(const Case& minimal, const Grammar& grammar);

/// The culprit's tags. The shrinker has dropped most that do not matter; for the rest, `fails` is
/// asked about a case without each.
Tags trigger_of(const Case& minimal, const Grammar& grammar,
                const std::function<bool(const Case&)>& fails);

/// The trigger of both, if they can be of one bug: they are equal; or one holds for any call or
/// kind of window, and the other for just one; or they differ only in which datatype with gaps, or
/// which derived one, they name.
std::optional<Tags> joined(const Tags& a, const Tags& b);

/// A trigger in two parts.
struct Circumstances {
  Tags calls;  ///< the call, without its mode
  /// What else it asks for, less the tags that follow from a call or from another tag. Datatypes
  /// with gaps all count as one.
  Tags others;
};
Circumstances circumstances_of(const Tags& trigger);

/// Of these particulars, the ones that the trigger depends on, and the call with its mode.
Particulars relevant(Particulars particulars, const Tags& trigger);

/// The minimal case with these particulars in its culprit, as far as that makes a valid case.
Case transplant(const Case& minimal, const Particulars& particulars, const Grammar& grammar);

}  // namespace mpirepro::fuzz
