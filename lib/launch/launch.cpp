#include "launch/launch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>

#include "launch/job_settings.h"
#include "support/text.h"
#include "verdict/excuses.h"

namespace mpirepro {
namespace {

/// This many bytes are kept from the start of each output file, and as many from its end.
constexpr std::size_t kept_output = 64 << 10;

std::string read_output(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return "";
  std::string text = read_file(path, kept_output);
  const auto size = static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END));
  if (size > text.size()) {
    std::string tail(std::min(size - text.size(), kept_output), '\0');
    if (::pread(file.get(), tail.data(), tail.size(), static_cast<off_t>(size - tail.size())) > 0)
      text += tail;
  }
  return text;
}

std::vector<RankEvidence> read_ranks(const fs::path& folder, bool is_local, bool with_output) {
  std::vector<RankEvidence> ranks;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!job_files::is_record(entry.path())) continue;
    // The lock is tried first, so that a record that is found unlocked is read in its last state.
    const Descriptor file(::open(entry.path().c_str(), O_RDONLY | O_CLOEXEC));
    const bool is_unattended = is_local && ::flock(file.get(), LOCK_SH | LOCK_NB) == 0;
    const std::string bytes = read_file(entry.path(), sizeof(RankRecord));
    if (bytes.size() != sizeof(RankRecord)) continue;
    RankEvidence& rank = ranks.emplace_back();
    std::memcpy(static_cast<void*>(&rank.record), bytes.data(), bytes.size());
    rank.is_unattended = is_unattended;
    if (with_output) rank.output = read_output(entry.path().string() + job_files::output_suffix);
  }
  std::stable_sort(ranks.begin(), ranks.end(),
                   [](const auto& a, const auto& b) { return a.record.rank < b.record.rank; });
  return ranks;
}

void write_command(const Launcher& launcher, const Job& job, const fs::path& folder) {
  Variables env = job.env;
  // A local launcher runs without these, but a user's program may read them.
  for (const std::string& name : launcher.family.allocation_variables) {
    const std::string value = inherited_value(job, name);
    if (job.kind == JobKind::command && !launcher.is_remote && !value.empty())
      env.try_emplace(name, value);
  }
  std::string preloads =
      env.contains("LD_PRELOAD") ? env["LD_PRELOAD"] : inherited_value(job, "LD_PRELOAD");
  for (const fs::path& preload : job.preloads)
    preloads += (preloads.empty() ? "" : ":") + loadable_name(preload, folder).string();
  if (!preloads.empty()) env["LD_PRELOAD"] = preloads;
  std::string text;
  for (const std::string& name : job.unset) {
    if (name.empty() || includes(name, "="))
      throw std::invalid_argument(fmt::format("'{}' is not the name of a variable", name));
    text.append(name) += '\0';
  }
  for (const auto& [name, value] : env) text.append(name).append("=").append(value) += '\0';
  text += '\0';
  for (const std::string& argument : job.command) text.append(argument) += '\0';
  write_file(folder / job_files::command, text);
}

/// Namespaces hide the machine's /dev/shm, System V IPC and processes. A user's program may need
/// any of them, and a job of ours needs /dev/shm if one of its paths leads there.
bool may_isolate(const Launcher& launcher, const Job& job, const fs::path& folder) {
  if (job.kind == JobKind::command) return false;
  const std::string names = fmt::format("{} {} {} {}", fs::canonical(folder).string(),
                                        read_file(folder / job_files::command), launcher.command[0],
                                        fs::current_path().string());
  return environment_value("MPIREPRO_NO_NAMESPACES").empty() && !includes(names, "/dev/shm");
}

}  // namespace

std::string inherited_value(const Job& job, const std::string& name) {
  const bool is_unset = std::find(job.unset.begin(), job.unset.end(), name) != job.unset.end();
  return is_unset ? "" : environment_value(name.c_str());
}

fs::path loadable_name(const fs::path& preload, const fs::path& folder) {
  if (preload.string().find_first_of(" :") == std::string::npos) return preload;
  fs::path link = folder / (digest(preload.string()) + ".so");
  if (!fs::is_symlink(link)) fs::create_symlink(preload, link);
  return link;
}

RunningJob::RunningJob(const Launcher& launcher, Job job, fs::path folder)
    : job_(std::move(job)),
      folder_(std::move(folder)),
      is_remote_(launcher.is_remote),
      watchdog_(launcher),
      input_(job_.input) {
  throw_if_interrupted();
  write_command(launcher, job_, folder_);
  const JobSettings settings{launcher.family, job_.kind, look_seconds(job_),
                             static_cast<bool>(input_.pipe())};
  write_file(folder_ / job_files::settings, settings.text());
  Arguments command = {installed_file("mpirepro-job"), folder_,
                       is_remote_                             ? "remote"
                       : may_isolate(launcher, job_, folder_) ? "isolated"
                                                              : "plain"};
  if (!launcher.unset.empty()) command.emplace_back("env");
  for (const std::string& name : launcher.unset) command.push_back("--unset=" + name);
  command.insert(command.end(), launcher.command.begin(), launcher.command.end());
  command.insert(command.end(), {installed_file("mpirepro-rank"), folder_});
  if (!job_.marker_folder.empty()) command.push_back(job_.marker_folder);
  const fs::path log = folder_ / job_files::launcher_output;
  child_.emplace(command, launcher.env,
                 Descriptor(::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)),
                 input_.pipe());
}

bool RunningJob::look(double seconds) {
  const bool has_ended = is_over(seconds);
  if (!job_.on_output) return has_ended;
  output_.drain(folder_, has_ended, [&](std::string_view line) {
    if (job_.on_output(line) && !telltale_) telltale_ = trim(line);
  });
  return has_ended || telltale_;
}

bool RunningJob::is_over(double seconds) {
  status_ = child_->wait(seconds);
  if (status_) return true;
  throw_if_interrupted();
  // srun waits half a minute for the ranks of a node that it knows to be lost.
  if (is_remote_ && find_loss(read_output(folder_ / job_files::launcher_output), true)) return true;
  // A long gap between two looks means that mpirepro was suspended, and perhaps the job with it.
  // Such a gap must use up neither the timeout nor the time that a node may stay silent.
  const double longest_gap = seconds + 2;
  const double now = clock_.seconds();
  watched_seconds_ += std::min(now - std::exchange(last_look_, now), longest_gap);
  // A worker's record says how it fails, and a user's program may print anything. A reproducer's
  // output matters only if a rank is stuck in its abort, so once a second is often enough.
  const bool with_output = job_.kind == JobKind::reproducer && now - output_read_at_ >= 1;
  if (with_output) output_read_at_ = now;
  const auto ending =
      watchdog_.look(job_, read_ranks(folder_, !is_remote_, with_output), watched_seconds_);
  if (ending) ending_ = *ending;
  return ending.has_value();
}

Evidence RunningJob::evidence() const {
  return {.ranks = job_.ranks,
          .kind = job_.kind,
          .is_legal = job_.is_legal,
          .is_under_tool = job_.is_under_tool,
          .ending = ending_,
          .launcher_status = status_.value_or(0),
          .launcher_output = read_output(folder_ / job_files::launcher_output),
          .started = read_ranks(folder_, !is_remote_, true),
          .seconds = clock_.seconds(),
          .is_remote = is_remote_,
          .telltale = telltale_,
          .activities = watchdog_.activities()};
}

Evidence RunningJob::end() {
  // Before the job is ended, so that nothing that our own signals cause counts as evidence.
  Evidence gathered = evidence();
  child_->stop();
  return gathered;
}

Evidence launch(const Launcher& launcher, const Job& job, const fs::path& folder) {
  RunningJob running(launcher, job, folder);
  while (!running.look(0.02 + 0.001 * job.ranks)) continue;
  return running.end();
}

}  // namespace mpirepro
