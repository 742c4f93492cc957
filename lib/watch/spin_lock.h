// The lock of the preload's state. It is never held across a call of MPI.
#pragma once

#include <sched.h>

#include <atomic>

namespace mpirepro::watch {

/// Does nothing until `share` says that several threads use it, because an atomic instruction would
/// wait for the library's own stores to reach the other ranks.
class SpinLock {
 public:
  void share() { is_shared_ = true; }
  [[nodiscard]] bool is_shared() const { return is_shared_.load(std::memory_order_relaxed); }
  void lock() {
    while (is_shared() && is_held_.exchange(true, std::memory_order_acquire)) ::sched_yield();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_shared_ = false, is_held_ = false;
};

/// `state_lock` guards the `Watcher`, and is what comments here call "the lock". `pool_lock` guards
/// the allocator of pool.cpp. Both are shared together.
extern constinit SpinLock state_lock, pool_lock;

}  // namespace mpirepro::watch
