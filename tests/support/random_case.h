// Cases made at random from the operation table, for property tests.
#pragma once

#include <cstdint>
#include <random>

#include "case/case.h"

namespace mpirepro::testing {

/// Well formed, but seldom legal.
Case random_case(std::uint64_t seed);

/// A legal case that ends with the operation, whose parameters are random, in a loop.
Case random_case_with(const Operation& op, int ranks, std::uint64_t seed);

}  // namespace mpirepro::testing
