// The decisions of watch --shrink, on a fake MPI and a fake recorder.
#include "pursuit/pursuit.h"

#include <gtest/gtest.h>

#include <deque>

#include "exec/fake_executor.h"
#include "failure/as_replayed.h"
#include "support/text.h"

namespace mpirepro::testing {
namespace {

using PursuitEnd = Pursuit::End;
using ReplayResult = Replay::Result;

const Failure wrong_sum{symptom::WrongData{}, "MPI_Allreduce", "wrong data"};

/// A run on 8 ranks with one anomaly.
Diagnosis run_with(
    Topic topic, const Failure& failure,
    mpirepro::Attribution attribution = mpirepro::Attribution::suspecting(Party::library)) {
  Diagnosis diagnosis("run", false, {});
  diagnosis.figures["ranks"] = 8;
  diagnosis.show(topic, {}, attribution, [] { return "an example"; });
  diagnosis.add_cause(topic, {}, {Culprit{}, failure});
  diagnosis.settle_first_cause();
  return diagnosis;
}

/// Each call of `record` takes the next of `ladders`: the bodies of the cases to replay, in order.
/// `done` lists what the pursuit asked for.
class FakeMeans : public Means {
 public:
  FakeMeans(Rule rule, std::deque<Arguments> ladders_)
      : mpi(std::move(rule)), ladders(std::move(ladders_)) {}

  Executor& executor() override { return mpi; }
  Ladder record(const Diagnosis& /*diagnosis*/) override {
    rungs_.assign(ladders.at(0).begin(), ladders.at(0).end());
    ladders.pop_front();
    return {rungs_.empty() ? "The run is too long." : "", caveat,
            [this]() -> std::optional<RecordedRun> {
              if (rungs_.empty()) return std::nullopt;
              RecordedRun rung{.c = case_of(ranks_, rungs_.front()), .extent = rungs_.front()};
              rungs_.pop_front();
              return rung;
            }};
  }
  void keep_case(const RecordedRun& recorded) override {
    done.push_back("case " + recorded.extent);
  }
  std::optional<Finding> shrink_case(const Replay& replayed) override {
    done.emplace_back("shrink case");
    if (!proves) return std::nullopt;
    const Failing failing{replayed.recorded.c, replayed.verdict()};
    return Finding{.original = failing,
                   .proof = {.source = failing, .estimate = replayed.estimate}};
  }
  CommandInvestigation shrink_command(const Diagnosis& /*diagnosis*/) override {
    done.emplace_back("shrink command");
    return {.shrunk = {.best = {fewest}, .estimate = {5, 5}, .stopped = runs_out}};
  }
  Diagnosis watch_again(const Scale& scale) override {
    done.push_back("watch " + std::to_string(ranks_ = scale.ranks));
    return second_run;
  }
  void keep_command(const std::string& /*why_no_c*/) override { done.emplace_back("command"); }

  Pursuit pursued(Diagnosis& diagnosis) {
    Pursuit pursuit;
    const auto ignore = [](const std::string&) {};
    pursue(*this, diagnosis, {ignore, ignore}, pursuit);
    return pursuit;
  }

  FakeExecutor mpi;
  std::deque<Arguments> ladders;
  std::string caveat;
  int fewest = 8;
  bool proves = true, runs_out = false;
  Diagnosis second_run = run_with(Topic::h3, wrong_sum);
  Arguments done;

 private:
  std::deque<std::string> rungs_;
  int ranks_ = 8;
};

TEST(Pursuing, NothingIsLaunchedForACleanRunOrAProgramsMistake) {
  FakeMeans means(fails_in("allreduce", fake::wrong), {});
  Diagnosis clean("run", false, {});
  EXPECT_EQ(means.pursued(clean).end, PursuitEnd::nothing_to_follow);
  Diagnosis mistaken = run_with(Topic::mismatch, fake::hang, {Party::program});
  EXPECT_EQ(means.pursued(mistaken).end, PursuitEnd::program_blamed);
  EXPECT_TRUE(means.done.empty() && means.mpi.launches.empty());
}

TEST(Pursuing, TheFirstRungThatShowsTheFailureIsShrunkAndSettlesTheBlame) {
  FakeMeans means(fails_in("allreduce", fake::wrong),
                  {{"barrier world", "allreduce world", "bcast world\nallreduce world"}});
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  ASSERT_EQ(diagnosis.blame(), std::nullopt);
  const Pursuit pursuit = means.pursued(diagnosis);
  EXPECT_EQ(pursuit.end, PursuitEnd::reproducer);
  EXPECT_TRUE(pursuit.came_along());
  EXPECT_EQ(means.done, (Arguments{"case allreduce world", "shrink case"}));
  EXPECT_EQ(means.mpi.launches.size(), 2U);
  EXPECT_EQ(diagnosis.blame(), Party::library);
  EXPECT_TRUE(includes(diagnosis.verdict(), "A legal replay")) << diagnosis.verdict();
}

TEST(Pursuing, ARungWithAnotherBugIsPassedOver) {
  FakeMeans means(
      either(fails_in("allreduce", fake::wrong), fails_in("bcast", fake::crash_in("MPI_Bcast"))),
      {{"bcast world", "allreduce world"}});
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  const Pursuit pursuit = means.pursued(diagnosis);
  EXPECT_EQ(pursuit.climbs.at(0).replays.at(0).result, ReplayResult::other_failure);
  EXPECT_EQ(means.done, (Arguments{"case allreduce world", "shrink case"}));
}

TEST(Pursuing, AnotherBugIsNeverTheFinding) {
  FakeMeans means(fails_in("bcast", fake::crash_in("MPI_Bcast")), {{"bcast world"}});
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  const Pursuit pursuit = means.pursued(diagnosis);
  EXPECT_EQ(pursuit.end, PursuitEnd::command);
  EXPECT_EQ(means.done, (Arguments{"case bcast world", "shrink command", "command"}));
  EXPECT_TRUE(includes(pursuit.why_no_c, "in another way")) << pursuit.why_no_c;
  EXPECT_EQ(diagnosis.blame(), std::nullopt);
}

TEST(Pursuing, ACanaryDoesNotHideTheWrongDataOfTheSameCall) {
  const Failure stray{symptom::StrayWrite{}, "MPI_Allreduce", "write into a gap"};
  FakeMeans means(
      [&](const FakeCall& call) { return call.instruments.canaries ? stray : fake::wrong; },
      {{"allreduce world"}});
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  const Pursuit pursuit = means.pursued(diagnosis);
  ASSERT_TRUE(pursuit.came_along());
  EXPECT_FALSE(pursuit.climbs.at(0).replays.at(0).recorded.c.instruments.canaries);
}

TEST(Pursuing, OnlyTheLastRungIsRepeatedForARareFailure) {
  FakeMeans means(fails_if(fake::wrong, [](const FakeCall& call) { return call.earlier == 5; }),
                  {{"barrier world", "allreduce world"}});
  means.mpi.remembers_calls = true;
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  const Pursuit pursuit = means.pursued(diagnosis);
  EXPECT_TRUE(pursuit.came_along());
  EXPECT_EQ(pursuit.climbs.at(0).replays.at(0).estimate.trials, 1);
  EXPECT_EQ(pursuit.climbs.at(0).replays.at(1).estimate.trials, 6);
}

TEST(Pursuing, AFailingReplayIsFollowedButSettlesNothingAfterTheProgramsOwnCheck) {
  FakeMeans means(fails_in("allreduce", fake::wrong), {{"allreduce world", "bcast world"}});
  Diagnosis diagnosis =
      run_with(Topic::crash, {.symptom = symptom::Exit{1}, .is_outside_mpi = true}, {});
  const Pursuit pursuit = means.pursued(diagnosis);
  EXPECT_EQ(pursuit.end, PursuitEnd::reproducer);
  EXPECT_FALSE(pursuit.came_along());
  EXPECT_EQ(means.mpi.launches.size(), 1U);
  EXPECT_EQ(diagnosis.blame(), std::nullopt);
}

TEST(Pursuing, DamageInAnotherCallIsOnlyALead) {
  const Rule rule =
      either(fails_in("bcast", fake::crash_in("MPI_Bcast")), fails_in("allgather", fake::heap));
  FakeMeans both(rule, {{"bcast world", "allgather world"}});
  Diagnosis diagnosis = run_with(Topic::crash, fake::crash_in("MPI_Allgather"));
  Diagnosis unsettled = diagnosis;
  EXPECT_TRUE(both.pursued(diagnosis).came_along());
  EXPECT_EQ(both.done.at(0), "case allgather world");

  FakeMeans one(rule, {{"bcast world", "barrier world"}});
  EXPECT_FALSE(one.pursued(unsettled).came_along());
  EXPECT_EQ(one.done, (Arguments{"case bcast world", "shrink case"}));
  EXPECT_EQ(unsettled.blame(), std::nullopt);
}

TEST(Pursuing, AReplayThatMisusesMpiSettlesNothing) {
  FakeMeans means(fails_in("get", fake::crash_in("MPI_Get")),
                  {{"win w = create world type=double count=2\nget w target=prev at=5000 unsafe"}});
  Diagnosis diagnosis = run_with(Topic::crash, fake::crash_in("MPI_Get"));
  EXPECT_TRUE(means.pursued(diagnosis).came_along());
  EXPECT_EQ(diagnosis.blame(), std::nullopt);
}

TEST(Pursuing, ARunThatCannotBeRecordedIsRecordedAgainOnItsFewestRanks) {
  FakeMeans means(fails_in("allreduce", fake::wrong), {{}, {"allreduce world"}});
  means.fewest = 3;
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  EXPECT_EQ(means.pursued(diagnosis).end, PursuitEnd::reproducer);
  EXPECT_EQ(means.done,
            (Arguments{"shrink command", "watch 3", "case allreduce world", "shrink case"}));
  EXPECT_EQ(means.mpi.launches, std::vector{3});
  EXPECT_EQ(diagnosis.blame(), Party::library);
}

TEST(Pursuing, ASecondRunThatFailsInAnotherWayIsNotRecorded) {
  FakeMeans means(fails_in("bcast", fake::crash_in("MPI_Bcast")), {{}, {"bcast world"}});
  means.fewest = 3;
  means.second_run = run_with(Topic::crash, fake::crash_in("MPI_Bcast"));
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  const Pursuit pursuit = means.pursued(diagnosis);
  EXPECT_EQ(pursuit.end, PursuitEnd::command);
  EXPECT_TRUE(pursuit.why_no_c.starts_with("The run is too long. On 3 ranks")) << pursuit.why_no_c;
  EXPECT_TRUE(means.mpi.launches.empty());
}

TEST(Pursuing, ItSaysWhyThereIsNoC) {
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  FakeMeans of_files(fails_in("allreduce", fake::wrong), {{"barrier world"}});
  of_files.caveat = "A case has no MPI-IO.";
  const Pursuit pursuit = of_files.pursued(diagnosis);
  EXPECT_EQ(pursuit.why_no_c, of_files.caveat);
  EXPECT_FALSE(pursuit.next_steps.empty());

  FakeMeans unproven(fails_in("allreduce", fake::wrong), {{"allreduce world"}});
  unproven.proves = false;
  EXPECT_TRUE(includes(unproven.pursued(diagnosis).why_no_c, "no C program made from it"));
  EXPECT_EQ(diagnosis.blame(), std::nullopt);
}

TEST(Pursuing, ASpentBudgetEndsItBeforeTheSecondRun) {
  FakeMeans means(fails_in("allreduce", fake::wrong), {{}, {"allreduce world"}});
  means.fewest = 3;
  means.runs_out = true;
  Diagnosis diagnosis = run_with(Topic::h3, wrong_sum);
  EXPECT_THROW(means.pursued(diagnosis), BudgetSpent);
  EXPECT_EQ(means.done, Arguments{"shrink command"});
}

TEST(AsReplayed, EachFormIsNamedByItsBlockingCall) {
  for (const auto& [function, operation] : {std::pair{"MPI_Iallreduce", "MPI_Allreduce"},
                                            {"MPI_Allreduce_init_c", "MPI_Allreduce"},
                                            {"MPI_Rget", "MPI_Get"},
                                            {"MPI_Imrecv", "MPI_Recv"},
                                            {"MPI_Precv_init", "MPI_Recv"},
                                            {"MPI_Issend", "MPI_Ssend"},
                                            {"MPI_Isendrecv", "MPI_Sendrecv"},
                                            {"MPI_File_iwrite", "MPI_File_iwrite"}})
    EXPECT_EQ(operation_of(function), operation);
}

TEST(AsReplayed, AWaitIsComparedByAnyOfItsRequestsAndByNoOtherCall) {
  const Failure waited = as_replayed(fake::crash_in("MPI_Waitall"), {"MPI_Irecv", "MPI_Ibcast"});
  EXPECT_EQ(waited.call, "MPI_Recv");
  EXPECT_EQ(likeness(waited, fake::crash_in("MPI_Bcast")), Likeness::same);
  EXPECT_NE(likeness(waited, fake::crash_in("MPI_Send")), Likeness::same);
  EXPECT_TRUE(may_serve("MPI_Test", "MPI_Rget") && may_serve("MPI_Win_fence", "MPI_Put"));
  EXPECT_FALSE(may_serve("MPI_Wait", "MPI_Get") || may_serve("MPI_Bcast", "MPI_Isend"));
}

}  // namespace
}  // namespace mpirepro::testing
