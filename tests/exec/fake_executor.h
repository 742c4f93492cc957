// An executor whose MPI exists only as a rule, so that searches, proofs and triage are tested with
// no launch.
#pragma once

#include <csignal>

#include "case/analysis.h"
#include "case/text.h"
#include "exec/executor.h"

namespace mpirepro::testing {

/// What a rule may go by, of a whole launch.
struct FakeLaunch {
  const Case& c;
  const Program* program;  ///< null under the worker
  Instruments instruments;
  Variables env;  ///< all that the ranks get
  bool has_preloads;
};

/// One execution of a step, on the largest communicator that runs it.
struct FakeCall : FakeLaunch {
  const Facts& facts;
  const Step& step;
  int size;
  std::int64_t bytes;  ///< from one rank
  const Step* previous;
  std::int64_t earlier;  ///< calls of this operation
};

using Rule = std::function<std::optional<Failure>(const FakeCall&)>;

inline Rule fails_if(const Failure& failure, const std::function<bool(const FakeCall&)>& test) {
  return [=](const FakeCall& call) { return test(call) ? std::optional(failure) : std::nullopt; };
}

/// A library in which every step of this operation fails.
inline Rule fails_in(const char* operation, const Failure& failure) {
  return fails_if(failure, [=](const FakeCall& call) { return call.step.is(operation); });
}

/// A library with both bugs.
inline Rule either(const Rule& first, const Rule& second) {
  return [=](const FakeCall& call) {
    const auto failure = first(call);
    return failure ? failure : second(call);
  };
}

namespace fake {
const Failure wrong{symptom::WrongData{"MPI_LOR"}, "MPI_Allreduce", "wrong result"};
const Failure negative_count{symptom::MpiError{"MPI_ERR_COUNT"}, "MPI_Allgather", "Invalid count"};
const Failure heap{symptom::HeapDamage{}, "MPI_Allgather", "corrupted top size"};
const Failure overflow{
    symptom::ToolReport{symptom::ToolReport::Tool::asan, "heap-buffer-overflow", true},
    "MPI_Allgather", "heap-buffer-overflow"};
const Failure hang{symptom::Hang{}, "MPI_Allreduce", "no progress"};
inline Failure crash_in(const std::string& call) {
  return {symptom::Signal{SIGSEGV}, call, "SIGSEGV"};
}
}  // namespace fake

inline Case case_of(int ranks, const std::string& body) {
  return parse_case("mpir 1\nranks " + std::to_string(ranks) + "\n" + body);
}

class FakeExecutor : public LongLivedExecutor {
 public:
  explicit FakeExecutor(Rule rule_) : rule(std::move(rule_)) {}

  Verdict run(const Subject& subject, const Conditions& conditions) override {
    launches.push_back(ranks_of(subject));
    if (auto verdict = before_launch ? before_launch(subject) : std::nullopt) return *verdict;
    const auto* program = std::get_if<Program>(&subject);
    const Case& c = program != nullptr ? program->origin : std::get<Case>(subject);
    Settings inherited = machine.inherited;
    std::erase_if(inherited, [&](const Setting& s) { return conditions.withheld.contains(s); });
    const FakeLaunch launch{c, program,
                            program != nullptr ? instruments_of(program->setup) : c.instruments,
                            as_variables(in_effect(settings_of(subject), inherited)),
                            machine.has_preloads && conditions.preloads};
    history_.push_back(print_case(c));
    const Analysis analysis = analyse(c);
    previous_ = nullptr;
    if (!remembers_calls) calls_.clear();
    passes_.clear();
    Verdict verdict = run_block(launch, analysis, 0, static_cast<int>(analysis.steps.size()))
                          .value_or(Verdict{Outcome::pass});
    verdict.failure.in_legal_program = !any_step_has(c, "unsafe");
    return verdict;
  }

  const Platform& platform() override { return machine; }
  [[nodiscard]] Spending spent() const override { return {static_cast<int>(launches.size())}; }
  [[nodiscard]] int parallel() const override { return jobs; }
  void expect(const std::vector<Launch>& next) override { expected = next; }

  [[nodiscard]] const std::vector<std::string>& history() const override { return history_; }
  Verdict close_last() override { return {Outcome::pass}; }
  void drop_all() override {
    history_.clear();
    calls_.clear();
  }
  [[nodiscard]] double seconds_to_start() const override { return 0; }

  /// Gives the library algorithms for a collective, each forced by one value of `variable`.
  void add_algorithms(const std::string& function, const std::string& variable,
                      const Arguments& names) {
    for (const std::string& name : names)
      machine.traits.algorithms.push_back({function, name, {{variable, name}}});
  }

  Rule rule;
  /// May answer for the whole launch, as a flaky or a broken machine does.
  std::function<std::optional<Verdict>(const Subject&)> before_launch;
  bool remembers_calls = false;  ///< from one case to the next, as long-lived ranks do
  int jobs = 1;
  Platform machine{.mpi = {.wrapper = "true", .launcher = "mpiexec"},
                   .traits = {.version = "Fake MPI 1"}};

  std::vector<int> launches;  ///< the ranks of each
  std::vector<Launch> expected;

 private:
  static Instruments instruments_of(const Setup& setup) {
    return {.heap_probe = setup.malloc_checks,
            .under = setup.valgrind         ? Under::valgrind
                     : setup.cflags.empty() ? Under::nothing
                                            : Under::asan};
  }

  std::optional<Verdict> run_block(const FakeLaunch& launch, const Analysis& analysis, int first,
                                   int end) {
    for (int number = first; number < end; number = analysis.at(number).end) {
      const Facts& facts = analysis.at(number);
      const Step& step = *facts.step;
      for (auto k = step.is("repeat") ? step.number("times") : step.is("on") ? 1 : 0; k > 0; --k) {
        if (auto failure = run_block(launch, analysis, number + 1, facts.end)) return failure;
      }
      if (facts.sizes.empty()) continue;
      const std::int64_t bytes =
          facts.type != nullptr ? facts.most_elements * facts.type->layout.element.bytes : 0;
      const FakeCall call{launch,           facts, step, facts.sizes.back(), bytes, previous_,
                          calls_[step.op]++};
      if (const auto failure = rule(call))
        return Verdict{Outcome::fail, *failure, "", 0, number, passes_[number]};
      ++passes_[number];
      previous_ = &step;
    }
    return std::nullopt;
  }

  std::vector<std::string> history_;
  const Step* previous_ = nullptr;
  std::map<const Operation*, std::int64_t> calls_;
  std::map<int, std::int64_t> passes_;
};

}  // namespace mpirepro::testing
