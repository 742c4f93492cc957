#include "record.h"

#include <fmt/core.h>

#include "case/order.h"
#include "case/text.h"
#include "support/text.h"
#include "trace/lift.h"

namespace mpirepro::cli {
namespace {

std::vector<std::string> caveats_of(const trace::Lifted& lifted) {
  std::vector<std::string> lines;
  for (const auto& [what, count] : lifted.left_out)
    lines.push_back(fmt::format("Left out: {} of {}.", counted(count, "call"), what));
  if (lifted.left_out.empty() && !lifted.is_cut) lines.emplace_back("No call was left out.");
  if (lifted.is_cut)
    lines.emplace_back(
        "Left out: all but the start of the run, which is too long or too irregular.");
  if (lifted.steps_without_data > 0) {
    lines.push_back(fmt::format(
        "Generated data stands in for the program's in {}: that was large, or not whole numbers.",
        counted(lifted.steps_without_data, "step")));
  }
  return lines;
}

bool came_along(const Signature& watched, const Verdict& replayed) {
  if (!replayed.failed()) return false;
  const Signature& seen = replayed.signature;
  if (watched.may_be_corruption()) return seen.may_be_corruption();
  return seen.kind == watched.kind &&
         (seen.kind == FailureKind::hang || seen.operation == watched.operation);
}

}  // namespace

std::string record(const fs::path& folder, const Diagnosis& diagnosis, const LaunchOptions& options,
                   Runner& runner, Progress& progress, Json& result) {
  constexpr int most_replays = 3;
  if (diagnosis.figures.at("ranks_watched") != diagnosis.figures.at("ranks")) {
    result["case"] = nullptr;
    return "No case was recorded, because not every rank was watched.\n";
  }
  const bool is_misuse = diagnosis[Topic::mismatch].count + diagnosis[Topic::order].count > 0;
  const trace::Lifted lifted = trace::lift(
      trace::open_run(folder, static_cast<int>(diagnosis.figures.at("ranks"))), is_misuse);
  const Case c = options.applied_to(lifted.c);
  const fs::path path = folder / "case.mpir";
  std::string text = fmt::format("\nRecorded {}: {}, {}.\n", path.string(),
                                 counted(c.ranks, "rank"), counted(step_count(c), "step"));
  std::string comments;
  for (const std::string& line : caveats_of(lifted)) {
    text += "  " + line + "\n";
    comments += "# " + line + "\n";
  }
  write_file(path, print_case(c) + comments);

  const bool has_anomaly = diagnosis.outcome() == Outcome::fail;
  const auto is_it = [&](const Verdict& verdict) {
    return has_anomaly && (diagnosis.failure && !any_step_has(c, "unsafe")
                               ? came_along(*diagnosis.failure, verdict)
                               : verdict.failed() && any_step_has(c, "unsafe"));
  };
  Verdict replayed{Outcome::pass};
  for (int k = 0; k < (has_anomaly ? most_replays : 1) && replayed.passed(); ++k) {
    progress.note("replaying the case");
    replayed = runner.run(runner.placed(c));
  }
  result.update({{"case", path.string()},
                 {"left_out", lifted.left_out},
                 {"replay", to_json(c, replayed)},
                 {"came_along", is_it(replayed)}});
  text += fmt::format("Replay: {}\n", replayed.summary());
  const std::string next =
      fmt::format("mpirepro shrink {} --out finding, with the same --mpi and --preload",
                  shell_quote(path.string()));
  if (is_it(replayed)) return text + fmt::format("The failure came along. Next: {}\n", next);
  if (replayed.failed())
    return text +
           fmt::format("That failure was not seen in the program's run. To follow it: {}\n", next);
  if (!has_anomaly || !replayed.passed()) return text;
  return text +
         "The failure did not come along. Shrink the program itself: mpirepro shrink --ranks N "
         "--out finding -- COMMAND...\n";
}

}  // namespace mpirepro::cli
