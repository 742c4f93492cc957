// What a running program meets: its files and input, when it is said to hang, and its MPI errors.
#include <fmt/format.h>
#include <unistd.h>

#include "launch/launch.h"
#include "mpi/family.h"
#include "mpi/installation.h"
#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class Programs : public OnMpi {
 protected:
  void build(const std::string& sample, const std::string& flags = "") {
    const Outcome built =
        shell(fmt::format("mpicc.{} -pthread -o {} {} {} -ldl", mpi(), sample, flags,
                          shell_quote(TESTS_FOLDER "/watch/" + sample + ".c")));
    ASSERT_EQ(built.status, 0) << built;
  }

  static std::string watch(const std::string& options, const std::string& program) {
    return fmt::format("mpirepro watch --mpi {} --ranks 2 --out run {} -- {}", mpi(), options,
                       program);
  }

  nlohmann::json ending() { return read_json("run/watch.json"); }

  static constexpr const char* impatient = "--hang-after 0.4";
};
ON_BOTH_MPIS(Programs);

TEST_P(Programs, WorkInsideACallIsNoHang) {
  build("late_thread");
  build("slow");
  for (const char* program : {"./late_thread", "./slow thread 1.2", "./slow child 1.2",
                              "./slow operation 1.2", "./slow transfer 1.2"}) {
    const Outcome run = shell(watch(impatient, program));
    EXPECT_EQ(run.status, 0) << program << ": " << run;
  }
}

TEST_P(Programs, AStoppedOrCopyingRankIsNoHang) {
  build("slow");
  build("slow_barrier", "-shared -fPIC");
  write_case("c.mpir", 2, "barrier world");
  for (const auto& [how, words] :
       {std::pair{"stop", "rank 1 was stopped"}, {"copy", "rank 1 was moving data"}}) {
    const std::string slowed =
        fmt::format("--preload slow_barrier --env SLOW_BY={} --env SLOW_SECONDS=", how);
    const Outcome watched =
        shell(watch(fmt::format("{} {}1.2", impatient, slowed), "sh -c './slow outside; true'"));
    EXPECT_EQ(watched.status, 0) << watched;
    const Outcome run = command(fmt::format("run c.mpir --timeout 2 {}60", slowed));
    EXPECT_TRUE(run.status == 3 && includes(run.out, words)) << run;
  }
}

TEST_P(Programs, ADeadlockIsAHangWhateverIdlesBesideIt) {
  build("slow");
  for (const char* name : {"stuck_beside_pool", "stuck_beside_timer", "stuck_operation"}) {
    const Outcome run = shell("MPIR_CVAR_ASYNC_PROGRESS=" +
                              std::string(name == std::string("stuck_beside_pool") ? "1" : "0") +
                              " timeout 60 " + watch(impatient, std::string("./slow ") + name));
    EXPECT_EQ(ending()["kind"], "hang") << name << ": " << run;
  }
}

TEST_P(Programs, AJobThatIsSuspendedAndResumedIsNoHang) {
  build("slow");
  const Outcome run = shell(fmt::format(R"sh(
    tree() {{ echo "$1"; for child in $(cat /proc/"$1"/task/*/children); do tree "$child"; done; }}
    {} &
    until ls run/rank-1-*.trace || ! kill -0 $!; do sleep 0.05; done
    all=$(tree $!); kill -STOP $all; sleep 1.5; kill -CONT $all; wait $!)sh",
                                        watch(impatient, "./slow calling 1")));
  EXPECT_EQ(run.status, 0) << run;
}

TEST_P(Programs, ATimeoutTellsPollingFromComputing) {
  build("slow");
  const Outcome computing = shell(watch("--timeout 2", "./slow outside 60"));
  EXPECT_TRUE(computing.status == 3 && includes(computing.out, "rank 1 was computing"))
      << computing;
  const Outcome polling = shell(watch("--timeout 3", "./slow stuck_polling"));
  EXPECT_EQ(ending()["kind"], "hang") << polling;
}

TEST_P(Programs, KeepTheirFilesWhileTheMpisAreRemoved) {
  build("files", "-rdynamic");
  // The second is named as MPICH names its own, but belongs to no rank of the job.
  const std::string own = fmt::format("/dev/shm/programs_test.{}", ::getpid());
  const std::string foreign = fmt::format("/dev/shm/mpich_shar_tmp{}", ::getpid());
  write_file(
      path("rank.sh"),
      fmt::format(
          R"sh(cat "$TMPDIR/given" {0} >"$TMPDIR/seen.$$" && mv "$TMPDIR/seen.$$" "$TMPDIR/seen"
    touch {0}.made {1}; ./files "$1"; exit $?)sh",
          own, foreign));
  const auto killed_by = [](const char* signal) {
    return fmt::format(
        "{} & until [ -e running ] || ! kill -0 $!; do sleep 0.05; done; kill -{} $!; wait $!",
        watch("", "sh rank.sh hang"), signal);
  };
  for (const auto& [script, status] : {std::pair{watch("", "sh rank.sh well"), 0},
                                       {watch("", "sh rank.sh window"), 1},
                                       {watch(impatient, "sh rank.sh hang"), 1},
                                       {killed_by("TERM"), 3},
                                       {killed_by("KILL"), 137}}) {
    SCOPED_TRACE(script);
    const Outcome run =
        shell(fmt::format("rm -f running; echo a >tmp/given; echo b >{}; {}", own, script));
    EXPECT_EQ(run.status, status) << run;
    await_no_survivors();
    EXPECT_EQ(shell("cat tmp/seen").out, "a\nb\n");
    EXPECT_EQ(shell(fmt::format("rm tmp/given tmp/seen {0} {0}.made {1}", own, foreign)).status, 0);
    TearDown();
  }
}

TEST_P(Programs, SeeTheMachineAsUnderPlainMpiexec) {
  write_file(
      path("look.sh"),
      R"sh(echo "${TMPDIR-unset} $SLURM_JOBID" $(readlink /proc/self/ns/pid /proc/self/ns/ipc /proc/self/ns/mnt /proc/self/ns/user))sh");
  const std::string settings = "env -u TMPDIR SLURM_JOBID=7 ";
  const Outcome run = shell(settings + watch("", "sh look.sh"));
  EXPECT_TRUE(includes(run.out, shell(settings + "sh look.sh").out)) << run;
}

TEST_P(Programs, RankZeroReadsStdin) {
  build("files");
  const std::string run = watch("", "./files well");
  write_file(path("five"), "1\n234");
  for (const auto& [script, bytes] : {std::pair{"head -c 5000000 /dev/zero | " + run, 5'000'000},
                                      {"{ read -r line; " + run + "; } <five", 3},
                                      {run + " <&-", 0}}) {
    const Outcome outcome = shell(script);
    EXPECT_TRUE(outcome.status == 0 && includes(outcome.out, fmt::format("read {} bytes", bytes)))
        << script << ": " << outcome;
  }
  const Outcome unread = shell("yes | " + watch("", "sh -c './files well </dev/null'"));
  EXPECT_EQ(unread.status, 0) << unread;

  const std::string shrink =
      fmt::format("mpirepro shrink --mpi {} --ranks 2 --attempts 1 --json --out", mpi());
  const Outcome shrunk = shell(shrink + " file -- ./files input <five");
  EXPECT_EQ(shrunk.json()["ranks"], 1) << shrunk;
  EXPECT_EQ(shell("cat five | " + shrink + " pipe -- ./files input").status, 4);

  REQUIRE_PROGRAM("script");
  const Outcome typed =
      shell("printf 'abc\\n\\4' | script -qec " + shell_quote(run) + " /dev/null");
  EXPECT_TRUE(includes(typed.out, "read 4 bytes")) << typed;
}

TEST_P(Programs, AFatalErrorComesFromTheRankAndAHandledOneIsNone) {
  build("errors");
  const bool is_open_mpi = mpi() == "openmpi";
  const std::string count = is_open_mpi ? "MPI_ERR_COUNT" : "Invalid count";
  // No word of the ranks or the launcher reaches mpirepro.
  write_file(path("mute"),
             fmt::format("#!/bin/sh\nexec mpiexec.{} \"$@\" >/dev/null 2>&1\n", mpi()), true);
  const auto run = [&](const std::string& name) {
    return shell(
        watch("--mpiexec ./mute", fmt::format("sh -c 'exec ./errors {} 2>/dev/null'", name)));
  };
  for (const auto& [name, operation, title] : std::vector<std::array<std::string, 3>>{
           {"send", "MPI_Send", count},
           {"unwrapped", "MPI_Type_contiguous", count},
           {"window", "MPI_Put", is_open_mpi ? "MPI_ERR_RANK" : "Invalid rank"}}) {
    const Outcome outcome = run(name);
    EXPECT_EQ(ending()["kind"], "mpi-error") << outcome;
    EXPECT_EQ(ending()["operation"], operation);
    EXPECT_EQ(ending()["title"], title);
    EXPECT_EQ(ending()["rank"], 1);
  }
  EXPECT_EQ(run("handled").status, 0);
  run("own_exit");
  EXPECT_EQ(ending()["title"], "exit status 7");
}

TEST_P(Programs, RanksLackTheVariablesThatTheirJobUnsets) {
  const ScratchFolder folder(path("tmp"));
  Launcher launcher{{"mpiexec." + mpi(), "-n", "1"}, launcher_defaults()};
  launcher.env.insert(
      {{"KEPT", "1"}, {"DROPPED", "2"}, {"REPLACED", "3"}, {"LD_PRELOAD", "libm.so.6"}});
  const Job job{.command = {"sh", "-c", "echo $KEPT ${DROPPED-none} $REPLACED ${LD_PRELOAD-none}"},
                .env = {{"REPLACED", "4"}},
                .kind = JobKind::reproducer,
                .unset = {"DROPPED", "REPLACED", "LD_PRELOAD"}};
  EXPECT_EQ(launch(launcher, job, folder.path()).started.at(0).output, "1 none 4 none\n");
}

}  // namespace
}  // namespace mpirepro::testing
