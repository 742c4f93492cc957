// Pieces of HTML and XML. Whatever text goes in stays text. Internal to this room.
#pragma once

#include "report/table.h"

namespace mpirepro {

/// Valid UTF-8, without markup or control characters.
std::string escaped(std::string_view text);

/// A whole page. `outcome` colours the verdict, and `body` is HTML.
std::string page(const std::string& title, std::string_view outcome, const std::string& verdict,
                 const std::string& body);
std::string list_of(const std::vector<std::string>& items);
/// The first cell of each row leads to that row's entry of `links`, a relative path, if it has one.
std::string table_of(const char* id, const Table& table,
                     const std::vector<std::string>& links = {});

}  // namespace mpirepro
