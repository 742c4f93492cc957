#include "support/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/text.h"

namespace mpirepro {
namespace {

std::vector<char*> pointers_to(Arguments& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Variables current_environment() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void add_defaults(Variables& variables, const Variables& defaults) {
  for (const auto& [name, value] : defaults) {
    if (environment_value(name.c_str()).empty()) variables.try_emplace(name, value);
  }
}

std::optional<fs::path> find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder :
       is_path ? Arguments{"."} : split(environment_value("PATH"), ":")) {
    const fs::path path = fs::absolute(fs::path(folder) / name).lexically_normal();
    std::error_code ignored;
    if (::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored)) return path;
  }
  return std::nullopt;
}

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0
             ? CPU_COUNT(&cores)
             : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
}

Child::Child(const Arguments& command, const Variables& added, const Descriptor& output,
             const Descriptor& input) {
  Variables variables = added;
  variables.merge(current_environment());
  Arguments settings;
  for (const auto& [name, value] : variables) settings.push_back(fmt::format("{}={}", name, value));
  Arguments arguments = command;
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  if (input) {
    ::posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  } else {
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = ::posix_spawnp(&pid_, command[0].c_str(), &actions, &attributes,
                                   pointers_to(arguments).data(), pointers_to(settings).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
}

Child::~Child() { stop(); }

std::optional<int> Child::wait(double seconds) {
  const Stopwatch clock;
  // Kernels before 5.3 have no descriptor for a process; poll then just sleeps. Their headers,
  // which a portable build uses, lack the call's number. It is the same on x86-64, Arm and POWER.
  constexpr long pidfd_open = 434;
  const Descriptor process(status_ ? -1 : static_cast<int>(::syscall(pidfd_open, pid_, 0)));
  while (!status_) {
    int raw = 0;
    if (::waitpid(pid_, &raw, WNOHANG) == pid_) {
      status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    } else if (clock.seconds() >= seconds) {
      break;
    } else {
      pollfd ended = {process.get(), POLLIN, 0};
      ::poll(&ended, 1, 10);
    }
  }
  return status_;
}

void Child::ask_to_stop() {
  if (!status_ && !std::exchange(asked_, true)) ::kill(-pid_, SIGTERM);
}

void Child::stop() {
  const Uninterrupted so_that_no_process_is_left;
  ask_to_stop();
  if (!wait(30)) ::kill(-pid_, SIGKILL);
  wait(30);
}

void become(Arguments command) {
  ::execvp(command[0].c_str(), pointers_to(command).data());
  throw std::system_error(errno, std::generic_category(), "cannot start " + command[0]);
}

Captured capture(const Arguments& command, const Variables& added, double seconds) {
  constexpr int failed = 127;
  const Descriptor output(::memfd_create("output", MFD_CLOEXEC));
  try {
    Child child(command, added, output);
    for (const Stopwatch clock; clock.seconds() < seconds;) {
      if (const auto status = child.wait(0.1))
        return {*status, read_file(fmt::format("/proc/self/fd/{}", output.get()))};
      throw_if_interrupted();
    }
    return {failed, fmt::format("{} did not end in {} s", command[0], seconds)};
  } catch (const std::system_error& error) {
    return {failed, error.what()};
  }
}

std::vector<fs::path> libraries_of(const fs::path& file, Variables env) {
  env["LD_PRELOAD"] = "";
  std::vector<fs::path> libraries;
  // Each line is "NAME => PATH (ADDRESS)".
  for (const std::string& line : split(capture({"ldd", fs::absolute(file)}, env).output, "\n")) {
    const std::size_t arrow = line.find(" => ");
    if (arrow != std::string::npos)
      libraries.emplace_back(line.substr(0, line.rfind(" (")).substr(arrow + 4));
  }
  return libraries;
}

}  // namespace mpirepro
