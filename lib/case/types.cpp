#include "case/types.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <stdexcept>
#include <type_traits>

namespace mpirepro {
namespace {

template <typename T>
Element scalar_type(const char* name, std::string_view mpi_name, std::string_view c_type,
                    unsigned group) {
  using Limits = std::numeric_limits<T>;
  Element element{name, mpi_name, group, {}, sizeof(T), 0, 0};
  auto form = Scalar::Form::floating;
  if constexpr (std::is_floating_point_v<T>) {
    // Valgrind computes long double in 53 bits, so no type may count on more.
    element.highest = std::int64_t{1} << std::min(Limits::digits, 53);
    element.lowest = -element.highest;
  } else {
    form = Limits::is_signed ? Scalar::Form::signed_integer : Scalar::Form::unsigned_integer;
    element.lowest = static_cast<std::int64_t>(+Limits::min());
    element.highest = static_cast<std::int64_t>(+Limits::max());
  }
  element.members = {{"", {c_type, form, sizeof(T)}, 0, mpi_name}};
  return element;
}

const Element& among(const std::vector<Element>& types, std::string_view name) {
  return *std::find_if(types.begin(), types.end(),
                       [&](const Element& type) { return type.name == name; });
}

/// A complex number, or a value with its location.
Element couple_of(const char* name, std::string_view mpi_name, unsigned group, const Element& first,
                  const Element& second) {
  Element couple = struct_of({&first, &second});
  couple.name = name;
  couple.mpi_name = mpi_name;
  couple.group = group;
  couple.lowest = first.lowest;
  couple.highest = first.highest;
  couple.members[0].name = group == type_group::pair ? "value" : "re";
  couple.members[1].name = group == type_group::pair ? "where" : "im";
  return couple;
}

/// The types that are stored as one of C's is, given the usual defaults of Fortran and C++.
void add_optional_types(std::vector<Element>& types) {
  using namespace type_group;
  const auto add = [&](const char* name, std::string_view mpi_name, std::string_view stored_as,
                       unsigned group) {
    Element element = among(types, stored_as);
    element.name = name;
    element.mpi_name = mpi_name;
    element.group = group;
    element.is_optional = element.name != "packed";
    element.is_reserved = false;
    element.counterpart_in_c = stored_as;
    if (element.members.size() == 1) element.members[0].mpi_name = mpi_name;
    if (group == logical) {
      element.lowest = 0;
      element.highest = 1;
    }
    types.push_back(std::move(element));
  };
  // In Fortran a location has the type of its value.
  const auto add_pair = [&](const char* name, std::string_view mpi_name, std::string_view both) {
    types.push_back(couple_of(name, mpi_name, pair, among(types, both), among(types, both)));
    types.back().is_optional = true;
    types.back().is_reserved = false;
  };
  add("packed", "MPI_PACKED", "byte", text);
  add("wchar", "MPI_WCHAR", "int", text);
  add("cxx_bool", "MPI_CXX_BOOL", "bool", logical);
  add("cxx_float_complex", "MPI_CXX_FLOAT_COMPLEX", "float_complex", complex);
  add("cxx_double_complex", "MPI_CXX_DOUBLE_COMPLEX", "double_complex", complex);
  add("cxx_long_double_complex", "MPI_CXX_LONG_DOUBLE_COMPLEX", "long_double_complex", complex);
  add("integer", "MPI_INTEGER", "int", multi_language);
  add("integer1", "MPI_INTEGER1", "int8", multi_language);
  add("integer2", "MPI_INTEGER2", "int16", multi_language);
  add("integer4", "MPI_INTEGER4", "int32", multi_language);
  add("integer8", "MPI_INTEGER8", "int64", multi_language);
  add("real", "MPI_REAL", "float", floating);
  add("double_precision", "MPI_DOUBLE_PRECISION", "double", floating);
  add("real4", "MPI_REAL4", "float", floating);
  add("real8", "MPI_REAL8", "double", floating);
  add("complex", "MPI_COMPLEX", "float_complex", complex);
  add("double_precision_complex", "MPI_DOUBLE_COMPLEX", "double_complex", complex);
  add("complex8", "MPI_COMPLEX8", "float_complex", complex);
  add("complex16", "MPI_COMPLEX16", "double_complex", complex);
  add("character", "MPI_CHARACTER", "char", text);
  add("logical", "MPI_LOGICAL", "int", logical);
  add("logical1", "MPI_LOGICAL1", "int8", logical);
  add("logical2", "MPI_LOGICAL2", "int16", logical);
  add("logical4", "MPI_LOGICAL4", "int32", logical);
  add("logical8", "MPI_LOGICAL8", "int64", logical);
  add_pair("integer_pair", "MPI_2INTEGER", "integer");
  add_pair("real_pair", "MPI_2REAL", "real");
  add_pair("double_precision_pair", "MPI_2DOUBLE_PRECISION", "double_precision");
}

std::vector<Element> make_predefined_types() {
  using namespace type_group;
  std::vector<Element> types = {
      scalar_type<int>("int", "MPI_INT", "int", integer),
      scalar_type<double>("double", "MPI_DOUBLE", "double", floating),
      scalar_type<float>("float", "MPI_FLOAT", "float", floating),
      scalar_type<long>("long", "MPI_LONG", "long", integer),
      scalar_type<short>("short", "MPI_SHORT", "short", integer),
      scalar_type<unsigned>("unsigned", "MPI_UNSIGNED", "unsigned", integer),
      scalar_type<unsigned long>("unsigned_long", "MPI_UNSIGNED_LONG", "unsigned long", integer),
      scalar_type<unsigned short>("unsigned_short", "MPI_UNSIGNED_SHORT", "unsigned short",
                                  integer),
      scalar_type<signed char>("signed_char", "MPI_SIGNED_CHAR", "signed char", integer),
      scalar_type<unsigned char>("unsigned_char", "MPI_UNSIGNED_CHAR", "unsigned char", integer),
      scalar_type<long long>("long_long", "MPI_LONG_LONG", "long long", integer),
      scalar_type<unsigned long long>("unsigned_long_long", "MPI_UNSIGNED_LONG_LONG",
                                      "unsigned long long", integer),
      scalar_type<std::int8_t>("int8", "MPI_INT8_T", "int8_t", integer),
      scalar_type<std::int16_t>("int16", "MPI_INT16_T", "int16_t", integer),
      scalar_type<std::int32_t>("int32", "MPI_INT32_T", "int32_t", integer),
      scalar_type<std::int64_t>("int64", "MPI_INT64_T", "int64_t", integer),
      scalar_type<std::uint8_t>("uint8", "MPI_UINT8_T", "uint8_t", integer),
      scalar_type<std::uint16_t>("uint16", "MPI_UINT16_T", "uint16_t", integer),
      scalar_type<std::uint32_t>("uint32", "MPI_UINT32_T", "uint32_t", integer),
      scalar_type<std::uint64_t>("uint64", "MPI_UINT64_T", "uint64_t", integer),
      scalar_type<long double>("long_double", "MPI_LONG_DOUBLE", "long double", floating),
      // Stored as a byte, so that reading a damaged one is defined.
      scalar_type<bool>("bool", "MPI_C_BOOL", "unsigned char", logical),
      scalar_type<unsigned char>("byte", "MPI_BYTE", "unsigned char", byte),
      scalar_type<char>("char", "MPI_CHAR", "char", text),
      scalar_type<std::ptrdiff_t>("aint", "MPI_AINT", "MPI_Aint", multi_language),
      scalar_type<long long>("offset", "MPI_OFFSET", "MPI_Offset", multi_language),
      scalar_type<long long>("count", "MPI_COUNT", "MPI_Count", multi_language),
  };
  const auto add_couple = [&](const char* name, std::string_view mpi_name, std::string_view first,
                              unsigned group) {
    const Element& value = among(types, first);
    types.push_back(couple_of(name, mpi_name, group, value, group == pair ? types.front() : value));
  };
  add_couple("float_complex", "MPI_C_FLOAT_COMPLEX", "float", complex);
  add_couple("double_complex", "MPI_C_DOUBLE_COMPLEX", "double", complex);
  add_couple("long_double_complex", "MPI_C_LONG_DOUBLE_COMPLEX", "long_double", complex);
  add_couple("int_int", "MPI_2INT", "int", pair);
  add_couple("double_int", "MPI_DOUBLE_INT", "double", pair);
  add_couple("float_int", "MPI_FLOAT_INT", "float", pair);
  add_couple("long_int", "MPI_LONG_INT", "long", pair);
  add_couple("short_int", "MPI_SHORT_INT", "short", pair);
  add_couple("long_double_int", "MPI_LONG_DOUBLE_INT", "long_double", pair);
  add_optional_types(types);
  return types;
}

int round_up(int value, int multiple) { return (value + multiple - 1) / multiple * multiple; }

}  // namespace

std::int64_t Scalar::wrap(std::int64_t value) const {
  if (form == Form::floating || bytes == 8) return value;
  const int spare = 64 - 8 * bytes;
  const std::uint64_t top = static_cast<std::uint64_t>(value) << spare;
  return form == Form::signed_integer ? static_cast<std::int64_t>(top) >> spare
                                      : static_cast<std::int64_t>(top >> spare);
}

bool Element::is_made_of(const Element& other) const {
  return mpi_name == other.mpi_name ||
         std::ranges::count(members, other.mpi_name, &Member::mpi_name) > 0;
}

Interval Element::range() const {
  return highest < 0 ? Interval(INT64_MIN, INT64_MAX) : Interval(lowest, highest);
}

std::int64_t Element::topbit() const { return highest < 0 ? INT64_MIN : highest / 2 + 1; }

const std::vector<Element>& predefined_types() {
  static const std::vector<Element> types = make_predefined_types();
  return types;
}

const Element* find_predefined_type(std::string_view name) {
  for (const Element& type : predefined_types()) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

Element struct_of(const std::vector<const Element*>& members) {
  Element result{"struct", "", type_group::record, {}, 0, INT64_MIN, INT64_MAX};
  int alignment = 1;
  for (const Element* member : members) {
    const int offset = round_up(result.bytes, member->bytes);
    const auto letter = static_cast<char>('a' + result.members.size());
    result.members.push_back({std::string(1, letter), member->scalar(), offset, member->mpi_name});
    result.name += "_" + member->name;
    result.bytes = offset + member->bytes;
    result.lowest = std::max(result.lowest, member->lowest);
    result.highest = std::min(result.highest, member->ceiling());
    alignment = std::max(alignment, member->bytes);
  }
  result.bytes = round_up(result.bytes, alignment);
  return result;
}

const std::vector<Reduction>& reductions() {
  using namespace type_group;
  using enum Reduction::Kind;
  constexpr unsigned ordered = integer | floating | multi_language;
  constexpr unsigned bits = integer | byte | multi_language;
  static const std::vector<Reduction> table = {
      {"sum", "MPI_SUM", sum, ordered | complex},
      {"max", "MPI_MAX", max, ordered},
      {"min", "MPI_MIN", min, ordered},
      {"prod", "MPI_PROD", prod, ordered | complex},
      {"lor", "MPI_LOR", lor, integer | logical},
      {"land", "MPI_LAND", land, integer | logical},
      {"lxor", "MPI_LXOR", lxor, integer | logical},
      {"bor", "MPI_BOR", bor, bits},
      {"band", "MPI_BAND", band, bits},
      {"bxor", "MPI_BXOR", bxor, bits},
      {"maxloc", "MPI_MAXLOC", maxloc, pair},
      {"minloc", "MPI_MINLOC", minloc, pair},
      {"user_sum", "", sum, ordered},
      {"user_ordered", "", alternate, integer},
      {"replace", "MPI_REPLACE", replace, scalar & ~text},
      {"no_op", "MPI_NO_OP", no_op, scalar & ~text},
  };
  return table;
}

const Reduction& find_reduction(std::string_view name) {
  for (const Reduction& reduction : reductions()) {
    if (reduction.name == name) return reduction;
  }
  throw std::logic_error("no reduction named " + std::string(name));
}

std::int64_t combine(Reduction::Kind kind, const Scalar& type, std::int64_t a, std::int64_t b) {
  using enum Reduction::Kind;
  const bool a_is_less =
      type.is_uint64() ? static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b) : a < b;
  switch (kind) {
    case sum: return type.wrap(apply_operator(Expr::Kind::add, a, b));
    case prod: return type.wrap(apply_operator(Expr::Kind::multiply, a, b));
    case max:
    case maxloc: return a_is_less ? b : a;
    case min:
    case minloc: return a_is_less ? a : b;
    case land: return a != 0 && b != 0;
    case lor: return a != 0 || b != 0;
    case lxor: return (a != 0) != (b != 0);
    case band: return a & b;
    case bor: return a | b;
    case bxor: return a ^ b;
    case replace: return b;
    case no_op: return a;
    case alternate:
      return type.wrap(apply_operator(a % 2 != 0 ? Expr::Kind::subtract : Expr::Kind::add, a, b));
  }
  throw std::logic_error("not a kind of reduction");
}

}  // namespace mpirepro
