#include "exec/rank_files.h"

#include "trace/folder.h"

namespace mpirepro {
namespace {

constexpr std::string_view script_opening = "MPIRSCR\n";

/// Empty if the file cannot be read.
std::optional<std::string> opening_of(const fs::path& file) {
  try {
    if (fs::is_regular_file(file)) return read_file(file, script_opening.size());
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<RankFile> rank_files_in(const fs::path& folder) {
  std::vector<RankFile> files;
  for (const fs::path& file : trace::traces_in(folder))
    files.push_back({file, trace::is_as_written(file)});
  for (const fs::path& file : files_in(folder, ".script")) {
    const std::optional<std::string> opening = opening_of(file);
    const bool is_named = trace::is_named_for_a_rank(file);
    const bool is_script = opening == script_opening;
    // A rank that is killed as it starts leaves a file that is empty, or holds only zeros.
    const bool is_blank = opening && opening->find_first_not_of('\0') == std::string::npos;
    if (is_named || is_script) files.push_back({file, is_named && (is_script || is_blank)});
  }
  return files;
}

void remove_rank_files(const fs::path& folder) {
  for (const RankFile& file : rank_files_in(folder)) {
    if (file.is_as_written) fs::remove(file.path);
  }
}

}  // namespace mpirepro
