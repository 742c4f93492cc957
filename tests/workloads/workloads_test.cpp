#include "workloads/workloads.h"

#include <gtest/gtest.h>

#include "case/analysis.h"
#include "case/order.h"
#include "case/text.h"
#include "model/lower.h"

namespace mpirepro {
namespace {

TEST(Workloads, AreValidAtAnyRankCountAndWithEveryChoice) {
  for (const Workload& workload : workloads()) {
    const std::string name(workload.name);
    for (const int ranks : {1, 2, 3, 5, 8, 150, 4099}) {
      const Case c = make_case(name, ranks, {});
      EXPECT_FALSE(lower(c, {}).body.empty());
      EXPECT_TRUE(is_valid(without_diagnostics(c)));
      for (const WorkloadParameter& parameter : workload.parameters) {
        for (const std::string_view choice :
             ranks > 150 ? std::vector<std::string_view>() : parameter.choices) {
          EXPECT_NO_THROW(
              make_case(name, ranks, {std::string(parameter.name) + "=" + std::string(choice)}));
        }
      }
    }
  }
}

TEST(Workloads, KeepTheirDefaultsValidWhenTheRankCountIsChangedLater) {
  for (const Workload& workload : workloads()) {
    Case c = make_case(std::string(workload.name), 2, {});
    c.ranks = 100'000;
    EXPECT_NO_THROW(validate(c)) << workload.name;
  }
}

TEST(Workloads, HubSpokeHasFourDiagnosticsAndPadsItsFields) {
  const Case c = make_case("hub-spoke", 150, {"fields=3,16"});
  EXPECT_EQ(step_count(c) - step_count(without_diagnostics(c)), 4);
  EXPECT_EQ(print_step(c.steps[2]), "win fields = allocate strata type=double count=48");
  EXPECT_EQ(c.steps[3].body[1].number("at"), 24);
}

TEST(Workloads, SayWhenForcedRecursiveDoublingDoesNotApply) {
  EXPECT_EQ(remarks_on(make_case("allgather", 6, {"algorithm=recursive-doubling"})).size(), 1U);
  EXPECT_TRUE(remarks_on(make_case("allgather", 8, {"algorithm=recursive-doubling"})).empty());
  EXPECT_TRUE(remarks_on(make_case("allgather", 6, {"algorithm=own"})).empty());
}

TEST(Workloads, RefuseBadSettings) {
  for (const char* setting : {"iterations", "iterations=0", "iterations=2x", "iterations=1,2",
                              "colour=1", "teardown=never", "fields="}) {
    EXPECT_THROW(make_case("hub-spoke", 4, {setting}), std::invalid_argument) << setting;
  }
  EXPECT_THROW(make_case("hub", 4, {}), std::invalid_argument);
  EXPECT_THROW(make_case("allreduce", 4, {"ops=lor", "types=double"}), std::invalid_argument);
}

}  // namespace
}  // namespace mpirepro
