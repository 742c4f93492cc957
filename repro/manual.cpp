#include "manual.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/text.h"
#include "workloads/workloads.h"

namespace mpirepro::cli {
namespace {

std::vector<const CLI::App*> commands_of(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App*) { return true; });
}

std::string roff(const std::string& text) {
  return "\\&" +
         replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "\n", "\n\\&");
}

std::vector<std::string> flags_of(const CLI::Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

std::string option_entries(const CLI::App& command) {
  std::string text;
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    const std::string type = option->get_type_name();
    const std::string fallback = option->get_default_str();
    text += fmt::format(
        ".TP\n\\fB{}\\fR {}\n{}{}\n",
        roff(option->nonpositional() ? fmt::format("{}", fmt::join(flags_of(*option), ", "))
                                     : option->get_name()),
        option->nonpositional() && option->get_expected_min() > 0 ? type.substr(0, type.find(':'))
                                                                  : "",
        roff(option->get_description()), fallback.empty() ? "" : " (default: " + fallback + ")");
  }
  return text;
}

/// The words that may follow a command or an option, where they are few.
std::vector<std::pair<std::string, std::string>> choices() {
  std::string names;
  for (const Workload& workload : workloads()) names += fmt::format("{} ", workload.name);
  return {{"new", trim(names)},
          {"--mpi", "openmpi mpich"},
          {"--under", "asan valgrind nothing"},
          {"--launcher", "local slurm"}};
}

std::string bash_script(const CLI::App& app) {
  std::string names;
  std::string options;
  std::string values;
  for (const CLI::App* command : commands_of(app)) {
    names += command->get_name() + " ";
    std::string flags;
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& flag : flags_of(*option)) flags += flag + " ";
    }
    options += fmt::format("      {}) words='{}' ;;\n", command->get_name(), trim(flags));
  }
  for (const auto& [before, words] : choices())
    values += fmt::format("      {}) words='{}' ;;\n", before, words);
  return fmt::format(R"sh(_mpirepro() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  if [ "$COMP_CWORD" = 1 ]; then
    words='{}--help --version'
  elif [[ $current == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  else
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _mpirepro mpirepro
)sh",
                     names, options, values);
}

std::string fish_script(const CLI::App& app) {
  std::string text;
  for (const CLI::App* command : commands_of(app)) {
    text += fmt::format("complete -c mpirepro -n __fish_use_subcommand -f -a {} -d {}\n",
                        command->get_name(), shell_quote(command->get_description()));
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) {
        text +=
            fmt::format("complete -c mpirepro -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n",
                        command->get_name(), name, option->get_expected_min() > 0 ? " -r" : "",
                        shell_quote(option->get_description()));
      }
    }
  }
  return text;
}

}  // namespace

std::string man_page(const CLI::App& app) {
  std::string text = fmt::format(R"(.TH MPIREPRO 1 "" "mpirepro {}"
.SH NAME
mpirepro \- shrink a large MPI failure to a small C program
.SH SYNOPSIS
.B mpirepro
.I COMMAND
[options]
.SH DESCRIPTION
mpirepro runs, watches, fuzzes and shrinks MPI programs.
To go from a failing program to a small C program in one command, use
.BR "mpirepro watch \-\-shrink" .
Results go to standard output, and progress to standard error.
{}.SH COMMANDS
)",
                                 MPIREPRO_VERSION, option_entries(app));
  for (const CLI::App* command : commands_of(app)) {
    text += fmt::format(".SS {}\n{}.\n{}.PP\n.nf\n{}\n.fi\n", command->get_name(),
                        roff(command->get_description()), option_entries(*command),
                        roff(command->get_footer()));
  }
  return text + fmt::format(
                    ".SH NOTES\n.nf\n{}\n.fi\n.SH \"SEE ALSO\"\nThe manual, in share/doc/mpirepro "
                    "beside this installation's bin.\n",
                    roff(app.get_footer()));
}

std::string completion_script(const CLI::App& app, const std::string& shell) {
  if (shell == "fish") return fish_script(app);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") + bash_script(app);
}

}  // namespace mpirepro::cli
