#include "finding/investigation.h"

#include <fmt/core.h>

#include "case/order.h"
#include "case/text.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr const char* journal_name = "journal.jsonl";

/// All that a verdict depends on.
std::string input_identity(Runner& runner, const Case& c) {
  std::string text = fmt::format("{}{}\n{}\n", print_case(c), runner.mpi().library.string(),
                                 runner.traits().full_version);
  for (const fs::path& preload : runner.settings().preloads)
    text += fs::is_regular_file(preload) ? digest(read_file(preload)) : "missing";
  for (const auto& [name, value] : inherited_settings())
    text += fmt::format("\n{}={}", name, value);
  return digest(text);
}

void claim_folder(const fs::path& folder) {
  for (const char* name : {"case.mpir", "repro.c", "run.sh", "report.md", "finding.json"}) {
    if (fs::exists(folder / name) && !fs::exists(folder / journal_name)) {
      throw std::invalid_argument(fmt::format(
          "{} is not from a shrink of this case, and would be overwritten; give another --out",
          (folder / name).string()));
    }
  }
  make_folder(folder);
}

ShrinkInput shrink_input(Runner& runner, const Case& c,
                         const std::function<void(const Case&)>& before_launch) {
  const auto trial = [&runner, before_launch](Manner manner) {
    return [&runner, before_launch, manner](const Case& candidate) {
      before_launch(candidate);
      return runner.run(candidate, manner);
    };
  };
  ShrinkInput input{c, trial({.hasty = true}), trial({})};
  if (!runner.settings().preloads.empty())
    input.run_bare = trial({.preloads = false, .hasty = true});
  input.algorithms = [&runner](const std::string& function) {
    std::vector<Environment> settings;
    for (const Algorithm& algorithm : runner.traits().algorithms) {
      if (algorithm.function == function) settings.push_back(algorithm.env);
    }
    return settings;
  };
  return input;
}

}  // namespace

Investigation conclude(Runner& runner, const Shrunk& shrunk, const fs::path& folder,
                       const Effort& effort, const Observer& observer) {
  observer.note("proving it with a C program");
  std::optional<Proof> proof = prove(runner, shrunk, effort.sparing);
  if (!proof) return {shrunk.original};
  observer.note(fmt::format("repro.c fails in {} of {}; climbing the instruments", proof->failures,
                            counted(proof->trials, "launch")));
  Finding finding{shrunk.history.front(), std::move(*proof),    {},
                  shrunk.given_up,        inherited_settings(), shrunk.looped};
  try {
    finding.readings = take_readings(runner, finding.proof, effort.sparing, observer.status);
    observer.status("trying the other MPIs");
    finding.elsewhere = run_elsewhere(runner, finding.proof, effort.others);
    observer.status("looking for a workaround");
    if (blame(finding.proof.source.c).first != "program")
      finding.workaround = find_workaround(runner, finding.proof, effort.screen);
  } catch (const Interrupted&) {
    const Uninterrupted finishing;
    write_finding(folder, finding, runner);
    throw;
  }
  const Uninterrupted finishing;
  std::string json = write_finding(folder, finding, runner);
  return {shrunk.original, std::move(finding), std::move(json)};
}

Investigation investigate(Runner& runner, const Case& c, const fs::path& folder,
                          const Effort& effort, const Observer& observer) {
  const std::string identity = input_identity(runner, c);
  const bool existed = fs::exists(folder);
  claim_folder(folder);
  runner.keep_journal(folder / journal_name, identity);

  std::string phase;
  std::optional<std::pair<int, int>> announced;
  const auto status = [&](const std::string& what) {
    observer.status(fmt::format("launch {}: {}", runner.spent().launches + 1, what));
  };
  ShrinkInput input = shrink_input(runner, c, [&](const Case& candidate) {
    status(fmt::format("{} ({}, {})", phase, counted(candidate.ranks, "rank"),
                       counted(step_count(candidate), "step")));
  });
  input.attempts = effort.attempts;
  input.may_probe = effort.may_probe;
  input.on_phase = [&](const std::string& name) { phase = name; };
  const bool finished_before = fs::exists(folder / "finding.json");
  input.on_best = [&](const Case& best, const Verdict& verdict) {
    if (!finished_before) write_file(folder / "case.mpir", print_case(best));
    const std::pair size(best.ranks, step_count(best));
    if (announced == size) return;
    announced = size;
    observer.note(fmt::format("{}, {}: {}", counted(size.first, "rank"),
                              counted(size.second, "step"), verdict.signature.text()));
  };
  const Shrunk shrunk = shrink(input);
  if (!shrunk.original.failed()) {
    // There is nothing to resume, and the next try should launch afresh.
    std::error_code ignored;
    fs::remove(folder / journal_name, ignored);
    if (!existed) fs::remove(folder, ignored);
    return {shrunk.original};
  }

  return conclude(runner, shrunk, folder, effort, {observer.note, status});
}

}  // namespace mpirepro
