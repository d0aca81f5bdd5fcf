// What training images looked like, so that pictures from elsewhere can be made to match them.
#pragma once

#include "schuss/base/json.h"
#include "schuss/data/features.h"

namespace schuss {

struct ImageStyle {
  /// The plain background of nearly every image, such as MNIST's black.
  enum class Ground { kVaried, kDark, kLight };

  Shape shape;
  /// The value of a white pixel: 1, 255 or 65535. It is 0 if the values are no brightnesses.
  float white = 255;
  Ground ground = Ground::kVaried;  ///< Known for grey images only.

  /// From an even sample of the rows.
  static ImageStyle of(const Images& images);
  static ImageStyle from_json(const Json& json);
  Json to_json() const;
};

/// The share of the pixels around the edge of a plane whose value passes `test`.
template <class Pixel, class Test>
double share_of_edge(const Pixel* plane, Shape shape, const Test& test) {
  const Pixel* const last_row = plane + shape.pixels() - shape.width;
  std::size_t passed = 0;
  for (std::size_t x = 0; x < shape.width; ++x) passed += test(plane[x]) + test(last_row[x]);
  for (const Pixel* row = plane; row <= last_row; row += shape.width) {
    passed += test(row[0]) + test(row[shape.width - 1]);
  }
  return static_cast<double>(passed) / static_cast<double>(2 * (shape.width + shape.height));
}

}  // namespace schuss
