// Gives each line of a LOR_bug log to its block, also where several printers' lines interleave.
#pragma once

#include <functional>
#include <vector>

#include "lorlog/log_records.h"

namespace mpirepro::lor {

struct Block {
  using Number = std::optional<std::int64_t>;
  /// The call that a block describes, and the world rank that printed it. `comm` is the number
  /// given to `Blocks::add`, or -1.
  struct Owner {
    int comm = -1;
    Number call, printer;
  };

  Owner owner;
  std::optional<Owner> rival;  ///< another block, to which one of these lines may belong
  Number size, lowest, highest, sum, max, lor, gather_sum;
  int last_line = 1;             ///< the latest of its four lines that has come; see `line_number`
  std::int64_t voters_left = 0;  ///< `nonzero:` lines still to come
  unsigned shown = 0;            ///< a bit for each Topic that the block has been counted for
  bool is_tagged = false, is_damaged = false;
};

class Blocks {
 public:
  /// Returns the record's block, with the record's fields in it. The reference is valid until the
  /// next call. For a header, `comm` is the caller's number for its communicator.
  Block& add(const Record& record, int comm);
  void finish();

  /// Called when a block is complete, or never will be.
  std::function<void(const Block&)> on_end;

 private:
  Block& begin(const Record& header, int comm);
  Block& owner_of(const Record& line);
  Block& owner_of_vote(const Record& line);
  void end(std::size_t index);

  std::vector<Block> open_;
  std::vector<Block> voting_;  ///< complete, with `nonzero:` lines still to come
  std::int64_t headers_ = 0, tagged_headers_ = 0;
  bool has_complete_ = false;  ///< the last record completed a block, which is still in `open_`
  Block stray_;                ///< returned for a record that belongs to no block
};

}  // namespace mpirepro::lor
