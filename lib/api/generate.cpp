#include "api/generate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "api/calls.h"
#include "api/datatypes.h"

namespace mpirepro::api {
namespace {

/// The macro with which a thunk turns a 64-bit word into an argument of this role.
/// Where `wide`, the argument may be an MPI_Count. C narrows it if the function takes an int.
std::string_view cast_for(Arg role, bool wide) {
  using enum Arg;
  switch (role) {
    case count:
    case send_count:
    case receive_count:
    case target_count:
    case unit:
    case integer:
    case entries:
    case amount: return wide ? "COUNT" : "INT";
    case partitions:
    case root:
    case destination:
    case source:
    case send_tag:
    case receive_tag:
    case assertion:
    case lock_kind:
    case length:
    case colour:
    case array_order:
    case key: return "INT";
    case displacement:
    case bytes:
    case address: return "AINT";
    case type:
    case send_type:
    case receive_type:
    case target_type:
    case old_type: return "TYPE";
    case comm:
    case peer_comm: return "COMM";
    case op: return "OP";
    case window: return "WIN";
    case group: return "GROUP";
    case info: return "INFO";
    case handler: return "HANDLER";
    case request_value: return "REQUEST";
    default: return "PTR";
  }
}

std::string thunk_for(std::string_view name, const Args& args) {
  // A partitioned call has an MPI_Count in its only form.
  const bool wide = name.ends_with("_c") || std::ranges::count(args, Arg::partitions) > 0;
  std::vector<std::string> casts;
  for (const Arg role : args)
    casts.push_back(fmt::format("{}({})", cast_for(role, wide), casts.size()));
  return fmt::format("CALL({}, {})\n", name, fmt::join(casts, ", "));
}

std::string wrapper_for(std::string_view name, std::size_t count) {
  std::vector<std::string> words;
  std::string stores;
  for (std::size_t k = 0; k < count; ++k) {
    words.push_back(fmt::format("long a{}", k));
    stores += fmt::format("args[{0}] = a{0};", k);
  }
  if (words.empty()) words.emplace_back("void");
  return fmt::format("WRAP({}, ({}), {})\n", name, fmt::join(words, ", "), stores);
}

std::string handles() {
  std::string text;
  for (std::size_t k = 1; k < elements().size(); ++k)
    text += fmt::format("#ifdef {1}\nDATATYPE({0}, {1})\n#endif\n", k, elements()[k].mpi_name);
  for (unsigned k = 1; k < op_count; ++k)
    text += fmt::format("OPERATION({}, {})\n", k, name_of(static_cast<Op>(k)));
  return text;
}

/// MPI_Comm_c2f and its kind return a handle, which may happen to be an int.
bool converts_between_languages(std::string_view name) {
  return name.ends_with("2f") || name.ends_with("2c") || name.ends_with("2f08") ||
         name.ends_with("_toint") || name.ends_with("_fromint");
}

}  // namespace

Declared declared_in(std::string_view header) {
  Declared declared;
  for (std::size_t at = header.find("PMPI"); at != std::string_view::npos;
       at = header.find("PMPI", at + 1)) {
    const std::string_view before = header.substr(0, header.find_last_not_of(" \t\n", at - 1) + 1);
    const std::size_t name_end = header.find_first_of(" \t\n(", at);
    const std::size_t open = header.find_first_not_of(" \t\n", name_end);
    if (open == std::string_view::npos || header[open] != '(' || !before.ends_with("int") ||
        (before.size() > 3 && std::isalnum(before[before.size() - 4]) != 0))
      continue;
    const std::string_view name = header.substr(at + 1, name_end - at - 1);
    const std::string_view list = header.substr(open + 1, header.find(')', open) - open - 1);
    const std::size_t count = list.ends_with("...") ? most_arguments
                              : list == "void" || list.empty()
                                  ? 0
                                  : 1 + static_cast<std::size_t>(std::ranges::count(list, ','));
    if (count <= most_arguments && !converts_between_languages(name)) declared.emplace(name, count);
  }
  return declared;
}

std::map<std::string, std::string> generated_files(const Declared& declared) {
  std::string wrapped;
  std::string thunks;
  for (const auto& [name, count] : declared) {
    wrapped += wrapper_for(name, count);
    const Function function = function_named(name);
    if (function.call->id != 0)
      thunks += thunk_for(std::string_view(name).substr(4), function.args);
  }
  return {{"wrapped.inc", wrapped}, {"thunks.inc", thunks}, {"handles.inc", handles()}};
}

std::string fingerprint() {
  std::string text = handles() + wrapper_for("", 1);
  for (const Call& call : calls())
    text += fmt::format("{} {}{}", call.traits, thunk_for(call.name, call.args),
                        thunk_for("_c", call.args));
  return text;
}

}  // namespace mpirepro::api
