// A finding: a minimal case, its proven C program, and what the instruments said of it.
#pragma once

#include "document/document.h"
#include "finding/script.h"
#include "runner/runner.h"
#include "shrink/shrink.h"

namespace mpirepro {

inline constexpr int finding_format = 1;

/// A C program that has shown the failure in fresh launches.
struct Proof {
  Failing source;  ///< the case that it was emitted from
  Program program;
  Verdict verdict;  ///< of one failing launch
  int failures = 0;
  int trials = 0;
};

/// What one instrument, or the control, made of the minimal case.
struct Reading {
  std::string name;
  Verdict verdict;
};

struct Workaround {
  Variables env;  ///< under which the program passes; empty if none was found
  int tried = 0;
};

/// The size of the best case from one launch on.
struct Milestone {
  int launch = 0, ranks = 0, steps = 0;
};

struct Finding {
  Failing original;
  Proof proof;
  std::vector<Reading> readings;
  std::optional<Signature> given_up;    ///< as in Shrunk
  bool looped = false;                  ///< as in Shrunk
  std::vector<Reading> elsewhere = {};  ///< what the program does on other MPIs, by their version
  Workaround workaround = {};
  bool complete = true;  ///< else a budget or an interrupt has cut the work short
  std::vector<Milestone> descent = {};
};

/// The seconds after which the case's C program counts as hung. See `Program::yields`.
double time_limit(const Case& c, const Setup& setup, bool yields);

/// Emits the smallest case of the history that fails as a C program too.
std::optional<Proof> prove(Runner& runner, const Shrunk& shrunk, bool sparing);

/// With `sparing`, only the instruments that may have something to add.
std::vector<Reading> take_readings(Runner& runner, const Proof& proof, bool sparing,
                                   const std::function<void(const std::string&)>& on_reading);

/// Without the preloads, which belong to one MPI.
std::vector<Reading> run_elsewhere(Runner& runner, const Proof& proof,
                                   const std::vector<Installation>& others);

/// Searches the library's algorithms and components. A setting under which `screen`, if there is
/// one, fails the case is not tried on the program.
Workaround find_workaround(Runner& runner, const Proof& proof, const Trial& screen);

/// "library", "program" or "disputed", with the reason unless it is the library.
std::pair<std::string, std::string> blame(const Case& c);

Variables inherited_settings();

/// With the runner's site and preloads, and the inherited settings.
Recipe recipe_for(Runner& runner, int ranks, int ranks_per_node, const Setup& setup,
                  double seconds);
/// What every finding.json has.
Document summary_of(const Signature& signature, const Signature& original,
                    const std::string& culprit, const Recipe& recipe, Runner& runner);

/// Writes case.mpir, repro.c, run.sh, report.md and, last, finding.json. Returns that JSON.
std::string write_finding(const fs::path& folder, const Finding& finding, Runner& runner);

/// The folder's finding.json. Throws std::invalid_argument unless it is one of a known format.
Document read_finding(const fs::path& folder);

}  // namespace mpirepro
