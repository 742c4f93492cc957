#include "case/spelling.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "case/operations.h"
#include "case/types.h"

namespace mpirepro {
namespace {

/// From MPI's names of one kind, in lower case, to the words of a case.
using Glossary = std::map<std::string, std::string>;

std::string key_for(std::string_view prefix, std::string_view name, std::string_view suffix = "") {
  std::string key = std::string(prefix).append(name).append(suffix);
  for (char& c : key) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return key;
}

std::string translate(const Glossary& glossary, const std::string& word) {
  const auto found = glossary.find(word);
  return found != glossary.end() ? found->second : word;
}

Glossary datatype_glossary() {
  // The two synonyms of MPI 4.0, section 3.2.2, table 3.2.
  Glossary glossary = {{"mpi_long_long_int", "long_long"}, {"mpi_c_complex", "float_complex"}};
  for (const Element& type : predefined_types()) glossary[key_for("", type.mpi_name)] = type.name;
  return glossary;
}

Glossary reduction_glossary() {
  Glossary glossary;
  for (const Reduction& reduction : reductions()) {
    if (!reduction.is_user()) glossary[key_for("", reduction.mpi_name)] = reduction.name;
  }
  return glossary;
}

Glossary call_glossary() {
  Glossary glossary = {
      {"mpi_comm_free", "free"}, {"mpi_type_free", "free"}, {"mpi_win_free", "free"}};
  for (const Operation& op : operations()) {
    // Where several operations make the same call, its name stands for the first of them.
    // `doubling_allgather` is built on MPI_Sendrecv, but is not that call.
    if (!op.function.empty() && op.name != "doubling_allgather")
      glossary.try_emplace(key_for("mpi_", op.function), op.name);
  }
  return glossary;
}

/// A call's name without "mpi_", and the step that makes the call.
using SpelledCalls = std::map<std::string, SpelledCall>;

/// The blocking calls that a parameter tells from their operation's usual one.
SpelledCalls variant_calls() {
  return {{"ssend", {"send", {{"kind", "sync"}}}},
          {"bsend", {"send", {{"kind", "buffered"}}}},
          {"rsend", {"send", {{"kind", "ready"}}}},
          {"sendrecv_replace", {"sendrecv", {{"replace", "yes"}}}},
          {"psend_init", {"partitioned"}},
          {"request_free", {"free"}},
          {"startall", {"start", {{"how", "all"}}}},
          {"waitall", {"wait", {{"how", "all"}}}},
          {"waitany", {"wait", {{"how", "any"}}}},
          {"waitsome", {"wait", {{"how", "some"}}}},
          {"test", {"wait", {{"how", "test"}}}},
          {"testall", {"wait", {{"how", "test_all"}}}},
          {"testany", {"wait", {{"how", "test_any"}}}},
          {"testsome", {"wait", {{"how", "test_some"}}}},
          {"request_get_status", {"wait", {{"how", "get_status"}}}},
          {"comm_create_group", {"from_group", {{"how", "members"}}}},
          {"win_flush_local", {"win_flush", {{"local", "yes"}}}},
          {"win_flush_local_all", {"win_flush_all", {{"local", "yes"}}}},
          {"win_test", {"win_wait", {{"test", "yes"}}}}};
}

/// Adds the forms of each call that has this choice of `key`. `name_of` gives a form's name.
template <typename Naming>
void add_forms(SpelledCalls& calls, std::string_view key, std::string_view value,
               const Naming& name_of) {
  for (auto [name, call] : SpelledCalls(calls)) {
    const Operation& op = *find_operation(call.operation);
    const Parameter* parameter = op.find(key);
    if (parameter == nullptr || call.implied.contains(key) ||
        (!parameter->choices.empty() && std::ranges::count(parameter->choices, value) == 0))
      continue;
    call.implied[key] = value;
    calls.emplace(name_of(name, op), std::move(call));
  }
}

SpelledCalls spelled_calls() {
  SpelledCalls calls = variant_calls();
  for (const auto& [name, operation] : call_glossary())
    calls.emplace(name.substr(4), SpelledCall{operation});
  add_forms(calls, "mode", "nonblocking", [](const std::string& name, const Operation& op) {
    if (op.name == "dup") return std::string("comm_idup");
    return (op.family == Operation::Family::rma ? "r" : "i") + name;
  });
  add_forms(calls, "mode", "persistent",
            [](const std::string& name, const Operation&) { return name + "_init"; });
  add_forms(calls, "wide", "yes",
            [](const std::string& name, const Operation&) { return name + "_c"; });
  return calls;
}

struct Glossaries {
  Glossary datatypes = datatype_glossary();
  Glossary reductions = reduction_glossary();
  Glossary calls = call_glossary();
  SpelledCalls steps = spelled_calls();
  Glossary communicators = {{"mpi_comm_world", "world"}, {"mpi_comm_self", "self"}};
  Glossary keywords = {{"mpi_comm", "comm"},
                       {"mpi_datatype", "type"},
                       {"mpi_win", "win"},
                       {"mpi_request", "request"}};
  Glossary locks = {{"mpi_lock_exclusive", "exclusive"}, {"mpi_lock_shared", "shared"}};
  Glossary syncs = {{"mpi_win_fence", "fence"},       {"mpi_win_lock", "lock"},
                    {"mpi_lock_exclusive", "lock"},   {"mpi_lock_shared", "shared"},
                    {"mpi_win_lock_all", "lock_all"}, {"mpi_win_flush", "flush"},
                    {"mpi_win_post", "pscw"},         {"mpi_win_start", "pscw"}};
  Glossary allocators = {{"mpi_alloc_mem", "alloc_mem"}};
};

const Glossaries& glossaries() {
  static const Glossaries all;
  return all;
}

bool has_mpi_prefix(const std::string& word) { return word.starts_with("mpi_"); }

}  // namespace

std::string predefined_name(const std::string& word) {
  if (!has_mpi_prefix(word)) return word;
  return translate(glossaries().communicators, translate(glossaries().datatypes, word));
}

std::string declaration_keyword(const std::string& word) {
  return has_mpi_prefix(word) ? translate(glossaries().keywords, word) : word;
}

SpelledCall spelled_call(const std::string& word) {
  if (!has_mpi_prefix(word)) return {word};
  const auto found = glossaries().steps.find(word.substr(4));
  return found != glossaries().steps.end() ? found->second : SpelledCall{word};
}

std::string chosen_word(const std::string& word, const std::vector<std::string_view>& choices) {
  const auto is_choice = [&](const std::string& candidate) {
    return std::find(choices.begin(), choices.end(), candidate) != choices.end();
  };
  if (!has_mpi_prefix(word) || is_choice(word)) return word;
  // The glossary that has most words for the choices is of their kind.
  const auto words_for_choices = [&](const Glossary* glossary) {
    return std::count_if(glossary->begin(), glossary->end(),
                         [&](const auto& entry) { return is_choice(entry.second); });
  };
  const Glossaries& all = glossaries();
  const Glossary* fitting = std::max({&all.datatypes, &all.reductions, &all.calls,
                                      &all.communicators, &all.locks, &all.syncs, &all.allocators},
                                     [&](const Glossary* a, const Glossary* b) {
                                       return words_for_choices(a) < words_for_choices(b);
                                     });
  const std::string chosen = translate(*fitting, word);
  return is_choice(chosen) ? chosen : word;
}

}  // namespace mpirepro
