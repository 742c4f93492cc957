// Parses the text of a case, one line at a time. `analyse` checks what it means.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "case/limits.h"
#include "case/line_reader.h"
#include "case/spelling.h"
#include "case/text.h"

namespace mpirepro {
namespace {

/// The declared names that are in scope.
using Scope = std::multiset<std::string>;

/// A name that the case has declared goes before MPI's spelling of a predefined one.
std::string read_name(LineReader& in, std::string_view what, const Scope& scope) {
  const std::string word = in.word(what);
  return scope.contains(word) ? word : predefined_name(word);
}

std::int64_t read_number(LineReader& in, std::string_view key, Interval range) {
  const std::int64_t number = in.integer(key);
  if (!range.holds(number)) {
    in.fail(fmt::format("{} must be from {} to {}, not {}", key, range.low, range.high, number));
  }
  return number;
}

template <typename Words>
std::size_t read_choice(LineReader& in, std::string_view key, const Words& choices) {
  const std::string word =
      chosen_word(in.word(fmt::format("a value for {}", key)), {choices.begin(), choices.end()});
  const auto found = std::find(choices.begin(), choices.end(), word);
  if (found == choices.end()) {
    in.fail(fmt::format("{} cannot be '{}'; use one of {}", key, word, fmt::join(choices, ", ")));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

std::string read_words(LineReader& in, const Parameter& parameter, const Scope& scope) {
  std::vector<std::string> words;
  do {
    if (parameter.form == Parameter::Form::set) {
      words.emplace_back(parameter.choices[read_choice(in, parameter.key, parameter.choices)]);
    } else {
      words.push_back(read_name(in, "a name", scope));
      if (parameter.space == Space::request && in.accept("."))
        words.back() += "." + in.word("'send' or 'recv'");
    }
  } while (in.accept(","));
  return fmt::format("{}", fmt::join(words, ","));
}

Value read_value(LineReader& in, const Parameter& parameter, const Scope& scope) {
  using enum Parameter::Form;
  const std::string_view key = parameter.key;
  switch (parameter.form) {
    case flag: return std::string("yes");
    case choice: return std::string(parameter.choices[read_choice(in, key, parameter.choices)]);
    case type: return read_name(in, "a datatype", scope);
    case name: return read_name(in, "a name", scope);
    case names:
    case set: return read_words(in, parameter, scope);
    case members: {
      std::string names = predefined_name(in.word("a datatype"));
      while (in.accept(",")) names += "," + predefined_name(in.word("a datatype"));
      return names;
    }
    case number: return Expr(read_number(in, key, parameter.range));
    case list: return in.list(key, parameter.symbols);
    case data:
      if (in.accept_word("auto")) return std::string("auto");
      if (in.accept_word("zero")) return Expr(0);
      break;
    case expression: break;
  }
  return in.expression(key, parameter.symbols);
}

void read_parameters(LineReader& in, Step& step, const Scope& scope) {
  const Operation& op = *step.op;
  const bool block = op.family == Operation::Family::block;
  std::set<std::string_view> seen;
  if (op.has_keyless_parameter()) {
    step.set(op.parameters[0].key, read_value(in, op.parameters[0], scope));
    seen.insert(op.parameters[0].key);
  }
  while (block ? !in.accept("{") : !in.at_end()) {
    const std::string key =
        in.accept_word("mpi_in_place") ? "inplace" : in.word(block ? "'{'" : "a parameter");
    const Parameter* parameter = op.find(key);
    if (parameter == nullptr) {
      std::vector<std::string_view> keys;
      for (const Parameter& known : op.parameters) keys.push_back(known.key);
      in.fail(fmt::format("{} has no parameter '{}'; it takes {}", op.name, key,
                          fmt::join(keys, ", ")));
    }
    if (!seen.insert(parameter->key).second) in.fail(fmt::format("{} is given twice", key));
    if (in.accept("=") && parameter->form == Parameter::Form::flag) {
      in.fail(fmt::format("{0} takes no value; write '{0}' alone, or leave it out", key));
    }
    step.set(key, read_value(in, *parameter, scope));
  }
}

Step read_step(LineReader& in, std::string word, const Scope& scope) {
  Space declares = Space::none;
  std::string name;
  for (const Space space : {Space::comm, Space::win, Space::type, Space::request, Space::memory}) {
    if (declaration_keyword(word) == keyword(space)) declares = space;
  }
  if (declares != Space::none) {
    name = in.word("a name");
    if (!in.accept("=")) in.expected("'='");
    word = in.word("an operation");
  }
  const SpelledCall call = spelled_call(word);
  const Operation* op = find_operation(call.operation);
  if (op != nullptr && op->declares != Space::none && op->declares != declares) {
    in.fail(fmt::format("write '{} NAME = {} ...'", keyword(op->declares), word));
  }
  const auto fits = [&](const Operation& known) {
    return declares == Space::request ? known.can_be_request() : known.declares == declares;
  };
  if (op == nullptr || !fits(*op)) {
    std::vector<std::string_view> names;
    for (const Operation& known : operations()) {
      if (fits(known)) names.push_back(known.name);
    }
    in.fail(fmt::format("unknown operation '{}'; use one of {}", word, fmt::join(names, ", ")));
  }
  Step step(call.operation);
  for (const auto& [key, value] : call.implied) step.set(key, value);
  step.name = std::move(name);
  if (op->subject != Space::none) {
    step.subject = read_name(in, fmt::format("the name of what {} acts on", word), scope);
    if (in.accept("=")) {
      in.fail(fmt::format("{} needs the name of what it acts on before {}=", word, step.subject));
    }
  }
  read_parameters(in, step, scope);
  for (const auto& [key, value] : call.implied) {
    if (step.word(key) != value) in.fail(fmt::format("{} is {}; leave out {}=", word, value, key));
  }
  return step;
}

class CaseParser {
 public:
  explicit CaseParser(const std::string& source) { case_.source = source; }

  void read_line(LineReader& in, int number) {
    if (in.at_end()) return;
    if (!seen_.contains("mpir")) {
      read_version(in);
    } else if (in.accept("}")) {
      if (open_.empty()) in.fail("this '}' closes no block");
      Step block = std::move(open_.back());
      open_.pop_back();
      for (const Step& step : block.body) {
        if (!step.name.empty()) scope_.erase(scope_.find(step.name));
      }
      add(std::move(block));
    } else if (const std::string word = in.word("an operation"); !read_header(in, word)) {
      if (++steps_ > limits::steps) {
        in.fail(fmt::format("a case may have at most {} steps; use repeat", limits::steps));
      }
      Step step = read_step(in, word, scope_);
      if (!step.name.empty()) scope_.insert(step.name);
      step.line = number;
      if (step.op->family != Operation::Family::block) {
        add(std::move(step));
      } else if (std::ssize(open_) < limits::block_depth) {
        open_.push_back(std::move(step));
      } else {
        in.fail(fmt::format("blocks may nest at most {} deep", limits::block_depth));
      }
    }
    if (!in.at_end()) in.expected("the end of the line");
  }

  Case finish() {
    if (!seen_.contains("mpir"))
      throw CaseError(case_.source, 1, "the case is empty; it must begin with 'mpir 1'");
    if (!open_.empty())
      throw CaseError(case_.source, open_.back().line, "this block has no closing '}'");
    if (!seen_.contains("ranks"))
      throw CaseError(case_.source, 1, "the case has no 'ranks N' line");
    return std::move(case_);
  }

 private:
  void add(Step step) {
    (open_.empty() ? case_.steps : open_.back().body).push_back(std::move(step));
  }

  void read_version(LineReader& in) {
    if (!in.accept_word("mpir")) in.expected("'mpir 1', with which every case begins");
    if (const auto version = in.integer("the format"); version != case_format) {
      in.fail(fmt::format("this is case format {}; this mpirepro reads format {}", version,
                          case_format));
    }
    seen_.insert("mpir");
  }

  bool read_header(LineReader& in, const std::string& word) {
    std::string what = word;
    if (word == "ranks" || word == "ranks_per_node") {
      in.accept("=");
      (word == "ranks" ? case_.ranks : case_.ranks_per_node) =
          static_cast<int>(read_number(in, word, {1, limits::ranks}));
    } else if (word == "env") {
      const std::string name = in.exact_word("a variable's name");
      if (!is_variable_name(name)) in.fail(fmt::format("'{}' is not a variable's name", name));
      if (!in.accept("=")) in.expected("'='");
      case_.env[name] = in.setting();
      what += " " + name;
    } else if (word == "under") {
      case_.instruments.under = static_cast<Under>(read_choice(in, word, under_names));
    } else if (word == "instruments") {
      std::vector<std::string_view> names;
      for (const auto& [name, member] : instrument_names) {
        case_.instruments.*member = false;
        names.push_back(name);
      }
      while (!in.at_end()) {
        case_.instruments.*instrument_names.at(read_choice(in, word, names)).second = true;
      }
    } else if (word != "mpir") {
      return false;
    }
    if (!open_.empty())
      in.fail(fmt::format("{} holds for the whole case; move it out of the block", word));
    if (!seen_.insert(what).second) in.fail(fmt::format("{} is given twice", what));
    return true;
  }

  Case case_;
  std::vector<Step> open_;  ///< the blocks that still lack their '}'
  Scope scope_;
  std::set<std::string> seen_;  ///< the header lines so far
  int steps_ = 0;
};

}  // namespace

Case parse_case(std::string_view bytes, const std::string& source) {
  if (bytes.size() > limits::file_bytes) {
    throw CaseError(source, 0,
                    fmt::format("a case may be at most {} MiB", limits::file_bytes >> 20U));
  }
  const std::string text = normalise_text(bytes);
  CaseParser parser(source);
  int number = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    LineReader in(std::string_view(text).substr(start, end - start), source, ++number);
    parser.read_line(in, number);
    start = end + 1;
  }
  return parser.finish();
}

}  // namespace mpirepro
