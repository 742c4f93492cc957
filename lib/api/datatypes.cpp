#include "api/datatypes.h"

#include <algorithm>
#include <array>
#include <limits>

namespace mpirepro::api {
namespace {

using enum Number::Form;
constexpr Number i8{signed_integer, 1}, i16{signed_integer, 2}, i32{signed_integer, 4},
    i64{signed_integer, 8}, u8{unsigned_integer, 1}, u16{unsigned_integer, 2},
    u32{unsigned_integer, 4}, u64{unsigned_integer, 8}, f32{floating, 4}, f64{floating, 8},
    f80{extended, sizeof(long double)}, f128{quadruple, 16}, raw{untyped, 1};

// The sizes are those of 64-bit Linux, and of Fortran's usual defaults. The preload takes a
// datatype for which the library gives another size as unknown.
constexpr auto element_table = std::to_array<Element>({
    {"", "", Group::none, {}},
    {"MPI_INT", "int", Group::c_integer, i32},
    {"MPI_DOUBLE", "double", Group::floating, f64},
    {"MPI_FLOAT", "float", Group::floating, f32},
    {"MPI_LONG", "long", Group::c_integer, i64},
    {"MPI_SHORT", "short", Group::c_integer, i16},
    {"MPI_UNSIGNED", "unsigned", Group::c_integer, u32},
    {"MPI_UNSIGNED_LONG", "unsigned_long", Group::c_integer, u64},
    {"MPI_UNSIGNED_SHORT", "unsigned_short", Group::c_integer, u16},
    {"MPI_SIGNED_CHAR", "signed_char", Group::c_integer, i8},
    {"MPI_UNSIGNED_CHAR", "unsigned_char", Group::c_integer, u8},
    {"MPI_LONG_LONG", "long_long", Group::c_integer, i64},
    {"MPI_UNSIGNED_LONG_LONG", "unsigned_long_long", Group::c_integer, u64},
    {"MPI_INT8_T", "int8", Group::c_integer, i8},
    {"MPI_INT16_T", "int16", Group::c_integer, i16},
    {"MPI_INT32_T", "int32", Group::c_integer, i32},
    {"MPI_INT64_T", "int64", Group::c_integer, i64},
    {"MPI_UINT8_T", "uint8", Group::c_integer, u8},
    {"MPI_UINT16_T", "uint16", Group::c_integer, u16},
    {"MPI_UINT32_T", "uint32", Group::c_integer, u32},
    {"MPI_UINT64_T", "uint64", Group::c_integer, u64},
    {"MPI_LONG_DOUBLE", "long_double", Group::floating, f80},
    {"MPI_C_BOOL", "bool", Group::logical, {truth, 1}},
    {"MPI_BYTE", "byte", Group::byte, raw},
    {"MPI_CHAR", "char", Group::none, raw},
    {"MPI_AINT", "aint", Group::other_integer, i64},
    {"MPI_OFFSET", "offset", Group::other_integer, i64},
    {"MPI_COUNT", "count", Group::other_integer, i64},
    {"MPI_C_FLOAT_COMPLEX", "float_complex", Group::complex, f32, f32, 4},
    {"MPI_C_DOUBLE_COMPLEX", "double_complex", Group::complex, f64, f64, 8},
    {"MPI_C_LONG_DOUBLE_COMPLEX", "long_double_complex", Group::complex, f80, f80, f80.bytes},
    {"MPI_2INT", "int_int", Group::pair, i32, i32, 4},
    {"MPI_DOUBLE_INT", "double_int", Group::pair, f64, i32, 8},
    {"MPI_FLOAT_INT", "float_int", Group::pair, f32, i32, 4},
    {"MPI_LONG_INT", "long_int", Group::pair, i64, i32, 8},
    {"MPI_SHORT_INT", "short_int", Group::pair, i16, i32, 4},
    {"MPI_LONG_DOUBLE_INT", "long_double_int", Group::pair, f80, i32, f80.bytes},
    {"MPI_PACKED", "packed", Group::packed, raw},
    {"MPI_WCHAR", "wchar", Group::none, i32},
    {"MPI_CXX_BOOL", "cxx_bool", Group::logical, {truth, 1}},
    {"MPI_CXX_FLOAT_COMPLEX", "cxx_float_complex", Group::complex, f32, f32, 4},
    {"MPI_CXX_DOUBLE_COMPLEX", "cxx_double_complex", Group::complex, f64, f64, 8},
    {"MPI_CXX_LONG_DOUBLE_COMPLEX", "cxx_long_double_complex", Group::complex, f80, f80, f80.bytes},
    {"MPI_INTEGER", "integer", Group::other_integer, i32},
    {"MPI_INTEGER1", "integer1", Group::other_integer, i8},
    {"MPI_INTEGER2", "integer2", Group::other_integer, i16},
    {"MPI_INTEGER4", "integer4", Group::other_integer, i32},
    {"MPI_INTEGER8", "integer8", Group::other_integer, i64},
    {"MPI_REAL", "real", Group::floating, f32},
    {"MPI_DOUBLE_PRECISION", "double_precision", Group::floating, f64},
    {"MPI_REAL4", "real4", Group::floating, f32},
    {"MPI_REAL8", "real8", Group::floating, f64},
    {"MPI_REAL16", "", Group::floating, f128},
    {"MPI_COMPLEX", "complex", Group::complex, f32, f32, 4},
    {"MPI_DOUBLE_COMPLEX", "double_precision_complex", Group::complex, f64, f64, 8},
    {"MPI_COMPLEX8", "complex8", Group::complex, f32, f32, 4},
    {"MPI_COMPLEX16", "complex16", Group::complex, f64, f64, 8},
    {"MPI_COMPLEX32", "", Group::complex, f128, f128, 16},
    {"MPI_LOGICAL", "logical", Group::logical, {truth, 4}},
    {"MPI_CHARACTER", "character", Group::none, raw},
    {"MPI_2INTEGER", "integer_pair", Group::pair, i32, i32, 4},
    {"MPI_2REAL", "real_pair", Group::pair, f32, f32, 4},
    {"MPI_2DOUBLE_PRECISION", "double_precision_pair", Group::pair, f64, f64, 8},
    {"MPI_LOGICAL1", "logical1", Group::logical, {truth, 1}},
    {"MPI_LOGICAL2", "logical2", Group::logical, {truth, 2}},
    {"MPI_LOGICAL4", "logical4", Group::logical, {truth, 4}},
    {"MPI_LOGICAL8", "logical8", Group::logical, {truth, 8}},
});

}  // namespace

std::span<const Element> elements() { return element_table; }

unsigned element_for(Group group, std::size_t bytes) {
  // A number of 16 bytes is never chosen, since it may be a long double or a REAL*16.
  const auto* found = std::find_if(element_table.begin(), element_table.end(), [&](const auto& e) {
    return e.group == group && e.bytes() == bytes && e.first.bytes <= 8;
  });
  return found != element_table.end() ? static_cast<unsigned>(found - element_table.begin()) : 0;
}

std::string_view name_of(Op op) {
  constexpr std::array<std::string_view, op_count> names = {
      "a user operation", "MPI_SUM",    "MPI_PROD",   "MPI_MAX",     "MPI_MIN",
      "MPI_LAND",         "MPI_LOR",    "MPI_LXOR",   "MPI_BAND",    "MPI_BOR",
      "MPI_BXOR",         "MPI_MAXLOC", "MPI_MINLOC", "MPI_REPLACE", "MPI_NO_OP"};
  return names.at(static_cast<std::size_t>(op));
}

bool allows(Op op, const Element& element) {
  const Group group = element.group;
  const bool is_integer = group == Group::c_integer || group == Group::other_integer;
  switch (op) {
    case Op::sum:
    case Op::prod: return is_integer || group == Group::floating || group == Group::complex;
    case Op::max:
    case Op::min: return is_integer || group == Group::floating;
    case Op::land:
    case Op::lor:
    case Op::lxor: return group == Group::c_integer || group == Group::logical;
    case Op::band:
    case Op::bor:
    case Op::bxor: return is_integer || group == Group::byte;
    case Op::maxloc:
    case Op::minloc: return group == Group::pair;
    case Op::user: return true;
    case Op::replace:
    case Op::no_op: break;
  }
  return false;
}

long double value_at(const char* data, Number number) {
  if (number.form == extended) return load<long double>(data);
  if (number.form == floating) return number.bytes == 4 ? load<float>(data) : load<double>(data);
  const std::int64_t bits = integer_at(data, number);
  return number.form == signed_integer ? static_cast<long double>(bits)
                                       : static_cast<long double>(static_cast<std::uint64_t>(bits));
}

std::int64_t combine(Op op, Number number, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const bool is_less = number.form == signed_integer ? a < b : x < y;
  switch (op) {
    case Op::sum: return wrapped(static_cast<std::int64_t>(x + y), number);
    case Op::prod: return wrapped(static_cast<std::int64_t>(x * y), number);
    case Op::max:
    case Op::maxloc: return is_less ? b : a;
    case Op::min:
    case Op::minloc: return is_less ? a : b;
    case Op::land: return a != 0 && b != 0 ? 1 : 0;
    case Op::lor: return a != 0 || b != 0 ? 1 : 0;
    case Op::lxor: return (a != 0) != (b != 0) ? 1 : 0;
    case Op::band: return a & b;
    case Op::bor: return a | b;
    case Op::bxor: return a ^ b;
    case Op::replace: return b;
    case Op::no_op:
    case Op::user: break;
  }
  return a;
}

}  // namespace mpirepro::api
