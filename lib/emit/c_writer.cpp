#include "emit/c_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>
#include <utility>

#include "emit/c_expr.h"

namespace mpirepro {
namespace {

constexpr std::size_t line_width = 92;
constexpr std::int64_t largest_stack_buffer = 1024;

void extend(Lines& to, const Lines& more) { to.insert(to.end(), more.begin(), more.end()); }

/// A plan holds the upper half of a 64-bit unsigned type as negative numbers. They are printed
/// unsigned.
std::string c_value(const plan::Plan& plan, const Expr& value, const Scalar& type, int context) {
  const bool negative = plan.range_of(value).value_or(-1).low < 0;
  if (!type.is_uint64() || !negative || value.kind == Expr::Kind::variable)
    return c_expr(plan, value, context);
  if (value.is_number()) return fmt::format("{:#x}ULL", static_cast<std::uint64_t>(value.value));
  return fmt::format("({}){}", type.c_type, c_expr(plan, value, c_unary));
}

bool is_one_statement(const Lines& lines) {
  // In one statement, every line after the first is indented or is the closing brace.
  return std::all_of(lines.begin() + 1, lines.end(),
                     [](const std::string& line) {
                       return line.starts_with("  ") || line.starts_with("}");
                     }) &&
         lines[0].find("; free(") == std::string::npos;
}

/// The initialiser of the array that the first statement makes, if the next ones set all its
/// entries in turn to numbers or variables. Empty otherwise.
std::vector<std::string> initial_values(const plan::Plan& plan,
                                        std::span<const plan::Statement> statements) {
  const auto* array = std::get_if<plan::Allocate>(statements.data());
  if (array == nullptr || !array->local || !array->count.is_number() ||
      array->count.value >= std::ssize(statements) ||
      plan.at(array->buffer).element.members.size() != 1)
    return {};
  std::vector<std::string> values;
  for (const auto& statement :
       statements.subspan(1, static_cast<std::size_t>(array->count.value))) {
    const auto* fill = std::get_if<plan::Fill>(&statement);
    if (fill == nullptr) return {};
    const plan::ElementLoop& loop = fill->loop;
    if (loop.buffer != array->buffer || !loop.count.is(1) || !loop.index.is(std::ssize(values)) ||
        !loop.folds.empty() || !loop.value.args.empty())
      return {};
    values.push_back(c_expr(plan, loop.value));
  }
  return values;
}

/// `head` with its body: on one line when that is short, else indented, with braces if needed.
Lines c_compound(const std::string& head, const Lines& body) {
  if (body.empty()) return {};
  if (body.size() == 1 && is_one_statement(body) && head.size() + body[0].size() < line_width)
    return {head + " " + body[0]};
  const bool braces = !is_one_statement(body);
  Lines lines = {braces ? head + " {" : head};
  for (const std::string& line : body) lines.push_back("  " + line);
  if (braces) lines.emplace_back("}");
  return lines;
}

/// `target ∘= term`, as a statement.
std::string c_combine(const plan::Plan& plan, const plan::Fold& fold, const std::string& target) {
  using enum Reduction::Kind;
  const std::string term = c_value(plan, fold.term, fold.type, 0);
  const std::string operand = c_value(plan, fold.term, fold.type, c_unary - 1);
  if (fold.overflows) {  // in unsigned arithmetic, where wrapping round is defined
    return fmt::format("{0} = ({1})((unsigned long long){0} {2} {3});", target, fold.type.c_type,
                       fold.kind == sum ? '+' : '*', c_value(plan, fold.term, fold.type, c_unary));
  }
  switch (fold.kind) {
    case sum: return fmt::format("{} += {};", target, term);
    case prod: return fmt::format("{} *= {};", target, term);
    case band: return fmt::format("{} &= {};", target, term);
    case bor: return fmt::format("{} |= {};", target, term);
    case bxor: return fmt::format("{} ^= {};", target, term);
    case land: return fmt::format("if (!{}) {} = 0;", c_expr(plan, fold.term, c_unary), target);
    case lor: return fmt::format("if ({}) {} = 1;", term, target);
    case lxor: return fmt::format("if ({0}) {1} = !{1};", term, target);
    case alternate: return fmt::format("{0} = {0} % 2 ? {0} - {1} : {0} + {1};", target, operand);
    case max:
    case maxloc:
    case min:
    case minloc: {
      const bool cast = fold.type.form == Scalar::Form::unsigned_integer && fold.type.bytes >= 4 &&
                        !operand.starts_with("(u");
      return fmt::format(
          "if ({} {} {}) {} = {};", target, fold.kind == max || fold.kind == maxloc ? '<' : '>',
          cast ? fmt::format("({}){}", fold.type.c_type, c_expr(plan, fold.term, c_unary))
               : c_value(plan, fold.term, fold.type, c_unary - 2),
          target, term);
    }
    default: return fmt::format("{} = {};", target, term);
  }
}

Expr negation(const Expr& condition) {
  return condition.kind == Expr::Kind::equal ? unequal(condition.args[0], condition.args[1])
                                             : fold(Expr::Kind::logical_not, {condition});
}

}  // namespace

Lines CWriter::block(const plan::Block& statements) {
  Lines lines;
  std::string open_type;
  for (std::size_t k = 0; k < statements.size(); ++k) {
    declared_type_.clear();
    Lines more = statements[k].visit(*this);
    if (const auto values = initial_values(plan_, std::span(statements).subspan(k));
        !values.empty()) {
      more[0].insert(more[0].size() - 1, fmt::format(" = {{{}}}", fmt::join(values, ", ")));
      k += values.size();
    }
    if (more.empty()) continue;
    const bool fits = !lines.empty() && lines.back().size() + more[0].size() < line_width;
    if (fits && !declared_type_.empty() && declared_type_ == open_type) {
      lines.back().back() = ',';
      lines.back() += more[0].substr(declared_type_.size());
    } else if (fits && more[0].starts_with("free(") && lines.back().starts_with("free(")) {
      lines.back() += " " + more[0];
    } else {
      extend(lines, more);
    }
    open_type = declared_type_;
  }
  declared_type_.clear();
  return lines;
}

Lines CWriter::declaration(const std::string& type, const std::string& declarator) {
  declared_type_ = type;
  return {fmt::format("{} {};", type, declarator)};
}

Lines CWriter::operator()(const plan::Declare& s) {
  const plan::Variable& variable = plan_.at(s.variable);
  if (variable.role == plan::Variable::Role::buffer)
    return declaration(c_type(variable.element), "*" + variable.name);
  return declaration(variable.c_type,
                     variable.name + (s.value ? " = " + c_expr(plan_, *s.value) : ""));
}

Lines CWriter::operator()(const plan::Assign& s) {
  const std::string& name = plan_.at(s.variable).name;
  if (s.value.kind == Expr::Kind::add && s.value.args[0] == plan::read(s.variable)) {
    return {fmt::format("{} += {};", name, c_expr(plan_, s.value.args[1]))};
  }
  return {fmt::format("{} = {};", name, c_expr(plan_, s.value))};
}

Lines CWriter::operator()(const plan::Allocate& s) {
  const plan::Variable& buffer = plan_.at(s.buffer);
  const std::string type = c_type(buffer.element);
  const Interval count = plan_.range_of(s.count).value_or(0);
  if (s.local || (!options_.heap_buffers && !s.kept && count.low > 0 &&
                  count.high <= largest_stack_buffer / buffer.element.bytes)) {
    on_stack_.insert(s.buffer);
    return declaration(type, fmt::format("{}[{}]", buffer.name, c_expr(plan_, s.count)));
  }
  const std::string factor = s.count.is(1) ? "" : c_expr(plan_, s.count, c_unary - 1) + " * ";
  return declaration(type, fmt::format("*{} = malloc({}sizeof({}))", buffer.name, factor, type));
}

Lines CWriter::operator()(const plan::Release& s) {
  if (on_stack_.contains(s.buffer)) return {};
  return {fmt::format("free({});", plan_.at(s.buffer).name)};
}

std::string CWriter::element(const plan::ElementLoop& loop) const {
  const plan::Variable& buffer = plan_.at(loop.buffer);
  if (buffer.role != plan::Variable::Role::buffer) return buffer.name;
  const std::string& member = buffer.element.members[loop.member].name;
  return fmt::format("{}[{}]{}{}", buffer.name, c_expr(plan_, loop.index),
                     member.empty() ? "" : ".", member);
}

std::string CWriter::typed_value(const plan::ElementLoop& loop, int context) const {
  const auto& members = plan_.at(loop.buffer).element.members;
  if (members.empty()) return c_expr(plan_, loop.value, context);
  const Scalar& type = members[loop.member].scalar;
  const bool mixes_signs = context > 0 && type.form == Scalar::Form::unsigned_integer &&
                           type.bytes >= 4 && !loop.value.is_number() && loop.folds.empty();
  return mixes_signs ? fmt::format("({}){}", type.c_type, c_expr(plan_, loop.value, c_unary))
                     : c_value(plan_, loop.value, type, context);
}

std::string CWriter::loop_head(plan::Id counter, const Expr& from, const Expr& to) const {
  return fmt::format("for ({3} {0} = {1}; {0} < {2}; {0}++)", plan_.at(counter).name,
                     c_expr(plan_, from), c_expr(plan_, to, c_unary - 2), plan_.at(counter).c_type);
}

Lines CWriter::over(const plan::ElementLoop& loop, const std::string& last) const {
  Lines body;
  for (const plan::Fold& fold : loop.folds) {
    const plan::Variable& result = plan_.at(fold.result);
    body.push_back(fmt::format("{} {} = {};", result.c_type, result.name,
                               c_value(plan_, fold.start, fold.type, 0)));
    Lines step = {c_combine(plan_, fold, result.name)};
    if (!fold.filter.is(1))
      step = c_compound(fmt::format("if ({})", c_expr(plan_, fold.filter)), step);
    extend(body, c_compound(loop_head(fold.counter, fold.from, fold.to), step));
  }
  body.push_back(last);
  if (!loop.count.is(1)) return c_compound(loop_head(loop.counter, 0, loop.count), body);
  if (body.size() == 1) return body;
  Lines scoped = c_compound("", body);
  scoped[0] = "{";
  return scoped;
}

Lines CWriter::operator()(const plan::Fill& s) {
  return over(s.loop, fmt::format("{} = {};", element(s.loop), typed_value(s.loop, 0)));
}

Lines CWriter::operator()(const plan::Expect& s) {
  uses_fail_ = true;
  has_wide_index_ = has_wide_index_ || c_integer_for(plan_, s.loop.index) != "int";
  const std::string actual = element(s.loop);
  const std::string differs =
      s.by_truth ? fmt::format("!{} != !{}", actual, c_expr(plan_, s.loop.value, c_unary))
                 : fmt::format("{} != {}", actual, typed_value(s.loop, c_unary - 2));
  const std::string simple = s.loop.value.is(0) ? actual + " != 0" : actual + " == 0";
  return over(s.loop, fmt::format("if ({}) fail(\"{}{}\", {}, {}, {});",
                                  s.by_truth && s.loop.value.is_number() ? simple : differs,
                                  s.canary ? "canary after " : "", s.operation,
                                  c_expr(plan_, s.loop.index), typed_value(s.loop, 0), actual));
}

Lines CWriter::operator()(const plan::Call& s) {
  std::vector<std::string> args;
  for (const Expr& arg : s.args) args.push_back(c_expr(plan_, arg));
  const std::string call = fmt::format("{}({})", s.function, fmt::join(args, ", "));
  if (!options_.checks_calls) return {call + ";"};
  uses_check_ = true;
  Lines lines = {fmt::format("check(\"{}\", {});", s.operation, call)};
  // A window does not inherit the error handler of its communicator.
  for (const Expr& arg : s.args) {
    if (arg.kind == Expr::Kind::address && plan_.at(arg.value).c_type == "MPI_Win" &&
        s.function != "MPI_Win_free")
      lines.push_back(fmt::format("MPI_Win_set_errhandler({}, MPI_ERRORS_RETURN);",
                                  c_expr(plan_, plan::read(arg.value))));
  }
  return lines;
}

Lines CWriter::operator()(const plan::Loop& s) {
  return c_compound(loop_head(s.counter, 0, s.count), block(s.body));
}

Lines CWriter::operator()(const plan::If& s) {
  return c_compound(fmt::format("if ({})", c_expr(plan_, s.condition)), block(s.body));
}

Lines CWriter::operator()(const plan::Until& s) {
  Lines lines = c_compound("do", block(s.body));
  lines.back() += fmt::format(" while ({});", c_expr(plan_, negation(s.condition)));
  return lines;
}

Lines CWriter::operator()(const plan::Require& s) {
  return c_compound(fmt::format("if ({})", c_expr(plan_, negation(s.condition))),
                    {fmt::format(R"(fputs("{}\n", stderr), MPI_Abort(MPI_COMM_WORLD, {});)", s.need,
                                 wrong_size_status)});
}

Lines CWriter::operator()(const plan::Mark&) { return {}; }

}  // namespace mpirepro
