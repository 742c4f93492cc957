#include "pursuit_text.h"

#include <fmt/format.h>

#include "case/order.h"
#include "failure/as_replayed.h"
#include "finding_text.h"
#include "pursuit/watched_program.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

Epilogue on_recording(const Replay& replayed, const fs::path& folder) {
  const RecordedRun& recorded = replayed.recorded;
  const std::string path = folder / recorded_case_file;
  std::string text =
      fmt::format("\nRecorded {}: {}, {}; {}.\n", path, counted(recorded.c.ranks, "rank"),
                  counted(step_count(recorded.c), "step"), recorded.extent);
  for (const std::string& caveat : recorded.caveats) text += "  " + caveat + "\n";
  return {text + fmt::format("Replay: {}\n", replayed.verdict().summary()),
          {{"case", path},
           {"left_out", recorded.left_out},
           {"share_kept", recorded.share_kept},
           {"replay", to_json(recorded.c, replayed.verdict())},
           {"came_along", replayed.came_along()}}};
}

/// What the replay's failure has to do with the program's. Empty if it has none.
std::string relation_of(const Replay& replayed, const Diagnosis& diagnosis) {
  switch (replayed.result) {
    case Replay::Result::came_along: return "The failure came along.";
    case Replay::Result::lead:
      return diagnosis.failure && is_own_verdict(*diagnosis.failure)
                 ? "The program ended itself, so this failure may or may not be what it noticed."
                 : "The program's damage to memory showed elsewhere, so this may be another bug.";
    case Replay::Result::other_failure: return "That failure was not seen in the program's run.";
    case Replay::Result::passed:
    case Replay::Result::inconclusive: break;
  }
  return "";
}

Json rungs_of(const Pursuit& pursuit) {
  Json rungs = Json::array();
  for (const Climb& climbed : pursuit.climbs) {
    for (const Replay& replayed : climbed.replays) {
      rungs.push_back({{"extent", replayed.recorded.extent},
                       {"ranks", replayed.recorded.c.ranks},
                       {"steps", step_count(replayed.recorded.c)},
                       {"launches", replayed.estimate.trials},
                       {"result", name_of(replayed.result)},
                       {"verdict", replayed.verdict().summary()}});
    }
  }
  return rungs;
}

std::string how_far(const Pursuit& pursuit) {
  std::string text;
  for (const Climb& climbed : pursuit.climbs) {
    if (!climbed.obstacle.empty())
      text += fmt::format("  no recording on {}. {}\n", counted(climbed.ranks, "rank"),
                          climbed.obstacle);
    for (const Replay& replayed : climbed.replays) text += "  " + describe(replayed) + "\n";
  }
  return text.empty() ? "" : "Replays:\n" + text;
}

std::string best_so_far(const Pursuit& pursuit, const fs::path& folder) {
  const fs::path shrunk = folder / finding_folder / "case.mpir";
  const fs::path script = folder / command_folder / "run.sh";
  // Until the first climb begins, the folder may hold the results of an earlier run.
  if (pursuit.kept && fs::exists(shrunk)) return shrunk;
  return !pursuit.climbs.empty() && fs::exists(script) ? script.string() : "";
}

}  // namespace

Epilogue epilogue_without_case(const std::string& obstacle) {
  return {fmt::format("No case was recorded. {}\n", obstacle), {{"case", nullptr}}};
}

Epilogue epilogue_of(const Replay& replayed, const Diagnosis& diagnosis, const fs::path& folder) {
  Epilogue epilogue = on_recording(replayed, folder);
  if (replayed.verdict().failed()) {
    epilogue.text += fmt::format(
        "{} {}: mpirepro shrink {} --out finding, with the same --mpi and --preload\n",
        relation_of(replayed, diagnosis), replayed.came_along() ? "Next" : "To follow it",
        shell_quote((folder / recorded_case_file).string()));
  } else if (replayed.verdict().passed() && diagnosis.outcome() == Outcome::fail) {
    epilogue.text +=
        "The failure did not come along. With --shrink, watch goes on to shrink the program "
        "itself.\n";
  }
  return epilogue;
}

Epilogue epilogue_of(const Pursuit& pursuit, const Diagnosis& diagnosis, const std::string& stop,
                     const fs::path& folder, Executor& executor) {
  using enum Pursuit::End;
  const fs::path finding = folder / finding_folder;
  Epilogue epilogue = pursuit.kept ? on_recording(*pursuit.kept, folder)
                                   : Epilogue{"", {{"case", nullptr}, {"came_along", false}}};
  std::string& text = epilogue.text;
  if (pursuit.end == nothing_to_follow) {
    text = "There is no failure to shrink.\n";
  } else if (pursuit.end == program_blamed) {
    text = "The mistake is the program's own, and is named above, so nothing was shrunk.\n";
  } else if (pursuit.kept && pursuit.finding) {
    text += relation_of(*pursuit.kept, diagnosis) + "\n\n" +
            summarise(*pursuit.finding, finding, executor);
  } else if (pursuit.end == command && pursuit.command) {
    text = fmt::format(
        "\nThere is no repro.c. {}\n{}\nThe finding is the command itself: {}To try next:\n",
        pursuit.why_no_c, how_far(pursuit),
        summarise(*pursuit.command, pursuit.climbs.front().ranks, finding, executor.spent()));
    for (const std::string& step : pursuit.next_steps) text += "  " + step + "\n";
  } else {
    const std::string best = best_so_far(pursuit, folder);
    text = fmt::format("\n{}Stopped: {}.{}\n", how_far(pursuit), stop,
                       best.empty() ? "" : fmt::format(" The best so far is {}.", best));
  }
  const bool has_finding = pursuit.end == reproducer || pursuit.end == command;
  if (!has_finding && pursuit.climbs.empty() && fs::exists(finding / "finding.json"))
    text += fmt::format("{} is of an earlier run.\n", finding.string());
  const auto or_null = [](bool exists, const std::string& value) {
    return exists ? Json(value) : Json();
  };
  epilogue.fields.update({{"finding", or_null(has_finding, finding)},
                          {"repro", or_null(pursuit.end == reproducer, finding / "repro.c")},
                          {"why_no_c", or_null(pursuit.end == command, pursuit.why_no_c)},
                          {"stopped", or_null(!stop.empty(), stop)},
                          {"rungs", rungs_of(pursuit)}});
  return epilogue;
}

}  // namespace mpirepro::cli
