#include "document/document.h"

#include <fmt/format.h>

#include "case/limits.h"
#include "case/line_reader.h"

namespace mpirepro {

std::string text_of(const Document& document) {
  return document.dump(2, ' ', false, Document::error_handler_t::replace) + "\n";
}

std::string line_of(const Document& document) {
  return document.dump(-1, ' ', false, Document::error_handler_t::replace) + "\n";
}

Document parse_document(std::string_view text) { return Document::parse(text); }

Document parse_or_null(std::string_view text) {
  Document parsed = Document::parse(text, nullptr, false);
  if (parsed.is_discarded()) return nullptr;
  return parsed;
}

std::string plain_text_of(const Document& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void write_document(const fs::path& path, const Document& document) {
  write_file(path, text_of(document));
}

Document read_document(const fs::path& path, int format,
                       const std::function<void(const Document&)>& use) {
  constexpr int deepest = 64;
  const auto refuse_depth = [&](int depth, Document::parse_event_t, const Document&) {
    if (depth <= deepest) return true;
    throw std::invalid_argument(
        fmt::format("{} nests deeper than {} levels", path.string(), deepest));
  };
  try {
    const std::string text = normalise_text(read_file(path, limits::file_bytes));
    auto found = Document::parse(std::string_view(text), refuse_depth);
    if (found.at("format") != format) {
      throw std::invalid_argument(fmt::format("{} has format {}; this mpirepro reads format {}",
                                              path.string(), found.at("format").dump(), format));
    }
    if (use) use(found);
    return found;
  } catch (const Document::exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is cut or garbled: {}", path.string(), error.what()));
  }
}

}  // namespace mpirepro
