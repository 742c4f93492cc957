// The layouts that datatypes get, the rules that they must keep, and the C that they become.
#include "api/datatypes.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "case/analysis.h"
#include "case/text.h"
#include "emit/emit.h"
#include "model/lower.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using Offsets = std::vector<std::int64_t>;

Case datatype_case(const std::string& body) { return parse_case("mpir 1\nranks 4\n" + body); }

/// The layout of the datatype that the last step declares.
Layout layout_of(const std::string& body) {
  const Case c = datatype_case(body);
  return analyse(c).steps.back().declared->layout;
}

Offsets offsets_of(const Layout& layout, std::int64_t items = 1) {
  Offsets offsets;
  for (std::int64_t k = 0; k < items * layout.elements; ++k)
    offsets.push_back(layout.position(k).value);
  return offsets;
}

std::string refusal_of(const std::string& body) {
  try {
    validate(datatype_case(body));
    return "";
  } catch (const CaseError& error) {
    return error.what();
  }
}

std::string c_for(const std::string& body) {
  return emit_c(lower(datatype_case(body), {true, false, false, false}), {});
}

TEST(Datatypes, LieWhereTheStandardSays) {
  struct Example {
    const char* constructor;
    Offsets offsets;
    std::int64_t lb, extent;
  };
  for (const Example& example : std::vector<Example>{
           {"hvector int count=2 length=2 stride=-12", {0, 1, -3, -2}, -3, 5},
           {"hindexed int lengths=[1,0,2] displs=[20,99,4]", {5, 1, 2}, 1, 5},
           {"indexed_block int length=2 displs=[3,0]", {3, 4, 0, 1}, 0, 5},
           {"hindexed_block short length=1 displs=[0,3]", {0, 1, 3, 4}, 0, 5},
           {"subarray int sizes=[3,4] subsizes=[2,2] starts=[1,2]", {6, 7, 10, 11}, 0, 12},
           {"subarray int sizes=[3,4] subsizes=[2,2] starts=[1,2] order=fortran",
            {7, 8, 10, 11},
            0,
            12},
           {"darray int sizes=[7] grid=[2] spread=[2] blocks=[2] position=1", {2, 3, 6}, 0, 7},
           {"darray int sizes=[2,3] grid=[2,2] spread=[1,1] blocks=[0,0] position=2", {3, 4}, 0, 6},
           {"darray int sizes=[2] grid=[3] position=2", {}, 0, 2},
           {"hstruct types=int,int lengths=[1,2] displs=[16,0]", {4, 0, 1}, 0, 5},
           {"hstruct types=int,char lengths=[1,1] displs=[0,5]", {0, 1, 2, 3, 5}, 0, 8},
           {"hresized int lb=-4 extent=12", {0}, -1, 3}}) {
    SCOPED_TRACE(example.constructor);
    const Layout layout = layout_of(std::string("type t = ") + example.constructor);
    EXPECT_EQ(offsets_of(layout), example.offsets);
    EXPECT_EQ(layout.lb, example.lb);
    EXPECT_EQ(layout.extent, example.extent);
  }
}

TEST(Datatypes, HoldExactlyAsManyItemsAsDoNotOverlap) {
  std::mt19937 dice(1);
  const auto one_of = [&](unsigned low, unsigned high) { return low + dice() % (high - low + 1); };
  for (int round = 0; round < 200; ++round) {
    const std::array numbers = {one_of(1, 7), one_of(8, 16), one_of(1, 6)};
    const Case c = datatype_case(
        fmt::format("type a = indexed_block int displs=[{},0,{}]\ntype b = resized a extent={}",
                    numbers[0], numbers[1], numbers[2]));
    const Layout layout = analyse(c).steps.back().declared->layout;
    const auto overlaps = [&](std::int64_t items) {
      const Offsets all = offsets_of(layout, items);
      return std::set(all.begin(), all.end()).size() < all.size();
    };
    EXPECT_FALSE(overlaps(std::min<std::int64_t>(layout.most_items, 20))) << print_case(c);
    EXPECT_TRUE(layout.most_items == INT64_MAX || overlaps(layout.most_items + 1)) << print_case(c);
  }
}

TEST(Datatypes, MatchWhenTheyRepeatOneSequence) {
  const Layout one =
      layout_of("type t = hstruct types=int,float,int lengths=[1,1,1] displs=[0,4,8]");
  EXPECT_TRUE(same_signature(one, layout_of("type t = hstruct types=int,float,int,float,int "
                                            "lengths=[1,1,2,1,1] displs=[0,8,16,24,32]")));
  EXPECT_FALSE(same_signature(
      one, layout_of("type t = hstruct types=int,float lengths=[2,1] displs=[0,8]")));
  EXPECT_FALSE(same_signature(one, layout_of("type t = contiguous byte count=12")));
  EXPECT_FALSE(
      same_signature(layout_of("type t = f90_real precision=5"), layout_of("type t = f90_real")));
}

TEST(Datatypes, DoNotCountPaddingAsData) {
  const Layout layout =
      layout_of("type t = hstruct types=char,short_int lengths=[1,1] displs=[0,4]");
  std::string padding;
  for (int k = 0; k < 2 * layout.elements; ++k) padding += layout.is_padding(k).is(0) ? '.' : 'p';
  EXPECT_EQ(padding, "...pp.......pp....");
}

TEST(Datatypes, AreRefusedWithTheCause) {
  const std::string column = "type c = vector int count=2 stride=3\ntype t = hresized c extent=4\n";
  const std::string odd = "type t = hvector int count=2 stride=5\n";
  for (const auto& [body, cause] : std::vector<std::pair<std::string, std::string>>{
           {column + "gather world type=int count=2 recvtype=t", "can hold at most 3"},
           {column + "win w = allocate world count=9\nput w count=8 targettype=t", "at most 3"},
           {column + "type u = contiguous t count=4", "overlap"},
           {odd + "bcast world type=t count=2", "only one item"},
           {odd + "type u = contiguous t count=2", "resize that first"},
           {odd + "bcast world type=t recvtype=int", "(1 int) seen as bytes"},
           {odd + "allreduce world type=t op=user_sum", "one kind of element"},
           {column + "type u = hstruct types=t,int lengths=[1,1] displs=[0,32]\nbcast world type=u "
                     "count=2",
            "only one item"},
           {"type t = hstruct types=int,short lengths=[1,1] displs=[0,2]", "overlap"},
           {"type t = hstruct types=int,short", "must have 2 entries"},
           {"type t = subarray int sizes=[3] subsizes=[2] starts=[2]", "do not fit"},
           {"type t = darray int sizes=[9] grid=[2] blocks=[4]", "do not cover"},
           {"type t = darray int grid=[2] position=2", "position must be below 2"},
           {"type t = contiguous int uncommitted\nbcast world type=t", "3: t is uncommitted"},
           {"type t = f90_real precision=-1", "cannot both be -1"},
           {"type t = f90_integer\nfree t", "cannot be freed"},
           {"type t = contiguous char count=3000000000", "add the flag wide"},
           {"type t = contiguous char count=3000000000 wide\nbcast world type=t recvtype=char",
            "does not fit in the int"},
           {"type t = vector int count=8000000000 length=8000000000 stride=8000000000",
            "spans more"},
           {"gatherv world type=char count=1000000000", "does not fit in the int"},
           {"alltoallw world count=200000000", "does not fit in the int"},
           {"allreduce world type=integer op=lor", "not defined"},
           {"bcast world type=packed recvtype=byte", "signatures must match"}})
    EXPECT_TRUE(includes(refusal_of(body), cause)) << body << "\ngave: " << refusal_of(body);
}

TEST(Datatypes, AreCommittedByRepair) {
  EXPECT_EQ(repair(datatype_case("type t = contiguous int uncommitted\nbcast world type=t")),
            datatype_case("type t = contiguous int\nbcast world type=t"));
}

TEST(Datatypes, LeaveTheNamesOfOptionalOnesFree) {
  const std::string source = c_for("type real = contiguous int count=2\nbcast world type=real");
  EXPECT_TRUE(includes(source, "real_type") && !includes(source, "MPI_REAL")) << source;
}

TEST(Datatypes, AskForTheMembersOfAnOptionalPair) {
  const std::string source = c_for("allreduce world type=real_pair op=maxloc");
  EXPECT_TRUE(includes(source, "MPI_Type_size(MPI_REAL,")) << source;
  EXPECT_TRUE(includes(source, "MPI_Type_size(MPI_2REAL,")) << source;
  EXPECT_FALSE(includes(c_for("allreduce world type=float_int op=maxloc"), "MPI_Type_size"));
}

TEST(Datatypes, HaveEveryElementThatATraceCanName) {
  for (const api::Element& traced : api::elements().subspan(1)) {
    if (traced.first.form == api::Number::Form::quadruple) continue;
    const Element* element = find_predefined_type(traced.case_name);
    ASSERT_NE(element, nullptr) << traced.mpi_name;
    EXPECT_EQ(element->mpi_name, traced.mpi_name);
    EXPECT_EQ(element->scalar().bytes, traced.first.bytes) << traced.mpi_name;
    EXPECT_EQ(element->members.back().offset, traced.second_offset) << traced.mpi_name;
    for (const api::Op op :
         {api::Op::sum, api::Op::max, api::Op::lor, api::Op::bor, api::Op::minloc}) {
      const auto reduction =
          std::ranges::find(reductions(), api::name_of(op), &Reduction::mpi_name);
      EXPECT_EQ((reduction->groups & element->group) != 0, api::allows(op, traced))
          << traced.mpi_name;
    }
  }
}

TEST(Datatypes, BecomeShortC) {
  const std::string source =
      c_for("type t = subarray integer2 sizes=[3,4] subsizes=[2,2] starts=[1,2] uncommitted");
  for (const char* line : {"#ifndef MPI_INTEGER2\n", "if (integer2_bytes != 2)",
                           "int sizes[2] = {3, 4}, subsizes[2] = {2, 2}, starts[2] = {1, 2};"})
    EXPECT_TRUE(includes(source, line)) << source;
  EXPECT_FALSE(includes(source, "MPI_Type_commit"));
}

TEST(Datatypes, OfMoreThanAnIntOfElementsGetWideCounters) {
  const std::string source =
      c_for("type t = contiguous char count=3000000000 wide\nbcast world type=t");
  for (const char* line : {"MPI_Type_contiguous_c(3000000000LL,", "if (!recvbuf)",
                           "for (long long i = 0; i < 3000000000LL; i++)", "element %lld"})
    EXPECT_TRUE(includes(source, line)) << source;
  EXPECT_FALSE(includes(c_for("bcast world count=1000"), "long long"));
}

}  // namespace
}  // namespace mpirepro
