// mpirepro doctor
#include <fmt/format.h>

#include "case/text.h"
#include "cli.h"
#include "fuzz/engine.h"
#include "mpi/cache.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

class Checkup {
 public:
  explicit Checkup(bool quiet) : quiet_(quiet) {}

  /// `state` is ok, missing or broken.
  void add(const std::string& name, std::string_view state, const std::string& detail,
           const std::string& fix = "") {
    checks.push_back(
        {{"name", name}, {"state", state}, {"detail", detail}, {"fix", state == "ok" ? "" : fix}});
    broken = broken || state == "broken";
    if (quiet_) return;
    fmt::print("{:<8} {}: {}\n", state, name, detail);
    if (state != "ok") fmt::print("{:<8} fix: {}\n", "", fix);
    (void)std::fflush(stdout);
  }

  void add_run(const std::string& name, Runner& runner, int ranks, Under under,
               const std::string& detail, const std::string& fix) {
    Case c = parse_case(fmt::format("mpir {}\nranks {}\nallreduce world\n", case_format, ranks));
    c.instruments.under = under;
    const Verdict verdict = runner.run(runner.placed(c));
    add(name, verdict.passed() ? "ok" : "broken",
        verdict.passed() ? detail : trim(describe(c, verdict)), fix);
  }

  void add_tool(const std::string& name, const Arguments& command, const std::string& fix) {
    const auto path = find_program(command[0]);
    if (!path) return add(name, "missing", command[0] + " is not on PATH", fix);
    const Captured said = capture(command, {}, 20);
    add(name, said.status == 0 ? "ok" : "broken", first_lines(said.output, 1), fix);
  }

  void add_mpi(LaunchOptions options, const std::string& choice) {
    try {
      options.mpis = {choice};
      options.timeout = 120;
      options.jobs = 1;
      Runner runner = options.runner();
      const Site& site = runner.settings().site;
      const int ranks = std::max(2, static_cast<int>(site.allocation().nodes.size()));
      const Installation& mpi = runner.mpi();
      const std::string name = runner.traits().version;
      const Arguments command =
          site.portable_command(ranks, site.spread(ranks), runner.traits().is_open_mpi());
      add_run(name, runner, ranks, Under::nothing,
              fmt::format("--mpi {}, launched by {}", mpi.wrapper.string(),
                          command.empty() ? mpi.launcher.string()
                                          : fmt::format("{}", fmt::join(command, " "))),
              site.kind() == Site::Kind::slurm
                  ? "see srun --mpi=list, and name this MPI's plugin with "
                    "--launcher-args=--mpi=NAME; or use --launcher 'mpiexec -n {ranks}'"
              : site.is_remote() ? "check that the command of --launcher starts this MPI's jobs"
                                 : "name this MPI's own launcher with --mpiexec, and check its "
                                   "settings in your environment");
      if (checks.back()["state"] != "ok") return;
      add_run(name + " under ASan", runner, 1, Under::asan, "runs",
              "install the compiler's ASan runtime (apt-get install gcc, or libclang-rt-dev for "
              "clang)");
      if (find_program("valgrind"))
        add_run(name + " under valgrind", runner, 1, Under::valgrind, "runs",
                "install a newer valgrind, and libc6-dbg");
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      add(choice.empty() ? "MPI" : choice, "broken", error.what(),
          "install an MPI with its development files, or load its module, or give its prefix with "
          "--mpi");
    }
  }

  /// Whether each node of the allocation sees a file that has just been written there.
  void add_visibility(const Site& site, const std::string& name, const fs::path& folder,
                      bool writes, const std::string& fix) {
    std::optional<ScratchFolder> token;
    try {
      if (writes) make_folder(folder);
      if (writes) token.emplace(folder);
    } catch (const std::exception& error) {
      return add(name, "broken", error.what(), fix);
    }
    const auto& nodes = site.allocation().nodes;
    const Captured said =
        capture({"srun", "--overlap", "--mpi=none", "--ntasks-per-node=1",
                 fmt::format("--nodes={}", nodes.size()), fmt::format("--ntasks={}", nodes.size()),
                 "sh", "-c", R"(test -d "$0" && echo "seen by $SLURMD_NODENAME.")",
                 token ? token->path() : folder});
    Arguments blind;
    for (const Allocation::Node& node : nodes) {
      if (!includes(said.output, "seen by " + node.name + ".")) blind.push_back(node.name);
    }
    add(name, blind.empty() ? "ok" : "broken",
        blind.empty() ? fmt::format("every node sees {}", folder.string())
                      : fmt::format("{} cannot see {}", fmt::join(blind, ", "), folder.string()),
        fix);
  }

  void add_allocation(const LaunchOptions& options) {
    const Site site = options.site();
    if (site.allocation().nodes.empty()) return;
    add("allocation", "ok",
        fmt::format("{}, {}", counted(std::ssize(site.allocation().nodes), "node"),
                    counted(site.allocation().cpus, "CPU")));
    add_visibility(site, "work folder",
                   options.work.empty() ? fs::current_path() : fs::absolute(options.work), true,
                   "work on a shared filesystem, or name a folder there with --work");
    add_visibility(site, "cache", cache_folder(), true,
                   "name a folder on a shared filesystem with MPIREPRO_CACHE");
    add_visibility(site, "installation", installed_file(""), false,
                   "install mpirepro on a shared filesystem");
  }

  void add_slurm() {
    if (!find_program("srun"))
      return add("Slurm", "missing", "srun is not on PATH",
                 "none is needed to run on this machine alone");
    const Captured cluster =
        fs::exists(environment_value("SLURM_CONF")) || fs::exists("/etc/slurm/slurm.conf") ||
                fs::exists("/run/slurm/conf")
            ? capture({"sinfo", "--noheader", "--format=%D nodes in %R"}, {}, 10)
            : Captured{1, "srun is installed, but no cluster is configured"};
    add("Slurm", cluster.status == 0 ? "ok" : "missing", first_lines(cluster.output, 1),
        "none is needed to run on this machine alone; on a cluster, check SLURM_CONF");
  }

  Json checks = Json::array();
  bool broken = false;

 private:
  bool quiet_;
};

}  // namespace

Action define_doctor(CLI::App& command) {
  const auto options = std::make_shared<LaunchOptions>();
  options->add_mpi_to(command, true);
  return [&command, options] {
    Checkup checkup(wants_json(command));
    const std::vector<fs::path> wrappers = wrappers_on_path();
    checkup.add_allocation(*options);
    Arguments choices = options->mpis;
    if (choices.empty() && options->mpiexec.empty())
      choices.assign(wrappers.begin(), wrappers.end());
    for (const std::string& choice : choices.empty() ? Arguments{""} : choices) {
      checkup.add_mpi(*options, choice);
      options->mpiexec.clear();  // it belongs to the first
    }
    checkup.add_tool("C compiler", {"cc", "--version"}, "apt-get install gcc");
    if (find_program("clang")) checkup.add_tool("clang", {"clang", "--version"}, "reinstall clang");
    checkup.add_tool("valgrind", {"valgrind", "--version"},
                     "apt-get install valgrind; only --under valgrind needs it");
    checkup.add("libFuzzer", fuzz::has_engine() ? "ok" : "missing",
                fuzz::has_engine() ? "built in" : "not in this build",
                "apt-get install clang libclang-rt-dev, then build again; only fuzz needs it");
    checkup.add_slurm();
    if (wants_json(command)) print_json({{"ok", !checkup.broken}, {"checks", checkup.checks}});
    return checkup.broken ? inconclusive : fine;
  };
}

}  // namespace mpirepro::cli
