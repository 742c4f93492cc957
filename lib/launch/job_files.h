// The names in a job's folder, shared by the command and its two helper programs.
#pragma once

namespace mpirepro::job_files {

/// The ranks' settings, an empty entry, then their command; each entry ends with a NUL.
inline constexpr const char* command = "command";
inline constexpr const char* record_prefix = "rank-";
/// Added to a record's name.
inline constexpr const char* output_suffix = ".out";
inline constexpr const char* launcher_output = "launcher.out";
inline constexpr const char* temporary = "t";

}  // namespace mpirepro::job_files
