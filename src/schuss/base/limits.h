// Sizes past which input is refused at once. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

namespace schuss::limits {

/// Rows in a data set: a row's index has 32 bits.
inline constexpr std::size_t kRows = (std::size_t{1} << 31) - 1;
/// Features in a row, and so the largest index in a sparse file.
inline constexpr std::size_t kFeatures = std::size_t{1} << 28;
/// Bytes in one row of a text file, and columns in a table.
inline constexpr std::size_t kRowBytes = std::size_t{1} << 26;
inline constexpr std::size_t kColumns = std::size_t{1} << 20;
/// Classes of a classifier.
inline constexpr std::size_t kClasses = 100'000;
/// Tags of a CRF, lines in its template, and how many tokens away a template may look.
inline constexpr std::size_t kTags = 4096;
inline constexpr std::size_t kTemplatePatterns = 4096;
inline constexpr int kTemplateReach = 64;
/// Values in one image, or in one layer's output for one example.
inline constexpr std::size_t kImageValues = std::size_t{1} << 26;
/// Pixels in a PNG or JPEG file.
inline constexpr std::size_t kPicturePixels = std::size_t{1} << 27;
/// Parameters in a model.
inline constexpr std::size_t kParameters = std::size_t{1} << 30;
/// Parameters under a full matrix of second derivatives.
inline constexpr std::size_t kCurvatureParameters = 2048;
/// Copies of the weights under --merge-every.
inline constexpr std::size_t kWeightCopies = 64;
/// Layers in a network, and depth of layers within layers.
inline constexpr std::size_t kLayers = 1000;
inline constexpr std::size_t kLayerNesting = 16;
/// Bytes in a model file's header (the safetensors format's own limit), and depth of its JSON.
inline constexpr std::size_t kHeaderBytes = 100'000'000;
inline constexpr int kJsonNesting = 32;
/// Combinations of options in a study, and runs of each.
inline constexpr std::size_t kStudyArms = 1000;
inline constexpr std::size_t kStudySeeds = 1000;
/// Threads in a pool.
inline constexpr int kThreads = 1024;

}  // namespace schuss::limits
