// Makes a valid case of a slice. Internal to this room.
#pragma once

#include "record/slice.h"

namespace mpirepro::record {

/// What a step of a draft stands for.
struct Origin {
  std::int64_t calls = 0;      ///< of all ranks, in all passes
  std::int64_t transfers = 0;  ///< how many of them move data
  std::string function = {};   ///< of the first call
  bool is_culprit = false;
};

/// A case that may not be valid yet. The `line` of a step is its position in `origins`, plus one.
struct Draft {
  Case c;
  std::vector<Origin> origins = {};
  Tally left_out = {}, changed = {};

  [[nodiscard]] const Origin& origin_of(const Step& step) const {
    return origins.at(static_cast<std::size_t>(step.line) - 1);
  }
  /// The function that the program called, or the step's own if the recorder added the step.
  [[nodiscard]] std::string function_of(const Step& step) const {
    const Origin& origin = origin_of(step);
    return origin.calls > 0 ? origin.function : "MPI_" + std::string(step.op->function);
  }
};

/// Empty if it has too many steps, even with its loops folded.
std::optional<Draft> assemble(const Sequence& sequence, const Slice& slice, bool keeps_data);

/// Makes the draft valid, and lists what that takes.
void mend(Draft& draft, const Mistakes& mistakes);

}  // namespace mpirepro::record
