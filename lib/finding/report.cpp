#include "finding/report.h"

#include <fmt/format.h>

#include "case/order.h"
#include "finding/private_text.h"
#include "finding/system.h"
#include "finding/typed_commands.h"
#include "support/text.h"
#include "verdict/stacks.h"

namespace mpirepro {
namespace {

std::string fenced(const std::string& text, const char* language = "") {
  std::string fence = "```";
  while (includes(text, fence)) fence += '`';
  return fmt::format("{0}{1}\n{2}\n{0}\n", fence, language, trim(text));
}

std::string cell(const std::string& text) {
  return replace_all(replace_all(anonymous(text), "|", "\\|"), "\n", " ");
}

/// What a tool said of a case. Beyond the MPI call its stacks are our worker's, which the reader
/// does not have.
std::string tool_output(const Verdict& verdict) {
  return fenced(anonymous(without_callers_of_mpi(verdict.output)));
}

/// `quoted` is the verdict whose output the report has already given.
std::string readings_section(const Finding& finding, const Verdict& quoted) {
  std::string table = "| Run with | Result |\n| --- | --- |\n";
  std::string excerpts;
  for (const Reading& reading : finding.readings) {
    const Verdict& verdict = reading.verdict;
    table += fmt::format("| {} | {} |\n", reading.name,
                         verdict.passed() ? "silent: passes" : cell(verdict.summary()));
    if (verdict.failed() && verdict.failure.is<symptom::ToolReport>() &&
        verdict.failure.signature() != quoted.failure.signature())
      excerpts += fmt::format("\n{} said:\n\n{}", reading.name, tool_output(verdict));
  }
  return table + excerpts;
}

std::string elsewhere_section(const Finding& finding, const std::string& version, bool preloaded) {
  if (finding.elsewhere.empty())
    return finding.complete ? "No other MPI was at hand.\n" : "No other MPI has been tried.\n";
  std::string text = fmt::format("| MPI | The program |\n| --- | --- |\n| {} | {} |\n",
                                 cell(version), cell(finding.proof.estimate.shown.summary()));
  for (const Reading& other : finding.elsewhere)
    text += fmt::format("| {} | {} |\n", cell(other.name),
                        cell(first_lines(other.verdict.summary(), 1)));
  if (preloaded) text += "\nThe others ran without the preloads.\n";
  if (std::all_of(finding.elsewhere.begin(), finding.elsewhere.end(),
                  [](const Reading& r) { return r.verdict.failed(); }))
    text +=
        "\nIt fails on every MPI that was tried, so check the program against the standard "
        "first.\n";
  return text;
}

std::string place_section(const Finding& finding) {
  const Failure& failure = finding.best_located();
  if (failure.library_stack.empty() && failure.location.empty()) return "";
  std::string text = "\n## Where in the library\n\n";
  if (const auto& other = finding.access_elsewhere) {
    text += fmt::format("A build of {} with ASan stops the same case with `{}`.\n\n", other->name,
                        failure.signature());
  }
  if (!failure.location.empty()) text += fmt::format("At `{}`.\n\n", anonymous(failure.location));
  std::string stack;
  for (const std::string& frame : failure.library_stack) stack += frame + "\n";
  return stack.empty() ? text.substr(0, text.size() - 1)
                       : text + "The stack, innermost first:\n\n" + fenced(anonymous(stack));
}

std::string system_section(const Platform& platform) {
  std::string text = "\n## System\n\n| | |\n| --- | --- |\n";
  for (const auto& [heading, value] : system_facts(platform))
    text += fmt::format("| {} | {} |\n", heading, cell(value));
  return text;
}

std::string commands_section(const Recipe& recipe, const Needs& needs, const Platform& platform) {
  const TypedCommands commands = typed_commands(recipe, needs.suspects(), platform);
  std::string text = "\n## To reproduce\n\n" + fenced(commands.text, "sh");
  if (!commands.notes.empty()) text += "\n";
  for (const std::string& note : commands.notes) text += "- " + note + "\n";
  return text;
}

std::string settings_section(const Needs& needs) {
  std::string text = "\n## Settings\n\n";
  text += !needs.fails_by_default
              ? "Whether it fails with the library's default settings is not known.\n"
          : *needs.fails_by_default ? "It fails with the library's default settings.\n"
                                    : "With the library's default settings it passes.\n";
  if (needs.entries.empty()) return text;
  text += "\n| Setting | From | Without it |\n| --- | --- | --- |\n";
  for (const auto& [setting, is_needed] : needs.entries) {
    text += fmt::format("| `{}` | {} | {} |\n", cell(setting.name + "=" + setting.value),
                        name_of(setting.source),
                        !is_needed   ? "not known"
                        : *is_needed ? "passes: **needed**"
                                     : "still fails");
  }
  return text;
}

std::string workaround_section(const Workaround& workaround, const Needs& needs) {
  if (workaround.tried == 0) return "";
  if (workaround.env.empty())
    return fmt::format("\n## Workaround\n\nIt is cured by {}.\n", describe(workaround));
  std::string text =
      "\n## Workaround\n\nThe program passes with this setting. Check that a larger job does "
      "too.\n\n" +
      fenced("export " + describe(workaround), "sh");
  for (const auto& [setting, is_needed] : needs.entries) {
    // A line of a file gives way to the environment, unless the commands above spell it out.
    const bool is_spelt_out = !setting.is_from_file() || is_needed != false;
    const auto cure = workaround.env.find(setting.name);
    if (is_spelt_out && cure != workaround.env.end() && cure->second != setting.value) {
      text +=
          fmt::format("\nTo try it, take out the other value of `{}` from the commands above{}.\n",
                      setting.name, setting.is_from_file() ? "" : " or from run.sh");
    }
  }
  return text;
}

std::string stand_in_remark(const Failure& original, const Failure& shown) {
  if (likeness(original, shown) == Likeness::same) return "";
  return fmt::format(
      "At that size the failure was `{}`. Damage to memory shows differently on fewer ranks and "
      "under a tool, so the failure above stands in for that one.\n",
      original.signature());
}

std::string origin_section(const Finding& finding) {
  std::string text = fmt::format("\n## Origin\n\nmpirepro shrank this from {} and {}.\n",
                                 counted(finding.original.c.ranks, "rank"),
                                 counted(step_count(finding.original.c), "step"));
  if (!finding.complete)
    text +=
        "The work was cut short, so a smaller program may fail too, and checks may be missing "
        "above.\n";
  text += stand_in_remark(finding.original.verdict.failure, finding.headline());
  if (finding.given_up) {
    text += fmt::format(
        "The large case also fails with `{}`, in other launches. That failure was too rare on few "
        "ranks to be shrunk, and may or may not have the same cause.\n",
        finding.given_up->signature());
  }
  return text;
}

std::string actual_of(const Verdict& verdict) {
  return fenced(anonymous(includes(verdict.output, verdict.detail)
                              ? verdict.output
                              : verdict.detail + "\n" + verdict.output));
}

}  // namespace

std::string describe(const Workaround& workaround) {
  if (workaround.env.empty())
    return fmt::format("none of the {} tried", counted(workaround.tried, "setting"));
  std::string text;
  for (const auto& [name, value] : workaround.env)
    text += fmt::format(" {}={}", name, shell_quote(value));
  return trim(text);
}

std::string write_report(const Finding& finding, const Recipe& recipe, const Platform& platform) {
  const Proof& proof = finding.proof;
  const Verdict& evidence = best_evidence(proof, finding.readings);
  const Verdict& shown = proof.estimate.shown;
  const Blame blame = finding.blame(platform);
  const std::string& version = platform.traits.version;
  std::string text = fmt::format("# {}\n\nOn {} with {}, the program below fails in {} of {}.\n",
                                 evidence.failure.signature(), placement_of(recipe), version,
                                 proof.estimate.failures, counted(proof.estimate.trials, "launch"));
  if (blame.party != Party::library)
    text += fmt::format("\n**Blame: {}.** {}\n", name_of(blame.party), blame.explanation());
  if (const auto& known = finding.known) {
    text += fmt::format("\nIt matches a bug that mpirepro knows as `{}`{}.\n", known->name,
                        known->report.empty() ? "" : ", which is reported at " + known->report);
  }
  if (finding.needs_preloads()) {
    text += "\n**It passes without the preloaded libraries,** so the fault may well be theirs.\n";
  } else if (!recipe.preloads.empty()) {
    text += "\nThe ranks run with preloaded libraries, but it is not shown to need them.\n";
  }
  text += fmt::format(
      "\n## Expected and actual\n\nExpected: {}\n\nActual{}:\n\n{}",
      blame.party == Party::program
          ? "nothing in particular, since MPI does not define what such a program does."
          : "every call succeeds with the result that MPI defines, and the program exits 0.",
      evidence.rank < 0 ? "" : fmt::format(", on rank {}", evidence.rank),
      evidence.failure.is<symptom::ToolReport>() ? tool_output(evidence) : actual_of(evidence));
  text += fmt::format("\nThe program shows it as:\n\n{}",
                      fenced(anonymous(shown.output.empty() ? shown.detail : shown.output)));
  text += place_section(finding) + commands_section(recipe, finding.needs, platform) + "\n" +
          fenced(finding.source(platform), "c");
  text += settings_section(finding.needs) + system_section(platform);
  if (!finding.readings.empty())
    text += "\n## What the instruments said\n\n" + readings_section(finding, evidence);
  text += "\n## On other MPIs\n\n" + elsewhere_section(finding, version, !recipe.preloads.empty());
  return text + workaround_section(finding.workaround, finding.needs) + origin_section(finding);
}

std::string write_command_report(const ShrunkScale& shrunk, int original_ranks, const Needs& needs,
                                 const Recipe& recipe, const Platform& platform) {
  const Estimate& estimate = shrunk.estimate;
  return fmt::format("# {}\n\nOn {} with {}, the command below fails in {} of {}. {}\n",
                     cell(estimate.shown.failure.signature()), placement_of(recipe),
                     platform.traits.version, estimate.failures, counted(estimate.trials, "launch"),
                     blame_for_command.explanation()) +
         (recipe.needs_watching ? "\nThe program itself need not notice the failure. It was seen "
                                  "by `mpirepro watch`, "
                                  "which `run.sh` puts round the command.\n"
                                : "") +
         commands_section(recipe, needs, platform) + "\n## Actual\n\n" + actual_of(estimate.shown) +
         settings_section(needs) + system_section(platform) +
         fmt::format(
             "\n## Origin\n\nmpirepro shrank this from {}.{}\n", counted(original_ranks, "rank"),
             shrunk.stopped ? " The work was cut short, so a smaller run may fail too." : "") +
         stand_in_remark(shrunk.original.failure, estimate.shown.failure);
}

}  // namespace mpirepro
