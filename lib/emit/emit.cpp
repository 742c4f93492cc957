#include "emit/emit.h"

#include <fmt/format.h>

#include <set>

#include "emit/c_expr.h"
#include "emit/c_writer.h"

namespace mpirepro {
namespace {

/// Keeps text from ending its comment, opening another, or forming a trigraph.
std::string comment_text(const std::string& text) {
  std::string safe;
  for (const char c : text) {
    const char last = safe.empty() ? ' ' : safe.back();
    if ((last == '*' && c == '/') || (last == '/' && c == '*') || (last == '?' && c == '?'))
      safe += ' ';
    safe += c >= ' ' && c <= '~' ? c : '.';
  }
  return safe.ends_with('\\') ? safe + '.' : safe;
}

std::string opening_comment(const std::vector<std::string>& comment) {
  std::string text;
  for (const std::string& line : comment)
    text += (text.empty() ? "/* " : "\n   ") + comment_text(line);
  return text.empty() ? text : text + " */\n";
}

std::string struct_definitions(const plan::Plan& plan) {
  std::set<std::string> defined;
  std::string text;
  for (const plan::Variable& variable : plan.variables) {
    const std::string type = variable.element.members.empty() ? "" : c_type(variable.element);
    if (!type.starts_with("struct ") || !defined.insert(type).second) continue;
    text += type + " {";
    for (const Member& member : variable.element.members)
      text += fmt::format(" {} {};", member.scalar.c_type, member.name);
    text += " };\n";
  }
  return text.empty() ? text : "\n" + text;
}

std::string user_function(const plan::Plan& plan, const plan::UserOperation& op) {
  const plan::Variable& function = plan.at(op.function);
  const bool sum = op.kind == Reduction::Kind::sum;
  return fmt::format(
      "\n{0}static void {1}(void *in, void *inout, int *len, MPI_Datatype *type) {{\n"
      "  {2} *a = in, *b = inout;\n"
      "  for (int i = 0; i < {3}*len; i++) {{\n"
      "    int k = {4};\n"
      "    {5}\n"
      "  }}\n"
      "  (void)type;\n"
      "}}\n",
      sum ? "" : "/* Associative, but not commutative. */\n", function.name,
      c_type(function.element),
      op.elements_per_item == 1 ? "" : fmt::format("{} * ", op.elements_per_item),
      c_expr(plan, op.index),
      sum ? "b[k] += a[k];" : "b[k] = a[k] % 2 ? a[k] - b[k] : a[k] + b[k];");
}

bool is_created(const plan::Plan& plan, plan::Id function) {
  bool created = false;
  plan::walk(plan.body, [&](const plan::Statement& statement) {
    plan::each_expression(
        statement, [&](const Expr& expr) { created = created || expr == plan::read(function); });
  });
  return created;
}

constexpr std::string_view fail_function = R"(
static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}
)";

constexpr std::string_view check_function = R"(
static void check(const char *what, int code) {
  if (code == MPI_SUCCESS) return;
  fprintf(stderr, "rank %d: %s: expected MPI_SUCCESS, got error %d\n", rank, what, code);
  MPI_Abort(MPI_COMM_WORLD, 1);
}
)";

}  // namespace

std::string emit_c(const plan::Plan& plan, const EmitOptions& options) {
  CWriter writer(plan, options);
  std::string body;
  for (const std::string& line : writer.block(plan.body)) body += "  " + line + "\n";

  std::string code = "\nstatic int rank, size;\n" + struct_definitions(plan);
  if (writer.uses_fail()) code += fail_function;
  if (writer.uses_check()) code += check_function;
  for (const auto& op : plan.user_operations) {
    if (is_created(plan, op.function)) code += user_function(plan, op);
  }
  code += fmt::format(
      "\nint main(int argc, char **argv) {{\n"
      "  MPI_Init(&argc, &argv);\n"
      "  MPI_Comm_rank(MPI_COMM_WORLD, &rank);\n"
      "  MPI_Comm_size(MPI_COMM_WORLD, &size);\n"
      "  if (size != {0}) fprintf(stderr, \"run on {0} rank{1}, not %d\\n\", size), "
      "MPI_Abort(MPI_COMM_WORLD, {2});\n"
      "{3}"
      "  return MPI_Finalize();\n"
      "}}\n",
      plan.ranks, plan.ranks == 1 ? "" : "s", wrong_size_status, body);

  const auto mentions = [&](std::initializer_list<const char*> words) {
    return std::any_of(words.begin(), words.end(),
                       [&](const char* word) { return code.find(word) != std::string::npos; });
  };
  return opening_comment(options.comment) + "#include <mpi.h>\n" +
         (mentions({"int8_t", "int16_t", "int32_t", "int64_t", "INT64_"}) ? "#include <stdint.h>\n"
                                                                          : "") +
         "#include <stdio.h>\n" + (mentions({"malloc("}) ? "#include <stdlib.h>\n" : "") + code;
}

}  // namespace mpirepro
