// What a finding claims has been shown: its failure, its blame, its settings and its commands.
#include <fmt/format.h>

#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

/// Most of these meet real bugs of Debian's Open MPI 4.1, or need a setting of one family.
class Claims : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    REQUIRE_PROGRAM("mpicc.openmpi");
    REQUIRE_PROGRAM("mpicc.mpich");
  }

  /// Valgrind takes most of a small shrink's time, so this gives it one that cannot start.
  Outcome shrink(const std::string& arguments, const std::string& environment = "") {
    return shell(fmt::format("{} VALGRIND_OPTS=--skip mpirepro shrink {}", environment, arguments));
  }
  [[nodiscard]] nlohmann::json finding(const std::string& folder) const {
    return read_json(folder + "/finding.json");
  }
  [[nodiscard]] nlohmann::json need_of(const std::string& folder, const std::string& name) const {
    const nlohmann::json settings = finding(folder)["settings"];
    for (const auto& setting : settings) {
      if (setting["name"] == name) return setting["needed"];
    }
    return "not listed";
  }
  /// Types the first block of commands in the finding's report. A launcher can lose the last words
  /// of a rank that aborts, so the ranks' stderr goes round it, by a file.
  Outcome type_commands(const std::string& folder) {
    write_file(path(folder + "/aloud"), "#!/bin/sh\nexec \"$@\" 2>>said\n", true);
    return shell(fmt::format(
        R"(cd {} && sed -n '/^```sh$/,/^```$/{{/^```$/q;s| -n [0-9]* |&./aloud |;/^```/!p}}' report.md >typed
           sh -e typed </dev/null; cat said >&2)",
        folder));
  }
  void record(const std::string& program) {
    shell(fmt::format("mpicc.openmpi -o p " TESTS_FOLDER "/programs/{}.c && mpirepro watch --mpi "
                      "openmpi --ranks 2 --out run --record -- ./p",
                      program));
    ASSERT_TRUE(fs::exists(path("run/case.mpir")));
  }
};

TEST_F(Claims, AMisuseDoesNotSlipToTheLibrarysBugOnOneRank) {
  write_case("c.mpir", 3,
             "win w = create world type=double count=2\nget w target=prev at=5000 unsafe");
  const Outcome shrunk = shrink("c.mpir --out f --mpi openmpi");
  ASSERT_EQ(shrunk.status, 0) << shrunk;
  EXPECT_EQ(finding("f")["blame"], "program");
  EXPECT_EQ(finding("f")["operation"], "MPI_Get");
  EXPECT_TRUE(includes(read_file(path("f/repro.c")), "MPI_Get("));
  EXPECT_FALSE(includes(shrunk.out, "upstream")) << shrunk;
}

TEST_F(Claims, NorDoesARecordedOne) {
  record("win_size_items");
  const Outcome shrunk = shrink("run/case.mpir --out f --mpi openmpi");
  ASSERT_EQ(shrunk.status, 0) << shrunk;
  EXPECT_EQ(finding("f")["blame"], "program");
  EXPECT_EQ(finding("f")["operation"], "MPI_Get");
}

TEST_F(Claims, ALimitOnAttachmentsIsNotShrunkIntoAnotherBug) {
  record("attach_many");
  const Outcome shrunk = shrink("run/case.mpir --out f --mpi openmpi --attempts 2");
  EXPECT_TRUE(shrunk.status == 4 || finding("f")["operation"] == "MPI_Win_attach") << shrunk;
}

TEST_F(Claims, AForcedAlgorithmCountsTheSameFromTheShellAndFromAFile) {
  const std::string algorithm = "OMPI_MCA_coll_tuned_alltoall_algorithm";
  write_case("c.mpir", 3, "alltoall world");
  write_file(path("site.conf"),
             "coll_tuned_use_dynamic_rules = 1\ncoll_tuned_alltoall_algorithm = 5\n");
  for (const auto& [folder, environment] :
       {std::pair{"shell", "OMPI_MCA_coll_tuned_use_dynamic_rules=1 " + algorithm + "=5"},
        {"file", "OMPI_MCA_mca_base_param_files=$PWD/site.conf"}}) {
    const Outcome shrunk =
        shrink(fmt::format("c.mpir --out {} --mpi openmpi", folder), environment);
    ASSERT_EQ(shrunk.status, 0) << shrunk;
    EXPECT_EQ(finding(folder)["blame"], "disputed") << folder;
    EXPECT_EQ(finding(folder)["env"][algorithm], "5");
    EXPECT_EQ(finding(folder)["default_settings"], false);
    EXPECT_EQ(need_of(folder, algorithm), true);
    EXPECT_EQ(need_of(folder, "UCX_TLS"), false);
  }
  fs::remove(path("site.conf"));
  EXPECT_TRUE(includes(shell("file/run.sh </dev/null").err, "MPI_ERR_UNSUPPORTED_OPERATION"));
  EXPECT_TRUE(includes(type_commands("file").err, "MPI_ERR_UNSUPPORTED_OPERATION"));
}

TEST_F(Claims, ALineOfTheInstallationsFileIsNeededAndStillTheDefault) {
  write_case("c.mpir", 1, "win w = create world");
  if (shell("mpirepro run c.mpir --mpi openmpi").status == 0)
    GTEST_SKIP() << "this Open MPI makes a window on one rank";
  ASSERT_EQ(shrink("c.mpir --out f --mpi openmpi").status, 0);
  EXPECT_EQ(need_of("f", "OMPI_MCA_osc"), true);
  EXPECT_EQ(need_of("f", "OMPI_MCA_mtl"), false);
  EXPECT_EQ(finding("f")["default_settings"], true);
  EXPECT_EQ(finding("f")["blame"], "library");
  EXPECT_EQ(shell("OMPI_MCA_osc=pt2pt f/run.sh </dev/null").status, 0) << "a file gives way";
}

TEST_F(Claims, AnInheritedPreloadIsInTheFindingItsScriptAndItsCommands) {
  write_case("c.mpir", 2, "allgather world count=75");
  ASSERT_EQ(shell("mpicc.mpich -shared -fPIC -o site.so " TESTS_FOLDER "/faults/faults.c").status,
            0);
  const std::string options = "c.mpir --out f --mpi mpich --env PLANTED_FAULT=negative-count";
  const std::string long_value(400, 'x');
  const Outcome shrunk = shrink(options, "LD_PRELOAD=$PWD/site.so PSM2_NOTE=" + long_value);
  ASSERT_EQ(shrunk.status, 0) << shrunk;
  EXPECT_EQ(need_of("f", "LD_PRELOAD"), true);
  EXPECT_EQ(need_of("f", "PSM2_NOTE"), false);
  EXPECT_EQ(finding("f")["env"]["PSM2_NOTE"], long_value);
  EXPECT_EQ(finding("f")["other_mpis"].at(0)["outcome"], "pass");
  EXPECT_TRUE(includes(shell("f/run.sh </dev/null").err, "Invalid count"));
  write_file(path("mute"), "#!/bin/sh\nexec mpiexec.mpich \"$@\" >/dev/null 2>&1\n", true);
  const Outcome muted = shell("MPIEXEC=./mute f/run.sh </dev/null");
  EXPECT_TRUE(muted.status == 1 && includes(muted.err, "Invalid count")) << muted;
  EXPECT_TRUE(includes(read_file(path("f/report.md")), "`./site.so` stands for"));
  fs::copy_file(path("site.so"), path("f/site.so"));
  EXPECT_TRUE(includes(type_commands("f").err, "Invalid count"));
  EXPECT_EQ(shrink(options).status, 2) << "the journal is of a run with the preload";
}

TEST_F(Claims, ASettingThatOnlyTheLauncherReadsIsNeededToo) {
  write_case("c.mpir", 2, "allgather world count=75");
  write_file(path("launcher"), "#!/bin/sh\nPLANTED_FAULT=$FI_CHOICE exec mpiexec.mpich \"$@\"\n",
             true);
  ASSERT_EQ(shell("mpicc.mpich -shared -fPIC -o site.so " TESTS_FOLDER "/faults/faults.c").status,
            0);
  const Outcome shrunk = shrink("c.mpir --out f --mpi mpich --mpiexec ./launcher --preload site.so",
                                "FI_CHOICE=negative-count");
  ASSERT_EQ(shrunk.status, 0) << shrunk;
  EXPECT_EQ(need_of("f", "FI_CHOICE"), true);
  EXPECT_TRUE(includes(shrunk.out, "It passes without the preloads")) << shrunk;
  write_file(path("launcher"), "#!/bin/sh\nexec sleep 600\n", true);
  EXPECT_EQ(shell("MPIEXEC_TIMEOUT=1 f/run.sh </dev/null").status, 1) << "a launcher that hangs";
}

TEST_F(Claims, ALauncherThatKillsItsRanksAndThenHangsShowsNoHangOfTheProgram) {
  write_file(path("launcher"), "#!/bin/sh\ntimeout -s KILL 1 \"$3\" \"$4\"\nexec sleep 600\n",
             true);
  const Outcome watched =
      shell("mpirepro watch --mpi mpich --mpiexec ./launcher --ranks 1 --out run -- sleep 600");
  EXPECT_EQ(watched.status, 3) << watched;
}

TEST_F(Claims, AProgramsEarlierWordsDoNotExcuseItsCrash) {
  const Outcome watched = shell(
      "mpicc.mpich -o p " TESTS_FOLDER
      "/programs/ordinary_words.c && mpirepro watch --mpi mpich --ranks 2 --out run --json -- ./p");
  EXPECT_EQ(watched.status, 1) << watched;
  EXPECT_TRUE(includes(watched.out, "SIGSEGV")) << watched;
}

}  // namespace
}  // namespace mpirepro::testing
