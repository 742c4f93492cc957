#include "telemetry/status.h"

#include <fmt/format.h>

#include "telemetry/monitor.h"

namespace mpirepro {
namespace {

std::string state_of(const fs::path& folder, const std::string& command, const std::string& phase,
                     double age) {
  // Some cluster filesystems have no locks. A running command writes every second.
  constexpr double longest_silence = 30;
  const auto* name = std::find(stage_names.begin(), stage_names.end(), phase);
  if (name != stage_names.end() && is_over(static_cast<Stage>(name - stage_names.begin())))
    return phase;
  const auto locked = is_locked(folder / (command == "fuzz"    ? "fuzz.json"
                                          : command == "watch" ? "watch.lock"
                                                               : "journal.jsonl"));
  return locked.value_or(age < longest_silence) ? "running" : "killed";
}

}  // namespace

Document read_status(const fs::path& folder) {
  const fs::path path = folder / status_file;
  if (!fs::exists(path)) {
    throw std::invalid_argument(
        fmt::format("{} has no {}; give the --out folder of a shrink, a watch --shrink or a fuzz",
                    folder.string(), status_file));
  }
  std::string command;
  std::string phase;
  double time = 0;
  Document status = read_document(path, telemetry_format, [&](const Document& record) {
    command = record.at("command");
    phase = record.at("phase");
    time = record.at("time");
  });
  const auto now =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch());
  status["age"] = now.count() - time;
  status["state"] = state_of(folder, command, phase, now.count() - time);
  return status;
}

}  // namespace mpirepro
