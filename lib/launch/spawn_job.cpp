// mpirepro-job FOLDER isolated|plain|remote COMMAND...: runs a launcher so that nothing outlives
// it. Ranks leave their launcher's process group and session, and a killed one leaves shared
// memory, so the job gets namespaces of its own. Where those are off, this is a subreaper instead.
// It ends the job on SIGTERM, and also removes FOLDER if mpirepro itself has been killed.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "launch/job_files.h"

namespace {

namespace fs = std::filesystem;

int exit_status(int raw) { return WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw); }

sigset_t watched_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, number);
  return signals;
}

pid_t start(char** command) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  const sigset_t signals = watched_signals();
  ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  ::setsid();
  ::execvp(command[0], command);
  std::perror(command[0]);
  ::_exit(127);
}

/// Reaps children until `child` ends. Empty if we are asked to stop first, or the time is up.
std::optional<int> await(pid_t child, const timespec* patience = nullptr) {
  const sigset_t signals = watched_signals();
  for (;;) {
    int raw = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &raw, WNOHANG)) > 0;) {
      if (ended == child) return exit_status(raw);
    }
    const int number = ::sigtimedwait(&signals, nullptr, patience);
    if (number != SIGCHLD && (number > 0 || errno != EINTR)) return std::nullopt;
  }
}

bool write_text(const char* path, const std::string& text) {
  return static_cast<bool>(std::ofstream(path) << text << std::flush);
}

bool furnish_namespaces(uid_t user, gid_t group) {
  const auto same = [](unsigned id) {
    return std::to_string(id) + " " + std::to_string(id) + " 1";
  };
  return (user == 0 || (write_text("/proc/self/setgroups", "deny") &&
                        write_text("/proc/self/uid_map", same(user)) &&
                        write_text("/proc/self/gid_map", same(group)))) &&
         ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
         ::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0 &&
         ::mount("tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, nullptr) == 0;
}

/// Empty if this system gives us no namespaces.
std::optional<int> run_isolated(char** command) {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  std::array<int, 2> ready = {};
  if (::pipe2(ready.data(), O_CLOEXEC) != 0) return std::nullopt;
  const long flags =
      CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | (user == 0 ? 0 : CLONE_NEWUSER) | SIGCHLD;
  const auto init =
      static_cast<pid_t>(::syscall(SYS_clone, flags, nullptr, nullptr, nullptr, nullptr));
  if (init == 0) {
    ::close(ready[0]);
    if (!furnish_namespaces(user, group) || ::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
        ::write(ready[1], "!", 1) != 1)
      ::_exit(1);
    ::_exit(await(start(command)).value_or(128 + SIGTERM));  // the kernel ends the rest with us
  }
  ::close(ready[1]);
  char mark = 0;
  const bool furnished = init > 0 && ::read(ready[0], &mark, 1) == 1;
  const std::optional<int> status = furnished ? await(init) : std::nullopt;
  if (init > 0 && !status) {
    ::kill(init, SIGKILL);
    ::waitpid(init, nullptr, 0);
  }
  return furnished ? std::optional(status.value_or(128 + SIGTERM)) : std::nullopt;
}

/// As a subreaper we inherit each orphan, so killing our children until none is left ends all.
void kill_descendants() {
  do {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator("/proc", ignored)) {
      std::string line;
      std::getline(std::ifstream(entry.path() / "stat"), line);
      const std::size_t name_end = line.rfind(") ");
      if (name_end != std::string::npos && std::stoi(line.substr(name_end + 4)) == ::getpid())
        ::kill(std::stoi(line), SIGKILL);
    }
  } while (::wait(nullptr) > 0);
}

/// Ranks on this machine keep their files in the job's folder, and stay out of any allocation.
void keep_local(const fs::path& temporary) {
  std::error_code ignored;
  fs::create_directory(temporary, ignored);
  ::setenv("TMPDIR", temporary.c_str(), 1);
  for (const char* name :
       {"SLURM_JOBID", "SLURM_JOB_ID", "SLURM_NODELIST", "SLURM_JOB_NODELIST", "HYDRA_BOOTSTRAP"})
    ::unsetenv(name);
}

void keep_shared_memory_in(const fs::path& temporary) {
  for (const char* name :
       {"OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory",
        "OMPI_MCA_osc_sm_backing_directory", "OMPI_MCA_osc_rdma_backing_directory"}) {
    ::setenv(name, temporary.c_str(), 0);
  }
}

int run_plain(const fs::path& folder, char** command) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t launcher = start(command);
  const std::optional<int> status = await(launcher);
  if (!status) {
    // A launcher kills its ranks outright. When they are left to end themselves, they clean up.
    const timespec moment = {1, 0};
    const timespec patience = {5, 0};
    ::unlink((folder / mpirepro::job_files::command).c_str());
    if (!await(launcher, &moment)) {
      ::kill(launcher, SIGTERM);
      await(launcher, &patience);
    }
  }
  kill_descendants();
  return status.value_or(128 + SIGTERM);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 127;
  const pid_t parent = ::getppid();
  const sigset_t signals = watched_signals();
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  const fs::path temporary = fs::path(argv[1]) / mpirepro::job_files::temporary;
  const std::string mode = argv[2];
  if (mode != "remote") keep_local(temporary);
  std::optional<int> status;
  if (mode == "isolated") status = run_isolated(argv + 3);
  if (!status && mode != "remote") keep_shared_memory_in(temporary);
  if (!status) status = run_plain(argv[1], argv + 3);
  std::error_code ignored;
  if (::getppid() != parent) fs::remove_all(argv[1], ignored);
  return *status;
}
