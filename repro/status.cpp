// mpirepro status
#include "telemetry/status.h"

#include <fmt/format.h>

#include "cli.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

std::string describe_status(Json status) {
  const auto text = [&](const char* key) { return plain_text_of(status[key]); };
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
  command.add_option("folder", *folder, "The --out folder of a shrink, a watch --shrink or a fuzz")
      ->required();
  return [&command, folder] {
    const Json status = read_status(*folder);
    wants_json(command) ? print_json(status) : fmt::print("{}", describe_status(status));
    return fine;
  };
}

}  // namespace mpirepro::cli
