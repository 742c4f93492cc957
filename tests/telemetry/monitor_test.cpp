#include "telemetry/monitor.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "support/text.h"

namespace mpirepro {
namespace {

TEST(Monitor, AppendsWholeLinesAndGivesNoEtaWithoutARate) {
  const ScratchFolder folder;
  const fs::path log = folder.path() / "log";
  write_file(log, "{\"torn");
  {
    Monitor monitor("shrink", log, [](const std::string& text) { ADD_FAILURE() << text; });
    monitor.now = {.stage = Stage::confirming, .done = 7, .replayed = 7, .total = 20};
    monitor.update();
    monitor.now = {.stage = Stage::proving,
                   .detail = "\"\xff\n",
                   .ranks = 3,
                   .done = 8,
                   .replayed = 7,
                   .total = 20};
    monitor.update();
  }
  const Arguments lines = split(read_file(log), "\n");
  ASSERT_EQ(lines.size(), 4U);
  const auto record = [&](std::size_t k) { return nlohmann::json::parse(lines[k]); };
  for (const char* key : {"rate", "eta_seconds", "ranks"}) {
    EXPECT_EQ(record(1)[key], "not measured") << key;
    EXPECT_TRUE(record(2)[key].is_number()) << key;
  }
  EXPECT_EQ(record(3)["phase"], "failed") << "nobody said that it had finished";
}

TEST(Monitor, ALogThatCannotBeWrittenWarnsOnceAndStopsNothing) {
  const ScratchFolder folder;
  const fs::path pipe = folder.path() / "unread";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  for (const fs::path& log :
       {fs::path("/dev/full"), folder.path() / "no/such", folder.path(), pipe}) {
    int warnings = 0;
    Monitor monitor("run", log, [&](const std::string&) { ++warnings; });
    monitor.folder = folder.path();
    monitor.update();
    monitor.finish(Stage::finished, "");
    EXPECT_EQ(warnings, 1) << log;
    EXPECT_EQ(monitor.marker_folder(), "");
    EXPECT_EQ(nlohmann::json::parse(read_file(folder.path() / status_file))["status"], "DEGRADED");
  }
}

}  // namespace
}  // namespace mpirepro
