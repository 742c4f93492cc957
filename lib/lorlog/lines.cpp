#include "lorlog/lines.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "support/interrupts.h"

namespace mpirepro {
namespace {

constexpr std::size_t chunk_bytes = 1 << 20;
constexpr char escape = '\x1b';

void without_colours(std::string_view line, std::string& plain) {
  plain.clear();
  for (std::size_t k = 0; k < line.size(); ++k) {
    if (line[k] != escape) {
      plain += line[k];
    } else if (k + 1 < line.size() && line[k + 1] == '(') {
      k += 2;
    } else if (k + 1 < line.size() && line[k + 1] == '[') {
      for (k += 2; k < line.size() && line[k] >= ' ' && line[k] < '@';) ++k;
    }
  }
}

void refuse_other_compression(std::string_view start, const std::string& path) {
  using namespace std::string_view_literals;
  for (const auto& [signature, tool] : {std::pair{"\xfd"
                                                  "7zXZ"sv,
                                                  "xzcat"},
                                        {"\x28\xb5\x2f\xfd"sv, "zstdcat"},
                                        {"BZh"sv, "bzcat"}}) {
    if (start.starts_with(signature)) {
      throw std::invalid_argument(fmt::format(
          "{0} is compressed, but not with gzip; use: {1} {0} | mpirepro report -", path, tool));
    }
  }
}

}  // namespace

std::string for_each_line(const std::string& path,
                          const std::function<void(std::string_view)>& use) {
  const int descriptor =
      path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    throw std::invalid_argument(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzdopen(descriptor, "rb"), gzclose);
  gzbuffer(file.get(), chunk_bytes / 8);
  std::string buffer(chunk_bytes, '\0');
  std::string plain;
  std::size_t held = 0;
  bool is_utf16 = false;
  std::string damage;
  for (bool is_first = true, is_last = false; !is_last; is_first = false) {
    throw_if_interrupted();
    const int got = gzread(file.get(), &buffer[held], static_cast<unsigned>(buffer.size() - held));
    is_last = got <= 0;
    // From zlib 1.3.2, the next read forgets that the file was cut.
    int error = Z_OK;
    const std::string_view message = gzerror(file.get(), &error);
    if (error != Z_OK) damage = message.substr(message.find(": ") + 2);
    char* end = &buffer[held] + std::max(got, 0);
    if (is_first) {
      refuse_other_compression(buffer, path);
      is_utf16 = buffer.starts_with("\xff\xfe") || buffer.starts_with("\xfe\xff");
    }
    if (is_utf16) end = std::remove(&buffer[held], end, '\0');  // all that matters is ASCII
    std::string_view rest(buffer.data(), end);
    const bool has_colours = rest.find(escape) != std::string_view::npos;
    while (!rest.empty()) {
      std::size_t length = rest.find('\n') + 1;
      if (length == 0 && !is_last && rest.size() < buffer.size() / 2) break;
      if (length == 0 && !is_last) length = rest.find_last_of("\r[");
      if (length == 0 || length > rest.size()) length = rest.size();
      if (has_colours) without_colours(rest.substr(0, length), plain);
      use(has_colours ? plain : rest.substr(0, length));
      rest.remove_prefix(length);
    }
    held = rest.size();
    std::memmove(buffer.data(), rest.data(), held);
  }
  throw_if_interrupted();
  return damage;
}

}  // namespace mpirepro
