#include "fuzz/backlog.h"

#include "case/analysis.h"
#include "case/text.h"
#include "support/text.h"

namespace mpirepro::fuzz {

fs::path save_in(const fs::path& folder, const Case& c) {
  const std::string text = print_case(c);
  fs::path file = folder / (digest(text) + ".mpir");
  write_file(file, text);
  return file;
}

void Backlog::resume() {
  for (const fs::path& file : files_in(folder_, ".mpir")) {
    Case c = parse_case(read_file(file), file);
    validate(c);
    entries_.emplace(0, Entry{std::move(c), file});
  }
  if (!entries_.empty()) head_start_ = 0;
}

}  // namespace mpirepro::fuzz
