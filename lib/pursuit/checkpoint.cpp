#include "pursuit/checkpoint.h"

#include <fmt/format.h>

#include "diagnose/launch_summary.h"
#include "document/document.h"
#include "exec/rank_files.h"
#include "support/text.h"

namespace mpirepro {

constexpr int checkpoint_format = 1;

std::optional<Checkpoint> read_checkpoint(const fs::path& folder) {
  const fs::path file = folder / checkpoint_file;
  if (!fs::exists(file)) return std::nullopt;
  if (!parse_or_null(read_file(file)).contains("first_run")) throw NotOurs(file);
  Checkpoint checkpoint;
  read_document(file, checkpoint_format, [&](const Document& saved) {
    checkpoint = {saved.at("input"),   saved.at("first_run"),  saved.at("second_run"),
                  saved.at("cleared"), saved.at("finding_of"), saved.at("unproven"),
                  saved.at("finished")};
  });
  return checkpoint;
}

void write_checkpoint(const fs::path& folder, const Checkpoint& checkpoint) {
  write_document(folder / checkpoint_file, {{"format", checkpoint_format},
                                            {"input", checkpoint.input},
                                            {"first_run", checkpoint.first_run},
                                            {"second_run", checkpoint.second_run},
                                            {"cleared", checkpoint.has_cleared},
                                            {"finding_of", checkpoint.finding_of},
                                            {"unproven", checkpoint.unproven},
                                            {"finished", checkpoint.is_finished}});
}

std::string identity_of_run(const fs::path& folder) {
  const std::optional<LaunchSummary> launch = read_launch_summary(folder);
  if (!launch) return "";
  std::string text =
      fmt::format("{} {} {}\n", launch->ranks, launch->verdict.summary(), launch->verdict.seconds);
  for (const RankFile& file : rank_files_in(folder)) text += file.path.filename().string() + "\n";
  return digest(text);
}

}  // namespace mpirepro
