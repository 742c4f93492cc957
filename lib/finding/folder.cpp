#include "finding/folder.h"

#include <fmt/core.h>

#include "support/text.h"

namespace mpirepro {
namespace {

constexpr const char* journal_name = "journal.jsonl";

/// All that a verdict depends on.
std::string input_identity(Runner& runner, const std::string& input) {
  std::string text =
      fmt::format("{}{}\n{}\n", input, runner.mpi().library.string(), runner.traits().full_version);
  for (const fs::path& preload : runner.settings().preloads)
    text += fs::is_regular_file(preload) ? digest(read_file(preload)) : "missing";
  for (const auto& [name, value] : inherited_settings())
    text += fmt::format("\n{}={}", name, value);
  return digest(text);
}

}  // namespace

ShrinkFolder::ShrinkFolder(Runner& runner, fs::path path, const std::string& input,
                           const Observer& observer)
    : runner_(runner),
      path_(std::move(path)),
      monitor_(observer.monitor),
      existed_(fs::exists(path_)) {
  const std::string identity = input_identity(runner, input);
  for (const char* name : {"case.mpir", "repro.c", "run.sh", "report.md", "finding.json"}) {
    if (fs::exists(path_ / name) && !fs::exists(path_ / journal_name)) {
      throw std::invalid_argument(fmt::format(
          "{} is not from a shrink of this input, and would be overwritten; give another --out",
          (path_ / name).string()));
    }
  }
  make_folder(path_);
  runner.dispatcher().keep_journal(path_ / journal_name, identity);
  sweep_leftovers(path_);
  if (monitor_ != nullptr) monitor_->folder = path_;
}

void ShrinkFolder::abandon(const Verdict& original) {
  if (!original.passed() && runner_.spent().launches != 1) return;
  runner_.dispatcher().settle();
  if (monitor_ != nullptr) monitor_->folder.clear();
  if (fs::exists(path_ / "case.mpir")) return;
  std::error_code ignored;
  for (const char* name : {journal_name, status_file}) fs::remove(path_ / name, ignored);
  if (!existed_) fs::remove(path_, ignored);
}

}  // namespace mpirepro
