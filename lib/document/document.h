// The versioned JSON files that mpirepro leaves in its folders.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "support/files.h"

namespace mpirepro {

using Document = nlohmann::ordered_json;

/// Indented, with a last line end. Bytes that are not UTF-8 are replaced.
std::string text_of(const Document& document);
/// On one line, with its end.
std::string line_of(const Document& document);
/// A string as it is, and any other value as JSON.
std::string plain_text_of(const Document& value);
void write_document(const fs::path& path, const Document& document);

/// Use these in place of Document::parse, which adds seconds to the build of each room that calls
/// it. The first throws Document::exception if the text is not JSON, and the second gives null.
Document parse_document(std::string_view text);
Document parse_or_null(std::string_view text);

/// Throws std::invalid_argument if the file is not of this `format`, or lacks what `use` reads.
Document read_document(const fs::path& path, int format,
                       const std::function<void(const Document&)>& use = {});

}  // namespace mpirepro
