// A long command's progress on stderr: a live line on a terminal, plain lines in a log.
#pragma once

#include <string>

#include "support/process.h"

namespace mpirepro::cli {

class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// A line that stays.
  void note(const std::string& text);
  /// What is going on now. A log gets it only after a silence.
  void status(const std::string& text);
  void clear();

 private:
  Stopwatch clock_;
  bool terminal_;
  bool drawn_ = false;
  double noted_at_ = 0;
};

}  // namespace mpirepro::cli
