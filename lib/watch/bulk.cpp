// The linker may take an inline function from either copy of this file, so it uses none but its
// own and those that are only casts.
#include "watch/bulk.h"

#define XXH_INLINE_ALL
// Makes xxHash read through memcpy. Its default casts break strict aliasing, so gcc may drop our
// stores to a buffer that is then hashed.
#define XXH_FORCE_MEMORY_ACCESS 0
#include <xxhash.h>

#include <bit>
#include <limits>
#include <type_traits>

namespace mpirepro::watch {
namespace {

using api::Number;
using api::Op;
using api::with_type;
using trace::lanes;

template <typename T>
T number_at(const char* data, std::uint64_t index) {
  T value;
  __builtin_memcpy(&value, data + index * sizeof value, sizeof value);
  return value;
}

template <std::size_t Bytes>
using Bits = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

/// Lanes of a sum. Each row of elements has a weight of its own, so that moving one shows.
template <typename T>
struct LaneSums {
  static constexpr bool is_real = std::is_floating_point_v<T>;
  using Sum = std::conditional_t<is_real, double, Bits<sizeof(T)>>;

  static Sum weight_of(std::uint64_t row) {
    if constexpr (is_real) {
      return std::bit_cast<double>(std::bit_cast<std::uint64_t>(1.0) |
                                   row * 0x9e3779b97f4a7c15U >> 12U);
    } else {
      return static_cast<Sum>(2 * row + 1);
    }
  }

  void add(std::size_t lane, T x, Sum weight) {
    if constexpr (is_real) {
      const double term = x * weight;
      totals[lane] += term;
      magnitudes[lane] += __builtin_fabs(term);
    } else {
      totals[lane] += static_cast<Sum>(1U * static_cast<Sum>(x) * weight);
      magnitudes[lane] |= static_cast<Sum>(std::is_signed_v<T> ? x ^ (x >> (8 * sizeof x - 1)) : x);
    }
  }

  Sum totals[lanes] = {}, magnitudes[lanes] = {};
};

template <typename T>
trace::Sums sum_as(const char* data, std::uint64_t first, std::uint64_t count) {
  using Lanes = LaneSums<T>;
  using Wide = std::conditional_t<Lanes::is_real, long double, std::uint64_t>;
  Wide totals[lanes] = {};
  Wide magnitudes[lanes] = {};
  const std::uint64_t end = first + count;
  for (std::uint64_t at = first; at < end;) {
    Lanes run;
    if (at % lanes != 0 || end - at < lanes) {
      run.add(at % lanes, number_at<T>(data, at - first), Lanes::weight_of(at / lanes));
      ++at;
    } else {
      Lanes rows;  // apart from `run`, which is indexed by a variable and so cannot be in registers
      const std::uint64_t left = (end - at) / lanes;
      const std::uint64_t stop = at + lanes * (left < trace::sum_run ? left : trace::sum_run);
      for (; at < stop; at += lanes) {
        const auto weight = Lanes::weight_of(at / lanes);
        const char* const row = data + (at - first) * sizeof(T);
#pragma omp simd
        for (std::size_t k = 0; k < lanes; ++k) rows.add(k, number_at<T>(row, k), weight);
      }
      run = rows;
    }
    for (std::size_t k = 0; k < lanes; ++k) {
      totals[k] += run.totals[k];
      if constexpr (Lanes::is_real) magnitudes[k] += run.magnitudes[k];
      if constexpr (!Lanes::is_real) magnitudes[k] |= run.magnitudes[k];
    }
  }
  using Stored = std::conditional_t<Lanes::is_real, double, std::uint64_t>;
  Stored stored[2 * lanes];
  for (std::size_t k = 0; k < lanes; ++k) {
    stored[k] = static_cast<Stored>(totals[k]);
    stored[lanes + k] = static_cast<Stored>(magnitudes[k]);
  }
  return std::bit_cast<trace::Sums>(stored);
}

/// `normal` makes equal values equal in their bits, and `step` is the operation.
template <typename T, typename Normal, typename Step>
LaneResult reduce_as(const char* data, std::uint64_t count, char* reduced, Normal normal,
                     Step step) {
  using U = Bits<sizeof(T)>;
  T values[lanes];
  U sums[lanes];  // these two are Fletcher's checksum
  U sums_of_sums[lanes];
  U oddities[lanes];  // of integers all their bits; of reals whether one is no number
  const auto oddity_of = [](T x) {
    if constexpr (std::is_floating_point_v<T>) return static_cast<U>(__builtin_isnan(x) ? ~U{} : 0);
    if constexpr (!std::is_floating_point_v<T>) return static_cast<U>(x);
  };
  for (std::size_t k = 0; k < lanes; ++k) {
    values[k] = normal(number_at<T>(data, k));
    sums[k] = sums_of_sums[k] = std::bit_cast<U>(values[k]);
    oddities[k] = oddity_of(number_at<T>(data, k));
  }
  const auto add = [&](std::size_t k, T x) {
    oddities[k] |= oddity_of(x);
    x = normal(x);
    values[k] = step(values[k], x);
    sums[k] += std::bit_cast<U>(x);
    sums_of_sums[k] += sums[k];
  };
  std::uint64_t at = lanes;
  for (; at + lanes <= count; at += lanes) {
#pragma omp simd
    for (std::size_t k = 0; k < lanes; ++k) add(k, number_at<T>(data, at + k));
  }
  for (std::size_t k = 0; at + k < count; ++k) add(k, number_at<T>(data, at + k));
  U oddity = 0;
  for (const U each : oddities) oddity |= each;
  if constexpr (std::is_floating_point_v<T>) {
    for (T& value : values) value = oddity != 0 ? static_cast<T>(__builtin_nan("")) : value;
  }
  __builtin_memcpy(reduced, values, sizeof values);
  return {XXH3_64bits(sums, sizeof sums) + 3 * XXH3_64bits(sums_of_sums, sizeof sums), oddity <= 1};
}

LaneResult reduce_any(Op op, Number number, const char* data, std::uint64_t count, char* reduced) {
  if (op != Op::max && op != Op::min) number.form = Number::Form::unsigned_integer;
  return with_type(number, [&]<typename T>(T) {
    const auto same = [](T x) { return static_cast<T>(x + T{}); };  // but -0.0 becomes 0.0
    const auto run = [&](auto normal, auto step) {
      return reduce_as<T>(data, count, reduced, normal, step);
    };
    if constexpr (std::is_unsigned_v<T>) {
      const auto truth = [](T x) { return static_cast<T>(x != 0); };
      const auto both = [](T a, T b) { return static_cast<T>(a & b); };
      const auto either = [](T a, T b) { return static_cast<T>(a | b); };
      const auto one = [](T a, T b) { return static_cast<T>(a ^ b); };
      if (op == Op::land) return run(truth, both);
      if (op == Op::lor) return run(truth, either);
      if (op == Op::lxor) return run(truth, one);
      if (op == Op::band) return run(same, both);
      if (op == Op::bor) return run(same, either);
      if (op == Op::bxor) return run(same, one);
    }
    return op == Op::max ? run(same, [](T a, T b) { return a > b ? a : b; })
                         : run(same, [](T a, T b) { return a < b ? a : b; });
  });
}

}  // namespace

#ifdef FOR_AVX2
const BulkLoops avx2_loops = {
#else
const BulkLoops plain_loops = {
#endif
    [](const char* data, std::size_t bytes) -> std::uint64_t { return XXH3_64bits(data, bytes); },
    [](Number number, const char* data, std::uint64_t first, std::uint64_t count) {
      return with_type(number, [&]<typename T>(T) { return sum_as<T>(data, first, count); });
    },
    reduce_any};

}  // namespace mpirepro::watch
