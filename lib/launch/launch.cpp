#include "launch/launch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "launch/job_files.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using Ending = Evidence::Ending;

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

/// Decides from the ranks' records when a job has to be ended.
class Watchdog {
 public:
  explicit Watchdog(const Job& job) : job_(job) {}

  std::optional<Ending> look(const std::vector<RankEvidence>& ranks, double now) {
    // Gives the launcher a moment to print what it knows. Open MPI's can hang after that.
    const double grace = job_.marked ? 0 : 2;
    // Starting takes no marked steps, and many ranks on few cores take long over it.
    const double start_patience = 60 + 6 * job_.stall_seconds + 0.5 * job_.ranks;
    std::int64_t progress = std::ssize(ranks);
    bool started = std::ssize(ranks) >= job_.ranks;
    for (const RankEvidence& rank : ranks) {
      progress += rank.record.progress + (rank.record.ending != RankRecord::Ending::none ? 1 : 0);
      started = started && (!job_.marked || rank.record.phase != RankRecord::Phase::starting);
      if (rank.record.ended_badly() && failed_at_ < 0) failed_at_ = now;
    }
    if (progress != progress_) moved_at_ = now;
    progress_ = progress;
    if (started && started_at_ < 0) started_at_ = now;
    if (failed_at_ >= 0)
      return now - failed_at_ >= grace ? std::optional(Ending::cut_short) : std::nullopt;
    const double quiet = now - moved_at_;
    if (job_.timeout && now >= *job_.timeout) {
      const bool stuck = started_at_ >= 0 && quiet >= std::max(0.5, (now - started_at_) / 2);
      return stuck ? Ending::stalled : Ending::timed_out;
    }
    if (started_at_ < 0)
      return quiet > start_patience && !job_.timeout ? std::optional(Ending::timed_out)
                                                     : std::nullopt;
    return job_.marked && quiet > job_.stall_seconds + started_at_ ? std::optional(Ending::stalled)
                                                                   : std::nullopt;
  }

 private:
  const Job& job_;
  std::int64_t progress_ = 0;
  double moved_at_ = 0;
  double started_at_ = -1;  ///< negative until it has happened
  double failed_at_ = -1;
};

}  // namespace

fs::path loadable_name(const fs::path& preload, const fs::path& folder) {
  if (preload.string().find_first_of(" :") == std::string::npos) return preload;
  fs::path link = folder / (digest(preload.string()) + ".so");
  if (!fs::is_symlink(link)) fs::create_symlink(preload, link);
  return link;
}

Evidence launch(const Launcher& launcher, const Job& job, const fs::path& folder) {
  throw_if_interrupted();
  write_command(job, folder);
  Arguments command = {installed_file("mpirepro-job"), folder,
                       may_isolate(launcher, folder) ? "isolated" : "plain"};
  command.insert(command.end(), launcher.command.begin(), launcher.command.end());
  command.insert(command.end(),
                 {"-n", std::to_string(job.ranks), installed_file("mpirepro-rank"), folder});
  const fs::path log = folder / job_files::launcher_output;
  const Descriptor output(::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));

  Evidence evidence{.ranks = job.ranks, .marked = job.marked};
  const Stopwatch clock;
  Child child(command, launcher.env, output);
  Watchdog watchdog(job);
  const double interval = 0.02 + 0.001 * job.ranks;
  std::optional<int> status;
  while (!(status = child.wait(interval))) {
    throw_if_interrupted();
    if (const auto ending = watchdog.look(read_ranks(folder, false), clock.seconds())) {
      evidence.ending = *ending;
      break;
    }
  }
  // Before the job is ended, so that nothing that our own signals cause counts as evidence.
  evidence.started = read_ranks(folder, true);
  evidence.launcher_output = read_output(log);
  evidence.launcher_status = status.value_or(0);
  child.stop();
  evidence.seconds = clock.seconds();
  return evidence;
}

}  // namespace mpirepro
