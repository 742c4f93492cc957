// What the fuzzer may write for one library.
#pragma once

#include "case/case.h"
#include "mpi/traits.h"

namespace mpirepro::fuzz {

struct Grammar {
  std::vector<const Operation*> transfers;  ///< collectives and one-sided operations
  bool persistent = false;
  std::vector<Algorithm> algorithms;

  bool plain = false;  ///< blocking calls on predefined types

  /// The algorithm that the case's settings force, if there is one.
  [[nodiscard]] const Algorithm* forced_in(const Case& c) const;
};

/// What every program does: the workloads' calls and the commonest others, plain, with no
/// algorithm forced. If the grammar has none of those calls, its own.
Grammar plain_part_of(const Grammar& grammar);

bool is_transfer(const Step& step);
std::ptrdiff_t transfer_count(const Case& c);

/// The transfers that --only selects: all, for no names. A name is an operation, a workload or a
/// family. Throws std::invalid_argument for any other.
std::vector<const Operation*> transfers_named(const std::vector<std::string>& names);

}  // namespace mpirepro::fuzz
