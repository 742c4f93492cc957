// mpirepro-rank FOLDER [MARKER_FOLDER]: what the launcher starts for each rank. It gives the rank
// its own environment, and an output file because launchers lose text. It writes down what the rank
// does while it stands still, and how it ended.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "spawn/decoy.h"
#include "spawn/leftovers.h"
#include "spawn/markers.h"
#include "spawn/rank_observer.h"

namespace {

using mpirepro::Decoy;
using mpirepro::FamilyData;
using mpirepro::JobSettings;
using mpirepro::RankRecord;

constexpr int cannot_start = 127;

/// -1 if the launcher does not say.
int launcher_rank(const FamilyData& family) {
  for (const std::string& name : family.rank_variables) {
    if (const char* value = std::getenv(name.c_str()))
      return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return -1;
}

/// Fills in the end of `path`. The record is written, not just sized, so a full disk shows here.
/// The file is locked, and the mapping keeps the lock until this process ends. So mpirepro can tell
/// when the launcher has killed it. On a file system without locks, it cannot tell.
RankRecord* create_record(std::string& path, int rank) {
  const int file = ::mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) return nullptr;
  ::flock(file, LOCK_EX);
  const RankRecord fresh{.rank = rank};
  if (::write(file, &fresh, sizeof fresh) != sizeof fresh) return nullptr;
  void* mapping = ::mmap(nullptr, sizeof fresh, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  return mapping == MAP_FAILED ? nullptr : static_cast<RankRecord*>(mapping);
}

sigset_t watched_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  ::sigaddset(&signals, SIGTERM);
  return signals;
}

/// On a network filesystem, other nodes see a mapped file only as it was last written back.
bool needs_writing_back(const char* folder) {
  struct statfs system = {};
  if (::statfs(folder, &system) != 0) return true;
  constexpr std::array<long, 5> local = {TMPFS_MAGIC, EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,
                                         BTRFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
  return std::find(local.begin(), local.end(), system.f_type) == local.end();
}

/// mpirepro ends a job on any node by removing its command file.
bool is_withdrawn(const std::string& folder) {
  return ::access((folder + "/" + mpirepro::job_files::command).c_str(), F_OK) != 0 &&
         (errno == ENOENT || errno == ESTALE);
}

/// The ranks of a withdrawn job notice it one by one. A rank that misses another's file aborts the
/// job, and so does a launcher that sees a rank end. Either kills the rest outright, with their
/// files in place. So all ranks get time to reach each stage before one goes on to the next.
void wait_for_other_ranks(const std::string& folder) {
  constexpr std::chrono::duration<double> stage(mpirepro::RankObserver::longest_pause + 0.05);
  if (is_withdrawn(folder)) std::this_thread::sleep_for(stage);
}

/// Kills the rank and its descendants. A library that is killed while it sets up shared memory
/// leaves the file behind, so they are stopped first, to see which files they hold.
void end_cleanly(pid_t child, const std::string& folder, const FamilyData& family) {
  const std::vector<pid_t> tree = mpirepro::procfs::process_tree(child);
  for (const pid_t process : tree) ::kill(process, SIGSTOP);
  siginfo_t ignored = {};
  ::waitid(P_PID, static_cast<id_t>(child), &ignored, WSTOPPED | WEXITED | WNOWAIT);
  wait_for_other_ranks(folder);
  for (const pid_t process : tree)
    mpirepro::remove_held_files(mpirepro::procfs::files_of(process), family);
  wait_for_other_ranks(folder);
  for (const pid_t process : tree) ::kill(process, SIGKILL);
}

/// On a local job with input, rank 0 reads that in place of what the launcher gives it.
bool take_input(int rank) {
  const char* path = std::getenv(mpirepro::input_variable);
  const bool is_taken = path == nullptr || rank != 0 ||
                        ::dup2(::open(path, O_RDONLY | O_CLOEXEC), STDIN_FILENO) == STDIN_FILENO;
  if (!is_taken) std::perror("mpirepro-rank: cannot open the job's stdin");
  ::unsetenv(mpirepro::input_variable);
  return is_taken;
}

/// Waits for the rank, observes it, and keeps the record's heartbeat going. Ends the rank on
/// SIGTERM, or once the job is withdrawn. The rank did not cause that ending, so it is not
/// recorded.
int attend(pid_t child, const std::string& folder, const JobSettings& settings, RankRecord& record,
           mpirepro::Markers& markers, const Decoy& decoy) {
  const bool writes_back = needs_writing_back(folder.c_str());
  const sigset_t signals = watched_signals();
  mpirepro::RankObserver observer(child, settings, record);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    ++record.heartbeat;
    const timespec beat = {0, static_cast<long>(observer.update() * 1e9)};
    markers.update();
    if (writes_back) ::msync(&record, sizeof record, MS_SYNC);
    if (is_withdrawn(folder) || ::sigtimedwait(&signals, nullptr, &beat) == SIGTERM) {
      decoy.wait_for_deaths();
      if (::waitpid(child, &status, WNOHANG) != child) {
        end_cleanly(child, folder, settings.family);
      } else if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGTERM) {
        break;
      }
      return 128 + SIGTERM;
    }
  }
  // The launcher sends SIGKILL to all ranks once one has failed, and it is no evidence.
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && decoy.has_been_killed())
    return 128 + SIGKILL;
  record.ended_at = mpirepro::record_time();
  record.status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
  record.termination =
      WIFEXITED(status) ? RankRecord::Termination::exit : RankRecord::Termination::signal;
  markers.update();
  if (writes_back) ::msync(&record, sizeof record, MS_SYNC);
  return WIFEXITED(status) ? record.status : 128 + record.status;
}

int become_rank(const std::string& folder, const std::string& record_path, RankRecord& record) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const sigset_t signals = watched_signals();
  ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  const rlimit no_core = {0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  const int output = ::open((record_path + mpirepro::job_files::output_suffix).c_str(),
                            O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(output, STDERR_FILENO);
  std::ifstream in(folder + "/" + mpirepro::job_files::command);
  for (std::string setting; std::getline(in, setting, '\0') && !setting.empty();) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      ::unsetenv(setting.c_str());
    } else {
      ::setenv(setting.substr(0, equals).c_str(), &setting[equals + 1], 1);
    }
  }
  ::setenv(mpirepro::record_variable, record_path.c_str(), 1);
  std::vector<char*> arguments;
  for (std::string argument; std::getline(in, argument, '\0');)
    arguments.push_back(::strdup(argument.c_str()));
  arguments.push_back(nullptr);
  if (arguments[0] != nullptr) ::execvp(arguments[0], arguments.data());
  record.detail.set(std::string("cannot start ") +
                    (arguments[0] != nullptr ? arguments[0] : "the rank") + ": " +
                    std::strerror(errno));
  record.note = RankRecord::Note::cannot_run;
  return cannot_start;
}

int run_rank(const char* folder, const char* marker_folder) {
  const auto settings = JobSettings::read(folder);
  if (!settings) {
    std::perror(folder);
    return cannot_start;
  }
  const int rank = launcher_rank(settings->family);
  if (!take_input(rank)) return cannot_start;
  const bool rank_connects = std::ranges::any_of(
      settings->family.port_variables,
      [](const std::string& name) { return std::getenv(name.c_str()) != nullptr; });
  const Decoy decoy = rank_connects ? Decoy::leave_behind() : Decoy();
  std::string record_path =
      std::string(folder) + "/" + mpirepro::job_files::record_prefix + "XXXXXX";
  RankRecord* record = create_record(record_path, rank);
  const sigset_t signals = watched_signals();
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  const pid_t child = record != nullptr ? ::fork() : -1;
  if (child == 0) {
    decoy.join_its_group();
    ::_exit(become_rank(folder, record_path, *record));
  }
  if (child < 0) {
    std::perror(record_path.c_str());
    return cannot_start;
  }
  mpirepro::Markers markers(marker_folder, folder, *record);
  const int status = attend(child, folder, *settings, *record, markers, decoy);
  mpirepro::remove_recorded_files(*record);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return cannot_start;
  const int status = run_rank(argv[1], argc > 2 ? argv[2] : "");
  // A rank that came too late to start has both stages of the others still to wait for.
  for (int stage = 0; stage < 2 && status == cannot_start; ++stage) wait_for_other_ranks(argv[1]);
  return status;
}
