// The versioned JSON files that mpirepro leaves in its folders.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "support/files.h"

namespace mpirepro {

using Document = nlohmann::ordered_json;

/// Indented, with a last line end. Bytes that are not UTF-8 are replaced.
std::string text_of(const Document& document);
void write_document(const fs::path& path, const Document& document);

/// Throws std::invalid_argument if the file is not of this `format`, or lacks what `use` reads.
Document read_document(const fs::path& path, int format,
                       const std::function<void(const Document&)>& use = {});

}  // namespace mpirepro
