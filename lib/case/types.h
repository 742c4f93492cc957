// MPI's predefined datatypes and reduction operations, and which pairs the standard allows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "case/bounds.h"

namespace mpirepro {

/// The groups of MPI 4.0, section 6.9.2, as bits. Fortran's integers allow the operations that the
/// multi-language types do, and count among them. `text` allows none.
namespace type_group {
inline constexpr unsigned integer = 1, floating = 2, logical = 4, complex = 8, byte = 16,
                          multi_language = 32, pair = 64, text = 128, record = 256;
inline constexpr unsigned scalar = integer | floating | logical | byte | multi_language | text;
}  // namespace type_group

/// How one number is stored.
struct Scalar {
  enum class Form : std::uint8_t { signed_integer, unsigned_integer, floating };
  std::string_view c_type;
  Form form = Form::signed_integer;
  int bytes = 0;

  /// Converts as C converts to this type. A 64-bit unsigned value keeps its bits.
  [[nodiscard]] std::int64_t wrap(std::int64_t value) const;
  [[nodiscard]] bool is_uint64() const { return form == Form::unsigned_integer && bytes == 8; }
  bool operator==(const Scalar&) const = default;
};

struct Member {
  std::string name;  ///< empty in an element that is one number
  Scalar scalar;
  int offset = 0;
  std::string_view mpi_name;  ///< of a struct's member
};

/// What a buffer is an array of: a predefined datatype, or a struct of them.
struct Element {
  std::string name;
  std::string_view mpi_name;  ///< empty for a struct
  unsigned group = 0;
  std::vector<Member> members;
  int bytes = 0;
  /// The values that the type holds exactly. For a 64-bit unsigned type, -1 is the highest.
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  /// An MPI may lack it, or give it another size, as one that was built without Fortran does.
  bool is_optional = false;
  /// Whether no declaration may take its name. One may take a word such as `real` or `packed`.
  bool is_reserved = true;
  /// The type of C that is stored alike. Empty for C's own types, and for pairs.
  std::string counterpart_in_c = {};

  [[nodiscard]] const Scalar& scalar() const { return members[0].scalar; }
  /// Whether this is that predefined type, or has a member of it, as MPI_2REAL has of MPI_REAL.
  [[nodiscard]] bool is_made_of(const Element& other) const;
  /// The values that data may take. A 64-bit unsigned type's upper half is written negative.
  [[nodiscard]] Interval range() const;
  /// The highest value that is also a positive 64-bit signed number.
  [[nodiscard]] std::int64_t ceiling() const { return highest < 0 ? INT64_MAX : highest; }
  /// The value with only the highest bit of the positive range set.
  [[nodiscard]] std::int64_t topbit() const;
};

const std::vector<Element>& predefined_types();
const Element* find_predefined_type(std::string_view name);

/// A C struct of these scalar types, with the compiler's padding.
Element struct_of(const std::vector<const Element*>& members);

struct Reduction {
  enum class Kind : std::uint8_t {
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
    /// a∘b is a-b for odd a, else a+b: the infinite dihedral group, so associative but not
    /// commutative.
    alternate,
  };
  std::string_view name;
  std::string_view mpi_name;  ///< empty for a user operation
  Kind kind;
  unsigned groups;

  [[nodiscard]] bool is_user() const { return mpi_name.empty(); }
  [[nodiscard]] bool is_logical() const {
    return kind == Kind::land || kind == Kind::lor || kind == Kind::lxor;
  }
  [[nodiscard]] bool is_rma_only() const { return kind == Kind::replace || kind == Kind::no_op; }
};

const std::vector<Reduction>& reductions();
const Reduction& find_reduction(std::string_view name);

/// `a∘b` in the given type. For MINLOC and MAXLOC this is the value, not the location.
std::int64_t combine(Reduction::Kind kind, const Scalar& type, std::int64_t a, std::int64_t b);

}  // namespace mpirepro
