// A campaign's folder, which one fuzz at a time works in and later ones go on from.
#pragma once

#include <functional>

#include "exec/executor.h"

namespace mpirepro::fuzz {

/// In a finding: the findings that turned out to be narrower forms of its bug.
inline constexpr const char* special_cases_folder = "special-cases";

struct Folders {
  fs::path root;
  fs::path corpus = root / "corpus";
  fs::path findings = root / "findings";
  fs::path sweep = root / "sweep.json";
  fs::path pending = root / "pending";  ///< confirmed failures that are not yet proven
  /// Failures that no C program shows, or that did not come back.
  fs::path unproven = root / "unproven";
  fs::path gone = root / "gone";  ///< what stopped failing when the code or the settings changed
  fs::path history = root / "history.json";
  fs::path overview = root / "overview.html";
};

/// Whether a fuzz has been run in this folder.
bool is_campaign(const Folders& folders);
/// The version of the MPI that was fuzzed. Throws std::invalid_argument unless `is_campaign`.
std::string mpi_of(const Folders& folders);

/// Makes the folders and locks them for as long as the result lives. What is known of one library
/// would hide the bugs of another, so this throws std::invalid_argument if they are another MPI's.
Descriptor claim(const Folders& folders, const Platform& platform);

/// If the library, a preload or a setting has changed since the folder was last used, launches each
/// finding and pending case again. Those that no longer fail move to `gone`, so that they are
/// neither reported nor steered round. A case that now fails in another way becomes pending.
void recheck(const Folders& folders, Executor& executor,
             const std::function<void(const std::string&)>& note);

/// Throws CaseError unless the file holds a valid case.
Case case_in(const fs::path& file);
/// Writes the case under a name that follows from its text, and returns that.
fs::path save_in(const fs::path& folder, const Case& c);

/// The folders of the whole findings in there, in order.
std::vector<fs::path> findings_in(const fs::path& folder);

/// `name` in that folder, with a number after it if it is taken there, or is among `reserved`.
fs::path unused_name(const fs::path& folder, const std::string& name,
                     const std::set<fs::path>& reserved = {});

}  // namespace mpirepro::fuzz
