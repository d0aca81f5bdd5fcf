// A convolution is an affine map of each patch.
#include <algorithm>
#include <optional>

#include "schuss/models/net/affine.h"
#include "schuss/models/net/chunks.h"
#include "schuss/models/net/fast_forward.h"
#include "schuss/models/net/layer.h"

namespace schuss::net {
namespace {

class ConvolutionSteps {
 public:
  ConvolutionSteps(const kernels::Window& window, const AffineWeights& weights, Program& program)
      : chunks_(window, weights.outputs, is_worth_threads(window, weights, program)),
        strip_floats_(chunks_.out.width * chunks_.strip_rows * window.run()),
        patches_(chunks_.patch_offsets(chunks_.out.width, window.run())),
        uses_(program.uses_of_weights() * chunks_.out.pixels()),
        affine_(weights, program, FastForward::pays(chunks_, uses_) ? 0 : uses_, true) {
    program.need_scratch(chunks_.images * strip_floats_);
    if (FastForward::pays(chunks_, uses_)) fast_.emplace(chunks_, weights, program);
  }

  void prepare_input_gradient(Program& program) {
    if (uses_ >= 256) affine_.align_weights(program);
  }

  void forward(const Group& group, const float* x, float* y) const {
    chunks_.for_each(group, chunks_.count(group), [&](std::size_t index, float* strips) {
      const Chunk chunk = chunks_.at(group, index);
      if (fast_) return fast_->run(chunk, x, y, strips);
      affine_.forward(group, pixels(chunk), unfold(chunk, x, strips), y + chunk.output);
    });
  }

  // Neighbouring bands add to the same rows of dx, so threads take them in separate waves.
  void input_gradient(const Group& group, const float* dy, float* dx) const {
    std::fill_n(dx, group.rows * chunks_.input_size(), 0.0F);
    const std::size_t count = chunks_.count(group);
    const std::size_t waves =
        chunks_.is_threaded
            ? divide_up(chunks_.strip_rows, chunks_.band_rows * chunks_.window.stride)
            : 1;
    for (std::size_t wave = 0; wave < std::min(waves, count); ++wave) {
      chunks_.for_each(
          group, divide_up(count - wave, waves), [&](std::size_t index, float* strips) {
            const Chunk chunk = chunks_.at(group, index * waves + wave);
            std::fill_n(strips, chunk.images * strip_floats_, 0.0F);
            affine_.add_input_gradient(group, pixels(chunk), dy + chunk.output,
                                       {strips, 0, patches_.data()}, affine_.all_inputs());
            for (std::size_t i = 0; i < chunk.images; ++i) {
              kernels::fold(chunks_.window, chunk.first_row, chunks_.strip_rows,
                            strips + i * strip_floats_,
                            dx + chunk.input + i * chunks_.input_size());
            }
          });
    }
  }

  void add_weight_gradient(const Group& group, const float* x, const float* dy) const {
    const std::size_t outputs = chunks_.out.channels;
    const std::size_t parts = chunks_.is_threaded && outputs >= kAlignedFloats ? 2 : 1;
    chunks_.for_each(group, parts, [&](std::size_t part, float* strips) {
      for (std::size_t index = 0; index < chunks_.count(group); ++index) {
        const Chunk chunk = chunks_.at(group, index);
        affine_.add_weight_gradient(group, pixels(chunk), unfold(chunk, x, strips),
                                    dy + chunk.output, {outputs, parts, part},
                                    affine_.all_inputs());
      }
    });
  }

 private:
  // A lone example is cut up for the threads, if its work outweighs their meeting.
  static bool is_worth_threads(const kernels::Window& window, const AffineWeights& weights,
                               const Program& program) {
    const std::size_t work =
        window.out_height() * window.out_width() * weights.outputs * weights.inputs;
    return program.rows() == 1 && work >= (1U << 20);
  }

  std::size_t pixels(const Chunk& chunk) const { return chunk.rows * chunks_.out.width; }

  kernels::Rows<const float> unfold(const Chunk& chunk, const float* x, float* strips) const {
    for (std::size_t i = 0; i < chunk.images; ++i) {
      kernels::unfold(chunks_.window, chunk.first_row, chunks_.strip_rows,
                      x + chunk.input + i * chunks_.input_size(), strips + i * strip_floats_);
    }
    return {strips, 0, patches_.data()};
  }

  Chunks chunks_;
  std::size_t strip_floats_;  // For one image of a chunk.
  std::vector<std::int32_t> patches_;
  std::size_t uses_;
  Affine affine_;
  std::optional<FastForward> fast_;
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
    const auto steps = std::make_shared<ConvolutionSteps>(window_, weights_, program);
    const std::size_t work = output_.size() * weights_.inputs;
    const Value y = program.value(output_);
    program.per_group(
        {x, y}, [=](const Group& g) { steps->forward(g, g[x], g[y]); }, work);
    return {
        y, [=, &program](const Value& dy) {
          Value dx;
          if (x.has_gradient) {
            dx = program.value(x.shape);
            steps->prepare_input_gradient(program);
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
