#include "record/watch_folder.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "diagnose/launch_summary.h"
#include "exec/rank_files.h"
#include "support/text.h"
#include "trace/format.h"

namespace mpirepro {
namespace {

/// Whether `watch` has run in this folder. Throws NotOurs if its file is there but is not its own.
bool has_been_watched(const fs::path& folder) {
  try {
    return read_launch_summary(folder).has_value();
  } catch (const std::invalid_argument&) {
    throw NotOurs(folder / launch_summary_file);
  }
}

/// The first release kept no list of its files, but ended each recording with one of these remarks.
bool is_early_recording(const fs::path& file) {
  const std::string text = read_file(file);
  return has_been_watched(file.parent_path()) &&
         (includes(text, "\n# No call was left out.") || includes(text, "\n# Left out: "));
}

}  // namespace

Variables TraceOptions::settings() const {
  Variables all = {{trace::cap_variable, std::to_string(cap_mb)}};
  if (!reads_data) all[trace::data_variable] = "0";
  if (writes_scripts) all[script_switch] = "1";
  return all;
}

WatchFolder::WatchFolder(const fs::path& path_, bool will_record)
    : path(path_),
      files(path, "watch", will_record ? Arguments{recorded_case_file} : Arguments(),
            is_early_recording) {
  // Traces of a launch that the user made, or that the user has renamed, are theirs to keep.
  const bool is_ours = has_been_watched(path);
  for (const RankFile& file : rank_files_in(path)) {
    if (!is_ours || !file.is_as_written) throw NotOurs(file.path);
  }
  if (!is_ours && fs::exists(path / "finding.json")) {
    throw std::invalid_argument(fmt::format("{} would hide the run from report; give another --out",
                                            (path / "finding.json").string()));
  }
  make_folder(path);
  lock_ = Descriptor(::open((path / "watch.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  write_all(lock_, "", path / "watch.lock");
  if (!take_lock(lock_))
    throw std::runtime_error(fmt::format("another watch is at work in {}", path.string()));
}

bool WatchFolder::run(Runner& runner, Command program, const TraceOptions& options) {
  write_launch_summary(path,
                       {program.ranks, {.detail = "mpirepro watch has not seen the run end"}});
  remove_rank_files(path);
  program.trace_folder = fs::absolute(path);
  for (const auto& [name, value] : options.settings()) program.setup.env[name] = value;
  Verdict verdict{.detail = "it was interrupted"};
  bool has_ended = false;
  try {
    verdict = runner.run(runner.placed(program), {.unjournalled = true});
    has_ended = true;
  } catch (const BudgetSpent&) {
    verdict.detail = "the budget was spent before the program had ended";
  } catch (const Interrupted&) {
    // What the ranks have traced so far is still worth a report.
  }
  runner.dispatcher().end_launches();
  const Uninterrupted finishing;
  has_been_watched(path);  // the program itself may have written a file of that name
  write_launch_summary(path, {program.ranks, verdict});
  return has_ended;
}

void WatchFolder::remove_case() const {
  const OwnFiles as_they_are_now(path, "watch", {recorded_case_file}, is_early_recording);
  fs::remove(path / recorded_case_file);
}

}  // namespace mpirepro
