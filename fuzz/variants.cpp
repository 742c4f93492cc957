#include "fuzz/variants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "finding/finding.h"
#include "fuzz/trigger.h"
#include "model/lower.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

constexpr std::string_view list_heading = "\n## Also shows with\n";
constexpr std::string_view table_head = "| | |\n| --- | --- |\n";

/// The forms of its operation's function that the step calls, such as MPI_Igather for `gather`.
std::set<std::string> functions_of(const Case& c, int step) {
  const std::string stem =
      lower_case(std::string(all_steps(c).at(static_cast<std::size_t>(step))->op->function));
  std::set<std::string> names;
  int current = -1;
  plan::walk(lower(c, {}).body, [&](const plan::Statement& statement) {
    if (const auto* mark = std::get_if<plan::Mark>(&statement)) current = mark->step;
    const auto* call = std::get_if<plan::Call>(&statement);
    if (call != nullptr && current == step && includes(lower_case(call->function), stem))
      names.insert(call->function);
  });
  return names;
}

/// As MPI spells it, if it has a name for it.
std::string spelled(const std::string& key, const std::string& value) {
  if (const Element* type = key == "type" ? find_predefined_type(value) : nullptr)
    return std::string(type->mpi_name);
  const auto reduction = std::ranges::find(reductions(), value, &Reduction::name);
  if (key != "op" || reduction == reductions().end()) return value;
  return reduction->is_user() ? "a user's operation" : std::string(reduction->mpi_name);
}

std::string table_of(const Variants& variants) {
  constexpr std::array<std::pair<const char*, const char*>, 4> rows = {
      {{"function", "Functions"},
       {"type", "Datatypes"},
       {"op", "Operations"},
       {"algorithm", "Forced algorithms"}}};
  std::string table(table_head);
  for (const auto& [key, heading] : rows) {
    if (!variants.contains(key)) continue;
    std::set<std::string> names;
    for (const std::string& value : variants.at(key)) names.insert(spelled(key, value));
    table += fmt::format("| {} | {} |\n", heading, fmt::join(names, ", "));
  }
  return table;
}

}  // namespace

Variants variants_in(const Case& c, const Profile& profile, const Tags& trigger) {
  Variants variants;
  for (const auto& [key, value] : relevant(profile.particulars, trigger)) variants[key] = {value};
  variants["function"] =
      profile.step < 0 ? std::set<std::string>{"MPI_Finalize"} : functions_of(c, profile.step);
  return variants;
}

bool add_to(Variants& all, const Variants& more) {
  const Variants before = all;
  for (const auto& [key, values] : more) all[key].insert(values.begin(), values.end());
  return all != before;
}

std::size_t start_of_list(const std::string& report) {
  return std::min(report.rfind(list_heading), report.size());
}

void list_in_finding(const fs::path& folder, const Variants& more) {
  Document found = read_finding(folder);
  auto all = found.value("also", Variants());
  // A finding of the first release lists operations, and no functions.
  if (!all.contains("function") && all.contains("call")) {
    for (const std::string& name : all.at("call")) {
      if (const Operation* op = find_operation(name))
        all["function"].insert("MPI_" + std::string(op->function));
    }
  }
  if (!add_to(all, more)) return;
  std::string report = read_file(folder / "report.md");
  if (start_of_list(report) == report.size()) {
    report += fmt::format(
        "{}\nEach of these has shown the failure, though not every combination was tried.\n",
        list_heading);
  }
  // Only our table is replaced, since the user may have written round it.
  std::size_t start = report.find(table_head, start_of_list(report));
  if (start == std::string::npos) start = (report += "\n").size();
  std::size_t end = start;
  while (end < report.size() && report[end] == '|')
    end = std::min(report.find('\n', end), report.size() - 1) + 1;
  report.replace(start, end - start, table_of(all));
  found["also"] = all;
  write_file(folder / "report.md", report);
  write_document(folder / "finding.json", found);
}

}  // namespace mpirepro::fuzz
