// What watch sees of a whole program: messages, windows, Fortran, Python, and runs of any length.
#include "api/calls.h"
#include "mpi/cache.h"
#include "support/watching.h"

namespace mpirepro::testing {
namespace {

class WholePrograms : public WithPrograms {
 protected:
  Outcome watch(const std::string& program, const std::string& options = "", int ranks = 2) {
    return with_program(fmt::format("watch --ranks {} --out run {}", ranks, options), program);
  }

  /// `settings` are those of faults/spoil.c, without their prefix.
  Outcome spoiled(const std::string& settings, const std::string& program, std::string options = "",
                  int ranks = 2) {
    if (!fs::exists(path("spoil.so"))) build("faults/spoil.c", "spoil.so", "-shared -fPIC");
    for (const std::string& setting : split(settings, " ")) options += " --env SPOIL_" + setting;
    return watch(program, options + " --preload spoil.so", ranks);
  }
};
ON_BOTH_MPIS(WholePrograms);

TEST_P(WholePrograms, TheTableAgreesWithTheLibrarysHeader) {
  const Arguments wrapped = split(read_file(generated_for(find_mpi(mpi())) / "wrapped.inc"), "\n");
  EXPECT_GT(wrapped.size(), 350);
  int with_rows = 0;
  for (const std::string& line : wrapped) {
    const Arguments words = split(line, "(), ");
    const api::Function function = api::function_named(words.at(1));
    if (function.call->id == 0) continue;
    ++with_rows;
    EXPECT_EQ(std::count(words.begin(), words.end(), "long"), function.args.count) << line;
  }
  EXPECT_GT(with_rows, 180);
}

TEST_P(WholePrograms, CorrectOnesAreCleanAndCheckedThroughout) {
  for (const auto& [name, least_share] : {std::pair{"messages", 1.0},
                                          {"datatypes", 1.0},
                                          {"communicators", 1.0},
                                          {"one_sided", 0.9}}) {
    build(fmt::format("watch/{}.c", name), name, "-w");
    const Outcome run = watch(fmt::format("./{}", name), "", 3);
    ASSERT_EQ(run.status, 0) << name << run;
    EXPECT_EQ(run.json()["others"], nlohmann::json::object()) << name << run;
    EXPECT_GE(run.json()["share_checked"], least_share) << name << run;
    EXPECT_TRUE(
        includes(run.json()["verdict"].dump(), "% of the calls that move data were checked"));
  }
  const Outcome blind = watch("./messages", "--no-data", 3);
  EXPECT_EQ(blind.status, 0) << blind;
  EXPECT_EQ(blind.json()["share_checked"], 0) << blind;
}

TEST_P(WholePrograms, FortranIsWatchedThroughEachBinding) {
  REQUIRE_PROGRAM("gfortran");
  for (const char* flags : {"-DMPIF_H -fallow-argument-mismatch -w", "", "-DMPI_F08"}) {
    SCOPED_TRACE(flags);
    build("watch/languages.F90", "languages", flags);
    const Outcome sound = watch("./languages", "", 3);
    ASSERT_EQ(sound.status, 0) << sound;
    EXPECT_GE(sound.json()["share_checked"], 0.9) << sound;
    const Outcome wrong = spoiled("CALL=Allreduce RANK=1", "./languages", "", 3);
    EXPECT_EQ(wrong.json()["blame"], "library") << wrong;
    EXPECT_TRUE(includes(examples_of(wrong, "H3"), "MPI_Allreduce at languages.F90:")) << wrong;
  }
}

TEST_P(WholePrograms, AWrongDeliveryIsBlamedOnlyAsFarAsItIsShown) {
  build("watch/loop.c", "loop");
  struct Row {
    const char *settings, *program, *words;
    bool is_shown;  ///< nothing but the library can have written the buffer
  };
  for (const Row& row : std::vector<Row>{
           {"CALL=Recv AT=3 RANK=1", "pingpong 5",
            "but rank 1 received other data; rank 0 calls MPI_Send at loop.c:", true},
           {"CALL=Wait AT=3 RANK=1", "halo 5", "MPI_Irecv at loop.c:", true},
           {"CALL=Wait AT=3 RANK=1 ELEMENT=middle", "halo 5 100000", "could have written", false},
           {"CALL=Allreduce AT=3 ELEMENT=middle", "sum 5 800000",
            "among elements 0, 16, ... of 100000", true},
           {"CALL=Allreduce AT=3 ELEMENT=middle", "int_sum 5 800000", "wrong MPI_SUM on MPI_INT",
            true},
           {"CALL=Allreduce AT=3 RANK=0 ELEMENT=middle", "max 5 800000", "got another result than",
            true}}) {
    SCOPED_TRACE(row.program);
    const Outcome run = spoiled(row.settings, std::string("./loop ") + row.program);
    ASSERT_EQ(run.status, 1) << run;
    EXPECT_TRUE(includes(examples_of(run, "H3"), row.words)) << run;
    EXPECT_EQ(run.json()["blame"], row.is_shown ? nlohmann::json("library") : nlohmann::json());
    EXPECT_EQ(run.json()["suspect"], "library");
  }
}

TEST_P(WholePrograms, AWrongOneSidedCallIsNoticed) {
  build("watch/one_sided.c", "one_sided", "-w");
  for (const char* call : {"Get", "Put", "Accumulate", "Fetch_and_op"}) {
    const Outcome run = spoiled(fmt::format("CALL={} RANK=1", call), "./one_sided", "", 3);
    EXPECT_TRUE(includes(examples_of(run, "H3"), fmt::format("MPI_{} at one_sided.c:", call)))
        << run;
    EXPECT_EQ(run.json()["suspect"], "library") << run;
  }
}

TEST_P(WholePrograms, AWrongValueAmongDroppedCallsIsNoticed) {
  build("watch/loop.c", "loop");
  for (const auto& [kind, settings, words] : std::vector<std::array<std::string, 3>>{
           {"sum", "CALL=Allreduce", "call 15001 on its communicator"},
           {"int_sum", "CALL=Allreduce RANK=1", "call 15001 on its communicator"},
           {"max", "CALL=Allreduce RANK=0", "MPI_MAX"},
           {"lor", "CALL=Allreduce ELEMENT=last", "call 15001 on its communicator"},
           // In this call, the spoiled element is the one that is looked for among the inputs.
           {"lor", "CALL=Allreduce AT=15003", "is no rank's input"},
           {"bcast", "CALL=Bcast", "call 15001 on its communicator"},
           {"halo", "CALL=Wait RANK=1", "rank 1 received other data than rank 0 sent"}}) {
    SCOPED_TRACE(kind);
    const std::string program = "./loop " + kind + " 30000";
    const Outcome sound = watch(program, "--cap 1");
    EXPECT_TRUE(sound.status == 0 && sound.json()["calls_dropped"] > 0 &&
                sound.json()["share_checked"] == 1)
        << sound;
    const Outcome wrong = spoiled("AT=15001 " + settings, program, "--cap 1");
    EXPECT_EQ(wrong.json()["blame"], "library") << wrong;
    EXPECT_TRUE(includes(examples_of(wrong, "H3"), words)) << wrong;
  }
}

TEST_P(WholePrograms, EachMisuseIsNamedWithItsRuleAndLine) {
  build("watch/misuse.c", "misuse", "-w");
  for (const auto& [name, section, words] : std::vector<std::array<std::string, 3>>{
           {"wrong_tag", "deadlock", "for a message from any rank with tag 8, and none was sent"},
           {"one_send_two_receives", "deadlock", "(begun by MPI_Irecv at misuse.c:"},
           {"barrier_before_send", "deadlock", "for rank 1 to make call 1"},
           {"late_deadlock", "deadlock", "rank 1 waits in MPI_Recv"},
           {"too_long", "message-mismatch",
            "sends 4 MPI_INT to rank 1 with tag 0, but rank 1 has room for only 3"},
           {"far_too_long", "message-mismatch", "but rank 1 has room for only 3"},
           {"members_swapped", "message-mismatch", "takes that as 16 bytes"},
           {"in_place_alone", "mismatch", "rank 0 gives MPI_IN_PLACE, but rank 1 does not"},
           {"send_buffer_reused", "changed-buffer", "rank 0 changes the send buffer"},
           {"receives_overlap", "overlap", "overlaps that of MPI_Irecv at misuse.c:"},
           {"negative_tag", "invalid-argument", "gives -5 as the tag"},
           {"uncommitted", "invalid-argument", "has not committed the datatype"},
           {"null_communicator", "invalid-argument", "MPI_Comm_rank at misuse.c:"},
           {"bits_of_doubles", "invalid-argument", "applies MPI_BAND to MPI_DOUBLE"},
           {"put_without_epoch", "epoch", "has no epoch open on target"},
           {"unlock_without_lock", "epoch", "holds no lock on target"},
           {"assertion_alone", "mismatch", "rank 0 gives MPI_MODE_NOPRECEDE"},
           {"lock_kept", "live-handle", "the window of MPI_Win_create at misuse.c:"},
           {"beyond_attached", "outside-window", "which has not attached them"}}) {
    SCOPED_TRACE(name);
    const Outcome run = watch("./misuse " + name, "--hang-after 0.3 --cap 1");
    ASSERT_EQ(run.status, 1) << run;
    EXPECT_EQ(run.json()["blame"], "program") << run;
    EXPECT_EQ(section_of(run.json(), section)["blame"], "program") << run;
    EXPECT_TRUE(includes(examples_of(run, section), words) &&
                includes(examples_of(run, section), " at misuse.c:"))
        << run;
  }
  for (const char* name :
       {"spare_room", "interleaved_columns", "handled_truncation", "contention", "early_isend",
        "early_ibarrier", "early_start", "padded_put", "handler_that_never_returns"}) {
    const Outcome run = watch(std::string("./misuse legal_") + name);
    EXPECT_EQ(run.status, 0) << name << run;
  }
}

TEST_P(WholePrograms, ARaceWithAThreadOutsideMpiIsNotBlamedOnTheLibrary) {
  build("watch/misuse.c", "misuse", "-w");
  // The planted fault makes sure that some message differs, however the threads are scheduled.
  const Outcome run = spoiled("CALL=Sendrecv", "./misuse racing_thread");
  EXPECT_EQ(run.status, 1) << run;
  EXPECT_EQ(run.json()["blame"], nullptr) << run;
}

TEST_P(WholePrograms, AFunctionWithoutARowIsCountedAndShown) {
  build("watch/misuse.c", "misuse", "-w");
  const Outcome hung = watch("./misuse open_alone", "--hang-after 0.3 --timeout 20");
  EXPECT_TRUE(includes(examples_of(hung, "hang"), "rank 0 is in File_open at misuse.c:")) << hung;
  EXPECT_EQ(hung.json()["not_understood"]["MPI_File_open"], 1);
  EXPECT_EQ(hung.json()["suspect"], nullptr);
  const Outcome crashed = watch("./misuse wild_name");
  EXPECT_TRUE(
      includes(examples_of(crashed, "crash"), "in MPI_Comm_get_name: SIGSEGV, at misuse.c:"))
      << crashed;
  EXPECT_EQ(crashed.json()["blame"], nullptr);
}

class PythonPrograms : public WholePrograms {};
// Debian's mpi4py is built for Open MPI.
ON_MPIS(PythonPrograms, "openmpi");

TEST_P(PythonPrograms, AWrongGetIsNoticedAtItsLine) {
  REQUIRE_MPI4PY();
  // In one iteration the hub writes once. A Get that two writes overlap could not be judged.
  const Outcome run = spoiled("CALL=Get RANK=1 AT=2",
                              "/usr/bin/python3 " TESTS_FOLDER "/../examples/hub_spoke.py 1",
                              "--env OMPI_MCA_osc=sm", 3);
  EXPECT_EQ(run.status, 1) << run;
  EXPECT_TRUE(includes(examples_of(run, "H3"), "MPI_Get at hub_spoke.py:32")) << run;
}

}  // namespace
}  // namespace mpirepro::testing
