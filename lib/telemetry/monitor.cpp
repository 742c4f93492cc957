#include "telemetry/monitor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <fstream>

#include "document/document.h"

namespace mpirepro {
namespace {

template <typename Value>
Document figure(const std::optional<Value>& value) {
  if (!value) return not_measured;
  if constexpr (std::is_floating_point_v<Value>) return std::round(*value * 1000) / 1000;
  return *value;
}

std::optional<std::int64_t> resident_bytes() {
  std::int64_t size = 0;
  std::int64_t pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> size >> pages)) return std::nullopt;
  return pages * ::sysconf(_SC_PAGESIZE);
}

bool ends_mid_line(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  return in.seekg(-1, std::ios::end) && in.get() != '\n';
}

}  // namespace

void check_status_file(const fs::path& folder) {
  constexpr std::size_t longest = 1 << 20;
  const fs::path file = folder / status_file;
  if (std::error_code ignored; !fs::exists(file, ignored)) return;
  const auto record = parse_or_null(read_file(file, longest));
  for (const char* key : {"format", "command", "sequence", "phase", "unit"}) {
    if (!record.contains(key)) throw NotOurs(file);
  }
}

Monitor::Monitor(std::string command, fs::path log, std::function<void(const std::string&)> warn)
    : command_(std::move(command)), log_path_(std::move(log)), warn_(std::move(warn)) {
  if (log_path_.empty()) return;
  // It must not block: a pipe that nobody reads would stop the work.
  log_ = Descriptor(
      ::open(log_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!log_) {
    degrade(fmt::format("cannot open {}: {}", log_path_.string(), std::strerror(errno)));
    return;
  }
  // The ranks' markers go in a folder beside the log, so a device or a pipe gets none.
  std::error_code error;
  const fs::path file = fs::canonical(log_path_, error);
  if (!fs::is_regular_file(file, error)) return;
  torn_ = ends_mid_line(file);
  marker_folder_ = file.string() + ".ranks";
  if (fs::create_directory(marker_folder_, error); error)
    degrade(fmt::format("cannot make {}: {}", std::exchange(marker_folder_, {}).string(),
                        error.message()));
}

Monitor::~Monitor() {
  if (!is_over(now.stage))
    finish(was_interrupted() ? Stage::interrupted : Stage::failed, now.detail);
}

void Monitor::degrade(const std::string& cause) {
  if (!std::exchange(degraded_, true))
    warn_(fmt::format("warning: telemetry is DEGRADED, and the work goes on: {}", cause));
}

Document Monitor::record() const {
  // What is left is an estimate, and launches differ; better late than early.
  constexpr double margin = 1.5;
  const double elapsed = clock_.seconds();
  std::optional<double> rate, eta;
  if (now.done > now.replayed) rate = static_cast<double>(now.done - now.replayed) / elapsed;
  if (rate && now.total)
    eta = margin * static_cast<double>(std::max<std::int64_t>(*now.total - now.done, 1)) / *rate;
  if (rate && now.seconds_allowed)
    eta = std::max(std::min(eta.value_or(INFINITY), *now.seconds_allowed - elapsed), 0.0);
  if (is_over(now.stage))
    eta = rate && now.stage == Stage::finished ? std::optional(0.0) : std::nullopt;
  const auto time =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch());
  return {{"format", telemetry_format},
          {"command", command_},
          {"sequence", sequence_},
          {"time", figure(std::optional(time.count()))},
          {"elapsed", figure(std::optional(elapsed))},
          {"status", status()},
          {"phase", stage_names.at(static_cast<std::size_t>(now.stage))},
          {"detail", now.detail},
          {"ranks", figure(now.ranks)},
          {"unit", now.unit},
          {"done", now.done},
          {"replayed", now.replayed},
          {"total", figure(now.total)},
          {"rate", figure(rate)},
          {"eta_seconds", figure(eta)},
          {"rank_seconds", figure(now.rank_seconds)},
          {"lost", now.lost},
          {"best_ranks", figure(now.best_ranks)},
          {"best_steps", figure(now.best_steps)},
          {"signature", figure(now.signature)},
          {"findings", figure(now.findings)},
          {"memory_bytes", figure(resident_bytes())}};
}

void Monitor::write() {
  const auto line = [&] { return line_of(record()); };
  if (log_) {
    // After a failure it is tried again each time, as a full disk may get room.
    const std::string text = (torn_ ? "\n" : "") + line();
    const ssize_t written = ::write(log_.get(), text.data(), text.size());
    if (written > 0) torn_ = written < std::ssize(text);
    if (written < std::ssize(text))
      degrade(fmt::format("cannot write {}: {}", log_path_.string(),
                          std::strerror(written < 0 ? errno : ENOSPC)));
  }
  if (!folder.empty()) {
    try {
      write_file(folder / status_file, line());
    } catch (const std::exception&) {
      folder.clear();  // the work's own files will meet the same error, and say so
    }
  }
  ++sequence_;
  written_at_ = clock_.seconds();
  written_stage_ = now.stage;
}

void Monitor::update() {
  if (log_path_.empty() && folder.empty()) return;
  // A fuzzer goes in and out of triage many times a second.
  const bool is_news =
      written_stage_ != now.stage &&
      !(written_stage_ && is_of_fuzzer(*written_stage_) && is_of_fuzzer(now.stage));
  if (is_news || clock_.seconds() - written_at_ >= 1) write();
}

void Monitor::finish(Stage stage, const std::string& detail) {
  now.stage = stage;
  now.detail = detail;
  write();
}

}  // namespace mpirepro
