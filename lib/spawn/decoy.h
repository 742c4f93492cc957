// Keeps a rank's attendant, the mpirepro-rank that is its parent, alive for long enough to write
// down how the rank ended.
//
// Usually a rank inherits its connection to the launcher, and its attendant holds that open too.
// But under Hydra's -pmi-port the rank connects by itself. The launcher then sees it die at once,
// and kills the process group that it started, before the attendant has been told. So there the
// process that the launcher knows is only a decoy. The attendant is its child, in a group of its
// own, and the rank goes back into the decoy's.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace mpirepro {

class Decoy {
 public:
  /// No decoy: the methods do nothing.
  Decoy() = default;

  /// This process becomes the decoy, and exits as its child does. Only the child returns.
  static Decoy leave_behind() {
    Decoy decoy;
    const pid_t self = ::getpid();
    const pid_t child = ::fork();
    if (child < 0) return decoy;
    if (child > 0) {
      int status = 0;
      while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
      ::_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
    decoy.process_ = self;
    decoy.group_ = ::getpgrp();
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    return decoy;
  }

  /// For the rank, which the launcher's signals must reach.
  void join_its_group() const {
    if (process_ != 0) ::setpgid(0, group_);
  }

  /// Gives the processes that the launcher has killed together the time to die.
  void wait_for_deaths() const {
    if (process_ != 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  [[nodiscard]] bool has_been_killed() const {
    wait_for_deaths();
    return process_ != 0 && ::getppid() != process_;
  }

 private:
  pid_t process_ = 0, group_ = 0;
};

}  // namespace mpirepro
