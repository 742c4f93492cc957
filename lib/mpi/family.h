// A family of MPI libraries, such as MPICH with MVAPICH, Intel MPI and Cray's. All that mpirepro
// knows of one family is in one file, open_mpi.cpp or mpich.cpp, which fills in this struct.
#pragma once

#include <array>
#include <regex>
#include <set>

#include "support/process.h"

namespace mpirepro {

struct Traits;
struct Writes;

/// One of the library's control variables, as MPI_T describes it.
struct ControlVariable {
  std::string name, value;
  bool writable = false;
  std::string description;
  Arguments choices;  ///< "number=name"
};

/// How the library or its launcher words the end of a job.
struct FatalMessage {
  enum class Meaning : std::uint8_t { error, assertion, abort };
  Meaning meaning;
  std::string_view hint;  ///< is cheap to look for; `pattern` is tried only on lines that hold it
  std::regex pattern;
  /// Formats for the pattern's groups: the MPI function, and the error's text or the assertion's
  /// file.
  const char* call;
  const char* what;
  const char* location = "";  ///< the same for an assertion's "file:line"
};

/// A line of a file from which the library takes settings, as the variable that means the same.
struct FileLine {
  std::string name, value;
};

struct Family {
  std::string_view name;  ///< as --mpi takes it
  /// Whether a version from MPI_Get_library_version, or a compiler wrapper, is of this family.
  bool (*has_version)(std::string_view version);
  bool (*has_wrapper)(const fs::path& wrapper);
  /// Names the compiler that the wrapper calls.
  std::string compiler_variable;

  // Settings.

  std::vector<std::string_view> setting_prefixes;
  std::set<std::string_view> not_settings;  ///< though they have such a prefix
  /// The collective whose algorithm this variable can force, in lower case and without "MPI_"; an
  /// empty name if it can force any.
  std::optional<std::string> (*algorithm_variable)(const std::string& name);
  /// Whether that variable, with the others of `env`, takes the choice away from the library.
  bool (*is_forcing)(const std::string& name, const Variables& env);
  /// Fills in the algorithms, component switches and simulated placements.
  void (*read_variables)(const std::vector<ControlVariable>& variables, Traits& traits);
  /// Matches the name of a control variable that holds a size at which the library changes its
  /// course. The first group is the collective, if it is of just one.
  std::regex threshold;
  /// See `Traits::take_writes`.
  Writes (*take_writes)(const Traits& traits, Variables& env);
  /// The family's part of `quick_start_settings`.
  Variables (*quick_start)(const Traits& traits);

  // Files of settings. A family that has none leaves these empty.

  /// The control variables that list the files, the one whose lines outrank the environment first.
  std::string overriding_files_variable, files_variable;
  std::vector<FileLine> (*read_file_lines)(std::string_view text) = nullptr;  ///< strongest first
  Variables without_files;  ///< under which the library reads no file but the overriding one

  // Launching.

  std::string slurm_plugin;  ///< that most of its builds need
  /// Whether a setting says how the launcher finds and talks to its nodes.
  bool (*starts_ranks)(const std::string& name) = [](const std::string&) { return false; };
  /// For the launcher: more ranks than cores, also as root.
  Variables launcher_defaults;
  /// Some of its libraries need these to start more ranks than cores, or a job beside others.
  Variables crowding_settings;
  /// `launcher_defaults` as options, for a command that a person types.
  Arguments crowding_options, root_options;
  /// For the launcher of a job that runs beside others, which would all be bound to the first
  /// cores.
  Variables unbound;
  /// Keep waiting ranks off the cores. Where the library has no such setting, our preload does it.
  Variables yield_settings;
  bool needs_yield_preload = false;
  bool launcher_sets_yield = false;  ///< its own launcher sees to it, for a job that is alone
  Variables asan_settings;           ///< without which the library may not start under ASan
  /// Name the folder of shared-memory files, which a rank that dies leaves behind.
  Arguments window_folder_variables, transport_folder_variables;
  /// Each goes into the list of the same name in launch/family_data.h, which explains them.
  Arguments rank_variables, port_variables, allocation_variables, session_folder_variables,
      shared_memory_prefixes;

  // Building it from source.

  std::string source_mark;  ///< a path that only this family's source tree has
  /// For `configure`: a quick build for C programs on one machine. "{cflags}" stands for the flags
  /// of the library's own code, and "{ldflags}" for those of every program.
  Arguments configure_options;

  // What it prints.

  std::vector<FatalMessage> fatal_messages;
  /// Match the line with the failed call, or MPI_Abort's code, where that is a line of its own.
  std::optional<std::regex> failed_call, abort_code;
  std::vector<std::string_view> init_failures;  ///< say that MPI_Init has failed
  /// The standard's name for the class of an error, from the start of MPI_Error_string's text.
  std::optional<std::string> (*error_class)(const std::string& text);

  /// Whether the variable is a setting of this family.
  [[nodiscard]] bool has_setting(std::string_view variable) const;
};

const Family& open_mpi_family();
/// Also stands for any library that no other family claims.
const Family& mpich_family();

inline std::array<const Family*, 2> families() { return {&open_mpi_family(), &mpich_family()}; }

const Family& family_of(std::string_view version);

/// Whether a variable is a setting of any MPI library, or of a layer under it.
bool is_mpi_setting(std::string_view name);

/// Whether a variable can force an algorithm in some family.
bool is_algorithm_variable(const std::string& name);

/// The collectives whose algorithm these settings force, as in `Family::algorithm_variable`. With
/// no family, in any.
std::set<std::string> forced_collectives(const Variables& env, const Family* family = nullptr);

/// The launcher defaults of all families, since a script may be given another MPI.
Variables launcher_defaults();

}  // namespace mpirepro
