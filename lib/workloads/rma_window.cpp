// Windows made, used under each kind of synchronisation, and freed, with the classic mistakes.
#include <fmt/format.h>

#include <algorithm>

#include "workloads/catalogue.h"

namespace mpirepro {
namespace {

std::string write_rma_window(const WorkloadSettings& settings) {
  const std::string& mistake = settings.word("unsafe");
  const std::int64_t count = settings.number("count");
  const bool has_create =
      std::count(settings.list("kinds").begin(), settings.list("kinds").end(), "create") > 0;
  if (mistake == "free-memory-first" && !has_create) {
    throw std::invalid_argument(
        "unsafe=free-memory-first needs kinds=create, where the program owns the memory");
  }
  std::string body;
  int number = 0;
  for (const std::string& kind : settings.list("kinds")) {
    const std::string name = fmt::format("w{}", ++number);
    body += fmt::format("win {} = {} world type=double count={}\n", name, kind, count);
    if (mistake == "free-memory-first" && kind == "create")
      body += fmt::format("release {} unsafe\n", name);
    body += fmt::format("repeat {} {{\n", settings.number("epochs"));
    for (const std::string& sync : settings.list("syncs")) {
      body += fmt::format(
          "put {0} target=next count={1} sync={2}{3}\nget {0} target=prev count={1} sync={2}\n",
          name, count, sync, mistake == "put-past-end" ? " at=1 unsafe" : "");
    }
    body += fmt::format("}}\nfree {}\n", name);
    if (mistake == "touch-after-free") body += fmt::format("touch {} unsafe\n", name);
  }
  return fmt::format("repeat {} {{\n{}}}\n", settings.number("windows"), body);
}

}  // namespace

Workload rma_window_workload() {
  return {"rma-window",
          "Windows are made, written and read round a ring of ranks, and freed",
          {{"windows", "5", "times that each kind of window is made and freed"},
           {"kinds", "allocate,create", "who provides the memory", {"allocate", "create"}, 0, true},
           {"syncs",
            "fence,lock,lock_all,flush",
            "how epochs are synchronised",
            {"fence", "lock", "lock_all", "flush", "shared", "pscw"},
            0,
            true},
           {"epochs", "2", "passes over the syncs in one window's life"},
           {"count", "16", "doubles in a rank's part of the window"},
           {"unsafe",
            "none",
            "a mistake to stage",
            {"none", "put-past-end", "touch-after-free", "free-memory-first"}}},
          write_rma_window};
}

}  // namespace mpirepro
