// Checks on preprocessing that is read from a model file.
#pragma once

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/base/json.h"
#include "schuss/base/limits.h"
#include "schuss/data/features.h"

namespace schuss::stored {

inline void require(bool holds, std::string_view what) {
  if (!holds) throw Error("the model's preprocessing is damaged: bad {}", what);
}

inline std::size_t count(const Json& object, const char* key, std::size_t least, std::size_t most) {
  const Json& value = object.at(key);
  require(value.is_number_integer() && value >= least && value <= most, key);
  return value.get<std::size_t>();
}

inline Shape image_shape(const Json& object) {
  Shape shape;
  shape.channels = count(object, "channels", 1, limits::kImageValues);
  shape.height = count(object, "height", 1, limits::kImageValues / shape.size());
  shape.width = count(object, "width", 1, limits::kImageValues / shape.size());
  return shape;
}

inline const Json& list(const Json& object, const char* key) {
  require(object.at(key).is_array(), key);
  return object.at(key);
}

inline double number(const Json& object, const char* key) {
  const auto value = object.at(key).get<double>();
  require(std::isfinite(value), key);
  return value;
}

/// A number that a float can hold.
inline double single(const Json& object, const char* key) {
  const double value = number(object, key);
  require(std::abs(value) <= std::numeric_limits<float>::max(), key);
  return value;
}

template <class T>
std::vector<T> numbers(const Json& object, const char* key, std::size_t size) {
  std::vector<T> values;
  for (const Json& value : list(object, key)) {
    const auto exact = value.get<double>();
    require(exact >= std::numeric_limits<T>::lowest() && exact <= std::numeric_limits<T>::max(),
            key);
    values.push_back(value.get<T>());
  }
  require(values.size() == size, key);
  return values;
}

/// The value of an enumeration whose names are `names`, in order.
template <class Enum, class Names>
Enum choice(const Json& object, const char* key, const Names& names) {
  const auto found = std::find(names.begin(), names.end(), object.at(key).get<std::string>());
  require(found != names.end(), key);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace schuss::stored
