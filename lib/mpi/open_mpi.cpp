// All that mpirepro knows of Open MPI.
#include "mpi/family.h"
#include "mpi/traits.h"
#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace open_mpi {
namespace {

using Part = ComponentSwitch::Part;

const std::string mca_prefix = "OMPI_MCA_";
/// Without this setting, the tuned component ignores a forced algorithm. Alone it changes nothing.
const std::string dynamic_rules = "OMPI_MCA_coll_tuned_use_dynamic_rules";

bool is_tuned(const std::string& variable) { return includes(variable, "_coll_tuned_"); }

/// As Open MPI reads a boolean or the number of an algorithm.
bool is_on(const std::string& value) {
  static const std::set<std::string> off = {"", "0", "f", "false", "n", "no", "disabled", "ignore"};
  return !off.contains(lower_case(trim(value)));
}

std::optional<std::string> algorithm_variable(const std::string& name) {
  static const std::regex pattern = pattern_of("OMPI_MCA_coll_[a-z]+_(\\w+)_algorithm");
  if (name == "OMPI_MCA_coll_tuned_dynamic_rules_filename") return "";
  std::smatch match;
  if (!name.ends_with("_algorithm") || !std::regex_match(name, match, pattern)) return std::nullopt;
  return match[1];
}

bool is_forcing(const std::string& name, const Variables& env) {
  return is_on(env.at(name)) &&
         (!is_tuned(name) || (env.contains(dynamic_rules) && is_on(env.at(dynamic_rules))));
}

void add_algorithms(const ControlVariable& variable, Traits& traits) {
  static const std::regex pattern = pattern_of("coll_(tuned|libnbc)_(\\w+)_algorithm");
  static const std::regex number = pattern_of(R"([1-9]\d{0,8})");
  std::smatch match;
  if (!std::regex_match(variable.name, match, pattern)) return;
  const std::string name = mca_prefix + variable.name;
  for (const std::string& text : variable.choices) {
    const Arguments choice = split(text, "=");
    if (choice.size() != 2 || !std::regex_match(choice[0], number)) continue;
    Algorithm algorithm{match[2], choice[1], {{name, choice[0]}}};
    if (is_tuned(name)) algorithm.env[dynamic_rules] = "1";
    traits.algorithms.push_back(std::move(algorithm));
    if (variable.writable) traits.numbers[name][choice[0]] = std::stoi(choice[0]);
  }
}

void add_components(const std::vector<ControlVariable>& variables, Traits& traits) {
  static const std::regex pattern = pattern_of("(coll|op|osc|btl)_(\\w+)_major_version");
  const auto any_variable = [&](const std::string& prefix, const auto& test) {
    return std::any_of(variables.begin(), variables.end(), [&](const ControlVariable& v) {
      return v.name.starts_with(prefix) && test(v);
    });
  };
  for (const ControlVariable& variable : variables) {
    std::smatch match;
    if (!std::regex_match(variable.name, match, pattern)) continue;
    const std::string framework = match[1];
    const std::string name = match[2];
    const std::string prefix = variable.name.substr(0, variable.name.rfind("major_version"));
    const auto add = [&](Part part, const std::string& value) {
      traits.switches.push_back({part, {{mca_prefix + framework, value}}});
    };
    // Excluding one component would let in those that the site has excluded, so windows get a
    // list. Only sm makes shared windows.
    if (framework == "osc" && name != "sm" && name != "monitoring")
      add(Part::windows, "sm," + name);
    if (framework == "op") add(Part::reductions, "^" + name);
    if (framework == "btl" && name == "tcp") add(Part::transport, "self,tcp");
    if (framework == "coll" &&
        any_variable(prefix, [](const auto& v) { return v.name.ends_with("_algorithm"); }) &&
        !any_variable(prefix + "priority", [](const auto& v) { return v.value == "0"; }))
      add(Part::collectives, "^" + name);
  }
}

void read_variables(const std::vector<ControlVariable>& variables, Traits& traits) {
  for (const ControlVariable& variable : variables) add_algorithms(variable, traits);
  add_components(variables, traits);
}

/// The tuned component reads its algorithms when a communicator is made, and only if the ranks were
/// launched with dynamic rules.
Writes take_writes(const Traits& traits, Variables& env) {
  Writes writes;
  const bool has_rules =
      is_on(env.contains(dynamic_rules) ? env.at(dynamic_rules)
                                        : environment_value(dynamic_rules.c_str()));
  std::erase_if(env, [&](const auto& setting) {
    const auto number = traits.number_of(setting.first, setting.second);
    if (!number) return false;
    if (is_tuned(setting.first) && !has_rules) return true;
    writes.on_duplicate = writes.on_duplicate || is_tuned(setting.first);
    writes.values[setting.first.substr(mca_prefix.size())] = *number;
    return true;
  });
  env[dynamic_rules] = "1";
  return writes;
}

/// Leaves a framework alone if the user or the site has listed its components.
Variables quick_start(const Traits& traits) {
  const auto excluded = [&](const char* framework) -> std::optional<std::string> {
    const auto chosen = traits.texts.find(framework);
    if (chosen == traits.texts.end() || !(chosen->second.empty() || chosen->second[0] == '^'))
      return std::nullopt;
    return chosen->second;
  };
  Variables env;
  if (const auto pml = excluded("pml"); pml && !includes(*pml, "ob1")) env["OMPI_MCA_pml"] = "ob1";
  if (const auto btl = excluded("btl"))
    env["OMPI_MCA_btl"] = (btl->empty() ? "^" : *btl + ",") + "uct,ofi";
  return env;
}

/// A line is "name = value" or "--mca name value". Of two with one name, the later holds.
std::vector<FileLine> read_file_lines(std::string_view text) {
  static const std::regex start = pattern_of(R"(^(?:(\w+)\s*=|--?mca\s+(\w+)\s)\s*)");
  std::vector<FileLine> lines;
  for (const std::string& raw : split(text, "\r\n")) {
    const std::string line = trim(raw);
    std::smatch match;
    if (std::regex_search(line, match, start))
      lines.push_back({mca_prefix + match.format("$1$2"), match.suffix()});
  }
  return {lines.rbegin(), lines.rend()};
}

std::optional<std::string> error_class(const std::string& text) {
  return text.starts_with("MPI_ERR_") ? std::optional(text) : std::nullopt;
}

}  // namespace
}  // namespace open_mpi

const Family& open_mpi_family() {
  using enum FatalMessage::Meaning;
  static const Family family{
      .name = "openmpi",
      .has_version = [](std::string_view version) { return version.starts_with("Open MPI"); },
      .has_wrapper =
          [](const fs::path& wrapper) {
            return includes(capture({wrapper, "--showme:version"}).output, "Open MPI");
          },
      .compiler_variable = "OMPI_CC",

      .setting_prefixes = {"OMPI_MCA_", "PRTE_MCA_"},
      .algorithm_variable = open_mpi::algorithm_variable,
      .is_forcing = open_mpi::is_forcing,
      .read_variables = open_mpi::read_variables,
      .threshold = pattern_of(
          R"(coll_tuned_([a-z]+)_\w+_msg|btl_(?:self|vader|sm|tcp)_(?:\w*eager_limit|max_send_size|max_inline_send|\w*pipeline\w*_size)|osc_\w+_buffer_size|coll_\w+_(?:fragment|segment)_size)"),
      .take_writes = open_mpi::take_writes,
      .quick_start = open_mpi::quick_start,

      .overriding_files_variable = "mca_base_override_param_file",
      .files_variable = "mca_base_param_files",
      .read_file_lines = open_mpi::read_file_lines,
      .without_files = {{"OMPI_MCA_mca_base_param_files", "/dev/null"}},

      .slurm_plugin = "pmix",
      .starts_ranks =
          [](const std::string& name) {
            static const std::regex form =
                pattern_of(R"((OMPI|PRTE|PMIX)_MCA_(oob|plm|ras|ptl|if|prteif)(_\w*)?)");
            return std::regex_match(name, form);
          },
      .launcher_defaults = {{"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                            {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
                            // Saves a second on each crash.
                            {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
                            {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                            {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}},
      .crowding_options = {"--oversubscribe"},
      .root_options = {"--allow-run-as-root"},
      .unbound = {{"OMPI_MCA_hwloc_base_binding_policy", "none"},
                  {"PRTE_MCA_hwloc_default_binding_policy", "none"}},
      .yield_settings = {{"OMPI_MCA_mpi_yield_when_idle", "1"}},
      .launcher_sets_yield = true,
      // The patcher overwrites the start of mmap and its like. From gcc 14, ASan's interceptors of
      // those are too short for that.
      .asan_settings = {{"OMPI_MCA_memory", "^patcher"}},
      .window_folder_variables = {"OMPI_MCA_osc_rdma_backing_directory",
                                  "OMPI_MCA_osc_sm_backing_directory"},
      .transport_folder_variables = {"OMPI_MCA_btl_vader_backing_directory",
                                     "OMPI_MCA_btl_sm_backing_directory"},
      .rank_variables = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK"},
      .session_folder_variables = {"OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"},
      .shared_memory_prefixes = {"vader_segment.", "sm_segment.", "osc_rdma.", "osc_sm."},

      .source_mark = "ompi/mca",
      // Plugins that are unloaded would have no names in a stack, and the memory hooks fight
      // ASan's.
      .configure_options = {"--disable-dlopen", "--with-memory-manager=none",
                            "--disable-mpi-fortran", "--disable-io-romio", "--disable-io-ompio",
                            "--disable-oshmem", "--disable-sphinx", "--without-ucx",
                            "--without-ofi", "--without-psm", "--without-psm2", "--without-verbs",
                            "CFLAGS={cflags}", "LDFLAGS={ldflags}",
                            "--with-wrapper-ldflags={ldflags}"},

      .fatal_messages = {{error, "*** MPI_ERR", pattern_of(R"(\*\*\* (MPI_ERR_\w+))"), "", "$1"},
                         {abort, "MPI_ABORT was", pattern_of("MPI_ABORT was invoked"), "", ""}},
      .failed_call = pattern_of(R"(An error occurred in (MPI_\w+))"),
      .abort_code = pattern_of(R"((?:with errorcode|Errorcode:) (-?\d{1,9}))"),
      .init_failures = {"An error occurred in MPI_Init", "MPI_INIT failed"},
      .error_class = open_mpi::error_class,
  };
  return family;
}

}  // namespace mpirepro
