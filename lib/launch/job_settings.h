// What mpirepro tells mpirepro-job and mpirepro-rank about a job, through a file in its folder.
#pragma once

#include <array>
#include <fstream>
#include <optional>
#include <sstream>

#include "launch/family_data.h"
#include "launch/job_files.h"
#include "verdict/job_kind.h"

namespace mpirepro {

/// The file has a line for each list of names, and then one with the numbers.
struct JobSettings {
  FamilyData family;
  JobKind kind = JobKind::worker;
  double look_seconds = 1;  ///< between two looks at a rank that has just begun to stand still
  bool has_input = false;   ///< the stdin of mpirepro-job is for rank 0

  static constexpr std::array lists = {&FamilyData::rank_variables,
                                       &FamilyData::port_variables,
                                       &FamilyData::allocation_variables,
                                       &FamilyData::session_folder_variables,
                                       &FamilyData::shared_memory_folder_variables,
                                       &FamilyData::shared_memory_prefixes};

  [[nodiscard]] std::string text() const {
    std::ostringstream out;
    for (const auto list : lists) {
      for (const std::string& name : family.*list) out << name << ' ';
      out << '\n';
    }
    out << static_cast<int>(kind) << ' ' << look_seconds << ' ' << has_input << '\n';
    return out.str();
  }

  /// Empty if the job's folder cannot be read.
  static std::optional<JobSettings> read(const std::string& folder) {
    std::ifstream in(folder + "/" + job_files::settings);
    JobSettings settings;
    for (const auto list : lists) {
      std::string line;
      std::getline(in, line);
      std::istringstream names(line);
      for (std::string name; names >> name;) (settings.family.*list).push_back(name);
    }
    int kind = 0;
    if (!(in >> kind >> settings.look_seconds >> settings.has_input)) return std::nullopt;
    settings.kind = static_cast<JobKind>(kind);
    return settings;
  }
};

/// Set by mpirepro-job for a local job: the path by which rank 0 opens the job's input.
inline constexpr const char* input_variable = "MPIREPRO_INPUT";

}  // namespace mpirepro
