// A finding: a minimal case, its proven C program, and all that has been learned about it.
#pragma once

#include "failure/blame.h"
#include "finding/recipe.h"
#include "finding/survey.h"
#include "support/own_files.h"

namespace mpirepro {

inline constexpr int finding_format = 1;

/// The size of the best case from one launch on.
struct Milestone {
  int launch = 0, ranks = 0, steps = 0;
};

/// A bug of the catalogue.
struct KnownAs {
  std::string name;
  std::string report;  ///< the address of a public report; may be empty
};

struct Finding {
  Failing original;
  Proof proof;
  Needs needs;
  std::optional<Failure> given_up;  ///< as in Shrunk
  bool looped = false;              ///< as in Shrunk
  std::vector<Milestone> descent = {};
  std::vector<Reading> readings = {};
  std::vector<Reading> elsewhere = {};  ///< what the program does on other MPIs, by their version
  std::optional<Reading> access_elsewhere = {};  ///< see `find_access`
  Workaround workaround = {};
  std::optional<KnownAs> known = {};
  bool complete = false;  ///< else a budget or an interrupt has cut the work short

  /// The failure that the finding is titled by.
  [[nodiscard]] const Failure& headline() const { return best_evidence(proof, readings).failure; }
  /// The failure that says best where in the library it happens. Its location may be empty.
  [[nodiscard]] const Failure& best_located() const;
  /// A setting that forces an algorithm counts unless the failure has been shown not to need it.
  [[nodiscard]] Blame blame(const Platform& platform) const;
  /// Whether the program has been seen to pass without the preloads.
  [[nodiscard]] bool needs_preloads() const;
  /// repro.c
  [[nodiscard]] std::string source(const Platform& platform) const;
};

/// The C program of any case, which need not have failed. With `canaries` it also checks the memory
/// round its buffers.
std::string standalone_source(const Case& c, bool canaries);

/// What every finding.json has, of a case or of a command.
struct Summary {
  const Failure& headline;
  const Failure& minimal;  ///< as the shrinker saw it
  const Failure& original;
  Blame blame;
  const Estimate& estimate;
  bool complete;
};
Document summary_of(const Summary& summary, const Recipe& recipe, const Needs& needs,
                    Executor& executor);

/// Writes case.mpir, repro.c, run.sh, report.md and, last, finding.json. Returns that JSON.
std::string write_finding(const FileWriter& write, const Finding& finding, Executor& executor);

/// The folder's finding.json. Throws std::invalid_argument unless it is one of a known format.
Document read_finding(const fs::path& folder);

/// The minimal case's failure, from a finding.json.
Failure minimal_failure_of(const Document& finding);

}  // namespace mpirepro
