// Sizes past which input is refused at once. docs/limits.md lists them for users, in this order.
#pragma once

#include <cstddef>

namespace schuss::limits {

// Data.

/// Rows in a data set: a row's index has 32 bits.
inline constexpr std::size_t kRows = (std::size_t{1} << 31) - 1;
/// Features that a model has weights for.
inline constexpr std::size_t kFeatures = std::size_t{1} << 28;
/// An index in a sparse file, which is LIBSVM's own limit.
inline constexpr std::size_t kSparseIndex = (std::size_t{1} << 31) - 1;
/// Bytes in one row of a text file, or in one sentence.
inline constexpr std::size_t kRowBytes = std::size_t{1} << 26;
/// Columns in a table, and the size of a number there.
inline constexpr std::size_t kColumns = std::size_t{1} << 20;
inline constexpr double kTableNumber = 1e100;
/// Classes of a classifier.
inline constexpr std::size_t kClasses = 100'000;
/// Values in one image, in one row of an array, or in one layer's output for one example.
inline constexpr std::size_t kImageValues = std::size_t{1} << 26;
/// Pixels in a PNG or JPEG file, along one of its sides, and along a side of --image-size.
inline constexpr std::size_t kPicturePixels = std::size_t{1} << 27;
inline constexpr std::size_t kPictureSide = 65'535;
inline constexpr std::size_t kResizedSide = 4096;
inline constexpr std::size_t kNpyHeaderBytes = std::size_t{1} << 20;

// Tagging.

inline constexpr std::size_t kTags = 4096;
/// Cells in all the sentences of a data set: a cell's index has 32 bits.
inline constexpr std::size_t kSentenceCells = (std::size_t{1} << 32) - 1;
/// Lines in a template, its bytes, and how many tokens away it may look.
inline constexpr std::size_t kTemplatePatterns = 4096;
inline constexpr std::size_t kTemplateBytes = std::size_t{1} << 20;
inline constexpr int kTemplateReach = 64;
/// Depth of a token's features, as Python gives them.
inline constexpr int kFeatureNesting = 32;

// Models and runs.

inline constexpr std::size_t kParameters = std::size_t{1} << 30;
/// Parameters under a full matrix of second derivatives.
inline constexpr std::size_t kCurvatureParameters = 2048;
/// Copies of the weights under --merge-every.
inline constexpr std::size_t kWeightCopies = 64;
/// Members of an ensemble, and the units in each of their layers.
inline constexpr std::size_t kMembers = 256;
inline constexpr std::size_t kMemberWidth = 4096;
/// Layers in a network, and depth of layers within layers.
inline constexpr std::size_t kLayers = 1000;
inline constexpr std::size_t kLayerNesting = 16;
/// Values in a patch of `whiten`, whose start takes time that grows as the cube of this.
inline constexpr std::size_t kWhitenedValues = 1024;
/// Bytes in a model file's header (the safetensors format's own limit), and depth of any JSON.
inline constexpr std::size_t kHeaderBytes = 100'000'000;
inline constexpr int kJsonNesting = 32;
/// Bytes in an ONNX file: Protocol Buffers' own limit.
inline constexpr std::size_t kOnnxBytes = (std::size_t{1} << 31) - 1;
/// Combinations of options in a study, and runs of each.
inline constexpr std::size_t kStudyConfigurations = 1000;
inline constexpr std::size_t kStudySeeds = 1000;
/// Threads in a pool.
inline constexpr int kThreads = 1024;

// Intrusion detection.

/// Bytes in the line of one flow, a detector's features, and the kinds of attack that it names.
inline constexpr std::size_t kFlowLineBytes = std::size_t{1} << 22;
inline constexpr std::size_t kFlowFields = 1000;
inline constexpr std::size_t kAttackKinds = 1000;

// Reaction networks.

inline constexpr std::size_t kNetworkBytes = std::size_t{1} << 25;
inline constexpr int kXmlNesting = 1000;
inline constexpr std::size_t kReactions = 100'000;
/// Pairs of reactions of which one changes the rate of the other.
inline constexpr std::size_t kReactionLinks = 50'000'000;
inline constexpr int kStoichiometry = 10'000;
/// Doubles hold whole numbers exactly well beyond this.
inline constexpr double kSpeciesCount = 1e15;
/// Of a formula, once rules and functions are written out in it.
inline constexpr std::size_t kFormulaNodes = 100'000;
inline constexpr std::size_t kFormulaDepth = 500;
/// Definitions of which each uses the next.
inline constexpr int kDefinitionChain = 100;
/// Events that follow one another with no time in between, or that wait for their delays.
inline constexpr std::size_t kEventCascade = 10'000;
/// Times by species, in one simulated run, and in all the runs that Python returns.
inline constexpr std::size_t kRunValues = 50'000'000;
inline constexpr std::size_t kReturnedValues = 2'000'000'000;
/// Windows of time between two rows, in each of which no rate changes by more than 2%.
inline constexpr std::size_t kTimeWindows = 1'000'000;
/// Of a network that is fitted.
inline constexpr std::size_t kFittedReactions = 200;
inline constexpr std::size_t kFittedSpecies = 200;
inline constexpr std::size_t kFittedParameters = 200;
/// Of a fit by a particle filter.
inline constexpr std::size_t kFilteredParameters = 20;
/// Firings and leaps of one particle between two rows.
inline constexpr std::size_t kParticleSteps = 200'000;
/// Of a forecast.
inline constexpr std::size_t kForecastRows = 10'000;
/// Firings in a sampled path through all the data.
inline constexpr std::size_t kPathFirings = 2'000'000;

}  // namespace schuss::limits
