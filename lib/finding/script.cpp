#include "finding/script.h"

#include <fmt/core.h>

#include "emit/emit.h"
#include "launch/site.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr const char* local_files = R"(export TMPDIR="$work"
# Open MPI leaves a window's file behind when a rank dies, unless it is in the work folder.
export OMPI_MCA_osc_rdma_backing_directory="${OMPI_MCA_osc_rdma_backing_directory:-$work}"
export OMPI_MCA_osc_sm_backing_directory="${OMPI_MCA_osc_sm_backing_directory:-$work}"
)";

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
  return fmt::format(
      R"(set -- -o "$work/repro" "$(dirname "$0")/repro.c"{}
if [ -n "${{MPICC:-}}" ]; then set -- "$MPICC" "$@"; else set --{} "$@"{}; fi
"$@" || cannot 'repro.c does not compile'
)",
      quoted(recipe.setup.cflags),
      (mpi.wrapper_env.empty() ? "" : " env" + quoted(assignments(mpi.wrapper_env))) +
          quoted({mpi.wrapper}),
      quoted(mpi.link_flags));
}

std::string program_words(const Recipe& recipe) {
  if (recipe.command.empty()) return R"( "$work/repro")";
  if (recipe.fails_with.empty()) return quoted(recipe.command);
  return fmt::format(R"({} >"$work/output" 2>&1
status=$?
cat "$work/output"
! grep -aqP -e {} "$work/output" && exit "$status")",
                     quoted(recipe.command), shell_quote(recipe.fails_with));
}

}  // namespace

std::string placement_of(const Recipe& recipe) {
  const int nodes = nodes_for(recipe.ranks, recipe.ranks_per_node);
  return counted(recipe.ranks, "rank") + (nodes == 1 ? "" : fmt::format(" across {} nodes", nodes));
}

std::string run_script(const Recipe& recipe, const Installation& mpi) {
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
  std::string defaults;
  Variables launcher = launcher_defaults();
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
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

{building}{preloads}{tool_setup}
{defaults}{local}{launcher}"$@"{env}{tool}{program}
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
      fmt::arg("launcher", launcher_lines(recipe, mpi)),
      // Other nodes must see the program, and keep their own temporary files.
      fmt::arg("shared", recipe.launcher.empty()
                             ? ""
                             : R"sh( "$(cd "$(dirname "$0")" && pwd)/run.XXXXXX")sh"),
      fmt::arg("local", recipe.launcher.empty() ? local_files : ""),
      fmt::arg("env", recipe.setup.env.empty() && preloads.empty()
                          ? ""
                          : " env" + quoted(assignments(recipe.setup.env)) +
                                (preloads.empty() ? "" : " LD_PRELOAD=\"$preloads\"")),
      fmt::arg("tool", tool));
}

std::string short_commands(const Recipe& recipe, const Installation& mpi) {
  Variables env = recipe.setup.env;
  std::string preloads;
  for (const std::string& preload : recipe.preloads)
    preloads += ":./" + fs::path(preload).filename().string();
  if (recipe.setup.malloc_checks && !checking_allocator().empty())
    preloads += ":" + checking_allocator();
  if (!preloads.empty()) env["LD_PRELOAD"] = preloads.substr(1);
  const std::string building = fmt::format(
      "{} -o repro repro.c{}\n", mpi.wrapper.filename().string(), quoted(recipe.setup.cflags));
  return fmt::format("{}{}{}{}{}", recipe.command.empty() ? building : "",
                     trim(quoted(recipe.launcher.empty() ? Arguments{mpi.launcher.filename(), "-n",
                                                                     std::to_string(recipe.ranks)}
                                                         : recipe.launcher)),
                     env.empty() ? "" : " env" + quoted(assignments(env)),
                     recipe.setup.valgrind ? quoted(valgrind_command()) : "",
                     recipe.command.empty() ? " ./repro" : quoted(recipe.command));
}

}  // namespace mpirepro
