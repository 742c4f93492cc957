// The machine's fills and checks: by stretches of bytes where it can, and else element by element.
#include <fmt/format.h>

#include <cstring>

#include "worker/machine.h"

namespace mpirepro {
namespace {

template <std::size_t Words>
bool are_equal_words(const std::byte* a, const void* b) {
  std::array<std::uint64_t, Words> first;
  std::array<std::uint64_t, Words> second;
  std::memcpy(first.data(), a, sizeof first);
  std::memcpy(second.data(), b, sizeof second);
  std::uint64_t difference = 0;
#pragma GCC unroll 8
  for (std::size_t k = 0; k < Words; ++k) difference |= first[k] ^ second[k];
  return difference == 0;
}

/// For one number or a canary, a call of memcmp or memcpy takes longer than the work.
constexpr std::size_t number_bytes = 8;

constexpr auto are_equal = [](const std::byte* a, const void* b, std::size_t length) {
  return length == number_bytes ? are_equal_words<1>(a, b) : std::memcmp(a, b, length) == 0;
};

RankRecord::Note note_for(const plan::Expect& check) {
  using Note = RankRecord::Note;
  if (!check.canary) return Note::wrong_data;
  return check.padding == plan::Padding::before  ? Note::write_before_buffer
         : check.padding == plan::Padding::after ? Note::write_after_buffer
                                                 : Note::write_inside_buffer;
}

}  // namespace

template <typename Use>
void Machine::each_element(const plan::ElementLoop& loop, Use&& use) {
  const plan::Variable& variable = plan_.at(loop.buffer);
  const Member& member = variable.element.members[loop.member];
  std::byte* base = values_.pointer(loop.buffer) + member.offset;
  const std::int64_t count = values_.value(loop.count);
  Run indices;
  Run values;
  for (std::int64_t first = 0; first < count; first += run_length) {
    const auto length = static_cast<std::size_t>(std::min(run_length, count - first));
    values_.run(loop, first, length, indices, values);
    with_type(member.scalar, [&](auto zero) {
      for (std::size_t k = 0; k < length; ++k) {
        use(base + indices[k] * variable.element.bytes, static_cast<decltype(zero)>(values[k]),
            indices[k]);
      }
    });
    ++library_.record.progress;
  }
}

bool Machine::each_part_of_ramp(const plan::ElementLoop& loop, UseOfRamp use) {
  constexpr std::int64_t numbers_between_progress = 1 << 16;
  const std::int64_t count = values_.value(loop.count);
  values_[loop.counter] = 1;
  const auto second = static_cast<std::uint64_t>(count > 1 ? values_.value(loop.value) : 0);
  values_[loop.counter] = 0;
  const auto first = static_cast<std::uint64_t>(values_.value(loop.value));
  const Ramp ramp{plan_.at(loop.buffer).element.scalar(), first, second - first, count};
  std::byte* const start =
      values_.pointer(loop.buffer) + values_.value(loop.index) * ramp.type.bytes;
  for (std::int64_t from = 0; from < count; from += numbers_between_progress) {
    if (!use(start + from * ramp.type.bytes, ramp.part(from, numbers_between_progress)))
      return false;
    ++library_.record.progress;
  }
  return true;
}

template <typename Use>
[[gnu::always_inline]] inline bool Machine::each_stretch(const plan::ElementLoop& loop, Node& node,
                                                         const Use& use, UseOfRamp use_ramp) {
  if (!node.patterns) {
    // A small loop that runs once or twice is not worth the analysis.
    if (++node.runs <= 2 && values_.value(loop.count) <= 2 * run_length) return false;
    node.patterns = std::make_unique<PatternCache>(plan_, loop);
  }
  const PatternCache::Tile* tile = node.patterns->tile(values_, spare_pattern_bytes_);
  if (tile == nullptr) return node.patterns->is_ramp() && each_part_of_ramp(loop, use_ramp);
  std::byte* const start = values_.pointer(loop.buffer) + tile->offset;
  if (tile->bytes == tile->pattern.size()) return use(start, tile->pattern.data(), tile->bytes);
  for (std::size_t at = 0; at < tile->bytes; at += tile->pattern.size()) {
    if (!use(start + at, tile->pattern.data(), std::min(tile->pattern.size(), tile->bytes - at)))
      return false;
    ++library_.record.progress;
  }
  return true;
}

std::size_t Machine::find_fixed_data(const plan::ElementLoop& loop, Node& node) {
  const PatternCache::Tile* tile = node.patterns->fixed();
  if (tile == nullptr || tile->bytes != tile->pattern.size()) return 0;
  node.fixed = {&values_[loop.buffer], tile->offset, tile->pattern.data()};
  return tile->bytes;
}

template <std::size_t Length>
void Machine::fill_fixed(Machine& /*machine*/, Node& node) {
  std::memcpy(node.fixed.place(), node.fixed.bytes, Length);
}

template <std::size_t Length>
void Machine::check_fixed(Machine& machine, Node& node) {
  if (!are_equal_words<Length / 8>(node.fixed.place(), node.fixed.bytes))
    machine.check_elements(std::get<plan::Expect>(*node.statement));
}

void Machine::perform(const plan::Fill& s, Node& node) {
  const auto copy = [this](std::byte* place, const void* bytes, std::size_t length) {
    if (length == number_bytes && instruments_.under != Under::asan) {
      std::memcpy(place, bytes, number_bytes);
    } else {
      copy_visibly(place, bytes, length);
    }
    return true;
  };
  const auto write = [](std::byte* place, const Ramp& ramp) {
    ramp.write_to(place);
    return true;
  };
  if (!each_stretch(s.loop, node, copy, write)) return fill_elements(s.loop);
  if (find_fixed_data(s.loop, node) == number_bytes && instruments_.under != Under::asan)
    node.run = fill_fixed<number_bytes>;
}

void Machine::fill_elements(const plan::ElementLoop& loop) {
  const bool visibly = instruments_.under == Under::asan;
  each_element(loop, [&](std::byte* place, auto value, std::int64_t) {
    if (visibly) {
      copy_visibly(place, &value, sizeof value);
    } else {
      std::memcpy(place, &value, sizeof value);
    }
  });
}

void Machine::perform(const plan::Expect& s, Node& node) {
  const auto holds = [](std::byte* place, const Ramp& ramp) { return ramp.is_at(place); };
  // Equal bytes pass. Unequal bytes may still hold equal values (padding, -0.0, any true value), so
  // the elements are then compared one by one, which also finds the wrong one.
  if (node.is_of_number || !each_stretch(s.loop, node, are_equal, holds)) return check_elements(s);
  const std::size_t fixed_bytes = find_fixed_data(s.loop, node);
  if (fixed_bytes == number_bytes) node.run = check_fixed<number_bytes>;
  if (fixed_bytes == plan::canary_bytes) node.run = check_fixed<plan::canary_bytes>;
}

void Machine::check_elements(const plan::Expect& s) {
  const plan::Variable& variable = plan_.at(s.loop.buffer);
  const auto fail = [&](const std::string& place, auto expected, auto actual) {
    library_.blame(s.operation);
    library_.note(note_for(s), s.title,
                  fmt::format("{}: expected {}, got {}", place, +expected, +actual));
    if (s.canary || variable.role == plan::Variable::Role::number || !stage_.long_lived)
      throw RankFailed();
  };
  if (variable.role == plan::Variable::Role::number) {
    const std::int64_t expected = values_.value(s.loop.value);
    if (values_[s.loop.buffer] != expected) fail(variable.name, expected, values_[s.loop.buffer]);
    return;
  }
  each_element(s.loop, [&](const std::byte* place, auto expected, std::int64_t index) {
    auto actual = expected;
    std::memcpy(&actual, place, sizeof actual);
    if (s.by_truth ? (actual == 0) == (expected == 0) : actual == expected) return;
    if (library_.record.failed_at != 0 && !s.canary) return;
    const std::string& member = variable.element.members[s.loop.member].name;
    fail(fmt::format("element {}{}{}", index - values_.value(s.origin), member.empty() ? "" : ".",
                     member),
         expected, actual);
  });
}

}  // namespace mpirepro
