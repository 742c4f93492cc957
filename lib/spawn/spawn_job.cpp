// mpirepro-job FOLDER isolated|plain|remote COMMAND...: runs a launcher so that nothing outlives
// it. Ranks leave their launcher's process group and session, and a killed rank leaves shared
// memory, so an isolated job gets namespaces of its own. A plain job shares the machine's: this
// process then adopts and ends the orphans, and has the MPI keep its files where they can be
// removed. SIGTERM ends the job. If mpirepro itself has been killed, FOLDER is removed too.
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

#include "launch/job_settings.h"
#include "spawn/leftovers.h"

namespace {

namespace fs = std::filesystem;
using mpirepro::JobSettings;

int exit_status(int raw) { return WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw); }

sigset_t watched_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, number);
  return signals;
}

/// Negative if the system has no process to spare.
pid_t start(char** command) {
  const pid_t child = ::fork();
  if (child != 0) {
    if (child < 0) std::perror("mpirepro-job: cannot start the launcher");
    return child;
  }
  const sigset_t signals = watched_signals();
  ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::setsid();
  if (std::getenv(mpirepro::input_variable) != nullptr)
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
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
    const pid_t launcher = start(command);
    if (launcher < 0) ::_exit(127);
    ::_exit(await(launcher).value_or(128 + SIGTERM));  // the kernel ends the rest with us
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

/// A variable that the user has set keeps its value.
void set_defaults(const std::vector<std::string>& names, const fs::path& value) {
  for (const std::string& name : names) ::setenv(name.c_str(), value.c_str(), 0);
}

/// Keeps a local launcher out of any allocation, and its files in `temporary`.
void prepare_local_job(const JobSettings& settings, const fs::path& temporary) {
  for (const std::string& name : settings.family.allocation_variables) ::unsetenv(name.c_str());
  std::error_code ignored;
  fs::create_directory(temporary, ignored);
  if (settings.kind == mpirepro::JobKind::command) {
    set_defaults(settings.family.session_folder_variables, temporary);
  } else {
    ::setenv("TMPDIR", temporary.c_str(), 1);
  }
  // Rank 0 reads our stdin itself, because Hydra aborts a job that reads slower than input arrives.
  const std::string input = "/proc/" + std::to_string(::getpid()) + "/fd/0";
  if (settings.has_input) ::setenv(mpirepro::input_variable, input.c_str(), 1);
}

/// A user's program may move much data, so its shared memory stays in memory, in a new folder.
fs::path make_shared_memory_folder(const JobSettings& settings, const fs::path& temporary) {
  std::string folder = std::string(mpirepro::shared_memory_folder) + "mpirepro.XXXXXX";
  return settings.kind == mpirepro::JobKind::command && ::mkdtemp(folder.data()) != nullptr
             ? fs::path(folder)
             : temporary;
}

/// mpirepro-rank does this too, but a launcher may kill that along with its rank.
void remove_files_of_ranks(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    mpirepro::RankRecord record;
    if (mpirepro::job_files::is_record(entry->path()) &&
        std::ifstream(entry->path()).read(reinterpret_cast<char*>(&record), sizeof record))
      mpirepro::remove_recorded_files(record);
  }
}

int run_plain(const fs::path& folder, char** command) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t launcher = start(command);
  if (launcher < 0) return 127;  // a signal for -1 would go to every process of the user's
  const std::optional<int> status = await(launcher);
  if (!status) {
    // A launcher would kill its ranks outright. Without the command file each mpirepro-rank ends
    // its own rank, and cleans up after it.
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

int run_local(const JobSettings& settings, const fs::path& folder, bool isolates, char** command) {
  const fs::path temporary = folder / mpirepro::job_files::temporary;
  prepare_local_job(settings, temporary);
  if (const std::optional<int> status = isolates ? run_isolated(command) : std::nullopt)
    return *status;
  const fs::path shared_memory = make_shared_memory_folder(settings, temporary);
  set_defaults(settings.family.shared_memory_folder_variables, shared_memory);
  const int status = run_plain(folder, command);
  remove_files_of_ranks(folder);
  std::error_code ignored;
  fs::remove_all(shared_memory, ignored);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  const pid_t parent = ::getppid();
  const sigset_t signals = watched_signals();
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  const auto settings = argc >= 4 ? JobSettings::read(argv[1]) : std::nullopt;
  if (!settings) {
    (void)std::fputs("mpirepro-job: the job's folder cannot be read\n", stderr);
    return 127;
  }
  const std::string mode = argv[2];
  const int status = mode == "remote" ? run_plain(argv[1], argv + 3)
                                      : run_local(*settings, argv[1], mode == "isolated", argv + 3);
  std::error_code ignored;
  if (::getppid() != parent) fs::remove_all(argv[1], ignored);
  return status;
}
