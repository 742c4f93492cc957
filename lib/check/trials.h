// Finds out which of the catalogue's bugs a library has, by running each reproducer.
//
// A reproducer is a legal program, so however it fails, the library has got it wrong, unless the
// machine is to blame. Wrong data needs no second opinion. Any other failure counts only if it
// comes again, and if an empty program passes with the same ranks and settings. A hang must show
// both in the C program and in its case, whose progress the worker can see.
#pragma once

#include "check/catalogue.h"
#include "exec/executor.h"

namespace mpirepro::check {

struct Answer {
  enum class State : std::uint8_t { passes, fails, skipped };
  State state = State::passes;
  std::string detail = {};  ///< the failure's signature, or why the bug was skipped
  int nodes = 1;            ///< on which it failed
  bool is_as_known = true;  ///< else it fails in a way that the catalogue does not have
  bool is_cured = false;    ///< the program passes here under the entry's settings
};

/// "pass", "fail" or "skipped".
std::string_view name_of(Answer::State state);

using StatusLine = std::function<void(const std::string&)>;

/// An answer for each entry. Throws std::runtime_error if not even an empty program passes.
std::vector<Answer> try_entries(Executor& executor, const std::vector<Entry>& entries,
                                const StatusLine& status);

/// Why the entry's program cannot be run on this library as it was meant; empty if it can.
std::optional<std::string> obstacle_to(const Entry& entry, const Traits& traits);

}  // namespace mpirepro::check
