#include "finding/report.h"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>
#include <regex>

#include "case/order.h"
#include "support/text.h"

namespace mpirepro {
namespace {

/// The value on the first line of a system file that begins with `key`.
std::string system_value(const char* file, std::string_view key) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(key))
      return trim(replace_all(line.substr(line.find_first_of(":=") + 1), "\"", ""));
  }
  return "unknown";
}

std::string how_installed(const Installation& mpi) {
  const std::string library = mpi.library.string();
  if (const Captured owner = capture({"dpkg-query", "-S", library});
      owner.status == 0 && !library.empty()) {
    return "Debian package " + capture({"dpkg-query", "-W", "-f=${Package} ${Version}",
                                        owner.output.substr(0, owner.output.find(": "))})
                                   .output;
  }
  if (const Captured owner = capture({"rpm", "-qf", library}); owner.status == 0)
    return "RPM package " + trim(owner.output);
  const fs::path prefix = mpi.wrapper.parent_path().parent_path();
  if (fs::exists(prefix / "conda-meta")) return "conda package";
  return fs::exists(prefix / ".spack") ? "Spack package" : "built from source, or by the site";
}

/// Without this machine's and user's names, and with paths cut to their last part.
std::string anonymous(std::string text) {
  constexpr std::size_t longest_line = 300;
  std::string clipped;
  for (const std::string& line : split(text, "\n")) clipped += line.substr(0, longest_line) + "\n";
  static const std::regex folders(R"((^|[\s(=:'"\[])/(?:[^\s/:]+/)+)");
  text = std::regex_replace(clipped, folders, "$1.../");
  utsname system = {};
  ::uname(&system);
  const std::string host = system.nodename;
  const passwd* account = ::getpwuid(::getuid());
  // "root" is also a word of MPI's, and names nobody.
  const std::string user = account != nullptr && ::getuid() != 0 ? account->pw_name : "";
  static const std::regex special(R"([^\w])");
  for (const auto& [name, stand_in] :
       {std::pair{host, "HOST"}, {host.substr(0, host.find('.')), "HOST"}, {user, "USER"}}) {
    if (!name.empty())
      text = std::regex_replace(
          text, std::regex("\\b" + std::regex_replace(name, special, "\\$&") + "\\b"), stand_in);
  }
  return trim(text);
}

std::string fenced(const std::string& text, const char* language = "") {
  std::string fence = "```";
  while (includes(text, fence)) fence += '`';
  return fmt::format("{0}{1}\n{2}\n{0}\n", fence, language, trim(text));
}

std::string cell(const std::string& text) {
  return replace_all(replace_all(anonymous(text), "|", "\\|"), "\n", " ");
}

std::string readings_section(const Finding& finding) {
  std::string table = "| Run with | Result |\n| --- | --- |\n";
  std::string excerpts;
  for (const Reading& reading : finding.readings) {
    const Verdict& verdict = reading.verdict;
    table += fmt::format("| {} | {} |\n", reading.name,
                         verdict.passed() ? "silent: passes" : cell(verdict.summary()));
    const FailureKind kind = verdict.signature.kind;
    if (verdict.failed() && (kind == FailureKind::asan || kind == FailureKind::valgrind)) {
      excerpts += fmt::format("\n{} said:\n\n{}", reading.name, fenced(anonymous(verdict.output)));
    }
  }
  return table + excerpts;
}

std::string elsewhere_section(const Finding& finding, const std::string& version, bool preloaded) {
  if (finding.elsewhere.empty()) return "No other MPI was at hand.\n";
  std::string text = fmt::format("| MPI | The program |\n| --- | --- |\n| {} | {} |\n",
                                 cell(version), cell(finding.proof.source.verdict.summary()));
  for (const auto& [name, verdict] : finding.elsewhere)
    text += fmt::format("| {} | {} |\n", cell(name), cell(first_lines(verdict.summary(), 1)));
  if (preloaded) text += "\nThe others ran without the preloads.\n";
  if (std::all_of(finding.elsewhere.begin(), finding.elsewhere.end(),
                  [](const Reading& r) { return r.verdict.failed(); }))
    text +=
        "\nIt fails on every MPI that was tried, so check the program against the standard "
        "first.\n";
  return text;
}

std::string system_section(Runner& runner) {
  const Installation& mpi = runner.mpi();
  utsname system = {};
  ::uname(&system);
  return fmt::format(
      "\n## System\n\n| | |\n| --- | --- |\n| MPI | {} |\n| Installed as | {} |\n| Compiler | {} "
      "|\n| OS | {}, {} {} |\n| CPU | {} ({}), {} |\n",
      cell(runner.traits().full_version), cell(how_installed(mpi)),
      cell(first_lines(capture({mpi.wrapper, "--version"}, mpi.wrapper_env).output, 1)),
      system_value("/etc/os-release", "PRETTY_NAME"), system.sysname, cell(system.release),
      system_value("/proc/cpuinfo", "model name"), system.machine, counted(usable_cores(), "core"));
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

std::string write_report(const Finding& finding, const Recipe& recipe, Runner& runner) {
  const Proof& proof = finding.proof;
  const Verdict& verdict = proof.source.verdict;
  const auto [culprit, reason] = blame(proof.source.c);
  std::string text =
      fmt::format("# {}\n\nOn {} with {}, the program below fails in {} of {}.\n",
                  verdict.signature.text(), placement_of(recipe), runner.traits().version,
                  proof.failures, counted(proof.trials, "launch"));
  if (culprit != "library") text += fmt::format("\n**Blame: {}.** {}\n", culprit, reason);
  if (!recipe.preloads.empty())
    text +=
        "\nThe ranks run with preloaded libraries. The table below shows whether the failure needs "
        "them.\n";
  text += fmt::format(
      "\n## Expected and actual\n\nExpected: every call succeeds with the result that MPI defines, "
      "and the program exits 0.\n\nActual{}:\n\n{}",
      verdict.rank < 0 ? "" : fmt::format(", on rank {}", verdict.rank), actual_of(verdict));
  text += fmt::format("\nThe program shows it as:\n\n{}",
                      fenced(anonymous(proof.verdict.output.empty() ? proof.verdict.detail
                                                                    : proof.verdict.output)));
  text += fmt::format("\n## To reproduce\n\n{}\n{}",
                      fenced(anonymous(short_commands(recipe, runner.mpi())), "sh"),
                      fenced(proof.program.source, "c"));
  text += system_section(runner);
  if (!finding.readings.empty())
    text += "\n## What the instruments said\n\n" + readings_section(finding);
  text += "\n## On other MPIs\n\n" +
          elsewhere_section(finding, runner.traits().version, !recipe.preloads.empty());
  if (!finding.workaround.env.empty()) {
    text +=
        "\n## Workaround\n\nThe program passes with this setting. Check that a larger job does "
        "too.\n\n" +
        fenced("export " + describe(finding.workaround), "sh");
  } else if (finding.workaround.tried > 0) {
    text += fmt::format("\n## Workaround\n\nThe program passes with {}.\n",
                        describe(finding.workaround));
  }
  text += fmt::format("\n## Origin\n\nmpirepro shrank this from {} and {}.\n",
                      counted(finding.original.c.ranks, "rank"),
                      counted(step_count(finding.original.c), "step"));
  if (!finding.complete)
    text +=
        "The work was cut short, so a smaller program may fail too, and checks may be missing "
        "above.\n";
  const Signature& original = finding.original.verdict.signature;
  if (original != verdict.signature) {
    text += fmt::format(
        "At that size the failure was `{}`. Memory corruption changes its symptom as it shrinks, "
        "so the failure above stands in for that one.\n",
        original.text());
  }
  if (finding.given_up) {
    text += fmt::format(
        "The large case also fails with `{}`, in other launches. That failure was too rare on few "
        "ranks to be shrunk, and may or may not have the same cause.\n",
        finding.given_up->text());
  }
  return text;
}

std::string write_command_report(const ShrunkSetting& shrunk, int original_ranks,
                                 const Recipe& recipe, Runner& runner) {
  return fmt::format(
      "# {}\n\nOn {} with {}, the command below fails in {} of {}. It may be the program's fault "
      "or the library's; "
      "`mpirepro watch` can often tell.\n\n## To reproduce\n\n{}\n## Actual\n\n{}{}\n## "
      "Origin\n\nmpirepro shrank this from {}.{}\n",
      cell(shrunk.verdict.signature.text()), placement_of(recipe), runner.traits().version,
      shrunk.failures, counted(shrunk.trials, "launch"),
      fenced(anonymous(short_commands(recipe, runner.mpi())), "sh"), actual_of(shrunk.verdict),
      system_section(runner), counted(original_ranks, "rank"),
      shrunk.stopped ? " The work was cut short, so a smaller run may fail too." : "");
}

}  // namespace mpirepro
