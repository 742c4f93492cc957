// Gives each line of a LOR_bug log to its block, also where several printers' lines interleave.
#pragma once

#include <functional>
#include <vector>

#include "report/log_records.h"

namespace mpirepro::lor {

struct Block {
  using Number = std::optional<std::int64_t>;
  /// Whose block it is. The communicator is a number of the caller's, or -1.
  struct Owner {
    int comm = -1;
    Number call, printer;
  };

  Owner owner;
  std::optional<Owner> rival;  ///< of a block that one of these lines may be from instead
  Number size, lowest, highest, sum, max, lor, gather_sum;
  int next = Record::world_ranks;  ///< the kind of line that it waits for
  std::int64_t voters_left = 0;
  unsigned shown = 0;  ///< the hypotheses, as bits
  bool is_tagged = false, is_damaged = false;
};

class Blocks {
 public:
  /// Returns the record's block, with the record's fields in it. It lasts until the next call.
  /// `comm` is for a header.
  Block& add(const Record& record, int comm);
  void finish();

  /// When a block is complete, or never will be.
  std::function<void(const Block&)> on_end;

 private:
  Block& begin(const Record& header, int comm);
  Block& owner_of(const Record& line);
  Block& owner_of_vote(const Record& line);
  void end(std::size_t index);

  std::vector<Block> open_;
  std::vector<Block> voting_;  ///< complete, with `nonzero:` lines still to come
  std::int64_t headers_ = 0, tagged_headers_ = 0;
  bool has_complete_ = false;
  Block stray_;
};

}  // namespace mpirepro::lor
