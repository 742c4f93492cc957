#include "finding/script.h"

#include <fmt/format.h>

#include "emit/emit.h"
#include "launch/site.h"
#include "support/text.h"

namespace mpirepro {
namespace {

/// A rank that dies leaves its files behind, unless they are in the work folder.
std::string local_files(const Recipe& recipe) {
  if (!recipe.launcher.empty()) return "";  // other nodes keep their own temporary files
  // A user's program may look for files of its own in TMPDIR.
  std::string lines = recipe.command.empty() ? "export TMPDIR=\"$work\"\n" : "";
  for (const Family* family : families()) {
    Arguments names = family->window_folder_variables;
    if (!recipe.command.empty()) {
      names.insert(names.end(), family->session_folder_variables.begin(),
                   family->session_folder_variables.end());
    }
    for (const std::string& name : names)
      lines += fmt::format("export {0}=\"${{{0}:-$work}}\"\n", name);
  }
  return lines;
}

std::string file_lines(const Recipe& recipe) {
  std::string lines;
  for (const auto& [name, value] : recipe.file_lines) {
    if (is_variable_name(name))
      lines += fmt::format("[ -n \"${{{0}+set}}\" ] || export {0}={1}\n", name, shell_quote(value));
  }
  return lines.empty() ? lines
                       : "# From the library's files of settings, where it was found.\n" + lines;
}

std::string quoted(const Arguments& words) { return words.empty() ? "" : " " + shell_words(words); }

Arguments assignments(const Variables& env) {
  Arguments words;
  for (const auto& [name, value] : env) words.push_back(fmt::format("{}={}", name, value));
  return words;
}

std::string preload_lines(const Recipe& recipe) {
  std::string lines;
  if (!recipe.preloads.empty()) {
    // Through links, because LD_PRELOAD cannot hold a space or a colon.
    lines = fmt::format(R"(if [ -z "${{NO_PRELOADS:-}}" ]; then
  set --{}
  for library; do
    case $library in */*) ;; *) preloads="$preloads $library" && continue ;; esac
    [ -f "$library" ] || cannot "$library is missing"
    link=$(mktemp -u "$work/XXXXXX") && ln -s "$library" "$link" && preloads="$preloads $link"
  done
fi
)",
                        quoted(recipe.preloads));
  }
  if (recipe.setup.malloc_checks && !checking_allocator().empty())
    lines += fmt::format("preloads=\"$preloads {}\"\n", checking_allocator());
  return lines.empty() ? lines : "preloads=\n" + lines;
}

/// Only for the local launcher that the finding was made with. Another may wait in a queue.
constexpr std::string_view last_limit_lines =
    R"sh(# Open MPI's launcher can hang after a rank has failed, and then ignores its own time limit.
with_last_limit() {
  timeout --foreground --preserve-status -s KILL $((MPIEXEC_TIMEOUT + 5)) "$@"
  ending=$?
  return $((ending == 137 ? 1 : ending))
}
case ${MPIEXEC:+other}$MPIEXEC_TIMEOUT in
  *[!0-9]* | 0*) ;;
  *) ! timeout --foreground --preserve-status 10 true 2>/dev/null || set -- with_last_limit "$@" ;;
esac
)sh";

/// Sets the arguments to the launcher's words.
std::string launcher_lines(const Recipe& recipe, const Installation& mpi) {
  const int nodes = nodes_for(recipe.ranks, recipe.ranks_per_node);
  std::string lines = fmt::format(R"(if [ -n "${{MPIEXEC:-}}" ]; then
  # shellcheck disable=SC2086 # it may hold options
  set -- $MPIEXEC -n {}
)",
                                  recipe.ranks);
  if (recipe.launcher.empty() || recipe.launcher[0] == "srun") {
    if (!recipe.launcher.empty()) {
      lines += fmt::format("elif [ -n \"${{SLURM_JOB_ID:-}}\" ]; then\n  set -- srun --time={}{}\n",
                           recipe.seconds / 60 + 1,
                           quoted({recipe.launcher.begin() + 1, recipe.launcher.end()}));
    }
    lines += fmt::format("else\n  set -- {} -n {}\nfi\n", shell_quote(mpi.launcher.string()),
                         recipe.ranks);
  } else {
    lines += fmt::format("else\n  set --{}\nfi\n", quoted(recipe.launcher));
  }
  lines += "command -v \"$1\" >/dev/null || cannot \"$1 is missing\"\n";
  if (recipe.launcher.empty()) lines += last_limit_lines;
  if (nodes == 1) return lines;
  // On fewer nodes the program would pass, and prove nothing.
  return lines + fmt::format(R"sh(# shellcheck disable=SC2016 # each rank expands it
nodes=$("$@" sh -c 'echo "${{SLURMD_NODENAME:-$(uname -n)}}"' </dev/null | sort -u | wc -l)
[ "$nodes" -ge {0} ] || cannot "the failure needs {0} nodes; run this in an allocation that has them"
)sh",
                             nodes);
}

std::string building_lines(const Recipe& recipe, const Installation& mpi) {
  if (!recipe.command.empty())
    return fmt::format("cd {} || cannot 'the folder that it ran in is gone'\n",
                       shell_quote(recipe.folder.string()));
  const Variables env = mpi.building_env();
  return fmt::format(
      R"(set -- -o "$work/repro" "$(dirname "$0")/repro.c"{}
if [ -n "${{MPICC:-}}" ]; then set -- "$MPICC" "$@"; else set --{} "$@"{}; fi
"$@" || cannot 'repro.c does not compile'
)",
      quoted(recipe.setup.cflags),
      (env.empty() ? "" : " env" + quoted(assignments(env))) + quoted({mpi.wrapper}),
      quoted(mpi.link_flags));
}

/// Puts a shell round each rank that sends its stderr to a file. Hydra and Open MPI's launcher drop
/// what they have not yet passed on when a rank aborts, which is often all that it said. Its stdout
/// stays with the launcher, because in a file the C library would buffer that, and lose it too.
constexpr std::string_view last_words_lines =
    R"sh(# A launcher can lose the last words of a rank that aborts, so stderr goes through files.
# shellcheck disable=SC2016 # each rank expands it
set -- "$@" sh -c 'file=$(mktemp "$0/stderr.XXXXXX" 2>/dev/null) && exec 2>>"$file"; exec "$@"' "$work"
)sh";

std::string program_words(const Recipe& recipe) {
  if (recipe.command.empty()) return R"( "$work/repro")";
  std::string words = quoted(recipe.command) +
                      (recipe.input.empty() ? "" : " <" + shell_quote(recipe.input.string()));
  if (recipe.fails_with.empty()) return words;
  return fmt::format(R"({} >"$work/output" 2>&1
status=$?
cat "$work/output"
! grep -aqP -s -e {} "$work"/output "$work"/stderr.* && exit "$status")",
                     words, shell_quote(recipe.fails_with));
}

Arguments watch_words(const Recipe& recipe, const Installation& mpi) {
  Arguments words = {"mpirepro",  "watch",   "--mpi",
                     mpi.wrapper, "--ranks", std::to_string(recipe.ranks)};
  if (recipe.ranks_per_node > 0)
    words.insert(words.end(), {"--ranks-per-node", std::to_string(recipe.ranks_per_node)});
  for (const std::string& setting : assignments(recipe.setup.env))
    words.insert(words.end(), {"--env", setting});
  std::string searched;  // the loader finds a bare name itself, whereas --preload takes a path
  for (const std::string& preload : recipe.preloads) {
    if (includes(preload, "/")) {
      words.insert(words.end(), {"--preload", preload});
    } else {
      searched += (searched.empty() ? "" : ":") + preload;
    }
  }
  if (!searched.empty())
    words.insert(words.end(), {"--env", fmt::format("{}={}", preload_variable, searched)});
  return words;
}

std::string watch_script(const Recipe& recipe, const Installation& mpi) {
  return fmt::format(
      R"sh(#!/bin/sh
# Runs the command on {placement} under mpirepro watch, since the program itself need not notice
# the failure. Exits 0 if the run is clean, and {cannot} if it could not be run.
set -u
cannot() {{
  echo "run.sh: $1" >&2
  exit {cannot}
}}
command -v mpirepro >/dev/null || cannot 'mpirepro is not on PATH'
work=$(mktemp -d "$(cd "$(dirname "$0")" && pwd)/run.XXXXXX") || cannot 'no temporary folder'
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

{moving}{defaults}{watch} --out "$work" --{program}
status=$?
[ "$status" -le 1 ] || cannot 'the run was inconclusive'
exit "$status"
)sh",
      fmt::arg("placement", placement_of(recipe)), fmt::arg("cannot", wrong_size_status),
      fmt::arg("moving", building_lines(recipe, mpi)), fmt::arg("defaults", file_lines(recipe)),
      fmt::arg("watch", shell_words(watch_words(recipe, mpi))),
      fmt::arg("program", program_words(recipe)));
}

}  // namespace

std::string run_script(const Recipe& recipe, const Installation& mpi) {
  if (recipe.needs_watching) return watch_script(recipe, mpi);
  const std::string preloads = preload_lines(recipe);
  std::string tool;
  std::string tool_setup;
  if (recipe.setup.valgrind) {
    tool = quoted(valgrind_command()) + " --suppressions=\"$work/supp\"";
    tool_setup = fmt::format(
        "command -v valgrind >/dev/null || cannot 'valgrind is missing'\ncat >\"$work/supp\" "
        "<<'END'\n{}END\n",
        read_file(valgrind_suppressions()));
  }
  std::string defaults = file_lines(recipe);
  Variables launcher = launcher_defaults();
  launcher.merge(mpi.program_env());
  for (const Family* family : families()) launcher.merge(Variables(family->crowding_settings));
  launcher["MPIEXEC_TIMEOUT"] = std::to_string(recipe.seconds);
  for (const auto& [name, value] : launcher)
    defaults += fmt::format("export {0}=\"${{{0}:-{1}}}\"\n", name, value);
  return fmt::format(
      R"(#!/bin/sh
# {purpose}
# Exits 0 if the program passes, and {cannot} if it could not be run.
set -u
cannot() {{
  echo "run.sh: $1" >&2
  exit {cannot}
}}
work=$(mktemp -d{shared}) || cannot 'no temporary folder'
trap 'cat "$work"/stderr.* >&2 2>/dev/null; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

{building}{preloads}{tool_setup}
{defaults}{local}{launcher}{last_words}"$@"{env}{tool}{program}
)",
      fmt::arg(
          "purpose",
          recipe.command.empty()
              ? fmt::format(
                    "Compiles repro.c and runs it on {}. MPICC and MPIEXEC choose another MPI.",
                    placement_of(recipe))
              : fmt::format("Runs the command on {}. MPIEXEC chooses another launcher.",
                            placement_of(recipe))),
      fmt::arg("cannot", wrong_size_status), fmt::arg("building", building_lines(recipe, mpi)),
      fmt::arg("program", program_words(recipe)), fmt::arg("preloads", preloads),
      fmt::arg("tool_setup", tool_setup), fmt::arg("defaults", defaults),
      fmt::arg("launcher", launcher_lines(recipe, mpi)), fmt::arg("last_words", last_words_lines),
      // Other nodes must see the program.
      fmt::arg("shared", recipe.launcher.empty()
                             ? ""
                             : R"sh( "$(cd "$(dirname "$0")" && pwd)/run.XXXXXX")sh"),
      fmt::arg("local", local_files(recipe)),
      fmt::arg("env", recipe.setup.env.empty() && preloads.empty()
                          ? ""
                          : " env" + quoted(assignments(recipe.setup.env)) +
                                (preloads.empty() ? "" : " LD_PRELOAD=\"$preloads\"")),
      fmt::arg("tool", tool));
}

}  // namespace mpirepro
