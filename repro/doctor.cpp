// mpirepro doctor
#include <fmt/core.h>

#include "case/text.h"
#include "cli.h"
#include "fuzz/engine.h"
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
    const Verdict verdict = runner.run(c);
    add(name, verdict.passed() ? "ok" : "broken",
        verdict.passed() ? detail : trim(describe(c, verdict)), fix);
  }

  void add_tool(const std::string& name, const Arguments& command, const std::string& fix) {
    const auto path = find_program(command[0]);
    if (!path) return add(name, "missing", command[0] + " is not on PATH", fix);
    const Captured said = capture(command, {}, 20);
    add(name, said.status == 0 ? "ok" : "broken", first_lines(said.output, 1), fix);
  }

  void add_mpi(const std::string& choice, const std::string& launcher) {
    try {
      Runner runner(find_mpi(choice, launcher), {.timeout = 120});
      const Installation& mpi = runner.mpi();
      const std::string name = runner.traits().version;
      add_run(name, runner, 2, Under::nothing,
              fmt::format("--mpi {}, launched by {}", mpi.wrapper.string(), mpi.launcher.string()),
              "name this MPI's own launcher with --mpiexec, and check its settings in your "
              "environment");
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
    if (!options->mpis.empty() || !options->launcher.empty() || wrappers.empty()) {
      for (const std::string& mpi : options->mpis.empty() ? Arguments{""} : options->mpis)
        checkup.add_mpi(mpi, std::exchange(options->launcher, ""));
    } else {
      for (const fs::path& wrapper : wrappers) checkup.add_mpi(wrapper, "");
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
