#include "support/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/interrupts.h"

namespace mpirepro {
namespace {

[[noreturn]] void cannot_write(const fs::path& path) {
  const int cause = errno;
  const std::string message =
      fmt::format("cannot write {}: {}", path.string(), std::strerror(cause));
  if (cause == ENOENT || cause == ENOTDIR || cause == EISDIR) throw std::invalid_argument(message);
  throw CannotWrite(message);
}

}  // namespace

bool is_our_mistake(const std::exception& error) {
  return dynamic_cast<const std::invalid_argument*>(&error) == nullptr &&
         dynamic_cast<const std::runtime_error*>(&error) == nullptr &&
         dynamic_cast<const std::bad_alloc*>(&error) == nullptr;
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

bool take_lock(const Descriptor& file) {
  // `is_locked` holds it for a moment, and so does a process that has just been killed.
  constexpr int most_tries = 20;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    ::usleep(25'000);
  }
  return false;
}

std::optional<bool> is_locked(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (::flock(file.get(), LOCK_SH | LOCK_NB) == 0) return false;
  return errno == EWOULDBLOCK ? std::optional(true) : std::nullopt;
}

std::string read_file(const fs::path& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  std::array<char, 65536> chunk;
  while (content.size() < limit) {
    const ssize_t got =
        file ? ::read(file.get(), chunk.data(), std::min(chunk.size(), limit - content.size()))
             : -1;
    if (got == 0) break;
    if (got < 0)
      throw std::invalid_argument(
          fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
    content.append(chunk.data(), static_cast<std::size_t>(got));
  }
  return content;
}

void write_all(const Descriptor& file, std::string_view content, const fs::path& name) {
  if (!file) cannot_write(name);
  while (!content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) cannot_write(name);
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
}

void write_file(const fs::path& path, std::string_view content, bool executable) {
  const auto open_for_writing = [&](const fs::path& name) {
    return Descriptor(
        ::open(name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, executable ? 0777 : 0666));
  };
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  // A rename would replace a link or a device such as /dev/stdout, not write through it.
  if (fs::exists(status) && !fs::is_regular_file(status))
    return write_all(open_for_writing(path), content, path);
  const Indivisible so_that_no_draft_is_left;
  const fs::path draft = fmt::format("{}.{}.part", path.string(), ::getpid());
  try {
    write_all(open_for_writing(draft), content, path);
    if (::rename(draft.c_str(), path.c_str()) != 0) cannot_write(path);
  } catch (...) {
    fs::remove(draft, ignored);
    throw;
  }
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder, error) && !fs::is_directory(folder))
    throw std::invalid_argument(fmt::format("{} is not a folder", folder.string()));
  if (fs::create_directories(folder, error); error)
    throw std::runtime_error(fmt::format("cannot make {}: {}", folder.string(), error.message()));
}

std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

MappedFile::MappedFile(const fs::path& path, std::size_t bytes) : bytes_(bytes) {
  const Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  data_ =
      file ? ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0) : MAP_FAILED;
  if (data_ == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot map " + path.string());
}

MappedFile::~MappedFile() { ::munmap(data_, bytes_); }

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::string name = fs::absolute(parent / "mpirepro.XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) {
    throw std::runtime_error(
        fmt::format("cannot make a folder in {}: {}", parent.string(), std::strerror(errno)));
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path installed_file(std::string_view name) {
  fs::path path =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/mpirepro" / name;
  if (!fs::exists(path)) {
    throw std::runtime_error(fmt::format("{} is missing; install mpirepro again", path.string()));
  }
  return path;
}

}  // namespace mpirepro
