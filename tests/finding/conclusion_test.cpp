// The proof, the readings and the survey, on the fake executor.
#include <gtest/gtest.h>

#include <random>

#include "exec/fake_executor.h"
#include "finding/investigation.h"
#include "support/text.h"

namespace mpirepro::testing {
namespace {

using Source = Setting::Source;

const std::string algorithm = "MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM";

bool gathers(const FakeCall& call) { return call.step.is("allgather") && call.size >= 2; }

/// A finding, with the files that would be written.
struct Concluded {
  std::optional<Finding> finding;
  std::map<std::string, std::string> files;

  [[nodiscard]] Document json() const { return Document::parse(files.at("finding.json")); }
};

Concluded conclude_on(FakeExecutor& mpi, const std::string& body = "allgather world",
                      const Effort& effort = {}) {
  Concluded result;
  const auto silent = [](const std::string&) {};
  result.finding =
      conclude(
          mpi, shrink(mpi, {.original = case_of(4, body), .attempts = 60, .may_force = false}),
          [&](const std::string& name, std::string_view text, bool) { result.files[name] = text; },
          effort, {silent, silent})
          .finding;
  return result;
}

TEST(Proof, ClimbsToTheInstrumentUnderWhichTheProgramFails) {
  FakeExecutor mpi([](const FakeCall& call) -> std::optional<Failure> {
    if (!gathers(call)) return std::nullopt;
    if (call.instruments.under == Under::asan) return fake::overflow;
    return call.program == nullptr ? std::optional(fake::heap) : std::nullopt;
  });
  const Document found = conclude_on(mpi).json();
  EXPECT_EQ(found["cflags"].at(0), "-fsanitize=address");
  EXPECT_EQ(std::pair(found["failures"], found["trials"]), std::pair(Document(5), Document(5)));
}

TEST(Proof, AProgramThatPassesOrFailsOtherwiseOrOnlyOnceProvesNothing) {
  int launches = 0;
  const std::vector<std::function<std::optional<Failure>()>> programs = {
      [] { return std::nullopt; }, [] { return fake::hang; },
      [&] { return ++launches == 1 ? std::optional(fake::wrong) : std::nullopt; }};
  for (const auto& program : programs) {
    FakeExecutor mpi(
        [&](const FakeCall& call) { return call.program != nullptr ? program() : fake::wrong; });
    const Concluded result = conclude_on(mpi, "allreduce world op=lor");
    EXPECT_FALSE(result.finding);
    EXPECT_TRUE(result.files.empty());
  }
}

TEST(Proof, AToolThatFaultsEveryProgramProvesNothing) {
  FakeExecutor mpi(fails_if(
      fake::heap, [](const FakeCall& call) { return gathers(call) && call.program == nullptr; }));
  mpi.before_launch = [](const Subject& subject) {
    const auto* program = std::get_if<Program>(&subject);
    return program != nullptr && program->setup.valgrind
               ? std::optional(Verdict{Outcome::fail, fake::overflow})
               : std::nullopt;
  };
  EXPECT_FALSE(conclude_on(mpi).finding);
}

/// An overrun that no setting touches. Under "ring" it lands where glibc does not notice.
Rule overrun_seen_by(Under tool) {
  return [tool](const FakeCall& call) -> std::optional<Failure> {
    if (!gathers(call)) return std::nullopt;
    Failure report = fake::overflow;
    if (tool == Under::valgrind)
      report.symptom =
          symptom::ToolReport{symptom::ToolReport::Tool::valgrind, "Invalid write", true};
    if (call.instruments.under == tool) return report;
    if (call.instruments.under != Under::nothing || call.env.contains(algorithm))
      return std::nullopt;
    return fake::heap;
  };
}

TEST(Survey, ASettingThatOnlyMovesTheHeapIsNoWorkaroundAndTheToolGivesTheTitle) {
  for (const Under tool : {Under::asan, Under::valgrind}) {
    FakeExecutor mpi(overrun_seen_by(tool));
    mpi.add_algorithms("allgather", algorithm, {"ring"});
    const Concluded result = conclude_on(mpi);
    const std::string kind(under_names.at(static_cast<std::size_t>(tool)));
    EXPECT_EQ(result.json()["workaround"], nullptr);
    EXPECT_EQ(result.json()["kind"], kind);
    EXPECT_EQ(result.json()["repro_shows"]["kind"], "heap");
    EXPECT_TRUE(result.files.at("report.md").starts_with("# " + kind + " in MPI_Allgather"));
    EXPECT_TRUE(result.files.at("repro.c").starts_with("/* " + kind + " in MPI_Allgather"));
  }
}

/// How many of 200 seeded shrinks name each workaround, for failures that strike 3 to 8 launches in
/// 10, among 20 settings.
std::map<std::string, int> workarounds_if(const std::string& cure) {
  std::map<std::string, int> named;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    FakeExecutor mpi(fails_if(fake::wrong, [&](const FakeCall& call) {
      return gathers(call) && !(call.env.contains(algorithm) && call.env.at(algorithm) == cure);
    }));
    mpi.before_launch = [&](const Subject&) {
      return random() % 10 < 3 + seed % 6 ? std::nullopt : std::optional(Verdict{Outcome::pass});
    };
    for (int k = 0; k < 20; ++k)
      mpi.add_algorithms("allgather", algorithm, {"a" + std::to_string(k)});
    const auto finding = conclude_on(mpi).finding;
    ++named[!finding                          ? "no finding"
            : finding->workaround.env.empty() ? "none"
                                              : finding->workaround.env.at(algorithm)];
  }
  for (const auto& [name, count] : named) std::cout << name << ": " << count << "\n";
  return named;
}

TEST(Survey, AtMost2Of200SeededShrinksNameAWorkaroundWhereThereIsNone) {
  auto named = workarounds_if("nothing");
  EXPECT_GE(named["none"], 198);
}

TEST(Survey, AtLeast190Of200SeededShrinksFindTheWorkaround) {
  EXPECT_GE(workarounds_if("a13")["a13"], 190);
}

TEST(Survey, SaysWhatTheProgramDoesOnOtherMpis) {
  FakeExecutor mpi(fails_if(fake::wrong, gathers));
  const auto sound = std::make_shared<FakeExecutor>([](const FakeCall&) { return std::nullopt; });
  const auto broken = std::make_shared<FakeExecutor>(Rule());
  broken->before_launch = [](const Subject&) -> Verdict {
    throw std::runtime_error("no compiler");
  };
  const Document others =
      conclude_on(mpi, "allgather world", {.others = {{"a", sound}, {"b", broken}}})
          .json()["other_mpis"];
  EXPECT_EQ(others.at(0)["outcome"], "pass");
  EXPECT_EQ(others.at(1)["result"], "inconclusive: no compiler");
}

TEST(Needs, MarksTheSettingThatMattersWhereverItComesFrom) {
  for (const Source source : {Source::environment, Source::own_file, Source::installation_file}) {
    FakeExecutor mpi(fails_if(fake::wrong, [](const FakeCall& call) {
      return gathers(call) && call.env.contains("PSM2_A");
    }));
    mpi.machine.inherited = {{"UCX_B", "1", Source::environment},
                             {"PSM2_A", "1", source},
                             {"FI_C", "1", Source::installation_file}};
    const Concluded result = conclude_on(mpi);
    std::map<std::string, bool> needed;
    const Document found = result.json();
    for (const Document& setting : found["settings"]) needed[setting["name"]] = setting["needed"];
    EXPECT_EQ(needed, (decltype(needed){{"PSM2_A", true}, {"UCX_B", false}, {"FI_C", false}}));
    EXPECT_EQ(found["default_settings"], source == Source::installation_file);
    EXPECT_EQ(found["env"].size(), 3U);
    EXPECT_TRUE(includes(result.files.at("run.sh"), "FI_C=1"));
    EXPECT_TRUE(includes(result.files.at("report.md"), "env PSM2_A=1 UCX_B=1 ./repro"));
  }
}

TEST(Report, SaysWhereASettingWouldOverrideTheWorkaround) {
  const auto report_if_set_in = [](Source source, bool is_needed) {
    FakeExecutor mpi(fails_if(fake::wrong, [=](const FakeCall& call) {
      const auto forced = call.env.find(algorithm);
      return gathers(call) && (forced == call.env.end() ? !is_needed : forced->second == "tree");
    }));
    mpi.add_algorithms("allgather", algorithm, {"ring"});
    mpi.machine.inherited = {{algorithm, "tree", source}};
    return conclude_on(mpi).files.at("report.md");
  };
  EXPECT_TRUE(includes(report_if_set_in(Source::environment, true), "above or from run.sh."));
  EXPECT_TRUE(includes(report_if_set_in(Source::installation_file, true), "the commands above."));
  EXPECT_FALSE(includes(report_if_set_in(Source::installation_file, false), "take out"));
}

TEST(Needs, AFailureThatHasGoneAnywayNeedsNothing) {
  FakeExecutor mpi([](const FakeCall&) { return std::nullopt; });
  mpi.machine.inherited = {{"UCX_B", "1", Source::environment}};
  Needs needs = untried_needs({}, mpi.machine);
  find_needs(mpi, {{{case_of(2, "allgather world")}, {fake::wrong}}}, needs);
  EXPECT_EQ(needs.entries.at(0).is_needed, std::nullopt);
  EXPECT_EQ(needs.fails_by_default, std::nullopt);
}

TEST(Needs, AForcedAlgorithmIsAnExcuseOnlyIfTheFailureNeedsIt) {
  const Failure refusal{symptom::Assertion{"gather.c"}, "MPI_Allgather", "assertion"};
  for (const bool needs_it : {true, false}) {
    FakeExecutor mpi(fails_if(refusal, [&](const FakeCall& call) {
      return gathers(call) && (!needs_it || call.env.contains(algorithm));
    }));
    mpi.machine.inherited = {{algorithm, "ring", Source::environment}};
    EXPECT_EQ(conclude_on(mpi).json()["blame"], needs_it ? "disputed" : "library");
  }
}

TEST(Report, QuotesAToolOnceAndWithoutTheWorkersFrames) {
  FakeExecutor mpi({});
  int address = 0;
  mpi.before_launch = [&](const Subject&) {
    return Verdict{.outcome = Outcome::fail,
                   .failure = {symptom::ToolReport{.error = "heap-buffer-overflow"}},
                   .output = "    #0 0x" + std::to_string(++address) +
                             " in PMPI_Allgather\n    #1 0x1 in call_Allgather\n"};
  };
  const std::string report = conclude_on(mpi).files.at("report.md");
  const std::string actual = report.substr(0, report.find("The program shows it as"));
  EXPECT_TRUE(includes(actual, "in PMPI_Allgather\n```")) << report;
  EXPECT_FALSE(includes(report, " said:")) << report;
}

TEST(Report, HoldsNoNulOfTheLibrarysOutput) {
  FakeExecutor mpi({});
  mpi.before_launch = [](const Subject&) {
    return Verdict{.outcome = Outcome::fail,
                   .failure = fake::negative_count,
                   .output = std::string("before") + '\0' + "after"};
  };
  EXPECT_TRUE(includes(conclude_on(mpi).files.at("report.md"), "beforeafter"));
}

TEST(Report, ItsCommandIsWholeAndSaysWhatEachPrivatePathStandsFor) {
  FakeExecutor mpi(fails_if(fake::wrong, gathers));
  const std::string long_value(400, 'x');
  mpi.machine.inherited = {
      {"FI_A", long_value, Source::environment},
      {"FI_B", "/home/someone/rules.conf:/home/someone/b/rules.conf", Source::environment},
      {"FI_C", "/etc/site.conf", Source::environment}};
  const std::string report = conclude_on(mpi).files.at("report.md");
  EXPECT_TRUE(
      includes(report, "mpiexec -n 2 env FI_A=" + long_value +
                           " FI_B=./rules.conf:./rules.conf.2 FI_C=/etc/site.conf ./repro\n"))
      << report;
  EXPECT_TRUE(includes(report, "`./rules.conf` stands for the path of a file"));
  EXPECT_FALSE(includes(report, "someone"));
}

}  // namespace
}  // namespace mpirepro::testing
