// What a trace holds, as the reader hands it out, whatever the format of the file.
#pragma once

#include <string>
#include <vector>

#include "support/files.h"
#include "trace/format.h"

namespace mpirepro::trace {

/// One rank's part in a call: its event, and the bytes of data that the trace kept with the event.
struct RankEvent {
  int rank = 0;
  Event event = {};
  std::string kept = {};

  [[nodiscard]] std::string_view input() const { return {kept.data(), event.kept_in}; }
  [[nodiscard]] std::string_view output() const {
    return {kept.data() + event.kept_in, event.kept_out};
  }
};

/// The call that a thread was in when the rank ended.
struct OpenCall {
  std::uint16_t site = 0;
  std::uint64_t object = 0, sequence = 0;  ///< 0 if it has none
  bool is_in_callback = false, awaits_any = false;
  bool has_returned = false;  ///< from the library, so that the thread was in the preload
  std::vector<std::uint64_t> awaited = {};  ///< requests; for a wait for all, perhaps only some
  std::vector<Event> events = {};
  std::optional<Event> remark = {};
};

/// See `Figure` for the meanings.
struct RankState {
  int rank = 0, world = 0;
  std::uint32_t cap_mb = 0;
  std::int64_t started = 0;
  Phase phase = Phase::running;
  std::uint64_t events = 0, accesses_checked = 0, requests = 0;
  std::optional<std::uint64_t> transfers;  ///< format 1 did not count them
  int write_error = 0, abort_code = 0;
  std::uint16_t late_site = 0;
  bool has_threads = false, is_unordered = false, has_blind_spot = false, has_exited = false,
       has_aborted = false;
  std::vector<OpenCall> open_calls;
};

struct CallSite {
  std::string function = "an MPI call";
  fs::path module = {};
  std::uint64_t offset = 0;
  bool is_line = false;
};

/// How a site has been used.
struct SiteUse {
  std::uint16_t site;
  std::string function;
  std::uint64_t calls, unknown_calls, alive;
};

}  // namespace mpirepro::trace
