// What `watch` adds to its report about recordings, replays and findings.
#pragma once

#include "cli.h"
#include "pursuit/pursuit.h"

namespace mpirepro::cli {

/// One addition in two forms: text that follows the report, and fields for the report's JSON.
struct Epilogue {
  std::string text;
  Json fields = Json::object();
};

/// For `--record`, where the run could not be recorded.
Epilogue epilogue_without_case(const std::string& obstacle);
/// For `--record`.
Epilogue epilogue_of(const Replay& replayed, const Diagnosis& diagnosis, const fs::path& folder);
/// For `--shrink`. `stop` says what has cut the work short, if anything has.
Epilogue epilogue_of(const Pursuit& pursuit, const Diagnosis& diagnosis, const std::string& stop,
                     const fs::path& folder, Executor& executor);

}  // namespace mpirepro::cli
