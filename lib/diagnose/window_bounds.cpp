#include "diagnose/window_bounds.h"

#include <fmt/format.h>

namespace mpirepro {
namespace {

std::int64_t plus(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

}  // namespace

void WindowBounds::add(const trace::RankEvent& part) {
  const trace::Event& e = part.event;
  if (e.has(trace::Event::makes)) {
    if (e.made.object == 0) return;
    Window& window = windows_[e.made.object];
    window.is_dynamic = e.row().is(api::Window::create_dynamic);
    window.parts.resize(static_cast<std::size_t>(e.made.size));
    window.parts[static_cast<std::size_t>(e.made.member)] = {part.rank, e.made.bytes, e.made.unit};
    return;
  }
  const auto window = windows_.find(e.object);
  if (window == windows_.end() || e.size != std::ssize(window->second.parts) ||
      e.has(trace::Event::failed))
    return;
  if (e.row().as<api::Access>() != nullptr) return check_access(part, window->second);
  if (!e.row().is(api::Window::attach)) return;
  auto& attached = window->second.parts[static_cast<std::size_t>(e.member)].attached;
  std::int64_t start = e.reach.displacement;
  std::int64_t end = plus(start, e.reach.high);
  for (auto next = attached.upper_bound(end);
       next != attached.begin() && std::prev(next)->second >= start;
       next = attached.erase(std::prev(next))) {
    start = std::min(start, std::prev(next)->first);
    end = std::max(end, std::prev(next)->second);
  }
  attached[start] = end;
}

/// A datatype may join pieces of several regions, so only its two ends are looked at.
bool WindowBounds::is_attached(const Window& window, const trace::Event& access) {
  const auto& attached = window.parts[static_cast<std::size_t>(access.peer)].attached;
  const auto holds = [&](std::int64_t address) {
    const auto next = attached.upper_bound(address);
    return next != attached.begin() && address < std::prev(next)->second;
  };
  return holds(plus(access.reach.displacement, access.reach.low)) &&
         holds(plus(plus(access.reach.displacement, access.reach.high), -1));
}

void WindowBounds::check_access(const trace::RankEvent& part, Window& window) {
  constexpr std::size_t most_doubtful = 1000;
  const trace::Event& e = part.event;
  if (e.peer >= e.size)
    return exam_.show(Topic::outside_window, part, [&] {
      return fmt::format("rank {} names target {} of {}", part.rank, e.peer, e.size);
    });
  if (e.peer < 0 || e.reach.bytes == 0) return;
  if (window.is_dynamic) {
    if (window.doubtful.size() < most_doubtful && !is_attached(window, e))
      window.doubtful.push_back(part);
    return;
  }
  const Part& target = window.parts[static_cast<std::size_t>(e.peer)];
  const long double start =
      static_cast<long double>(e.reach.displacement) * static_cast<long double>(target.unit);
  const long double low = start + static_cast<long double>(e.reach.low);
  const long double high = start + static_cast<long double>(e.reach.high);
  if (target.unit <= 0 || (low >= 0 && high <= static_cast<long double>(target.bytes))) return;
  exam_.show(Topic::outside_window, part, [&] {
    return fmt::format("rank {} accesses bytes {:.0f} to {:.0f} of target {}, which has {}",
                       part.rank, low, high - 1, e.peer, target.bytes);
  });
}

void WindowBounds::close(std::uint64_t id) {
  const auto window = windows_.find(id);
  if (window == windows_.end()) return;
  for (const trace::RankEvent& part : window->second.doubtful) {
    const trace::Event& e = part.event;
    if (e.peer >= std::ssize(window->second.parts)) continue;
    const trace::RankTrace* const target =
        exam_.run.find(window->second.parts[static_cast<std::size_t>(e.peer)].rank);
    // Format 1, which has no count of transfers, did not record attachments.
    if (target == nullptr || target->gaps() > 0 || !target->state().transfers ||
        is_attached(window->second, e))
      continue;
    exam_.show(Topic::outside_window, part, [&] {
      return fmt::format(
          "rank {} accesses {} bytes at address {:#x} of target {}, which has not attached them",
          part.rank, e.reach.bytes, plus(e.reach.displacement, e.reach.low), e.peer);
    });
  }
  windows_.erase(window);
}

void WindowBounds::close_all() {
  while (!windows_.empty()) close(windows_.begin()->first);
}

}  // namespace mpirepro
