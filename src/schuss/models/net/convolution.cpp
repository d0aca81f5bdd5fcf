// A convolution is an affine map of each patch. The patches are unfolded a chunk at a time: a band
// of a large image, or several small images.
#include <algorithm>

#include "schuss/models/net/affine.h"
#include "schuss/models/net/layer.h"

namespace schuss::net {
namespace {

constexpr std::size_t kChunkFloats = 32 << 10;  // Well within a second-level cache.
constexpr std::size_t kChunkPixels = 128;       // Enough to fill the products' tiles.

class ConvolutionSteps {
 public:
  ConvolutionSteps(const kernels::Window& window, const AffineWeights& weights, Program& program)
      : window_(window),
        out_{weights.outputs, window.out_height(), window.out_width()},
        affine_(weights, program, program.rows() * out_.pixels(), true) {
    // A lone example is cut up for the threads, if its work outweighs their meeting.
    constexpr std::size_t kWorkForThreads = 1 << 20;
    if (program.rows() == 1 && out_.size() * weights.inputs >= kWorkForThreads) parts_ = 4;

    const std::size_t row_floats = out_.width * window.run() * window.stride;
    const std::size_t fitting =
        std::max(kChunkFloats / row_floats, 2 * window.size / window.stride + 1);
    const std::size_t bands = std::max(parts_, divide_up(out_.height, fitting));
    band_rows_ = divide_up(out_.height, bands);
    bands_ = divide_up(out_.height, band_rows_);
    strip_rows_ = (band_rows_ - 1) * window.stride + window.size;
    strips_size_ = out_.width * strip_rows_ * window.run();
    if (bands_ == 1) {
      images_ = std::max<std::size_t>(
          1, std::min(kChunkPixels / out_.pixels(), kChunkFloats / strips_size_));
    }
    program.need_scratch(images_ * strips_size_);

    for (std::size_t image = 0; image < images_; ++image) {
      for (std::size_t y = 0; y < band_rows_; ++y) {
        for (std::size_t x = 0; x < out_.width; ++x) {
          patches_.push_back(static_cast<std::int32_t>(
              image * strips_size_ + (x * strip_rows_ + y * window.stride) * window.run()));
        }
      }
    }
  }

  void forward(const Group& group, const float* x, float* y) const {
    for_each_part(group, chunk_count(group), [&](std::size_t index, float* strips) {
      const Chunk chunk = chunk_at(group, index);
      affine_.forward(group, chunk.pixels, unfold(chunk, x, strips), y + chunk.output);
    });
  }

  // Neighbouring bands add to the same rows of dx, so they go in separate waves.
  void input_gradient(const Group& group, const float* dy, float* dx) const {
    std::fill_n(dx, group.rows * input_size(), 0.0F);
    const std::size_t chunks = chunk_count(group);
    const std::size_t waves = parts_ > 1 ? divide_up(strip_rows_, band_rows_ * window_.stride) : 1;
    for (std::size_t wave = 0; wave < std::min(waves, chunks); ++wave) {
      for_each_part(group, divide_up(chunks - wave, waves), [&](std::size_t index, float* strips) {
        const Chunk chunk = chunk_at(group, index * waves + wave);
        std::fill_n(strips, chunk.images * strips_size_, 0.0F);
        affine_.add_input_gradient(group, chunk.pixels, dy + chunk.output,
                                   {strips, 0, patches_.data()}, affine_.all_inputs());
        for (std::size_t i = 0; i < chunk.images; ++i) {
          kernels::fold(window_, chunk.first_row, strip_rows_, strips + i * strips_size_,
                        dx + chunk.input + i * input_size());
        }
      });
    }
  }

  void add_weight_gradient(const Group& group, const float* x, const float* dy) const {
    const std::size_t parts = parts_ > 1 && out_.channels >= kAlignedFloats ? 2 : 1;
    for_each_part(group, parts, [&](std::size_t part, float* strips) {
      for (std::size_t index = 0; index < chunk_count(group); ++index) {
        const Chunk chunk = chunk_at(group, index);
        affine_.add_weight_gradient(group, chunk.pixels, unfold(chunk, x, strips),
                                    dy + chunk.output, {out_.channels, parts, part});
      }
    });
  }

 private:
  struct Chunk {
    std::size_t images;
    std::size_t pixels;     // Of the output, in all its images.
    std::size_t first_row;  // Of the padded input.
    std::size_t input;      // Where its first image starts.
    std::size_t output;     // Where its first pixel is.
  };

  template <class Part>
  void for_each_part(const Group& group, std::size_t count, const Part& part) const {
    const std::size_t tasks = parts_ > 1 ? count : 1;
    group.for_each(tasks, [&](std::size_t task, int thread) {
      for (std::size_t index = task; index < count; index += tasks)
        part(index, group.scratch(thread));
    });
  }

  std::size_t input_size() const { return window_.channels * window_.height * window_.width; }
  std::size_t chunk_count(const Group& group) const {
    return divide_up(group.rows, images_) * bands_;
  }

  Chunk chunk_at(const Group& group, std::size_t index) const {
    const std::size_t image = index / bands_ * images_;
    const std::size_t row = index % bands_ * band_rows_;
    const std::size_t images = std::min(images_, group.rows - image);
    return {images, images * std::min(band_rows_, out_.height - row) * out_.width,
            row * window_.stride, image * input_size(),
            image * out_.size() + row * out_.width * out_.channels};
  }

  kernels::Rows<const float> unfold(const Chunk& chunk, const float* x, float* strips) const {
    for (std::size_t i = 0; i < chunk.images; ++i) {
      kernels::unfold(window_, chunk.first_row, strip_rows_, x + chunk.input + i * input_size(),
                      strips + i * strips_size_);
    }
    return {strips, 0, patches_.data()};
  }

  kernels::Window window_;
  Shape out_;
  Affine affine_;
  std::size_t parts_ = 1;
  std::size_t images_ = 1;  // In a chunk.
  std::size_t bands_;       // In an image.
  std::size_t band_rows_;   // Of the output.
  std::size_t strip_rows_;  // Of the input, for one band.
  std::size_t strips_size_;
  std::vector<std::int32_t> patches_;  // Where each pixel's patch starts in a chunk's strips.
};

class Convolution final : public Layer {
 public:
  Convolution(const LayerSpec& spec, Layout& layout)
      : window_(window_of(spec)),
        output_(spec.output),
        weights_(spec.name, {spec.outputs, spec.input.channels, spec.size, spec.size}, true,
                 layout) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    weights_.initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    const auto steps = std::make_shared<const ConvolutionSteps>(window_, weights_, program);
    const std::size_t work = output_.size() * weights_.inputs;
    const Value y = program.value(output_);
    program.per_group(
        {x, y}, [=](const Group& g) { steps->forward(g, g[x], g[y]); }, work);
    return {
        y, [=, &program](const Value& dy) {
          Value dx;
          if (x.has_gradient) {
            dx = program.value(x.shape);
            program.per_group(
                {dy, dx}, [=](const Group& g) { steps->input_gradient(g, g[dy], g[dx]); }, work);
          }
          program.per_group(
              {x, dy}, [=](const Group& g) { steps->add_weight_gradient(g, g[x], g[dy]); }, work);
          return dx;
        }};
  }

 private:
  kernels::Window window_;
  Shape output_;
  AffineWeights weights_;
};

}  // namespace

LayerPointer make_convolution(const LayerSpec& spec, Layout& layout) {
  return std::make_unique<Convolution>(spec, layout);
}

}  // namespace schuss::net
