// The checks of one collective call, given its parts.
#pragma once

#include "report/diagnosis.h"
#include "trace/meetings.h"

namespace mpirepro {

struct Complaint {
  Topic topic;
  const trace::Part* part;
  std::string text;
  const trace::Part* other = nullptr;  ///< whose call is another one
};

/// Whether the program made the same call on all ranks that are there.
std::optional<Complaint> check_agreement(const trace::Meeting& meeting);

/// Whether the parts hold enough to tell a wrong result.
bool is_checkable(const trace::Meeting& meeting);
/// For a checkable meeting that agrees.
std::optional<Complaint> check_results(const trace::Meeting& meeting);
/// Recomputes the kept elements of a reduction.
std::optional<Complaint> check_reduction(const trace::Meeting& meeting);

}  // namespace mpirepro
