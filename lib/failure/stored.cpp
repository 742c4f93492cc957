#include "failure/stored.h"

#include "support/overloaded.h"

namespace mpirepro {

namespace symptom {
NLOHMANN_JSON_SERIALIZE_ENUM(StrayWrite::Place, {{StrayWrite::Place::inside_buffer, "inside"},
                                                 {StrayWrite::Place::before_buffer, "before"},
                                                 {StrayWrite::Place::after_buffer, "after"}})
NLOHMANN_JSON_SERIALIZE_ENUM(ToolReport::Tool, {{ToolReport::Tool::asan, "asan"},
                                                {ToolReport::Tool::valgrind, "valgrind"}})
}  // namespace symptom

namespace {

using namespace symptom;
using Json = nlohmann::ordered_json;

/// Each sort of symptom by its stored name, with no details.
const std::vector<std::pair<std::string, Symptom>>& named_symptoms() {
  static const std::vector<std::pair<std::string, Symptom>> table = {
      {"wrong-data", WrongData{}},
      {"wrong-output", WrongOutput{}},
      {"stray-write", StrayWrite{}},
      {"heap-damage", HeapDamage{}},
      {"stack-damage", StackDamage{}},
      {"tool-report", ToolReport{}},
      {"signal", Signal{}},
      {"exit", Exit{}},
      {"abort", Abort{}},
      {"mpi-error", MpiError{}},
      {"assertion", Assertion{}},
      {"hang", Hang{}}};
  return table;
}

/// Calls `use(name, member)` for each detail of the failure, to write it or to read it.
template <typename Use>
void each_detail(Failure& failure, const Use& use) {
  std::visit(Overloaded{
                 [&](WrongData& s) { use("check", s.check); },
                 [&](StrayWrite& s) { use("place", s.place); },
                 [&](ToolReport& s) {
                   use("tool", s.tool);
                   use("error", s.error);
                   use("names_block", s.names_block);
                 },
                 [&](Signal& s) { use("number", s.number); },
                 [&](Exit& s) { use("status", s.status); },
                 [&](Abort& s) {
                   use("code", s.code);
                   use("by_program", s.by_program);
                 },
                 [&](MpiError& s) { use("class", s.error_class); },
                 [&](Assertion& s) { use("file", s.file); },
                 [&](Hang& s) { use("calls", s.calls); },
                 []<typename Plain>(Plain&) { static_assert(std::is_empty_v<Plain>); },
             },
             failure.symptom);
  use("in_legal_program", failure.in_legal_program);
  use("exception", failure.exception);
  use("frames", failure.frames);
  use("is_outside_mpi", failure.is_outside_mpi);
  use("other_calls", failure.other_calls);
  use("library_stack", failure.library_stack);
  use("location", failure.location);
}

Symptom symptom_of_kind(const std::string& kind) {
  if (kind == "wrong-result") return WrongData{};
  if (kind == "canary") return StrayWrite{};
  if (kind == "heap") return HeapDamage{};
  if (kind == "asan") return ToolReport{ToolReport::Tool::asan};
  if (kind == "valgrind") return ToolReport{ToolReport::Tool::valgrind};
  if (kind == "crash") return Signal{};
  if (kind == "mpi-error") return MpiError{};
  if (kind == "hang") return Hang{};
  throw std::invalid_argument("'" + kind + "' is no kind of failure");
}

Symptom symptom_named(const std::string& name) {
  for (const auto& [known, blank] : named_symptoms()) {
    if (known == name) return blank;
  }
  throw std::invalid_argument("'" + name + "' is no symptom");
}

}  // namespace

Json stored_form(const Failure& failure) {
  Json details;
  for (const auto& [name, blank] : named_symptoms()) {
    if (blank.index() == failure.symptom.index()) details["name"] = name;
  }
  Failure copy = failure;
  each_detail(copy, Overloaded{[&]<typename T>(const char* name, std::optional<T>& detail) {
                                 if (detail) details[name] = *detail;
                               },
                               [&](const char* name, auto& detail) { details[name] = detail; }});
  return {{"kind", failure.kind()},
          {"operation", failure.call},
          {"title", failure.title},
          {"symptom", details}};
}

Failure read_failure(const Json& stored) {
  Failure failure{{}, stored.at("operation"), stored.at("title")};
  if (!stored.contains("symptom")) {
    failure.symptom = symptom_of_kind(stored.at("kind"));
    return failure;
  }
  const Json& details = stored.at("symptom");
  failure.symptom = symptom_named(details.at("name"));
  each_detail(failure, Overloaded{[&]<typename T>(const char* name, std::optional<T>& detail) {
                                    if (details.contains(name)) detail = details.at(name).get<T>();
                                  },
                                  [&](const char* name, auto& detail) {
                                    detail = details.value(name, detail);
                                  }});
  return failure;
}

}  // namespace mpirepro
