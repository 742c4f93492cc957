// Runs cases on long-lived ranks, hundreds of times faster than a launch for each. Earlier cases
// leave their traces there, so these verdicts steer a search and prove nothing.
#pragma once

#include <list>

#include "runner/runner.h"
#include "verdict/mailbox.h"

namespace mpirepro {

/// Which of the library's functions have been entered, in any session.
struct Coverage {
  bool wanted = false;
  std::uint32_t watched = 0;  ///< functions; none if it does not work here
  std::vector<bool> covered = std::vector<bool>(coverage_slots);
  std::size_t count = 0;             ///< of covered slots
  std::vector<std::uint16_t> fresh;  ///< the slots that were covered since this was last cleared
};

class Session;

class Sessions {
 public:
  explicit Sessions(Runner& runner);
  ~Sessions();

  /// As `Runner::run`. Starts ranks of the case's kind if there are none, or if they have died.
  Verdict run(const Case& c, Manner manner = {});
  /// The texts of the cases that the ranks last used have run, the latest included.
  [[nodiscard]] const std::vector<std::string>& history() const;
  /// Takes the ranks last used through MPI_Finalize, if they are alive.
  Verdict close_last();
  /// Ends all ranks without a verdict.
  void drop_all();

  [[nodiscard]] int starts() const { return starts_; }
  [[nodiscard]] double seconds_starting() const { return seconds_starting_; }

  Coverage coverage;

 private:
  Runner& runner_;
  std::list<Session> pool_;  ///< the last used first
  int starts_ = 0;
  double seconds_starting_ = 0;
};

}  // namespace mpirepro
