#include "exec/sessions.h"

#include "case/text.h"
#include "mpi/cache.h"
#include "support/with_mpi.h"

namespace mpirepro::testing {
namespace {

class LongLived : public OnMpi {
 protected:
  static Case on_three(const std::string& body) { return parse_case("mpir 1\nranks 3\n" + body); }
};

TEST_P(LongLived, RanksOutliveWrongDataAndStartAgainAfterAnythingElse) {
  planting("");  // only to build faults.so
  Runner runner(find_mpi(mpi()), {{path("faults.so")}});
  Sessions sessions(runner);
  const std::string wrong = "env PLANTED_FAULT=after-allgather\n";
  EXPECT_TRUE(sessions.run(on_three(wrong + "allgather world"), {}).passed());
  const Verdict verdict =
      sessions.run(on_three(wrong + "barrier world\nallreduce world op=lor\nbcast world"), {});
  EXPECT_EQ(verdict.summary(), "wrong-result in MPI_Allreduce: wrong MPI_LOR result");
  EXPECT_EQ(verdict.step, 1);
  const Case passes = on_three(wrong + "allreduce world op=lor");
  const std::array batch = {passes, on_three(wrong + "allgather world"), passes, passes};
  const std::vector<Ran> ran = sessions.run_batch(batch, {});
  ASSERT_EQ(ran.size(), 3U) << "a batch stops at its first failure";
  EXPECT_TRUE(ran[1].verdict.passed() && ran[2].verdict.failed());
  EXPECT_EQ(sessions.history().size(), 5U);
  EXPECT_EQ(sessions.starts(), 1);
  EXPECT_TRUE(sessions.close_last().passed());

  const Case hangs = on_three("on rank==0 {\nbarrier world unsafe\n}");
  EXPECT_EQ(sessions.run(hangs, {}).summary(), "hang in MPI_Barrier: no progress");
  EXPECT_EQ(
      sessions.run(on_three("win w = allocate world\nfree w\ntouch w unsafe"), {}).failure.kind(),
      "crash");
  EXPECT_TRUE(sessions.run(on_three("barrier world"), {}).passed());
  EXPECT_EQ(sessions.starts(), 4);
}

TEST_P(LongLived, AForcedAlgorithmEntersFunctionsOfItsOwn) {
  Runner runner(find_mpi(mpi()), {});
  Sessions sessions(runner, true);
  const auto new_functions = [&](const Variables& env) {
    Case c = on_three("comm d = dup world\nbcast d count=100\nbcast world count=100");
    c.env = env;
    const Ran ran = sessions.run_batch({&c, 1}, {}).at(0);
    EXPECT_TRUE(ran.verdict.passed());
    return ran.reached.size();
  };
  const auto forcing = [&](const std::string& part) {
    const auto& all = runner.traits().algorithms;
    return std::find_if(
               all.begin(), all.end(),
               [&](const Algorithm& a) { return a.function == "bcast" && includes(a.name, part); })
        ->env;
  };
  new_functions(forcing("binomial"));
  if (sessions.coverage().unit == Coverage::Unit::none)
    GTEST_SKIP() << "there is no coverage on this processor";
  new_functions(forcing("binomial"));
  EXPECT_GT(new_functions(forcing("ring")), 0U);
  EXPECT_EQ(sessions.starts(), 1);
}

TEST_P(LongLived, EachAlgorithmHasTheNumberThatTheLibraryGivesIt) {
  const Installation installed = find_mpi(mpi());
  const Traits traits = parse_traits(description_of(installed));
  ASSERT_GT(traits.numbers.size(), 10U);
  // Each variable's last value: it is right only if all before it were counted right.
  Variables env;
  for (const auto& [name, values] : traits.numbers) {
    ASSERT_FALSE(values.empty()) << name;
    env[name] = std::max_element(values.begin(), values.end(), [](const auto& a, const auto& b) {
                  return a.second < b.second;
                })->first;
  }
  env["OMPI_MCA_coll_tuned_use_dynamic_rules"] = "1";
  const std::string described = capture({worker_for(installed), "--describe"}, env).output;
  for (const auto& [name, number] : traits.take_writes(env).values)
    EXPECT_TRUE(includes(described, "\t" + name + "\t" + std::to_string(number) + "\t")) << name;
}

ON_BOTH_MPIS(LongLived);

}  // namespace
}  // namespace mpirepro::testing
