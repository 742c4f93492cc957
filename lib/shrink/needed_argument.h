// Notices when a shrink has slipped to another bug that has the very same symptom.
//
// A wrong MPI_Rget and a wrong MPI_Get into a misaligned window are both "wrong data in MPI_Get". A
// smaller window brings the second bug in while the first is still there, and then the first one's
// trigger can be taken away unnoticed. What gives that away is a contradiction: the failure was
// seen to need an argument, such as mode=nonblocking, and later does without it. The search then
// goes back to where the need was shown. From there on a candidate counts only if it passes
// without that argument. That doubles the launches, but only in a search that has met such a
// contradiction. Internal to this room.
#pragma once

#include "shrink/shrink.h"

namespace mpirepro {

/// An argument that the failure needs: a best case passed when it was taken away.
struct NeededArgument {
  const Operation* op;
  std::string_view key;
  Failing shown_in;         ///< that best case
  std::size_t history = 0;  ///< the length of the search's history at that time
  bool is_tested_each_time = false;

  /// Whether the case makes such a step, but nowhere with the argument.
  [[nodiscard]] bool is_lacking_in(const Case& c) const;
  [[nodiscard]] Case taken_from(Case c) const;
};

/// Whether a need for this parameter would outlast a shrink. One that changes how many bytes move
/// would not, since another count can make up for it.
bool can_be_needed(const Parameter& parameter);

}  // namespace mpirepro
