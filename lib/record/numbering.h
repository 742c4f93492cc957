// Gives equal values one number.
#pragma once

#include <map>
#include <vector>

namespace mpirepro::record {

template <typename Value>
class Numbering {
 public:
  int number_of(const Value& value) {
    const auto [entry, is_new] = numbers_.try_emplace(value, static_cast<int>(values_.size()));
    if (is_new) values_.push_back(&entry->first);
    return entry->second;
  }
  const Value& operator[](int number) const {
    return *values_.at(static_cast<std::size_t>(number));
  }

 private:
  std::map<Value, int> numbers_;
  std::vector<const Value*> values_;
};

}  // namespace mpirepro::record
