// The real bugs that mpirepro knows by name. They are the tests of tests/regressions, which are
// installed with catalogue.json, their descriptions.
//
// This room links the fuzzer and the shrinker, and they do not link it, so no search can go by the
// catalogue.
#pragma once

#include "exec/subject.h"
#include "fuzz/profile.h"

namespace mpirepro::check {

struct Entry {
  std::string name;
  std::string summary;  ///< what goes wrong, in a sentence, with `backquotes` round names
  std::string advice;   ///< how a program can avoid it
  Variables settings;   ///< under which it has gone away on some library; may be empty
  std::map<std::string, std::string> reports;  ///< the addresses of public ones, by family
  Arguments affected;                          ///< the versions on which it has been seen
  /// How the program has failed on those. Only the kind, the call and the title are known.
  std::vector<Failure> failures;
  Program program;           ///< repro.c, with its case
  int launches = 1;          ///< more for a race, which may pass by luck
  bool in_any_call = false;  ///< the mistake is in code that many calls share

  /// The address of the bug's report to this library's makers; empty if none is known.
  [[nodiscard]] std::string report_for(const Traits& traits) const;
  /// Whether the program is known to fail in this way, or a like one.
  [[nodiscard]] bool fails_as(const Failure& failure) const;
};

/// Throws std::invalid_argument if a file is missing or damaged.
std::vector<Entry> read_catalogue(const fs::path& folder = installed_file("catalogue"));

}  // namespace mpirepro::check
