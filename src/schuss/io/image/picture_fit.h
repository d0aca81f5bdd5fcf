// From a decoded picture to an image of the shape that a model takes.
#pragma once

#include <span>

#include "schuss/data/extractor.h"
#include "schuss/io/image/picture.h"

namespace schuss {

/// Turns the picture upright, stretches it to `shape`, and makes it grey or colour. Fills `planes`
/// as [channel][y][x], from 0 to 255, with whole numbers unless the picture has 16 bits.
///
/// The filter is a triangle that widens as the picture shrinks, so that every pixel counts and
/// nothing aliases. Grey is ITU-R BT.601's luma.
void fit_picture(const Picture& picture, Shape shape, std::span<float> planes);

/// The same, but it cuts out the middle, and gives colour, in whole numbers. A picture that has the
/// crop's size already is kept whole.
///
/// This is how timm and torchvision prepare a picture, to the last bit: Pillow's filter, across
/// and then down, with rounding after each pass.
void crop_picture(const Picture& picture, const Crop& crop, std::span<float> planes);

}  // namespace schuss
