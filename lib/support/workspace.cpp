#include "support/workspace.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <random>
#include <regex>

namespace mpirepro {

// The sweeper starts first, so that there is no moment at which a kill would leave the folder.
Workspace::Workspace(const fs::path& parent)
    : path_(fs::absolute(parent) / fmt::format("mpirepro.{:08x}", std::random_device()())),
      sweeper_({installed_file("mpirepro-sweep"), path_, std::to_string(::getpid())}, {},
               Descriptor(::open("/dev/null", O_WRONLY | O_CLOEXEC))) {
  if (::mkdir(path_.c_str(), 0700) != 0)
    throw std::runtime_error(
        fmt::format("cannot make a folder in {}: {}", parent.string(), std::strerror(errno)));
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void sweep_leftovers(const fs::path& folder) {
  static const std::regex ours(
      R"(mpirepro\.[0-9a-f]{8}|(case\.mpir|repro\.c|run\.sh|report\.md|\w+\.json)\.\d+\.part)");
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (std::regex_match(entry.path().filename().string(), ours))
      fs::remove_all(entry.path(), ignored);
  }
}

}  // namespace mpirepro
