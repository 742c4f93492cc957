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
inline constexpr int list_entries = 64;        ///< of dimensions, edges, members and indexed blocks
inline constexpr int requests_at_once = 4096;  ///< in one start or wait
inline constexpr std::int64_t buffered_bytes = 1 << 30;  ///< of all buffered sends together
inline constexpr int user_operations = 64;
/// MPI 4.0, section 3.2.3: no library's MPI_TAG_UB is lower.
inline constexpr std::int64_t highest_tag = 32767;
inline constexpr std::int64_t executions = 1'000'000'000;  ///< of one step
inline constexpr std::int64_t buffer_bytes = std::int64_t{8} << 30;
/// Of a piece of a datatype that interleaves with another, whose offsets must then be listed.
inline constexpr std::int64_t interleaved_elements = 1 << 20;
inline constexpr int signature_runs = 256;     ///< of like elements, in a struct of unlike members
inline constexpr int layout_terms = 10'000;    ///< in the formula for a struct's offsets
inline constexpr int all_to_all_ranks = 4096;  ///< with counts that differ by pair of ranks
inline constexpr std::int64_t rank_steps = 200'000'000;  ///< steps times ranks

}  // namespace mpirepro::limits
