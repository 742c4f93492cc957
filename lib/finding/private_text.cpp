#include "finding/private_text.h"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <regex>

#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {

std::string without_names(std::string text) {
  utsname system = {};
  ::uname(&system);
  const std::string host = system.nodename;
  const passwd* account = ::getpwuid(::getuid());
  // "root" is also a word of MPI's, and names nobody.
  const std::string user = account != nullptr && ::getuid() != 0 ? account->pw_name : "";
  static const std::regex special = pattern_of(R"([^\w])");
  for (const auto& [name, stand_in] :
       {std::pair{host, "HOST"}, {host.substr(0, host.find('.')), "HOST"}, {user, "USER"}}) {
    if (!name.empty() && name != "localhost" && includes(text, name))
      text = std::regex_replace(
          text, pattern_of("\\b" + std::regex_replace(name, special, "\\$&") + "\\b"), stand_in);
  }
  return text;
}

std::string anonymous(const std::string& text) {
  constexpr std::size_t longest_line = 300;
  std::string clipped;
  for (const std::string& line : split(text, "\n")) clipped += line.substr(0, longest_line) + "\n";
  // Open MPI's launcher ends some messages with a NUL, which would make the report a binary file.
  std::erase(clipped, '\0');
  static const std::regex folders = pattern_of(R"((^|[\s(=:'"\[])/(?:[^\s/:]+/)+)");
  return trim(without_names(std::regex_replace(clipped, folders, "$1.../")));
}

}  // namespace mpirepro
