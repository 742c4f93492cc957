// mpirepro-rank FOLDER: what the launcher starts for each rank. It gives the rank its own
// environment and output file, because launchers lose text, and writes down how the rank ended.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "launch/job_files.h"
#include "verdict/record.h"

namespace {

using mpirepro::RankRecord;

constexpr int cannot_start = 127;

int launcher_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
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

int become_rank(const std::string& folder, const std::string& record_path, RankRecord& record) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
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
  if (argc != 2) return cannot_start;
  std::string record_path =
      std::string(argv[1]) + "/" + mpirepro::job_files::record_prefix + "XXXXXX";
  RankRecord* record = create_record(record_path);
  const pid_t child = record != nullptr ? ::fork() : -1;
  if (child == 0) return become_rank(argv[1], record_path, *record);
  int status = 0;
  if (child < 0 || ::waitpid(child, &status, 0) != child) {
    std::perror(record_path.c_str());
    return cannot_start;
  }
  record->ended_at = mpirepro::record_time();
  record->status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
  record->ending = WIFEXITED(status) ? RankRecord::Ending::exit : RankRecord::Ending::signal;
  return WIFEXITED(status) ? record->status : 128 + record->status;
}
