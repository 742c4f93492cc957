// The machine's fills and checks: by stretches of bytes where it can, and else element by element.
#include <fmt/core.h>

#include <cstring>

#include "worker/machine.h"

namespace mpirepro {
namespace {

/// Through libc's memcpy, which ASan intercepts; this library's own stores it cannot see.
void copy_visibly(void* to, const void* from, std::size_t bytes) {
  static void* (*volatile const copy)(void*, const void*, std::size_t) = &std::memcpy;
  copy(to, from, bytes);
}

template <std::size_t Words>
bool are_equal_words(const std::byte* a, const void* b) {
  std::array<std::uint64_t, Words> first;
  std::array<std::uint64_t, Words> second;
  std::memcpy(first.data(), a, sizeof first);
  std::memcpy(second.data(), b, sizeof second);
  std::uint64_t difference = 0;
  for (std::size_t k = 0; k < Words; ++k) difference |= first[k] ^ second[k];
  return difference == 0;
}

/// For one number or a canary, a call of memcmp takes longer than the comparison.
constexpr auto are_equal = [](const std::byte* a, const void* b, std::size_t length) {
  return length == 8    ? are_equal_words<1>(a, b)
         : length == 64 ? are_equal_words<8>(a, b)
                        : std::memcmp(a, b, length) == 0;
};

}  // namespace

template <typename Use>
void Machine::each_element(const plan::Sweep& sweep, Use&& use) {
  const plan::Variable& variable = plan_.at(sweep.buffer);
  const Member& member = variable.element.members[sweep.member];
  std::byte* base = values_.pointer(sweep.buffer) + member.offset;
  const std::int64_t count = values_.value(sweep.count);
  Run indices;
  Run values;
  for (std::int64_t first = 0; first < count; first += run_length) {
    const auto length = static_cast<std::size_t>(std::min(run_length, count - first));
    values_.run(sweep, first, length, indices, values);
    with_type(member.scalar, [&](auto zero) {
      for (std::size_t k = 0; k < length; ++k) {
        use(base + indices[k] * variable.element.bytes, static_cast<decltype(zero)>(values[k]),
            indices[k]);
      }
    });
    ++library_.record.progress;
  }
}

template <typename Use>
bool Machine::each_stretch_of_ramp(const plan::Sweep& sweep, const Use& use) {
  const std::int64_t count = values_.value(sweep.count);
  values_[sweep.counter] = 1;
  const auto second = static_cast<std::uint64_t>(count > 1 ? values_.value(sweep.value) : 0);
  values_[sweep.counter] = 0;
  auto value = static_cast<std::uint64_t>(values_.value(sweep.value));
  const std::uint64_t rise = second - value;
  const Scalar& scalar = plan_.at(sweep.buffer).element.scalar();
  std::byte* place = values_.pointer(sweep.buffer) + values_.value(sweep.index) * scalar.bytes;
  return with_type(scalar, [&](auto zero) {
    std::array<decltype(zero), 4 * run_length> numbers;
    for (std::int64_t first = 0; first < count; first += std::ssize(numbers)) {
      const auto length = static_cast<std::size_t>(std::min(std::ssize(numbers), count - first));
      for (std::size_t k = 0; k < length; ++k, value += rise)
        numbers[k] = static_cast<decltype(zero)>(static_cast<std::int64_t>(value));
      if (!use(place, numbers.data(), length * sizeof zero)) return false;
      place += sizeof numbers;
      ++library_.record.progress;
    }
    return true;
  });
}

template <typename Use>
[[gnu::always_inline]] inline bool Machine::each_stretch(const plan::Sweep& sweep, Node& node,
                                                         const Use& use) {
  if (!node.stencil) {
    // A small sweep that runs once or twice is not worth the analysis.
    if (++node.runs <= 2 && values_.value(sweep.count) <= 2 * run_length) return false;
    node.stencil = std::make_unique<Stencil>(plan_, sweep);
  }
  const Stencil::Tile* tile = node.stencil->tile(values_, spare_stencil_bytes_);
  if (tile == nullptr) return node.stencil->is_ramp() && each_stretch_of_ramp(sweep, use);
  std::byte* const start = values_.pointer(sweep.buffer) + tile->offset;
  if (tile->bytes == tile->pattern.size()) return use(start, tile->pattern.data(), tile->bytes);
  for (std::size_t at = 0; at < tile->bytes; at += tile->pattern.size()) {
    if (!use(start + at, tile->pattern.data(), std::min(tile->pattern.size(), tile->bytes - at)))
      return false;
    ++library_.record.progress;
  }
  return true;
}

void Machine::perform(const plan::Fill& s, Node& node) {
  const auto copy = [this](std::byte* place, const void* bytes, std::size_t length) {
    if (length == 8 && instruments_.under != Under::asan) {
      std::memcpy(place, bytes, 8);
    } else {
      copy_visibly(place, bytes, length);
    }
    return true;
  };
  if (!each_stretch(s.sweep, node, copy)) fill_elements(s.sweep);
}

void Machine::fill_elements(const plan::Sweep& sweep) {
  const bool visibly = instruments_.under == Under::asan;
  each_element(sweep, [&](std::byte* place, auto value, std::int64_t) {
    if (visibly) {
      copy_visibly(place, &value, sizeof value);
    } else {
      std::memcpy(place, &value, sizeof value);
    }
  });
}

void Machine::perform(const plan::Expect& s, Node& node) {
  // Equal bytes pass. Other bytes may yet be the same value, and only the elements can say which is
  // wrong.
  if (node.is_of_number || !each_stretch(s.sweep, node, are_equal)) check_elements(s);
}

void Machine::check_elements(const plan::Expect& s) {
  const plan::Variable& variable = plan_.at(s.sweep.buffer);
  const auto fail = [&](const std::string& place, auto expected, auto actual) {
    library_.blame(s.operation);
    library_.note(s.canary ? "canary" : "wrong-result", s.title,
                  fmt::format("{}: expected {}, got {}", place, +expected, +actual));
    if (s.canary || variable.role == plan::Variable::Role::number || !stage_.long_lived)
      throw RankFailed();
  };
  if (variable.role == plan::Variable::Role::number) {
    const std::int64_t expected = values_.value(s.sweep.value);
    if (values_[s.sweep.buffer] != expected) fail(variable.name, expected, values_[s.sweep.buffer]);
    return;
  }
  each_element(s.sweep, [&](const std::byte* place, auto expected, std::int64_t index) {
    auto actual = expected;
    std::memcpy(&actual, place, sizeof actual);
    if (s.by_truth ? (actual == 0) == (expected == 0) : actual == expected) return;
    if (library_.record.failed_at != 0 && !s.canary) return;
    const std::string& member = variable.element.members[s.sweep.member].name;
    fail(fmt::format("element {}{}{}", index - values_.value(s.origin), member.empty() ? "" : ".",
                     member),
         expected, actual);
  });
}

}  // namespace mpirepro
