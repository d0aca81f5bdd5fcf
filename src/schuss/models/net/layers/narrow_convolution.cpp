// A convolution of few channels, and any pooling after it. See kernels/narrow_winograd.h.
#include "schuss/kernels/columns.h"
#include "schuss/kernels/narrow_winograd.h"
#include "schuss/models/net/layers/convolution.h"

namespace schuss::net::narrow {

using kernels::NarrowWinograd;

bool applies(const Convolving& c) { return NarrowWinograd::applies(c.window, c.weights.outputs); }

double cost(const Program& program, const Convolving& c, bool pools) {
  constexpr double kPoints = NarrowWinograd::kPoints;
  const std::size_t step = NarrowWinograd::kSide + 1 - c.window.size;
  const std::size_t tiles = divide_up(c.y.shape.height, step) * divide_up(c.y.shape.width, step);
  const std::size_t group = std::min<std::size_t>(program.typical_task_rows(), 16);
  const auto inputs = static_cast<double>(c.window.channels);
  const auto outputs = static_cast<double>(c.weights.outputs);
  const double filters = inputs * outputs;
  // For a vector of tiles. Everything slows once a column of points outgrows the first-level cache.
  const double crowding = 1 + (inputs + outputs) / 160;
  const double moving = 0.2 * static_cast<double>(kernels::lanes());  // To or from the lanes.
  const double reading = kPoints * inputs * (4 + moving);
  const double writing =
      outputs * (100 + static_cast<double>(step * step) * moving * (pools ? 0.5 : 2));
  const double mixing = kPoints * (0.5 * filters + 0.5 * outputs);
  double cycles = reading + mixing + writing;
  if (program.training()) {
    cycles += reading + writing +
              kPoints * filters * (0.5 + 0.05 * static_cast<double>(kernels::lanes()));
    if (c.x.has_gradient) cycles += mixing + reading;
  }
  const double for_a_group =
      cycles * crowding * vectors_for(group * tiles) + filters * (program.training() ? 50 : 4);
  return for_a_group / static_cast<double>(group) +
         20 * filters / static_cast<double>(program.uses_of_weights());
}

Traced emit(Program& program, const Convolving& c, bool pools) {
  const auto plan = std::make_shared<const NarrowWinograd>(c.window, c.weights.outputs, pools);
  const AffineWeights w = c.weights;
  auto* filters = program.memory<float>(plan->filter_floats());
  program.on_new_weights(plan->filter_floats(), [=](const float* values) {
    kernels::transform_filters(*plan, values + w.weight_offset, filters);
  });
  program.need_scratch(plan->scratch_floats());

  const Value y = program.value({w.outputs, plan->y.height, plan->y.width});
  const bool remembers = pools && program.training();
  const Value winners = remembers ? program.value({plan->winner_floats()}) : y;
  const auto operands = [=](const Group& g, const Value& x) {
    return kernels::NarrowOperands{g.rows, filters, g[x], remembers ? g[winners] : nullptr,
                                   g.scratch()};
  };
  const std::size_t work =
      plan->tiles * NarrowWinograd::kPoints * (c.window.channels + 8) * w.outputs;
  const std::size_t rows = divide_up(plan->run_tiles, plan->tiles);
  program.per_group(
      {c.x, y, winners},
      [=, x = c.x](const Group& g) {
        kernels::convolve(*plan, operands(g, x), g.pass.weights + w.bias_offset, g[y]);
      },
      work);
  program.want_group_rows(rows);

  return {y, [=, input = c.x, &program](const Value& dy) {
            const Value x = program.recall(input);
            const Value dx = x.has_gradient ? program.value(x.shape) : dy;
            const GradientSlot weight =
                program.gradient_slot(w.weight_offset, w.outputs * w.inputs);
            const GradientSlot bias = program.gradient_slot(w.bias_offset, w.outputs);
            const auto step = [=](const Group& g) {
              kernels::convolve_backward(*plan, operands(g, x), g[dy],
                                         x.has_gradient ? g[dx] : nullptr, g.gradient(weight));
              kernels::add_column_sums({g.rows * dy.shape.pixels(), w.outputs}, g[dy], w.outputs,
                                       g.gradient(bias));
            };
            program.per_group({x, remembers ? winners : dy, dy, dx}, step, 2 * work);
            program.want_group_rows(rows);
            return dx;
          }};
}

}  // namespace schuss::net::narrow
