#include "trace/script.h"

#include <algorithm>
#include <unordered_map>

namespace mpirepro::trace::script {
namespace {

class ScriptParser {
 public:
  ScriptParser(std::string_view bytes, Script& script) : bytes_(bytes), script_(script) {}

  /// False at damage.
  bool read_items(std::size_t words) {
    for (std::size_t at = sizeof(Header) / 8; at < words;) {
      const auto record = item_at<Record>(at);
      const bool is_entry = record.words == Entry::mark;
      const std::size_t length = is_entry ? sizeof(Entry) / 8 : 1 + std::size_t{record.words};
      if (at + length > words) return false;
      if (is_entry ? !add_call(item_at<Entry>(at))
                   : record.checksum != checksum_of(&bytes_[at * 8], length * 8))
        return false;
      at += length;
    }
    return true;
  }

 private:
  struct Decoded {
    const CallValues* call = nullptr;
    const Values* data = nullptr;
  };

  template <typename Item>
  [[nodiscard]] Item item_at(std::size_t position) const {
    return api::load<Item>(&bytes_[position * 8]);
  }

  /// Empty unless a sound record lies there. An outcome is written after its entry, and so may not
  /// have been passed yet.
  [[nodiscard]] std::optional<Values> words_of(std::size_t position) const {
    if (position >= bytes_.size() / 8) return std::nullopt;
    const auto record = item_at<Record>(position);
    const std::size_t length = 1 + std::size_t{record.words};
    if (position + length > bytes_.size() / 8 ||
        record.checksum != checksum_of(&bytes_[position * 8], length * 8))
      return std::nullopt;
    Values words(record.words);
    for (std::size_t k = 0; k < words.size(); ++k)
      words[k] = item_at<std::int64_t>(position + 1 + k);
    return words;
  }

  const CallValues* call_values_at(std::uint32_t position) {
    const CallValues*& known = records_[position].call;
    if (known != nullptr) return known;
    const std::optional<Values> words = words_of(position);
    if (!words || words->empty()) return nullptr;
    const auto head = item_at<Head>(position + 1);
    CallValues call{api::function_of(api::call_of(head.call), head.form, head.is_wide != 0), head};
    for (auto at = words->begin() + 1; at != words->end(); at += 1 + *at) {
      if (*at < 0 || *at >= words->end() - at) return nullptr;
      call.values.emplace_back(at + 1, at + 1 + *at);
    }
    call.values.resize(std::max<std::size_t>(call.values.size(), call.function.args.count));
    return known = &script_.records.emplace_back(std::move(call));
  }

  const Values* data_at(std::uint32_t position) {
    const Values*& known = records_[position].data;
    if (known != nullptr) return known;
    std::optional<Values> words = words_of(position);
    return known = words ? &script_.data.emplace_back(std::move(*words)) : nullptr;
  }

  bool add_call(const Entry& entry) {
    const ScriptedCall call{call_values_at(entry.given),
                            entry.outcome != 0 ? call_values_at(entry.outcome) : nullptr,
                            entry.data != 0 ? data_at(entry.data) : nullptr, entry.time};
    const bool is_sound =
        call.given != nullptr &&
        (entry.outcome == 0 ||
         (call.outcome != nullptr && call.outcome->head.call == call.given->head.call));
    if (is_sound) script_.calls.push_back(call);
    return is_sound;
  }

  std::string_view bytes_;
  Script& script_;
  std::unordered_map<std::size_t, Decoded> records_;
};

}  // namespace

CallValues CallValues::of(std::string_view name,
                          std::initializer_list<std::pair<api::Arg, std::int64_t>> arguments) {
  CallValues call{api::function_named(name)};
  for (const api::Arg role : call.function.args) {
    const auto* const given =
        std::ranges::find(arguments, role, &std::pair<api::Arg, std::int64_t>::first);
    call.values.push_back(given != arguments.end() ? Values{given->second} : Values());
  }
  return call;
}

bool CallValues::has(api::Arg role) const {
  return std::ranges::find(function.args, role) != function.args.end();
}

std::span<const std::int64_t> CallValues::all(api::Arg role, int nth) const {
  for (std::size_t k = 0; k < function.args.count; ++k) {
    if (function.args.roles.at(k) == role && nth-- == 0) return values[k];
  }
  return {};
}

std::int64_t CallValues::one(api::Arg role, int nth) const {
  const auto found = all(role, nth);
  return found.empty() ? 0 : found[0];
}

std::span<const std::int64_t> CallValues::entries(api::Arg role, int nth) const {
  const auto found = all(role, nth);
  return found.empty() ? found : found.subspan(1);
}

std::optional<Script> parse_script(std::string_view bytes, int world) {
  if (bytes.size() < sizeof(Header)) return std::nullopt;
  const auto header = api::load<Header>(bytes.data());
  if (header.signature != magic || header.version != format || header.world != world ||
      header.rank < 0 || header.rank >= world)
    return std::nullopt;
  Script script{header.rank, header.has_threads != 0};
  const std::size_t words = std::min<std::size_t>(header.words, bytes.size() / 8);
  script.is_whole = ScriptParser(bytes.substr(0, words * 8), script).read_items(words) &&
                    words == header.words && header.is_full == 0;
  return script;
}

std::vector<Script> read_scripts(const fs::path& folder, int world) {
  std::vector<Script> scripts(static_cast<std::size_t>(world));
  std::vector<int> found(scripts.size());
  for (const fs::path& file : files_in(folder, extension)) {
    std::optional<Script> script = parse_script(read_file(file), world);
    if (!script) continue;
    const auto rank = static_cast<std::size_t>(script->rank);
    ++found[rank];
    scripts[rank] = std::move(*script);
  }
  if (std::ranges::count(found, 1) != world) scripts.clear();
  return scripts;
}

}  // namespace mpirepro::trace::script
