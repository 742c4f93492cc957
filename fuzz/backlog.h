// Confirmed failures that wait to be shrunk, kept in files so that a later run takes them up.
#pragma once

#include "case/case.h"
#include "support/process.h"

namespace mpirepro::fuzz {

/// Under a name that follows from its text.
fs::path save_in(const fs::path& folder, const Case& c);

class Backlog {
 public:
  struct Entry {
    Case c;
    fs::path file;  ///< whoever has dealt with the case removes it
  };

  /// It is due that share of the campaign's time.
  Backlog(fs::path folder, double share) : folder_(std::move(folder)), share_(share) {}

  /// Takes in what an earlier run left.
  void resume();
  /// The lowest `delay` comes out first.
  void push(const Case& c, int delay) { entries_.emplace(delay, Entry{c, save_in(folder_, c)}); }
  Entry pop() { return std::move(entries_.extract(entries_.begin()).mapped()); }
  void charge(double seconds) { seconds_spent_ += seconds; }
  /// Whether it has an entry, and has had less than its share.
  [[nodiscard]] bool is_behind() const {
    return !entries_.empty() && seconds_spent_ < share_ * (clock_.seconds() - head_start_);
  }

 private:
  fs::path folder_;
  double share_;
  std::multimap<int, Entry> entries_;
  Stopwatch clock_;
  double head_start_ = 10;  ///< seconds that the search gets before the backlog gets any
  double seconds_spent_ = 0;
};

}  // namespace mpirepro::fuzz
