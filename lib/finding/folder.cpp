#include "finding/folder.h"

#include <fmt/format.h>

#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr const char* journal_name = "journal.jsonl";
const std::vector<std::string> finding_files = {"case.mpir", "repro.c", "run.sh", "report.md",
                                                "finding.json"};

/// Which shrink a folder belongs to. The content of the code is left to the keys of the launches,
/// so that the same command goes on in the same folder once something has been mended.
std::string owner_of(const Platform& platform, const std::string& input) {
  std::string text = fmt::format("{}\n{}\n", input, platform.mpi.library.string());
  for (const fs::path& preload : platform.preloads) text += preload.filename().string() + "\n";
  for (const Setting& setting : platform.inherited) {
    if (!setting.is_from_file()) text += fmt::format("{}={}\n", setting.name, setting.value);
  }
  return digest(text);
}

/// `owner_of` as journals of format 1 have it. Those resume only while this stays the same.
std::string owner_in_format_1(const Platform& platform, const std::string& input) {
  static const std::regex setting = pattern_of(
      R"((?!MPICH_CC$|MPICH_CXX$)(OMPI_MCA|PMIX_MCA|PRTE_MCA|MPIR_CVAR|MPICH|MV2|MVP|I_MPI|UCX|FI)_\w*)");
  std::string text =
      fmt::format("{}{}\n{}\n", input, platform.mpi.library.string(), platform.traits.full_version);
  for (const fs::path& preload : platform.preloads)
    text += fs::is_regular_file(preload) ? digest(read_file(preload)) : "missing";
  for (const auto& [name, value] : current_environment()) {
    if (std::regex_match(name, setting)) text += fmt::format("\n{}={}", name, value);
  }
  return digest(text);
}

bool has_journal(const fs::path& folder) {
  const fs::path journal = folder / journal_name;
  return fs::is_regular_file(journal) && fs::file_size(journal) > 0 && is_journal(journal);
}

OwnFiles listed_files(const fs::path& folder) {
  return {folder, "shrink", finding_files, [](const fs::path&) { return false; }};
}

}  // namespace

ShrinkFolder::ShrinkFolder(Runner& runner, const fs::path& path, const std::string& input,
                           const std::function<std::string()>& input_of_format_1,
                           const Observer& observer)
    : files(path, "shrink", finding_files, [&](const fs::path&) { return has_journal(path); }),
      runner_(runner),
      path_(path),
      observer_(observer),
      existed_(fs::exists(path_)),
      has_status_(observer.monitor != nullptr && observer.monitor->folder.empty()) {
  check_status_file(path_);
  // Without its journal, nothing says which input a finding is of.
  for (const std::string& name : has_journal(path_) ? Arguments() : finding_files) {
    if (fs::exists(path_ / name)) throw NotOurs(path_ / name);
  }
  const Platform& platform = runner.platform();
  make_folder(path_);
  journal_ = &runner.dispatcher().keep_journal(
      path_ / journal_name, {owner_of(platform, input),
                             [&] { return owner_in_format_1(platform, input_of_format_1()); }});
  files.save_list();
  remove_leftovers(path_);
  if (has_status_) observer.monitor->folder = path_;
}

void ShrinkFolder::abandon(const Verdict& original) {
  if (!original.passed() && runner_.spent().launches != 1) return;
  runner_.dispatcher().settle();
  if (std::any_of(finding_files.begin(), finding_files.end(),
                  [&](const std::string& name) { return fs::exists(path_ / name); })) {
    if (!original.passed()) return;
    journal_->start_over();
    observer_.note(
        fmt::format("what {} holds is of an earlier run, and no longer fails", path_.string()));
    return;
  }
  if (has_status_) observer_.monitor->folder.clear();
  std::error_code ignored;
  for (const char* name : {journal_name, status_file}) fs::remove(path_ / name, ignored);
  fs::remove(files.list(), ignored);
  if (!existed_) fs::remove(path_, ignored);
}

void check_replaceable(const fs::path& folder, bool may_exist) {
  if (fs::exists(folder) && !fs::is_directory(folder)) throw NotOurs(folder);
  listed_files(folder);
  check_status_file(folder);
  const fs::path journal = folder / journal_name;
  if (fs::exists(journal) && (!may_exist || !is_journal(journal))) throw NotOurs(journal);
  if (fs::exists(journal) && is_locked(journal) == true)
    throw std::runtime_error(fmt::format("another shrink is at work in {}", folder.string()));
  for (const std::string& name : may_exist ? Arguments() : finding_files) {
    if (fs::exists(folder / name)) throw NotOurs(folder / name);
  }
}

void remove_finding(const fs::path& folder) {
  const OwnFiles files = listed_files(folder);
  remove_leftovers(folder);
  // finding.json goes first, as it says that the rest is whole, and the list of the files last.
  fs::remove(folder / "finding.json");
  for (const std::string& name : finding_files) fs::remove(folder / name);
  for (const char* name : {journal_name, status_file}) fs::remove(folder / name);
  fs::remove(files.list());
  std::error_code ignored;
  fs::remove(folder, ignored);
}

void replace_finding(const fs::path& folder, std::string_view script, std::string_view report,
                     std::string_view json) {
  remove_finding(folder);
  make_folder(folder);
  OwnFiles files = listed_files(folder);
  files.write("run.sh", script, true);
  files.write("report.md", report);
  files.write("finding.json", json);
}

}  // namespace mpirepro
