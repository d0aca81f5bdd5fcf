#include <algorithm>
#include <bit>

#include "schuss/kernels/columns.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

// One example's part of a value.
struct RowView {
  const Group& group;
  std::size_t row;
  float* operator[](const Value& value) const { return group[value] + row * value.size(); }
};

template <class Step>
void per_row(Program& program, const std::vector<Value>& values, Step step) {
  program.per_group(values, [step](const Group& group) {
    for (std::size_t row = 0; row < group.rows; ++row) step(RowView{group, row});
  });
}

// Joins a pooling's two directions, given as functions of one example.
//   forward(x, y, chosen), backward(dy, chosen, dx). `chosen` is null unless `chooses`.
template <class Forward, class Backward>
class Pooling final : public Layer {
 public:
  Pooling(Shape output, bool chooses, Forward forward, Backward backward)
      : output_(output), chooses_(chooses), forward_(forward), backward_(backward) {}

  Traced emit(Program& program, const Value& x) const override {
    const Value y = program.value(output_, x.has_gradient);
    const bool keeps = chooses_ && program.training();
    const Value chosen = keeps ? program.value(output_) : y;
    per_row(program, {x, y, chosen},
            [=, this](RowView r) { forward_(r[x], r[y], keeps ? r[chosen] : nullptr); });
    return {y, [=, this, &program](const Value& dy) {
              Value dx = program.value(x.shape);
              if (chooses_)
                dx.density = static_cast<double>(y.size()) / static_cast<double>(x.size());
              per_row(program, {dy, keeps ? chosen : dy, dx}, [=, this](RowView r) {
                backward_(r[dy], keeps ? r[chosen] : nullptr, r[dx]);
              });
              return dx;
            }};
  }

 private:
  Shape output_;
  bool chooses_;
  Forward forward_;
  Backward backward_;
};

template <class Forward, class Backward>
LayerPointer pooling_of(Shape output, bool chooses, Forward forward, Backward backward) {
  return std::make_unique<Pooling<Forward, Backward>>(output, chooses, forward, backward);
}

}  // namespace

LayerPointer make_global_max_pooling(Shape input) {
  const std::size_t channels = input.channels;
  return pooling_of(
      {channels}, true,
      [=](const float* x, float* y, float* chosen) {
        std::copy_n(x, channels, y);
        for (std::size_t i = channels; i < input.size(); i += channels) {
          for (std::size_t c = 0; c < channels; ++c) y[c] = std::max(y[c], x[i + c]);
        }
        for (std::size_t c = 0; c < channels && chosen != nullptr; ++c) {
          std::uint32_t pixel = 0;
          while (x[pixel * channels + c] < y[c]) ++pixel;
          chosen[c] = std::bit_cast<float>(pixel);
        }
      },
      [=](const float* dy, const float* chosen, float* dx) {
        std::fill_n(dx, input.size(), 0.0F);
        for (std::size_t c = 0; c < channels; ++c) {
          dx[std::bit_cast<std::uint32_t>(chosen[c]) * channels + c] = dy[c];
        }
      });
}

LayerPointer make_global_average_pooling(Shape input) {
  const std::size_t channels = input.channels;
  const float share = 1 / static_cast<float>(input.pixels());
  return pooling_of(
      {channels}, false,
      [=](const float* x, float* y, float* /*chosen*/) {
        std::fill_n(y, channels, 0.0F);
        kernels::add_column_sums({input.pixels(), channels}, x, channels, y);
        kernels::scale_values(y, channels, 0, share, y);
      },
      [=](const float* dy, const float* /*chosen*/, float* dx) {
        for (std::size_t i = 0; i < input.size(); i += channels) {
          kernels::scale_values(dy, channels, 0, share, dx + i);
        }
      });
}

LayerPointer make_max_pooling(const LayerSpec& spec) {
  const kernels::Window window = window_of(spec);
  return pooling_of(spec.output, true, std::bind_front(kernels::max_pool, window),
                    std::bind_front(kernels::max_pool_gradient, window));
}

LayerPointer make_average_pooling(const LayerSpec& spec) {
  const kernels::Window window = window_of(spec);
  return pooling_of(
      spec.output, false,
      [=](const float* x, float* y, float* /*chosen*/) { kernels::average_pool(window, x, y); },
      [=](const float* dy, const float* /*chosen*/, float* dx) {
        kernels::average_pool_gradient(window, dy, dx);
      });
}

}  // namespace schuss::net
