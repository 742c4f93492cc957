#include "mpi/settings.h"

#include <algorithm>
#include <functional>

#include "case/line_reader.h"
#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using Source = Setting::Source;

bool bears_on_ranks(const std::string& name) {
  // A script could not set any other name.
  static const std::regex plain = pattern_of(R"([A-Za-z_]\w*)");
  return (is_mpi_setting(name) || name == preload_variable || name == "GLIBC_TUNABLES" ||
          name.starts_with("MALLOC_")) &&
         std::regex_match(name, plain);
}

std::vector<fs::path> files_listed_in(const Traits& traits, const std::string& variable) {
  std::vector<fs::path> files;
  if (!traits.texts.contains(variable)) return files;
  for (const std::string& name : split(traits.texts.at(variable), ",:")) {
    if (std::error_code ignored; fs::is_regular_file(name, ignored)) files.emplace_back(name);
  }
  return files;
}

void add_lines(const fs::path& file, const Family& family, Source source, Settings& settings) {
  try {
    for (FileLine& line : family.read_file_lines(normalise_text(read_file(file))))
      settings.push_back({std::move(line.name), std::move(line.value), source});
  } catch (const std::invalid_argument&) {
    return;  // the library passes over a file that it cannot read, too
  }
}

}  // namespace

std::string_view name_of(Source source) {
  switch (source) {
    case Source::given: return "given";
    case Source::environment: return "environment";
    case Source::own_file: return "own file";
    case Source::installation_file: return "installation's file";
    case Source::overriding_file: return "overriding file";
  }
  throw std::logic_error("a setting has no source");
}

Settings inherited_settings(const Traits& traits, const Variables& given) {
  const Family& family = *traits.family;
  Settings settings;
  for (const fs::path& file : files_listed_in(traits, family.overriding_files_variable))
    add_lines(file, family, Source::overriding_file, settings);
  Variables environment = current_environment();
  for (const auto& [name, value] : environment) {
    if (bears_on_ranks(name) && !(name == preload_variable && trim(value).empty()))
      settings.push_back({name, value, Source::environment});
  }
  // The library's own list has a file in a hidden folder of the user's, and one of the
  // installation.
  environment.insert(given.begin(), given.end());
  const fs::path home = fs::path(environment_value("HOME") + "/").parent_path();
  for (const fs::path& file : files_listed_in(traits, family.files_variable)) {
    const bool is_own =
        (file.parent_path().parent_path() == home &&
         file.parent_path().filename().string().starts_with('.')) ||
        std::any_of(environment.begin(), environment.end(), [&](const auto& entry) {
          return is_mpi_setting(entry.first) && includes(entry.second, file.string());
        });
    add_lines(file, family, is_own ? Source::own_file : Source::installation_file, settings);
  }
  return settings;
}

Settings in_effect(const Variables& given, const Settings& inherited) {
  Settings settings;
  std::set<std::string> names;
  const auto add = [&](const Setting& setting) {
    if (names.insert(setting.name).second) settings.push_back(setting);
  };
  for (const Setting& setting : inherited) {
    if (setting.source == Source::overriding_file) add(setting);
  }
  for (const auto& [name, value] : given) add({name, value, Source::given});
  std::for_each(inherited.begin(), inherited.end(), add);
  return settings;
}

Variables as_variables(const Settings& settings) {
  Variables variables;
  for (const Setting& setting : settings) variables.emplace(setting.name, setting.value);
  return variables;
}

Withholding withhold(const std::set<Setting>& withheld, const Settings& inherited,
                     const Family& family) {
  Settings kept = inherited;
  std::erase_if(kept, [&](const Setting& setting) { return withheld.contains(setting); });
  kept = in_effect({}, kept);
  Withholding change;
  // A file cannot be read in part. So none is read, and the other lines become variables.
  if (std::any_of(withheld.begin(), withheld.end(), std::mem_fn(&Setting::is_from_file))) {
    for (const Setting& setting : kept) {
      if (setting.is_from_file()) change.set[setting.name] = setting.value;
    }
    change.set.insert(family.without_files.begin(), family.without_files.end());
  }
  // Some launchers hand a file's lines on as variables, so those are unset as well.
  for (const Setting& setting : withheld) {
    const bool stays = std::any_of(kept.begin(), kept.end(), [&](const Setting& other) {
      return other.name == setting.name && !other.is_from_file();
    });
    if (!stays && !change.set.contains(setting.name)) change.unset.push_back(setting.name);
  }
  return change;
}

}  // namespace mpirepro
