// mpirepro status
#include <fmt/core.h>

#include "cli.h"
#include "support/text.h"
#include "telemetry/monitor.h"

namespace mpirepro::cli {
namespace {

Json read_status(const fs::path& folder) {
  const fs::path path = folder / status_file;
  if (!fs::exists(path)) {
    throw std::invalid_argument(fmt::format(
        "{} has no {}; give the --out folder of a shrink or a fuzz", folder.string(), status_file));
  }
  return read_document(path, telemetry_format, [](const Json& record) {
    (void)record.at("phase").get<std::string>();
    (void)record.at("time").get<double>();
  });
}

std::string state_of(const fs::path& folder, const std::string& phase, double age) {
  // Some cluster filesystems have no locks. A running command writes every second.
  constexpr double longest_silence = 30;
  if (phase == "finished" || phase == "interrupted" || phase == "failed") return phase;
  const auto locked =
      is_locked(folder / (fs::exists(folder / "fuzz.json") ? "fuzz.json" : "journal.jsonl"));
  return locked.value_or(age < longest_silence) ? "running" : "killed";
}

std::string describe_status(Json status) {
  const auto text = [&](const char* key) {
    return status[key].is_string() ? status[key].get<std::string>() : status[key].dump();
  };
  const auto has = [&](const char* key) { return status[key].is_number(); };
  const auto number = [&](const char* key) { return status[key].get<double>(); };
  const auto whole = [&](const char* key) { return status[key].get<long long>(); };
  const bool runs = status["state"] == "running";
  std::string lines = fmt::format("{}: {}", text("command"), text("state"));
  if (has("elapsed"))
    lines += fmt::format(" {} {:.0f} s", runs ? "for" : "after", number("elapsed"));
  if (status["state"] != status["phase"]) lines += ", in phase " + text("phase");
  lines += "\n";
  if (!text("detail").empty()) lines += fmt::format("  {}\n", text("detail"));
  if (has("best_ranks") && has("best_steps"))
    lines += fmt::format("  best: {}, {}: {}\n", counted(whole("best_ranks"), "rank"),
                         counted(whole("best_steps"), "step"), text("signature"));
  lines += fmt::format("  {} {}", text("done"), text("unit"));
  if (has("rate")) lines += fmt::format(", {:.1f} a second", number("rate"));
  if (has("rank_seconds")) lines += fmt::format(", {:.0f} rank-seconds", number("rank_seconds"));
  if (has("lost") && whole("lost") > 0)
    lines += fmt::format(", {} lost to the infrastructure", whole("lost"));
  if (has("findings")) lines += ", " + counted(whole("findings"), "finding");
  lines += "\n";
  if (runs)
    lines += has("eta_seconds")
                 ? fmt::format("  time left: probably under {:.0f} s\n", number("eta_seconds") + 1)
                 : "  time left: not measured\n";
  if (status["status"] == "DEGRADED") lines += "  telemetry: DEGRADED\n";
  if (!runs && status["state"] != "finished") lines += "Run the same command to go on.\n";
  return lines;
}

}  // namespace

Action define_status(CLI::App& command) {
  const auto folder = std::make_shared<std::string>();
  command.add_option("folder", *folder, "The --out folder of a shrink or a fuzz")->required();
  return [&command, folder] {
    Json status = read_status(*folder);
    const auto now =
        std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch());
    status["age"] = now.count() - status["time"].get<double>();
    status["state"] = state_of(*folder, status["phase"], status["age"]);
    wants_json(command) ? print_json(status) : fmt::print("{}", describe_status(status));
    return fine;
  };
}

}  // namespace mpirepro::cli
