#include "schuss/io/image/picture_data.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/image/picture_fit.h"
#include "schuss/io/image/picture_folder.h"
#include "schuss/preprocess/table/column_encoding.h"
#include "schuss/preprocess/table/column_values.h"

namespace schuss {
namespace {

// Training pictures of more than the first area are shrunk to the second.
constexpr double kLargestKeptArea = 256 * 256;
constexpr double kShrunkArea = 128 * 128;

// What became of one file.
struct PictureOutcome {
  std::string failure;
  bool colour = false;
  bool deep = false;
  bool resized = false;
  bool inverted = false;
};

ImageStyle style_for_pictures(const std::optional<ImageStyle>& trained, const std::string& source) {
  if (!trained) throw Error("the model takes rows of columns, but {} holds images", source);
  const ImageStyle& style = *trained;
  if (style.shape.channels != 1 && style.shape.channels != 3) {
    throw Error("the model takes images of {} channels, but the pictures of {} have 1 or 3",
                style.shape.channels, source);
  }
  if (style.white == 0) {
    throw Error(
        "the model was trained on values that are not brightnesses from 0 to 1, 255 or 65535, so "
        "{} cannot be matched to them; prepare it as they were, in a .npy file",
        source);
  }
  return style;
}

class PictureReader {
 public:
  PictureReader(PictureList list, Input* first, std::string source, const ReadOptions& options,
                ThreadPool& pool)
      : list_(std::move(list)),
        first_(first),
        source_(std::move(source)),
        options_(options),
        pool_(pool),
        outcomes_(list_.files.size()) {}

  Dataset read_for_training() && {
    choose_size();
    // The sample may be wrong about colour or 16 bits, which then costs a second pass.
    const auto needs = [this] {
      return std::pair(count(&PictureOutcome::colour) > 0, count(&PictureOutcome::deep) > 0);
    };
    const auto decode_as = [this](std::pair<bool, bool> colour_and_depth) {
      style_.shape.channels = colour_and_depth.first ? 3 : 1;
      return colour_and_depth.second ? decode<float>() : decode<std::uint8_t>();
    };
    const auto sampled = needs();
    Images images = decode_as(sampled);
    if (needs() != sampled) images = decode_as(needs());
    return finish(std::move(images), "; --image-size sets another size");
  }

  Dataset read_like(const ImageStyle& style) && {
    style_ = style;
    if (style.white == 255) {
      Images images = decode<std::uint8_t>();
      if (count(&PictureOutcome::deep) == 0) return finish(std::move(images), "");
    }
    return finish(decode<float>(), "");
  }

  // The files may be only some of many, so it is no error if all are skipped.
  Dataset read_cropped(const Crop& crop) && {
    style_ = {crop.shape};
    crop_ = crop;
    return finish(decode<std::uint8_t>(), "");
  }

 private:
  std::size_t count(bool PictureOutcome::*fact) const {
    return std::ranges::count(outcomes_, true, fact);
  }

  std::optional<Picture> open(std::size_t file, const PictureRequest& request) try {
    std::optional<Input> own;
    Input& input = file == 0 && first_ != nullptr ? *first_ : own.emplace(list_.files[file].path);
    Picture picture = read_picture(input, request);
    outcomes_[file] = {.colour = picture.shape.channels == 3, .deep = picture.deep};
    return picture;
  } catch (const Error& error) {
    outcomes_[file] = {error.what()};
    return std::nullopt;
  }

  // The median width and height of an even sample.
  void choose_size() {
    constexpr std::size_t kSampleFiles = 101;
    std::vector<Shape> shapes(std::min(outcomes_.size(), kSampleFiles), Shape{0});
    pool_.run(shapes.size(), [&](std::size_t i, int /*thread*/) {
      const auto picture = open(i * outcomes_.size() / shapes.size(), {.header_only = true});
      if (picture) shapes[i] = picture->upright_shape();
    });
    std::erase(shapes, Shape{0});
    if (shapes.empty()) shapes.emplace_back();
    Shape& shape = style_.shape;
    for (const auto side : {&Shape::height, &Shape::width}) {
      std::ranges::sort(shapes, {}, side);
      shape.*side = shapes[shapes.size() / 2].*side;
    }
    if (const auto area = static_cast<double>(shape.pixels()); area > kLargestKeptArea) {
      for (std::size_t* side : {&shape.height, &shape.width}) {
        *side =
            std::max(std::lround(static_cast<double>(*side) * std::sqrt(kShrunkArea / area)), 1L);
      }
    }
    if (options_.image_size) std::tie(shape.width, shape.height) = *options_.image_size;
  }

  // Such as black ink on paper, for a model that has only ever seen white on black.
  bool needs_inverting(std::span<const float> planes) const {
    if (options_.invert) return options_.invert == "yes";
    if (style_.ground == ImageStyle::Ground::kVaried) return false;
    const bool dark = style_.ground == ImageStyle::Ground::kDark;
    return share_of_edge(planes.data(), style_.shape,
                         [&](float pixel) { return (pixel > 127) == dark; }) > 0.9;
  }

  template <class Pixel>
  Images decode() {
    const Shape shape = style_.shape;
    Buffer<Pixel> pixels(outcomes_.size() * shape.size());
    std::vector<std::vector<float>> scratch(pool_.threads(), std::vector<float>(shape.size()));
    const float level = 255 / style_.white;
    // The last halving is left to the better filter. A crop is for a pretrained network, whose
    // features would show any shrinking by the decoder.
    const auto ample = [](std::size_t side) { return std::max<std::size_t>(2 * side, 64); };
    const PictureRequest request =
        crop_ ? PictureRequest() : PictureRequest{false, ample(shape.width), ample(shape.height)};
    pool_.run(outcomes_.size(), [&](std::size_t file, int thread) {
      const auto picture = open(file, request);
      if (!picture) return;
      std::vector<float>& planes = scratch[thread];
      crop_ ? crop_picture(*picture, *crop_, planes) : fit_picture(*picture, shape, planes);
      const Shape upright = picture->upright_shape();
      outcomes_[file].resized =
          !crop_ && (upright.height != shape.height || upright.width != shape.width);
      outcomes_[file].inverted = needs_inverting(planes);
      if (outcomes_[file].inverted) {
        for (float& value : planes) value = 255 - value;
      }
      std::ranges::transform(planes, &pixels[file * shape.size()],
                             [level](float value) { return static_cast<Pixel>(value / level); });
    });
    std::size_t rows = 0;
    for (std::size_t file = 0; file < outcomes_.size(); ++file) {
      if (!outcomes_[file].failure.empty()) continue;
      if (rows < file)
        std::copy_n(&pixels[file * shape.size()], shape.size(), &pixels[rows * shape.size()]);
      ++rows;
    }
    if (rows < outcomes_.size() && ((rows == 0 && !crop_) || !options_.skip_unreadable))
      refuse_failures(rows);
    pixels.truncate(rows * shape.size());
    return {rows, shape, std::move(pixels)};
  }

  [[noreturn]] void refuse_failures(std::size_t readable) const {
    constexpr std::size_t kMostNamed = 5;
    std::vector<std::string> parts;
    for (const PictureOutcome& outcome : outcomes_) {
      if (!outcome.failure.empty() && parts.size() < kMostNamed) parts.push_back(outcome.failure);
    }
    const std::size_t unnamed = outcomes_.size() - readable - parts.size();
    if (unnamed > 0) parts.push_back(fmt::format("and {} more", with_commas(unnamed)));
    if (readable > 0) parts.emplace_back("--skip-unreadable leaves such files out");
    throw Error("{}", join(parts, "; "));
  }

  Dataset finish(Images images, std::string_view advice_on_size) {
    Dataset data = {.source = source_, .features = images, .notices = std::move(list_.notices)};
    std::vector<std::string> paths;
    Buffer<double> labels(images.rows);
    for (std::size_t file = 0; file < outcomes_.size(); ++file) {
      if (!outcomes_[file].failure.empty()) {
        data.notices.push_back(outcomes_[file].failure + "; it is left out");
        continue;
      }
      auto& [path, label] = list_.files[file];
      labels[paths.size()] = label ? static_cast<double>(*label) : std::nan("");
      paths.push_back(std::move(path));
    }
    if (!list_.classes.empty()) data.labels = Labels{"", std::move(labels), list_.classes};
    data.id = Column{.name = "file", .texts = Texts::from(paths)};

    const auto tell = [&](bool PictureOutcome::*fact, const std::string& what) {
      if (count(fact) == 0) return;
      data.notices.push_back(
          fmt::format("{}: {}{}", source_,
                      images.rows == 1 ? ""
                                       : fmt::format("{} of {} pictures ", with_commas(count(fact)),
                                                     with_commas(images.rows)),
                      what));
    };
    tell(&PictureOutcome::resized, fmt::format("{} {}x{}{}", kResizedNotice, images.shape.width,
                                               images.shape.height, advice_on_size));
    if (!options_.invert) {
      tell(&PictureOutcome::inverted,
           "inverted, to match the ground of the training images; --invert no prevents that");
    }
    return data;
  }

  PictureList list_;
  Input* first_;
  std::string source_;
  const ReadOptions& options_;
  ThreadPool& pool_;
  std::vector<PictureOutcome> outcomes_;
  ImageStyle style_;
  std::optional<Crop> crop_;
};

// A picture beside the classes, such as a preview, must have no say in the size or the colours.
// Returns whether there were any.
bool leave_out_loose_pictures(PictureList& list, const std::string& source) {
  const auto is_loose = [](const PictureList::File& file) { return !file.label; };
  const auto loose = std::ranges::find_if(list.files, is_loose);
  if (list.classes.empty() || loose == list.files.end()) return false;
  list.notices.push_back(
      fmt::format("{}: pictures outside a class's folder are left out, such as {}", source,
                  printable(loose->path)));
  std::erase_if(list.files, is_loose);
  return true;
}

Dataset read_crops(PictureList list, Input* first, const std::string& source,
                   const ReadOptions& options, ThreadPool& pool, const Cropping& cropping) {
  cropping.blocks.all_rows = list.files.size();
  for (std::span rest = list.files;; first = nullptr) {
    const auto files = rest.first(std::min(rest.size(), Extractor::kBlockImages));
    rest = rest.subspan(files.size());
    PictureList own = {{files.begin(), files.end()}, list.classes, std::exchange(list.notices, {})};
    Dataset block =
        PictureReader(std::move(own), first, source, options, pool).read_cropped(cropping.crop);
    if (rest.empty()) return block;
    cropping.blocks.hand_over(std::move(block));
  }
}

}  // namespace

Dataset read_pictures(std::span<const std::string> paths, Input* first, const ReadOptions& options,
                      ThreadPool& pool, const FileLayout* trained, const Cropping* cropping) {
  std::string source = first != nullptr ? first->name() : printable(paths.front());
  if (paths.size() > 1) source += fmt::format(" and {} more", paths.size() - 1);
  PictureList list = list_pictures(paths);
  if (trained == nullptr && !options.labels && leave_out_loose_pictures(list, source))
    first = nullptr;
  if (cropping != nullptr)
    return read_crops(std::move(list), first, source, options, pool, *cropping);
  PictureReader reader(std::move(list), first, source, options, pool);
  if (trained == nullptr && !options.former_images) return std::move(reader).read_for_training();
  ImageStyle style =
      style_for_pictures(trained != nullptr ? trained->images : options.former_images, source);
  if (trained == nullptr && options.image_size)
    std::tie(style.shape.width, style.shape.height) = *options.image_size;
  return std::move(reader).read_like(style);
}

bool has_named_pictures(const Dataset& data) {
  return data.id && std::holds_alternative<Images>(data.features);
}

Labels labels_by_file(const Dataset& pictures, const Dataset& table,
                      const std::string& table_name) {
  const auto* columns = std::get_if<Table>(&table.features);
  if (columns == nullptr || columns->columns.size() != 1) {
    throw Error(
        "{} must have two columns, a picture's file name and its label, since files have no order "
        "of their own",
        table_name);
  }
  const Texts names = texts_of(columns->columns.front());
  std::unordered_map<std::string_view, double> label_of;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double label = table.labels->values[row];
    if (const auto [place, is_new] = label_of.emplace(names[row], label);
        !is_new && place->second != label) {
      throw Error("{} gives two labels for {}", table_name, quote(names[row]));
    }
  }
  const auto look_up = [&](std::string_view path) {
    for (std::size_t slash = 0; slash != path.npos; path.remove_prefix(slash + 1)) {
      for (const std::string_view name : {path, path.substr(0, path.rfind('.'))}) {
        if (const auto found = label_of.find(name); found != label_of.end()) return found->second;
      }
      slash = path.find('/');
    }
    return std::nan("");
  };
  Buffer<double> values(pictures.rows());
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = look_up(pictures.id->texts[row]);
  if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) {
    throw Error("the first column of {} names none of the pictures, such as {}", table_name,
                printable(pictures.id->texts[0]));
  }
  return {table.labels->name, std::move(values), table.labels->names};
}

}  // namespace schuss
