// The sizes past which a case is refused.
#pragma once

#include <cstdint>

namespace mpirepro::limits {

inline constexpr std::size_t file_bytes = 16U << 20U;
inline constexpr int ranks = 1'000'000;
inline constexpr int steps = 100'000;
inline constexpr int block_depth = 32;
inline constexpr int expression_depth = 64;
inline constexpr int datatype_depth = 8;
inline constexpr int list_entries = 64;  ///< of dimensions, edges, members and indexed blocks
inline constexpr int user_operations = 64;
inline constexpr std::int64_t executions = 1'000'000'000;  ///< of one step
inline constexpr std::int64_t buffer_bytes = 1 << 30;
inline constexpr int all_to_all_ranks = 4096;  ///< with counts that differ by pair of ranks
inline constexpr std::int64_t rank_steps = 200'000'000;  ///< steps that depend on rank, by ranks

}  // namespace mpirepro::limits
