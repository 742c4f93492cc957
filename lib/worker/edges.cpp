#include "worker/edges.h"

namespace mpirepro {
namespace {

Mailbox* edges_go_to = nullptr;  // the probes have no context

void on_edge(std::uint32_t number) { edges_go_to->note_reached(number % coverage_slots); }

void on_comparison(int watched, std::uint64_t other, int is_constant, std::uintptr_t site) {
  // Smaller values come from tests for an empty buffer and the first turns of loops. Larger ones
  // are handles.
  constexpr std::uint64_t least = 3, most = 1 << 24;
  if (other < least || other > most) return;
  // Only a site's place within its page is the same in every launch. A variable may be a loop's
  // counter, so just its first value counts.
  constexpr std::uintptr_t page = 4096;
  const std::uint64_t key =
      ((is_constant != 0 ? other : 0) * page + site % page) * 4 + static_cast<unsigned>(watched);
  Mailbox& mailbox = *edges_go_to;
  const auto slot = static_cast<std::uint32_t>((key * 0x9e3779b97f4a7c15 >> 32U) % coverage_slots);
  if (mailbox.covered[slot]) return;
  mailbox.note_reached(slot);
  mailbox.comparisons[mailbox.comparison_count++ % mailbox.comparisons.size()] = {
      static_cast<std::uint32_t>(watched), static_cast<std::uint32_t>(other)};
}

}  // namespace

void watch_edges(Mailbox& mailbox, mpirepro_probe_hooks& probes) {
  static_assert(std::tuple_size_v<decltype(Mailbox::Posting::watched)> == mpirepro_watched_values);
  edges_go_to = &mailbox;
  probes.on_edge = on_edge;
  probes.on_comparison = on_comparison;
}

}  // namespace mpirepro
