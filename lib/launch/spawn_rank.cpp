// mpirepro-rank FOLDER [MARKER_FOLDER]: what the launcher starts for each rank. It gives the rank
// its own environment and output file, because launchers lose text, and writes down how the rank
// ended.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "launch/job_files.h"
#include "launch/markers.h"

namespace {

using mpirepro::RankRecord;

constexpr int cannot_start = 127;

int launcher_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID",
                           "FLUX_TASK_RANK", "PALS_RANKID"}) {
    if (const char* value = std::getenv(name))
      return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return -1;
}

/// Fills in the end of `path`. The record is written, not just sized, so a full disk shows here.
RankRecord* create_record(std::string& path) {
  const int file = ::mkostemp(path.data(), O_CLOEXEC);
  const RankRecord fresh{.rank = launcher_rank()};
  if (file < 0 || ::write(file, &fresh, sizeof fresh) != sizeof fresh) return nullptr;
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

/// A library that is killed while it starts leaves its shared memory behind, so that goes with it.
void end_cleanly(pid_t child) {
  namespace fs = std::filesystem;
  constexpr std::array prefixes = {"mpich_shar_", "ucx_shm_",  "vader_segment.",
                                   "sm_segment.", "osc_rdma.", "osc_sm."};
  ::kill(child, SIGSTOP);
  siginfo_t ignored = {};
  ::waitid(P_PID, static_cast<id_t>(child), &ignored, WSTOPPED | WEXITED | WNOWAIT);
  const fs::path process = "/proc/" + std::to_string(child);
  std::vector<fs::path> files;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(process / "fd", error))
    files.push_back(fs::read_symlink(entry, error));
  std::ifstream maps(process / "maps");
  for (std::string line; std::getline(maps, line);)
    files.emplace_back(line.substr(std::min(line.find('/'), line.size())));
  ::kill(child, SIGKILL);
  for (const fs::path& file : files) {
    const auto names_it = [&](const char* prefix) {
      return file.filename().string().starts_with(prefix);
    };
    if (file.parent_path() == "/dev/shm" && std::any_of(prefixes.begin(), prefixes.end(), names_it))
      fs::remove(file, error);
  }
}

/// Waits for the rank, and meanwhile shows that it lives. Ends it on SIGTERM, or once the job's
/// command has been removed. That is no ending of the rank's own, so none is recorded.
int attend(pid_t child, const std::string& folder, RankRecord& record, mpirepro::Markers& markers) {
  const bool writes_back = needs_writing_back(folder.c_str());
  const sigset_t signals = watched_signals();
  const timespec beat = {0, 150'000'000};
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    ++record.heartbeat;
    markers.update();
    if (writes_back) ::msync(&record, sizeof record, MS_SYNC);
    const bool is_withdrawn =
        ::access((folder + "/" + mpirepro::job_files::command).c_str(), F_OK) != 0 &&
        (errno == ENOENT || errno == ESTALE);
    if (is_withdrawn || ::sigtimedwait(&signals, nullptr, &beat) == SIGTERM) {
      if (::waitpid(child, &status, WNOHANG) != child) {
        end_cleanly(child);
      } else if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGTERM) {
        break;
      }
      return 128 + SIGTERM;
    }
  }
  record.ended_at = mpirepro::record_time();
  record.status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
  record.ending = WIFEXITED(status) ? RankRecord::Ending::exit : RankRecord::Ending::signal;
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
    ::setenv(setting.substr(0, equals).c_str(), &setting[equals + 1], 1);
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
  record.kind.set("inconclusive");
  return cannot_start;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return cannot_start;
  std::string record_path =
      std::string(argv[1]) + "/" + mpirepro::job_files::record_prefix + "XXXXXX";
  RankRecord* record = create_record(record_path);
  const sigset_t signals = watched_signals();
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  const pid_t child = record != nullptr ? ::fork() : -1;
  if (child == 0) return become_rank(argv[1], record_path, *record);
  if (child < 0) {
    std::perror(record_path.c_str());
    return cannot_start;
  }
  mpirepro::Markers markers(argc > 2 ? argv[2] : "", argv[1], *record);
  return attend(child, argv[1], *record, markers);
}
