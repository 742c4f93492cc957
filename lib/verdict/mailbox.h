// How long-lived ranks get one case after another: a file that they and mpirepro all map.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "verdict/record.h"

namespace mpirepro {

/// The library's functions are hashed to this many slots.
inline constexpr std::size_t coverage_slots = 1 << 16;

/// A new file's zeros are its first state.
struct Mailbox {
  /// A control variable of the library, which holds this value for one case.
  struct Setting {
    FixedText<96> name = {};
    std::int32_t value;
  };
  using Counter = std::atomic<std::uint32_t>;

  // Written by mpirepro.
  Counter posted;  ///< counts the cases, and then the order to close
  bool closing;
  bool wants_coverage;
  bool on_duplicate;  ///< the settings hold only for a new communicator
  std::uint32_t setting_count;
  std::array<Setting, 16> settings;
  std::uint32_t length;
  std::array<char, 1 << 20> text;

  // Written by the ranks.
  Counter done;    ///< ranks that have finished the case, or MPI_Init before the first
  Counter failed;  ///< of those, the ones whose record says why it did not pass
  Counter watched_functions;
  Counter reached_count;
  std::array<std::uint16_t, coverage_slots> reached;  ///< slots, as they were first entered
  std::array<std::atomic<bool>, coverage_slots> covered;
};

/// Sleeps while the counter holds `value`, for at most this long.
inline void await_change(Mailbox::Counter& counter, std::uint32_t value, long milliseconds) {
  const timespec patience = {milliseconds / 1000, milliseconds % 1000 * 1'000'000};
  ::syscall(SYS_futex, &counter, FUTEX_WAIT, value, &patience, nullptr, 0);
}

inline void announce_change(Mailbox::Counter& counter) {
  ::syscall(SYS_futex, &counter, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

/// A worker whose case file has this suffix maps it as a mailbox.
inline constexpr std::string_view mailbox_suffix = ".mailbox";

}  // namespace mpirepro
