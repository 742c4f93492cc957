// The folder that a shrink works in, and resumes from. Internal to this room.
#pragma once

#include "finding/investigation.h"

namespace mpirepro {

class ShrinkFolder {
 public:
  /// `input` is what is shrunk. Throws std::invalid_argument if the folder belongs to anything
  /// else.
  ShrinkFolder(Runner& runner, fs::path path, const std::string& input, const Observer& observer);

  /// For an input that did not fail: there is nothing to resume, and the next try should launch
  /// afresh.
  void abandon(const Verdict& original);

 private:
  Runner& runner_;
  fs::path path_;
  Monitor* monitor_;
  bool existed_;
};

}  // namespace mpirepro
