#include "report/log_records.h"

#include <algorithm>
#include <charconv>

namespace mpirepro::lor {
namespace {

using Text = std::string_view;
using enum Record::Field;

constexpr Text opening = "[LOR_bug";
constexpr auto field_names = std::to_array<Text>(
    {"call", "world_rk", "size", "min", "max", "count", "unique", "sum", "lor", "rank_sum",
     "expected_rank_sum", "gather_sum", "nonzero_reports", "local_val"});

constexpr std::size_t slot_of(Text key) {
  return (5 * key.size() + 3 * static_cast<std::size_t>(key.front()) +
          static_cast<std::size_t>(key.back())) %
         128;
}

/// No two names share a slot, so a key is compared with one at most.
constexpr auto fields_by_slot = [] {
  std::array<Record::Field, 128> table = {};
  table.fill(fields);
  for (std::size_t k = 0; k < field_names.size(); ++k)
    table.at(slot_of(field_names.at(k))) = static_cast<Record::Field>(k);
  return table;
}();
static_assert(std::count(fields_by_slot.begin(), fields_by_slot.end(), fields) ==
              fields_by_slot.size() - fields);

template <typename... Fields>
constexpr unsigned set_of(Fields... wanted) {
  return ((1U << wanted) | ...);
}

struct Form {
  Text label, first_key;
  Record::Kind kind;
  unsigned needs;
};
constexpr auto forms = std::to_array<Form>({
    {"world_ranks", "min=", Record::world_ranks, set_of(min, max, count, unique)},
    {"reductions", "sum=", Record::reductions, set_of(sum, max, lor, rank_sum, expected_rank_sum)},
    {"gather", "gather_sum=", Record::gather, set_of(gather_sum, nonzero_reports)},
    {"nonzero", "world_rk=", Record::nonzero, set_of(world_rk, local_val)},
});

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_space(char c) { return is_blank(c) || c == '\n' || c == '\r'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_key_letter(char c) { return (c >= 'a' && c <= 'z') || c == '_'; }

template <typename Test>
Text take_while(Text& text, const Test& test) {
  std::size_t length = 0;
  while (length < text.size() && test(text[length])) ++length;
  const Text taken(text.data(), length);
  text.remove_prefix(length);
  return taken;
}

/// The words are short, and mostly differ at once, so a call of memcmp would take longer.
bool begins_with(Text text, Text word) {
  if (text.size() < word.size()) return false;
  for (std::size_t k = 0; k < word.size(); ++k) {
    if (text[k] != word[k]) return false;
  }
  return true;
}

inline bool take(Text& text, Text word) {
  if (!begins_with(text, word)) return false;
  text.remove_prefix(word.size());
  return true;
}

/// A kill can cut a number short and glue other text to it. Only a 0 is whole whatever follows.
/// Of a line's last field, the first digits say enough.
void take_number(Text& text, Record::Field field, Record& record) {
  std::int64_t value = 0;
  if (field == lor && take(text, "True")) {
    value = 1;
  } else if (field != lor || !take(text, "False")) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc()) return;
    const bool is_zero = text[0] == '0';
    text.remove_prefix(is_zero ? 1 : static_cast<std::size_t>(end - text.data()));
    const bool has_end = text.empty()
                             ? field == nonzero_reports || field == local_val
                             : is_space(text[0]) || text[0] == ']' || text.starts_with(opening);
    if (!is_zero && !has_end) return;
    if (is_zero) value = 0;
    record.is_open_ended = !is_zero && text.empty();
  }
  record.values[field] = value;
  record.present |= 1U << field;
}

/// A name is quoted as Python quotes it.
bool take_name(Text& text, Record& record) {
  if (text.empty() || (text[0] != '\'' && text[0] != '"')) return false;
  for (std::size_t k = 1; k < text.size(); k += text[k] == '\\' ? 2U : 1U) {
    if (text[k] != text[0]) continue;
    record.name = text.substr(1, k - 1);
    text.remove_prefix(k + 1);
    return true;
  }
  return false;
}

/// Reads `key=value` pairs up to the first thing that is none. True if it ended on a name.
bool take_fields(Text& text, Record& record) {
  const auto is_in_word = [](char c) { return !is_space(c) && c != ']' && c != '['; };
  for (;;) {
    Text rest = text;
    take_while(rest, [](char c) { return is_blank(c) || c == ']'; });
    if (take(rest, "mpicomm")) take_while(rest, is_blank);
    const Text key = take_while(rest, is_key_letter);
    if (!take(rest, "=")) return false;
    text = rest;
    const Record::Field field = key.empty() ? fields : fields_by_slot[slot_of(key)];
    if (field != fields && key == field_names[field]) {
      if (!record[field]) take_number(text, field, record);
    } else if (key == "name") {
      return take_name(text, record);
    } else if (const Text word = take_while(text, is_in_word); key == "cls") {
      record.cls = word;
    }
  }
}

/// "[1,7]<stdout>:" of Open MPI, " 7: " of srun and "[7] " of MPICH.
void find_tags(Text prefix, Record& record) {
  constexpr std::size_t longest = 120;
  prefix = prefix.substr(0, longest);
  for (std::size_t k = 0; k < prefix.size() && record.tag_count < record.tags.size(); ++k) {
    if (!is_digit(prefix[k])) continue;
    const char before = k > 0 ? prefix[k - 1] : ' ';
    Text rest = prefix.substr(k);
    const Text digits = take_while(rest, is_digit);
    k += digits.size();
    const bool is_tag = rest.starts_with(']') ? before == '[' || before == ','
                                              : is_blank(before) && rest.starts_with(':') &&
                                                    (rest.size() == 1 || !is_digit(rest[1]));
    if (is_tag &&
        std::from_chars(digits.begin(), digits.end(), record.tags.at(record.tag_count)).ec ==
            std::errc())
      ++record.tag_count;
  }
}

void take_bracketed(Text& text, Record& record) {
  take_while(text, is_blank);
  if (take(text, "DUMP_NONZERO")) {
    record.kind = Record::dump;
    const Text own = text.substr(0, text.find(opening));
    record.says_bug = own.find("ALL-INPUTS-ZERO(BUG)") != Text::npos;
    text.remove_prefix(std::min(own.find("call="), own.size()));
    take_fields(text, record);
    return;
  }
  record.kind = Record::header;
  constexpr unsigned needs = set_of(call, world_rk, size);
  record.is_whole = take_fields(text, record) && (record.present & needs) == needs;
}

}  // namespace

bool Record::has_tag(std::int64_t rank) const {
  return std::find(tags.data(), tags.data() + tag_count, rank) != tags.data() + tag_count;
}

bool take_record(Text& line, Record& record) {
  for (std::size_t k = 0; k < line.size(); ++k) {
    if (line[k] != '[' && line[k] != ':') continue;
    Text before(line.data(), k);
    Text rest = line.substr(k);
    const Form* form = nullptr;
    if (!take(rest, opening)) {
      form = std::find_if(forms.begin(), forms.end(), [&](const Form& f) {
        return k >= f.label.size() && begins_with(before.substr(k - f.label.size()), f.label);
      });
      if (form == forms.end() || !take(rest, ":")) continue;
      take_while(rest, is_blank);
      if (!begins_with(rest, form->first_key)) continue;
    }
    record.present = 0;
    record.tag_count = 0;
    record.cls = record.name = {};
    find_tags(before.substr(before.rfind('\r') + 1), record);
    if (form == nullptr) {
      take_bracketed(rest, record);
    } else {
      record.kind = form->kind;
      take_fields(rest, record);
      record.is_whole = (record.present & form->needs) == form->needs;
    }
    line = rest;
    return true;
  }
  return false;
}

}  // namespace mpirepro::lor
