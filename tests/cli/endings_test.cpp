// Whom watch blames when a rank crashes, hangs or is killed during one of its calls.
#include "support/watching.h"
#include "verdict/output.h"

namespace mpirepro::testing {
namespace {

class Endings : public WithPrograms {
 protected:
  /// Watches the program of this name in watch/misuse.c.
  Outcome watch_misuse(const std::string& name, const std::string& options = "") {
    if (!fs::exists(path("misuse"))) build("watch/misuse.c", "misuse", "-w");
    return with_program("watch --ranks 2 --out run " + options, "./misuse " + name);
  }
  /// Builds stand_in.so, whose MPI functions take the place of the library's when it is preloaded.
  void build_stand_in(const std::string& source) {
    write_file(path("stand_in.c"), source);
    ASSERT_EQ(shell("cc -shared -fPIC -o stand_in.so stand_in.c -ldl").status, 0);
  }
};
ON_BOTH_MPIS(Endings);

TEST_P(Endings, AnOpenReceiveIsNotJudgedByTheMessageBeforeIt) {
  const Outcome run = watch_misuse("crash_in_a_loop_of_receives");
  EXPECT_TRUE(run.status == 1 && includes(examples_of(run, "crash"), "MPI_Recv")) << run;
  EXPECT_FALSE(run.json()["others"].contains("message-mismatch")) << run;
}

TEST_P(Endings, ARankThatDiesJustAfterACallKeepsTheCallsOutcome) {
  // An error handler cannot play this part: after one, MPICH 5 returns MPI_SUCCESS.
  build_stand_in(R"(#include <sys/mman.h>
    enum { err_tag = 4 }; /* in Open MPI and in MPICH */
    int MPI_Send(void** page) {
      munmap(*page, 1);
      return err_tag;
    })");
  const Outcome run = watch_misuse("negative_tag_and_sudden_end", "--preload stand_in.so");
  EXPECT_TRUE(run.status == 1 && run.json()["blame"] == nullptr) << run;
  EXPECT_TRUE(includes(examples_of(run, "error-code"), "gives -5 as the tag")) << run;
}

TEST_P(Endings, AFailureAfterTheLibraryHasReturnedIsNobodysFault) {
  // The preload faults as it reads the buffer. The handler turns that into a stall.
  build_stand_in(R"(#include <signal.h>
    #include <stdlib.h>
    #include <sys/mman.h>
    #include <unistd.h>
    static void stall(int number) { for (;;) pause(); }
    static int take_away(void* buffer) {
      if (getenv("STALL")) signal(SIGSEGV, stall);
      return munmap(buffer, 1);
    }
    int MPI_Send(void* buffer) { return take_away(buffer); }
    int MPI_Allreduce(void* input, void* output) { return take_away(output); }
    int MPI_Barrier(void) { stall(0); })");
  const std::string stalls = "--hang-after 0.3 --preload stand_in.so --env STALL=1";
  for (const auto& [name, section, options] : std::vector<std::array<std::string, 3>>{
           {"sends_before_receives", "crash", "--preload stand_in.so"},
           {"sends_before_receives", "hang", stalls},
           {"legal_sum_in_a_page", "hang", stalls}}) {
    const Outcome run = watch_misuse(name, options);
    EXPECT_TRUE(run.status == 1 && run.json()["others"].contains(section) &&
                run.json()["blame"] == nullptr && run.json()["suspect"] == nullptr)
        << run;
  }
  // It does not excuse the library for a collective that another rank is stuck in.
  const Outcome beside = watch_misuse("barrier_beside_send", stalls);
  EXPECT_EQ(beside.json()["blame"], "library") << beside;
}

TEST_P(Endings, AWildRequestAfterAGoodOneDoesNotMakeTheLibraryTheSuspect) {
  const Outcome run = watch_misuse("wild_request");
  EXPECT_TRUE(run.status == 1 && run.json()["blame"] != "library" &&
              run.json()["suspect"] != "library")
      << run;
}

TEST_P(Endings, TheLibrarysTextOfEachErrorAboutAnArgumentGivesItsClass) {
  const Arguments names = split(
      "ARG ASSERT BASE BUFFER COMM COUNT DIMS DISP FILE GROUP INFO KEYVAL LOCKTYPE OP RANK REQUEST "
      "RMA_RANGE RMA_SYNC ROOT SIZE TAG TOPOLOGY TRUNCATE TYPE WIN",
      " ");
  std::string source = R"(#include <mpi.h>
    #include <stdio.h>
    int main(void) {
      char text[MPI_MAX_ERROR_STRING];
      int length;
      MPI_Init(NULL, NULL);
      freopen("texts.txt", "w", stdout);)";
  for (const std::string& name : names)
    source += fmt::format("MPI_Error_string(MPI_ERR_{}, text, &length); puts(text);", name);
  write_file(path("texts.c"), source + "return MPI_Finalize(); }");
  ASSERT_EQ(shell(fmt::format("mpicc.{} -o texts texts.c", mpi())).status, 0);
  const Outcome run = with_program("watch --ranks 1 --out run", "./texts");
  const Arguments texts = split(read_file(path("texts.txt")), "\n");
  ASSERT_EQ(texts.size(), names.size()) << run;
  for (std::size_t k = 0; k < names.size(); ++k)
    EXPECT_EQ(mpi_error_from(texts[k]).as<symptom::MpiError>()->error_class, "MPI_ERR_" + names[k]);
}

TEST_P(Endings, ASendIsKnownThoughItsRankIsKilledInMpiStart) {
  build_stand_in(R"(#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <unistd.h>
    int MPI_Start(void* request) {
      ((int (*)(void*))dlsym(RTLD_NEXT, "MPI_Start"))(request);
      for (;;) pause();
    })");
  const Outcome run = watch_misuse("too_long_started", "--preload stand_in.so");
  EXPECT_EQ(run.json()["blame"], "program") << run;
  EXPECT_TRUE(includes(examples_of(run, "message-mismatch"), "has room for only 3")) << run;
}

TEST_P(Endings, AHangInACallThatOnlyStartsAnOperationIsNoDeadlockOfTheProgram) {
  build_stand_in(R"(#include <unistd.h>
    int MPI_Isend(void) { for (;;) pause(); }
    int MPI_Start(void) { for (;;) pause(); }
    int MPI_Ibarrier(void) { for (;;) pause(); })");
  for (const std::string call : {"isend", "ibarrier", "start"}) {
    const Outcome run =
        watch_misuse("legal_early_" + call, "--hang-after 0.3 --preload stand_in.so");
    EXPECT_TRUE(run.status == 1 && run.json()["blame"] == nullptr &&
                run.json()["suspect"] == "library")
        << run;
  }
}

}  // namespace
}  // namespace mpirepro::testing
