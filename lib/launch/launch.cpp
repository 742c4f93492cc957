#include "launch/launch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "launch/job_files.h"
#include "support/text.h"
#include "verdict/output.h"

namespace mpirepro {
namespace {

/// Of each rank's output and the launcher's: the start and the end are kept.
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

std::vector<RankEvidence> read_ranks(const fs::path& folder, bool with_output) {
  std::vector<RankEvidence> ranks;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with(job_files::record_prefix) ||
        entry.path().has_extension())
      continue;
    const std::string bytes = read_file(entry.path(), sizeof(RankRecord));
    if (bytes.size() != sizeof(RankRecord)) continue;
    RankEvidence& rank = ranks.emplace_back();
    std::memcpy(static_cast<void*>(&rank.record), bytes.data(), bytes.size());
    if (with_output) rank.output = read_output(entry.path().string() + job_files::output_suffix);
  }
  std::sort(ranks.begin(), ranks.end(),
            [](const auto& a, const auto& b) { return a.record.rank < b.record.rank; });
  return ranks;
}

void write_command(const Job& job, const fs::path& folder) {
  Variables env = job.env;
  std::string preloads =
      env.contains("LD_PRELOAD") ? env["LD_PRELOAD"] : environment_value("LD_PRELOAD");
  for (const fs::path& preload : job.preloads)
    preloads += (preloads.empty() ? "" : ":") + loadable_name(preload, folder).string();
  if (!preloads.empty()) env["LD_PRELOAD"] = preloads;
  std::string text;
  for (const auto& [name, value] : env) text.append(name).append("=").append(value) += '\0';
  text += '\0';
  for (const std::string& argument : job.command) text.append(argument) += '\0';
  write_file(folder / job_files::command, text);
}

/// A private /dev/shm would hide whatever the job needs from the real one.
bool may_isolate(const Launcher& launcher, const fs::path& folder) {
  const std::string names = fmt::format("{} {} {} {}", fs::canonical(folder).string(),
                                        read_file(folder / job_files::command), launcher.command[0],
                                        fs::current_path().string());
  return environment_value("MPIREPRO_NO_NAMESPACES").empty() && !includes(names, "/dev/shm");
}

}  // namespace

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
      watchdog_(launcher) {
  throw_if_interrupted();
  write_command(job_, folder_);
  Arguments command = {installed_file("mpirepro-job"), folder_,
                       is_remote_                       ? "remote"
                       : may_isolate(launcher, folder_) ? "isolated"
                                                        : "plain"};
  command.insert(command.end(), launcher.command.begin(), launcher.command.end());
  command.insert(command.end(), {installed_file("mpirepro-rank"), folder_});
  if (!job_.marker_folder.empty()) command.push_back(job_.marker_folder);
  const fs::path log = folder_ / job_files::launcher_output;
  child_.emplace(command, launcher.env,
                 Descriptor(::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)));
}

bool RunningJob::look(double seconds) {
  const bool has_ended = is_over(seconds);
  if (!job_.on_output) return has_ended;
  tap_.drain(folder_, has_ended, [&](std::string_view line) {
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
  const auto ending = watchdog_.look(job_, read_ranks(folder_, false), clock_.seconds());
  if (ending) ending_ = *ending;
  return ending.has_value();
}

Evidence RunningJob::evidence() const {
  return {.ranks = job_.ranks,
          .subject = job_.subject,
          .ending = ending_,
          .launcher_status = status_.value_or(0),
          .launcher_output = read_output(folder_ / job_files::launcher_output),
          .started = read_ranks(folder_, true),
          .seconds = clock_.seconds(),
          .is_remote = is_remote_,
          .telltale = telltale_};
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
