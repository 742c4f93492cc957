// The append-only record of a shrink's launches, from which it resumes.
#pragma once

#include <deque>
#include <map>

#include "support/files.h"
#include "verdict/verdict.h"

namespace mpirepro {

class Journal {
 public:
  /// Locks the file. Throws std::invalid_argument if it is the journal of another `input`.
  Journal(fs::path path, const std::string& input);

  /// The verdict that an earlier process got the next time it launched `key`.
  std::optional<Verdict> replay(const std::string& key);
  /// How many it still has.
  [[nodiscard]] std::size_t count(const std::string& key) const;
  /// An inconclusive verdict is not kept: it says nothing of the candidate.
  void append(const std::string& key, int ranks, const Verdict& verdict);

 private:
  fs::path path_;
  Descriptor file_;
  std::map<std::string, std::deque<Verdict>> earlier_;
};

}  // namespace mpirepro
