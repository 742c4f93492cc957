#include "trace/folder.h"

#include <regex>

#include "support/pattern.h"
#include "trace/format.h"

namespace mpirepro::trace {
namespace {

/// Empty if the file cannot be read.
std::optional<std::string> first_bytes(const fs::path& file) {
  try {
    return fs::is_regular_file(file) ? std::optional(read_file(file, magic.size())) : std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

bool is_magic(const std::optional<std::string>& bytes) {
  return bytes == std::string_view(magic.data(), magic.size());
}

}  // namespace

bool is_named_for_a_rank(const fs::path& file) {
  static const std::regex rank_and_process = pattern_of(R"(rank-\d+-\d+)");
  return std::regex_match(file.stem().string(), rank_and_process);
}

std::vector<fs::path> traces_in(const fs::path& folder) {
  std::vector<fs::path> files = files_in(folder, extension);
  std::erase_if(files, [](const fs::path& file) {
    return !is_named_for_a_rank(file) && !is_magic(first_bytes(file));
  });
  return files;
}

bool is_as_written(const fs::path& file) {
  const auto bytes = first_bytes(file);
  // A rank that is killed as it starts leaves a file that is empty, or holds only zeros.
  const bool is_blank = bytes && bytes->find_first_not_of('\0') == std::string::npos;
  return is_named_for_a_rank(file) && (is_magic(bytes) || is_blank);
}

}  // namespace mpirepro::trace
