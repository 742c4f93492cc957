// MPI's predefined datatypes and reduction operations, and the arithmetic that they stand for.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace mpirepro::api {

/// How one number is stored.
struct Number {
  enum class Form : std::uint8_t {
    none,
    signed_integer,
    unsigned_integer,
    truth,      ///< false if 0
    floating,   ///< float or double
    extended,   ///< long double, of which x86 uses only the first 10 bytes
    quadruple,  ///< Fortran's REAL*16, which is moved but never computed with here
    untyped,    ///< a byte or a character
  };
  Form form = Form::none;
  std::uint8_t bytes = 0;

  [[nodiscard]] bool is_floating() const {
    return form == Form::floating || form == Form::extended;
  }
  bool operator==(const Number&) const = default;
};

/// The groups of MPI 4.0, section 6.9.2, which decide the operations that a datatype may have.
enum class Group : std::uint8_t {
  none,
  c_integer,
  other_integer,
  floating,
  logical,
  complex,
  byte,
  pair,
  packed,
};

/// A predefined datatype: one number, or two for a complex number or a value with its location.
struct Element {
  std::string_view mpi_name;
  std::string_view case_name;  ///< empty if the case format lacks it
  Group group;
  Number first, second = {};
  int second_offset = 0;

  /// Without padding, as MPI counts it.
  [[nodiscard]] std::size_t bytes() const { return std::size_t{first.bytes} + second.bytes; }
};

/// Traces store an element's position here, so new ones go at the end. Position 0 stands for a
/// mixture of several.
std::span<const Element> elements();
/// The position of the first element of this group and size, or 0.
unsigned element_for(Group group, std::size_t bytes);

/// Traces store these numbers too.
enum class Op : std::uint8_t {
  user,
  sum,
  prod,
  max,
  min,
  land,
  lor,
  lxor,
  band,
  bor,
  bxor,
  maxloc,
  minloc,
  replace,
  no_op,
};
inline constexpr unsigned op_count = 15;

/// "MPI_SUM", or "a user operation".
std::string_view name_of(Op op);
constexpr bool is_logical(Op op) { return op == Op::land || op == Op::lor || op == Op::lxor; }
/// Whether the standard lets a reduction apply this operation to this element.
bool allows(Op op, const Element& element);

template <typename Value>
Value load(const char* data) {
  Value value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

/// Converts as C converts to that integer type. An unsigned number of 64 bits keeps its bits.
inline std::int64_t wrapped(std::int64_t value, Number number) {
  const int spare = 64 - 8 * number.bytes;
  const std::uint64_t top = static_cast<std::uint64_t>(value) << spare;
  return number.form == Number::Form::signed_integer ? static_cast<std::int64_t>(top) >> spare
                                                     : static_cast<std::int64_t>(top >> spare);
}

inline std::int64_t integer_at(const char* data, Number number) {
  return wrapped(number.bytes == 4   ? load<std::int32_t>(data)
                 : number.bytes == 8 ? load<std::int64_t>(data)
                 : number.bytes == 2 ? load<std::int16_t>(data)
                                     : load<std::uint8_t>(data),
                 number);
}

/// Calls `use` with a zero of the number's C type, which may have at most 8 bytes.
template <typename Use>
auto with_type(Number number, const Use& use) {
  if (number.form == Number::Form::floating) return number.bytes == 4 ? use(0.0F) : use(0.0);
  const bool is_signed = number.form == Number::Form::signed_integer;
  switch (number.bytes) {
    case 1: return is_signed ? use(std::int8_t{}) : use(std::uint8_t{});
    case 2: return is_signed ? use(std::int16_t{}) : use(std::uint16_t{});
    case 4: return is_signed ? use(std::int32_t{}) : use(std::uint32_t{});
    default: return is_signed ? use(std::int64_t{}) : use(std::uint64_t{});
  }
}

/// A long double holds every 64-bit integer exactly, on x86 and Arm.
long double value_at(const char* data, Number number);

/// `a op b` for integers, with wrap-round. A logical operation gives 0 or 1.
std::int64_t combine(Op op, Number number, std::int64_t a, std::int64_t b);

}  // namespace mpirepro::api
