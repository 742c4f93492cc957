#include "doctor/checkup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "case/text.h"
#include "exec/slurm_plugin.h"
#include "mpi/cache.h"
#include "support/text.h"

namespace mpirepro {

using enum Check::State;

std::string_view name_of(Check::State state) {
  return state == ok ? "ok" : state == missing ? "missing" : "broken";
}

void Checkup::add(const std::string& name, Check::State state, const std::string& detail,
                  const std::string& fix) {
  is_broken_ = is_broken_ || state == broken;
  on_check_({name, state, detail, state == ok ? "" : fix});
}

bool Checkup::check_run(const std::string& name, Runner& runner, int ranks, Under under,
                        const std::string& detail, const std::string& fix) {
  Case c = parse_case(fmt::format("mpir {}\nranks {}\nallreduce world\n", case_format, ranks));
  c.instruments.under = under;
  const Verdict verdict = runner.run(runner.placed(c), {});
  add(name, verdict.passed() ? ok : broken,
      verdict.passed() ? detail : trim(verdict.summary() + "\n" + verdict.output), fix);
  return verdict.passed();
}

void Checkup::check_tool(const std::string& name, const Arguments& command,
                         const std::string& fix) {
  if (!find_program(command[0])) return add(name, missing, command[0] + " is not on PATH", fix);
  const Captured said = capture(command, {}, 20);
  add(name, said.status == 0 ? ok : broken, first_lines(said.output, 1), fix);
}

void Checkup::check_mpi(const std::string& name, const std::function<Runner()>& make_runner) {
  try {
    Runner runner = make_runner();
    const Site site = runner.site();
    const int ranks = std::max(2, static_cast<int>(site.allocation().nodes.size()));
    const Installation& mpi = runner.mpi();
    const std::string version = runner.traits().version;
    const Arguments command = site.portable_command(ranks, site.spread(ranks));
    const std::string fix =
        site.kind() == Site::Kind::slurm
            ? "no plugin of srun --mpi=list may suit this MPI; use --launcher 'mpiexec -n "
              "{ranks}', "
              "or for Intel MPI set I_MPI_PMI_LIBRARY to Slurm's libpmi2.so"
        : site.is_remote()
            ? "check that the command of --launcher starts this MPI's jobs"
            : "name this MPI's own launcher with --mpiexec, and check its settings in your "
              "environment";
    if (!check_run(version, runner, ranks, Under::nothing,
                   fmt::format("--mpi {}, launched by {}", mpi.wrapper.string(),
                               command.empty() ? mpi.launcher.string()
                                               : fmt::format("{}", fmt::join(command, " "))),
                   fix))
      return;
    // Two ranks, because some libraries fail under ASan only when ranks connect.
    check_run(version + " under ASan", runner, 2, Under::asan, "runs",
              "use a compiler that has its ASan runtime (libasan on RHEL, libclang-rt-dev for "
              "Debian's clang); if ASan stops the library, use an MPI from build-mpi; only --under "
              "asan needs it");
    if (find_program("valgrind"))
      check_run(version + " under valgrind", runner, 1, Under::valgrind, "runs",
                "install a newer valgrind, and the C library's debug symbols (libc6-dbg, "
                "glibc-debuginfo)");
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    add(name, broken, error.what(),
        "install an MPI with its development files, or load its module, or give its prefix or "
        "compiler wrapper with --mpi");
  }
}

/// Whether each node of the allocation sees the folder, or with `writes` one that has just been
/// made in it.
void Checkup::check_visibility(const Site& site, const std::string& name, const fs::path& folder,
                               bool writes, const std::string& fix) {
  std::optional<ScratchFolder> token;
  try {
    if (writes) make_folder(folder);
    if (writes) token.emplace(folder);
  } catch (const std::exception& error) {
    return add(name, broken, error.what(), fix);
  }
  const auto& nodes = site.allocation().nodes;
  const Captured said =
      capture({"srun", "--overlap", "--mpi=none", "--ntasks-per-node=1", "--cpus-per-task=1",
               fmt::format("--nodes={}", nodes.size()), fmt::format("--ntasks={}", nodes.size()),
               "sh", "-c", R"(test -d "$0" && echo "seen by $SLURMD_NODENAME.")",
               token ? token->path() : folder});
  Arguments blind;
  for (const Allocation::Node& node : nodes) {
    if (!includes(said.output, "seen by " + node.name + ".")) blind.push_back(node.name);
  }
  add(name, blind.empty() ? ok : broken,
      blind.empty() ? fmt::format("every node sees {}", folder.string())
                    : fmt::format("{} cannot see {}", fmt::join(blind, ", "), folder.string()),
      fix);
}

void Checkup::check_allocation(const Site& site, const fs::path& work_folder) {
  if (site.allocation().nodes.empty()) return;
  add("allocation", ok,
      fmt::format("{}, {}", counted(std::ssize(site.allocation().nodes), "node"),
                  counted(site.allocation().cpus, "CPU")));
  if (const int each = site.allocation().cpus_per_task; each > 1) {
    add("CPUs a task", ok,
        fmt::format("{}; your own program keeps them where they fit, and mpirepro's jobs take 1",
                    each));
  }
  check_visibility(site, "work folder", work_folder, true,
                   "work on a shared filesystem, or name a folder there with --work");
  check_visibility(site, "cache", cache_folder(), true,
                   "name a folder on a shared filesystem with MPIREPRO_CACHE");
  check_visibility(site, "installation", installed_file(""), false,
                   "install mpirepro on a shared filesystem");
}

void Checkup::check_slurm() {
  if (!find_program("srun"))
    return add("Slurm", missing, "srun is not on PATH",
               "none is needed to run on this machine alone");
  const Captured cluster = fs::exists(environment_value("SLURM_CONF")) ||
                                   fs::exists("/etc/slurm/slurm.conf") ||
                                   fs::exists("/run/slurm/conf")
                               ? capture({"sinfo", "--noheader", "--format=%D nodes in %R"}, {}, 10)
                               : Captured{1, "srun is installed, but no cluster is configured"};
  const std::string plugin = cluster.status == 0 ? plugin_of_site() : "";
  add("Slurm", cluster.status == 0 ? ok : missing,
      trim(first_lines(cluster.output, 1)) +
          (plugin.empty() ? "" : "; the site's MPI plugin is " + plugin),
      "none is needed to run on this machine alone; on a cluster, check SLURM_CONF");
}

void Checkup::check_tools(bool has_fuzzer) {
  check_tool("C compiler", {"cc", "--version"},
             "load a compiler's module, or install gcc (apt-get, dnf, or conda's c-compiler)");
  if (find_program("clang")) check_tool("clang", {"clang", "--version"}, "reinstall clang");
  check_tool(
      "valgrind", {"valgrind", "--version"},
      "load its module, or install it with apt-get, dnf or conda; only --under valgrind needs it");
  add("libFuzzer", has_fuzzer ? ok : missing, has_fuzzer ? "built in" : "not in this build",
      "install clang with its runtime (apt-get's libclang-rt-dev, or conda's compiler-rt), then "
      "build again; only fuzz needs it");
  check_slurm();
}

}  // namespace mpirepro
