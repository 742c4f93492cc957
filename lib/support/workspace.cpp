#include "support/workspace.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <random>
#include <regex>

#include "support/pattern.h"

namespace mpirepro {
namespace {

/// Marks a folder as a workspace, and is locked while that is in use.
constexpr const char* marker = ".mpirepro-workspace";

}  // namespace

// The cleaner starts first, so that there is no moment at which a kill would leave the folder.
Workspace::Workspace(const fs::path& parent)
    : path_(fs::absolute(parent) / fmt::format("mpirepro.{:08x}", std::random_device()())),
      cleaner_({installed_file("mpirepro-cleaner"), path_, std::to_string(::getpid())}, {},
               Descriptor(::open("/dev/null", O_WRONLY | O_CLOEXEC))) {
  if (::mkdir(path_.c_str(), 0700) != 0)
    throw std::runtime_error(
        fmt::format("cannot make a folder in {}: {}", parent.string(), std::strerror(errno)));
  marker_ = Descriptor(::open((path_ / marker).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  take_lock(marker_);
}

Workspace::~Workspace() {
  marker_ = Descriptor();  // NFS cannot remove a folder that holds an open file
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void remove_leftovers(const fs::path& folder) {
  static const std::regex half_written = pattern_of(
      R"((case\.mpir|repro\.c|run\.sh|report\.md|(finding|status|fuzz|checked)\.json)\.\d+\.part)");
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (std::regex_match(entry.path().filename().string(), half_written) ||
        is_locked(entry.path() / marker) == false)
      fs::remove_all(entry.path(), ignored);
  }
}

}  // namespace mpirepro
