// Child processes and the environment.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "support/files.h"
#include "support/interrupts.h"

namespace mpirepro {

using Variables = std::map<std::string, std::string>;
using Arguments = std::vector<std::string>;

Variables current_environment();
/// Empty when it is not set.
std::string environment_value(const char* name);
/// Adds each default, unless `variables` or our own environment gives that variable a value.
void add_defaults(Variables& variables, const Variables& defaults);
/// Searches PATH unless the name has a slash. Links are not resolved, because an MPI's wrapper
/// behaves according to the name that it is called by.
std::optional<fs::path> find_program(const std::string& name);
int usable_cores();

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A process in a group of its own. It is ended when this is destroyed.
class Child {
 public:
  /// `added` goes on top of our own environment. Without `input`, the process reads nothing.
  Child(const Arguments& command, const Variables& added, const Descriptor& output,
        const Descriptor& input = Descriptor());
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// The exit status, or 128 plus the signal, if it ends within this time.
  std::optional<int> wait(double seconds);
  /// SIGTERM, once.
  void ask_to_stop();
  /// SIGTERM, and SIGKILL if that is not enough.
  void stop();

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
  bool asked_ = false;
};

/// Puts the command in the place of this process. Throws std::system_error if it cannot.
[[noreturn]] void become(Arguments command);

struct Captured {
  int status = 0;
  std::string output;  ///< stdout and stderr
};

/// Runs a command to its end. One that cannot start, or outlasts its time, has status 127.
Captured capture(const Arguments& command, const Variables& added = {}, double seconds = 120);

/// The shared libraries that the loader finds for a program or library, with `env` on top of ours.
std::vector<fs::path> libraries_of(const fs::path& file, Variables env);

}  // namespace mpirepro
