#include "case/line_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "case/case.h"
#include "case/limits.h"

namespace mpirepro {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  std::string text;
  const auto unit = [&](std::size_t at) {
    const unsigned first = static_cast<unsigned char>(bytes[at]);
    const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned code = unit(at);
    if (code >> 10U == 0x36 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
    }
    const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>((tail == 0 ? 0 : 0xff80U >> tail) | code >> (6 * tail));
    for (unsigned k = tail; k-- > 0;) text += static_cast<char>(0x80U | (code >> (6 * k) & 0x3fU));
  }
  return text;
}

}  // namespace

std::string normalise_text(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    const std::string text = utf16_to_utf8(bytes, bytes[0] == '\xfe');
    return normalise_text(text);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] != '\r') {
      text += bytes[at];
    } else if (!bytes.substr(at + 1).starts_with('\n')) {
      text += '\n';
    }
  }
  return text;
}

void LineReader::fail(const std::string& cause) const { throw CaseError(source_, number_, cause); }

void LineReader::expected(std::string_view what) {
  if (at_end()) fail(fmt::format("expected {} before the end of the line", what));
  std::string found(rest_.substr(0, std::min<std::size_t>(rest_.find(' '), 30)));
  std::replace_if(
      found.begin(), found.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  fail(fmt::format("expected {}, found '{}'", what, found));
}

void LineReader::skip_space() {
  while (!rest_.empty()) {
    if (rest_.starts_with("\xc2\xa0")) {  // a no-break space, pasted from a web page
      rest_.remove_prefix(2);
    } else if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0) {
      rest_.remove_prefix(1);
    } else {
      break;
    }
  }
}

bool LineReader::at_end() {
  skip_space();
  return rest_.empty() || rest_[0] == '#';
}

bool LineReader::at_digit() {
  return !at_end() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0;
}

bool LineReader::accept(std::string_view token) {
  skip_space();
  if (!rest_.starts_with(token)) return false;
  rest_.remove_prefix(token.size());
  return true;
}

bool LineReader::accept_word(std::string_view wanted) {
  if (at_end() || !is_word_character(rest_[0])) return false;
  const std::string_view before = rest_;
  if (word(wanted) == wanted) return true;
  rest_ = before;
  return false;
}

std::string LineReader::exact_word(std::string_view what) {
  constexpr std::size_t longest = 200;
  skip_space();
  const auto length = static_cast<std::size_t>(
      std::find_if_not(rest_.begin(), rest_.end(), is_word_character) - rest_.begin());
  if (length == 0) expected(what);
  if (length > longest) fail(fmt::format("a name may have at most {} characters", longest));
  std::string text(rest_.substr(0, length));
  rest_.remove_prefix(length);
  return text;
}

std::string LineReader::word(std::string_view what) {
  std::string text = exact_word(what);
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::int64_t LineReader::digits(bool negative) {
  const std::string text = word("a number");
  const bool hex = text.starts_with("0x");
  std::uint64_t magnitude = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] =
      std::from_chars(text.data() + (hex ? 2 : 0), last, magnitude, hex ? 16 : 10);
  if (end != last || error == std::errc::invalid_argument || rest_.starts_with('.')) {
    fail(fmt::format("'{}{}' is not a whole number", text,
                     rest_.substr(0, rest_.starts_with('.') ? rest_.find(' ') : 0)));
  }
  if (error != std::errc() || magnitude > std::uint64_t{INT64_MAX} + (negative ? 1 : 0)) {
    fail(fmt::format("{} does not fit in a signed 64-bit integer", text));
  }
  return static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude);
}

std::int64_t LineReader::integer(std::string_view what) {
  const bool negative = accept("-");
  if (!at_digit()) expected(fmt::format("a whole number for {}", what));
  return digits(negative);
}

Expr LineReader::expression(std::string_view key, const std::vector<Symbol>& allowed) {
  key_ = key;
  allowed_ = &allowed;
  return conditional().expr;
}

Expr LineReader::list(std::string_view key, const std::vector<Symbol>& allowed) {
  key_ = key;
  allowed_ = &allowed;
  if (!accept("[")) expected(fmt::format("a list such as [1,2] for {}", key));
  return entries().expr;
}

void LineReader::descend() {
  // Parentheses nest without making a node, so the parser's own depth needs a bound as well.
  if (++nesting_ > 4 * limits::expression_depth) {
    fail(fmt::format("an expression may nest at most {} deep", limits::expression_depth));
  }
}

LineReader::Parsed LineReader::node(Expr::Kind kind, std::vector<Parsed> parts) const {
  Parsed result{Expr(kind, {})};
  for (Parsed& part : parts) {
    result.depth = std::max(result.depth, part.depth + 1);
    result.expr.args.push_back(std::move(part.expr));
  }
  if (result.depth > limits::expression_depth) {
    fail(fmt::format("an expression may nest at most {} deep", limits::expression_depth));
  }
  return result;
}

LineReader::Parsed LineReader::conditional() {
  descend();
  Parsed result = binary(1);
  if (accept("?")) {
    Parsed yes = conditional();
    if (!accept(":")) expected("':'");
    result = node(Expr::Kind::choose, {std::move(result), std::move(yes), conditional()});
  }
  --nesting_;
  return result;
}

LineReader::Parsed LineReader::binary(int least_precedence) {
  Parsed left = unary();
  for (;;) {
    skip_space();
    const auto& table = binary_operators();
    const auto op = std::find_if(table.begin(), table.end(),
                                 [&](const auto& entry) { return rest_.starts_with(entry.text); });
    if (op == table.end() || op->precedence < least_precedence) return left;
    accept(op->text);
    left = node(op->kind, {std::move(left), binary(op->precedence + 1)});
  }
}

LineReader::Parsed LineReader::unary() {
  const bool minus = accept("-");
  if (minus && at_digit()) return {digits(true)};
  if (!minus && !accept("!")) return primary();
  descend();
  Parsed result = node(minus ? Expr::Kind::negate : Expr::Kind::logical_not, {unary()});
  --nesting_;
  return result;
}

LineReader::Parsed LineReader::entries() {
  std::vector<Parsed> parts;
  do {
    parts.push_back(conditional());
  } while (accept(","));
  if (!accept("]")) expected("',' or ']'");
  return node(Expr::Kind::list, std::move(parts));
}

LineReader::Parsed LineReader::primary() {
  if (at_digit()) return {digits(false)};
  if (accept("(")) {
    Parsed inner = conditional();
    if (!accept(")")) expected("')'");
    return inner;
  }
  if (accept("[")) {
    Parsed table = entries();
    if (!accept("[")) expected("a position after the table, as in [4,7][rank]");
    Parsed position = conditional();
    if (!accept("]")) expected("']'");
    return node(Expr::Kind::index, {std::move(table), std::move(position)});
  }
  const std::string name = word(fmt::format("a value for {}", key_));
  if (name == "mpi_proc_null" && key_ == "target") return {-1};
  std::string names = "numbers";
  for (const Symbol symbol : *allowed_) {
    const std::string_view known = symbol_names.at(static_cast<std::size_t>(symbol));
    if (known == name) return {symbol};
    names.append(", ").append(known);
  }
  fail(fmt::format("{} cannot use '{}' here; it may use {}", key_, name, names));
}

std::string LineReader::setting() {
  std::string value;
  const bool comment_follows = !rest_.starts_with('#') && at_end();
  if (comment_follows) return value;
  const char quote = rest_[0];
  if (quote != '"' && quote != '\'') {
    value = rest_.substr(0, std::min(rest_.find(" #"), rest_.find("\t#")));
    value.erase(value.find_last_not_of(" \t") + 1);
    rest_ = {};
  } else {
    for (rest_.remove_prefix(1); !rest_.starts_with(quote); rest_.remove_prefix(1)) {
      if (rest_.empty()) fail("the value has no closing quote");
      const bool escape = quote == '"' && rest_[0] == '\\' && rest_.size() > 1;
      unsigned char code = 0;
      if (escape && rest_[1] == 'x' && rest_.size() > 3 &&
          std::from_chars(&rest_[2], &rest_[2] + 2, code, 16).ptr == &rest_[2] + 2) {
        value += static_cast<char>(code);
        rest_.remove_prefix(3);
        continue;
      }
      if (escape && (rest_[1] == '"' || rest_[1] == '\\')) rest_.remove_prefix(1);
      value += rest_[0];
    }
    rest_.remove_prefix(1);
  }
  if (value.find('\0') != std::string::npos) fail("an environment variable cannot hold a NUL byte");
  return value;
}

}  // namespace mpirepro
