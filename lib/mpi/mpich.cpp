// All that mpirepro knows of MPICH and of the libraries made from it: MVAPICH, Intel MPI and
// Cray's.
#include <algorithm>

#include "mpi/family.h"
#include "mpi/mpich_vendors.h"
#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace mpich {
namespace {

using Part = ComponentSwitch::Part;

/// From MPICH 4.1, the device's own collectives take over from a forced one after a few calls,
/// unless this setting turns them off.
constexpr const char* device_collectives = "MPIR_CVAR_DEVICE_COLLECTIVES";

std::optional<std::string> algorithm_variable(const std::string& name) {
  static const std::regex of_one = pattern_of(
      R"((?:MPIR_CVAR|MPIR_PARAM|MPICH|MVP|MV2)_(\w+?)(?:_POSIX|_OFI)?_(?:INTRA|INTER|COLLECTIVE)_ALGORITHM|I_MPI_ADJUST_(\w+)|MV2_(?:INTER_|INTRA_|(?=ALLTOALL))(\w+)_TUNING)");
  if (name.ends_with("_TUNING_JSON_FILE")) return "";
  std::smatch match;
  if (!is_mpi_setting(name) || !std::regex_match(name, match, of_one)) return std::nullopt;
  return lower_case(match.format("$1$2$3"));
}

/// "auto" and "sched_auto" leave the choice to the library.
bool is_automatic(const std::string& value) { return value.empty() || value.ends_with("auto"); }

bool is_forcing(const std::string& name, const Variables& env) {
  const std::string value = trim(env.at(name));
  // Intel MPI and MVAPICH2 have numbers for the library's own choice.
  return !is_automatic(value) && value != (name.starts_with("I_MPI_") ? "0" : "-1");
}

/// Some builds of MPICH 4.0 have lost the line ends, so each name is glued to the word before it.
Arguments lines_of(const std::string& description) {
  static const std::regex glued = pattern_of(
      R"( (\w*\)|algorithms\.|algorithms(?=sched_)|algorithm|Tree|Allgather|collectives|primitives|phase|receives|allreduce|barrier|bcast|reduce)([a-z][a-z0-9_]* +- ))");
  return split(
      includes(description, "|") ? description : std::regex_replace(description, glued, " $1|$2"),
      "|");
}

void read_variable(const ControlVariable& variable, Traits& traits) {
  static const std::regex pattern = pattern_of("MPIR_CVAR_(\\w+?)(_POSIX|_OFI)?_INTRA_ALGORITHM");
  static const std::regex choice = pattern_of(R"(^([a-z][a-z0-9_]*) +- )");
  if (variable.name == "MPIR_CVAR_NOLOCAL" || variable.name == "MPIR_CVAR_CH3_NOLOCAL")
    traits.switches.push_back({Part::transport, {{variable.name, "1"}}});
  if (variable.name == device_collectives)
    traits.switches.push_back({Part::collectives, {{variable.name, "none"}}});
  std::smatch match;
  const bool is_algorithm = std::regex_match(variable.name, match, pattern);
  if (variable.name != device_collectives && (!is_algorithm || match[2] == "_OFI")) return;
  // MPICH has no enums: each line of the description begins with a name, and they count from 0.
  std::map<std::string, int>& numbers = traits.numbers[variable.name];
  for (const std::string& line : lines_of(variable.description)) {
    const std::string text = trim(line);
    std::smatch name;
    if (!std::regex_search(text, name, choice)) continue;
    numbers.emplace(name[1], static_cast<int>(numbers.size()));
    if (!is_algorithm || is_automatic(name[1])) continue;
    Algorithm algorithm{lower_case(match[1]), name[1], {{variable.name, name[1]}}};
    if (!match[2].matched) algorithm.env[device_collectives] = "none";
    traits.algorithms.push_back(std::move(algorithm));
  }
}

void read_variables(const std::vector<ControlVariable>& variables, Traits& traits) {
  for (const ControlVariable& variable : variables) read_variable(variable, traits);
  add_vendors_algorithms(traits);
  const auto lists = [&](const auto& setting) {
    return std::ranges::count(variables, setting.first, &ControlVariable::name) > 0;
  };
  // Two nodes that take the ranks in turns, two that take a half each, and a node for each rank,
  // which has another name in MPICH 3.2 and so in MVAPICH2.
  for (const Variables& placement :
       {Variables{{"MPIR_CVAR_NUM_CLIQUES", "2"}},
        Variables{{"MPIR_CVAR_NUM_CLIQUES", "2"}, {"MPIR_CVAR_CLIQUES_BY_BLOCK", "1"}},
        Variables{{"MPIR_CVAR_NOLOCAL", "1"}}, Variables{{"MPIR_CVAR_CH3_NOLOCAL", "1"}}}) {
    if (std::ranges::all_of(placement, lists)) traits.simulated_placements.push_back(placement);
  }
}

/// A variable has one name in the environment and in MPI_T, and a write holds at once.
Writes take_writes(const Traits& traits, Variables& env) {
  Writes writes;
  std::erase_if(env, [&](const auto& setting) {
    const auto number = traits.number_of(setting.first, setting.second);
    if (number) writes.values[setting.first] = *number;
    return number.has_value();
  });
  return writes;
}

/// Only the classes that lib/failure and lib/diagnose tell apart are listed. Any other goes by its
/// text.
std::optional<std::string> error_class(const std::string& text) {
  static const std::map<std::string, std::string> classes = {
      {"Internal MPI error!", "MPI_ERR_INTERN"},
      {"Other MPI error", "MPI_ERR_OTHER"},
      {"Unknown error.  Please file a bug report.", "MPI_ERR_UNKNOWN"},
      {"Unknown error class", "MPI_ERR_UNKNOWN"},
      {"Invalid argument", "MPI_ERR_ARG"},
      {"Invalid buffer pointer", "MPI_ERR_BUFFER"},
      {"Invalid communicator", "MPI_ERR_COMM"},
      {"Invalid count", "MPI_ERR_COUNT"},
      {"Invalid MPI_Op", "MPI_ERR_OP"},
      {"Invalid MPI_Request", "MPI_ERR_REQUEST"},
      {"Request pending due to failure", "MPI_ERR_REQUEST"},  // MPICH 4.0's misleading text
      {"Invalid rank", "MPI_ERR_RANK"},
      {"Invalid root", "MPI_ERR_ROOT"},
      {"Invalid datatype", "MPI_ERR_TYPE"},
      {"Invalid tag", "MPI_ERR_TAG"},
      {"Invalid group", "MPI_ERR_GROUP"},
      {"Invalid topology", "MPI_ERR_TOPOLOGY"},
      {"Invalid dimension argument", "MPI_ERR_DIMS"},
      {"Invalid MPI_File", "MPI_ERR_FILE"},
      {"Invalid MPI_Info", "MPI_ERR_INFO"},
      {"Invalid keyval", "MPI_ERR_KEYVAL"},
      {"Invalid MPI_Win", "MPI_ERR_WIN"},
      {"Invalid base address", "MPI_ERR_BASE"},
      {"Invalid locktype argument", "MPI_ERR_LOCKTYPE"},
      {"Invalid assert argument", "MPI_ERR_ASSERT"},
      {"Invalid size argument in RMA call", "MPI_ERR_SIZE"},
      {"Invalid displacement argument in RMA call", "MPI_ERR_DISP"},
      {"Wrong synchronization of RMA calls", "MPI_ERR_RMA_SYNC"},
      {"Target memory is not contained within the window", "MPI_ERR_RMA_RANGE"},
      {"Message truncated", "MPI_ERR_TRUNCATE"},
      {"Unsupported file operation", "MPI_ERR_UNSUPPORTED_OPERATION"}};
  const auto found = classes.find(trim(text));
  return found != classes.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace
}  // namespace mpich

const Family& mpich_family() {
  using enum FatalMessage::Meaning;
  static const Family family{
      .name = "mpich",
      .has_version = [](std::string_view version) { return includes(version, "MPICH"); },
      .has_wrapper =
          [](const fs::path& wrapper) { return !open_mpi_family().has_wrapper(wrapper); },
      .compiler_variable = "MPICH_CC",

      .setting_prefixes = {"MPIR_CVAR_", "MPIR_PARAM_", "MPICH_", "MV2_", "MVP_", "I_MPI_"},
      .not_settings = {"MPICH_CC", "MPICH_CXX", "MPICH_FC"},
      .algorithm_variable = mpich::algorithm_variable,
      .is_forcing = mpich::is_forcing,
      .read_variables = mpich::read_variables,
      .threshold = pattern_of(
          R"(MPIR_CVAR_(?:I?(BCAST|ALLGATHER|ALLTOALL|ALLREDUCE|REDUCE|GATHER|SCATTER)\w*_(?:MSG|PIPELINE)\w*_SIZE|\w*(?:EAGER\w*_SIZE|_THRESHOLD|CELL_SIZE|PACK_BUFFER_SIZE|DATA_SIZE|MSG_SIZE)))"),
      .take_writes = mpich::take_writes,
      .quick_start = [](const Traits&) { return Variables(); },

      .slurm_plugin = "pmi2",
      .crowding_settings = {{"MV2_ENABLE_AFFINITY", "0"}},
      // The first is for the ch3 device. Those of ch4 work from MPICH 5; earlier ranks spin
      // whatever their settings say.
      .yield_settings = {{"MPIR_CVAR_POLLS_BEFORE_YIELD", "1"},
                         {"MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1"},
                         {"MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "1"}},
      .needs_yield_preload = true,
      .rank_variables = {"PMI_RANK", "MV2_COMM_WORLD_RANK", "PMI_ID"},
      .port_variables = {"PMI_PORT"},
      .allocation_variables = {"HYDRA_BOOTSTRAP"},
      .shared_memory_prefixes = {"mpich_shar_", "mpich_shm_"},

      .source_mark = "src/mpid",
      // ch3 and dataloop need no library that the tarball would have to build first. On Linux,
      // ch3's waiting ranks give up their core only if it is configured so.
      .configure_options = {"--with-device=ch3:nemesis", "--with-datatype-engine=dataloop",
                            "--disable-fortran", "--disable-cxx", "--disable-romio",
                            "--disable-static", "--enable-fast=none", "--without-hwloc",
                            "--enable-yield=sched_yield", "MPICHLIB_CFLAGS={cflags}",
                            "LDFLAGS={ldflags}"},

      .fatal_messages =
          {{error, "Fatal error in",
            pattern_of(R"(Fatal error in (?:internal_|P?MPI_)(\w+): ([^,]*))"), "MPI_$1", "$2"},
           {assertion, "Assertion failed in file",
            pattern_of(R"(Assertion failed in file (?:\./)?(\S*/)?(\S+) at line (\d+))"), "", "$2",
            "$1$2:$3"},
           {abort, "called MPI_Abort", pattern_of("application called MPI_Abort"), "", ""}},
      .abort_code = pattern_of(R"(called MPI_Abort\([^,]*, (-?\d{1,9})\))"),
      .init_failures = {"Fatal error in internal_Init", "Fatal error in PMPI_Init"},
      .error_class = mpich::error_class,
  };
  return family;
}

}  // namespace mpirepro
