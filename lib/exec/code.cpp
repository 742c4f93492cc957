#include "exec/code.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>

#include "support/text.h"

namespace mpirepro {
namespace {

uLong checksum_of(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::vector<char> chunk(1 << 20);
  uLong sum = 0;
  while (in.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    throw_if_interrupted();
    sum =
        ::crc32(sum, reinterpret_cast<const Bytef*>(chunk.data()), static_cast<uInt>(in.gcount()));
  }
  return sum;
}

}  // namespace

std::vector<fs::path> with_libraries(const fs::path& file, const Variables& env) {
  std::vector<fs::path> files = libraries_of(file, env);
  files.insert(files.begin(), file);
  return files;
}

std::string digest_of_files(std::vector<fs::path> files) {
  std::error_code ignored;
  for (fs::path& file : files) file = fs::weakly_canonical(file, ignored);
  std::sort(files.begin(), files.end());
  files.erase(std::unique(files.begin(), files.end()), files.end());
  std::string sums;
  for (const fs::path& file : files) {
    sums += fs::is_regular_file(file, ignored)
                ? fmt::format("{} {}\n", fs::file_size(file, ignored), checksum_of(file))
                : "missing\n";
  }
  return digest(sums);
}

std::vector<fs::path> programs_in(const Command& command) {
  std::vector<fs::path> files;
  for (const std::string& word : command.words) {
    std::error_code error;
    const fs::path path =
        &word == command.words.data() ? find_program(word).value_or("") : fs::path(word);
    if (fs::is_regular_file(path, error) &&
        (path.extension() == ".py" || path.extension() == ".sh" ||
         find_program(fs::absolute(path))))
      files.push_back(path);
  }
  return files;
}

std::string code_of(const Command& command) {
  std::vector<fs::path> files;
  for (const fs::path& program : programs_in(command)) {
    const std::vector<fs::path> linked = with_libraries(program, command.setup.env);
    files.insert(files.end(), linked.begin(), linked.end());
  }
  return digest_of_files(files) + input_digest();
}

}  // namespace mpirepro
