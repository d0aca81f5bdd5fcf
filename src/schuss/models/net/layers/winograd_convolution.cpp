// A convolution with a quarter to a third of the multiplications. See kernels/winograd.h.
//
// A group's tiles go through the transforms and products a run at a time, so that their spectra
// stay in the cache.
#include <algorithm>

#include "schuss/kernels/columns.h"
#include "schuss/models/net/layers/winograd_plan.h"

namespace schuss::net::winograd {
namespace {

using namespace kernels::winograd;

struct Runs : Plan {
  using Plan::Plan;

  std::size_t runs(const Group& group) const { return divide_up(group.rows * tiles, run_tiles); }
  Share run(const Group& group, std::size_t runs, std::size_t index) const {
    return {group.rows * tiles, runs, index, 8};
  }
  std::size_t rows_for_a_run() const { return divide_up(run_tiles, tiles); }
  std::size_t multiply_adds() const { return kPoints * tiles * inputs * outputs; }

  // Fewer would not repay fetching the filters, and more would leave the second-level cache.
  std::size_t run_tiles = std::max(inputs, outputs) <= 32 ? 64 : 32;
};

class Forward {
 public:
  Forward(const Convolving& c, Program& program)
      : plan_(program, c),
        room_(plan_.run_tiles, std::max(plan_.inputs, plan_.outputs)),
        bias_offset_(c.weights.bias_offset),
        threaded_(c.is_worth_threads(program)) {
    program.need_scratch(room_.floats());
    filters_ = plan_.forward_filters(program, c.weights);
  }

  void run(const Group& group, const float* x, float* y) const {
    const std::size_t runs = round_up(plan_.runs(group), threaded_ ? 2 : 1);
    group.for_each(runs, threaded_, [&](std::size_t index, float* scratch) {
      const Share tiles = plan_.run(group, runs, index);
      const Spectrum in = room_.at(scratch, tiles);
      const Spectrum out = room_.before(scratch, tiles);
      interpolate_adjoint(plan_.x, x, in);
      for (std::size_t p = 0; p < kPoints; ++p) {
        plan_.to_outputs(tiles.count, in[p], filters_[p], out[p]);
      }
      evaluate_adjoint(plan_.y, out, group.pass.weights + bias_offset_, y);
    });
  }

 private:
  Runs plan_;
  Room room_;
  Spectrum filters_{};  // A row for each input.
  std::size_t bias_offset_;
  bool threaded_;
};

class Backward {
 public:
  Backward(const Convolving& c, Program& program)
      : plan_(program, c),
        x_room_(plan_.run_tiles, plan_.inputs),
        y_room_(plan_.run_tiles, plan_.outputs),
        filter_room_(plan_.outputs, plan_.inputs),
        weight_slot_(
            program.gradient_slot(c.weights.weight_offset, c.weights.outputs * c.weights.inputs)),
        bias_slot_(program.gradient_slot(c.weights.bias_offset, c.weights.outputs)),
        threaded_(c.is_worth_threads(program)) {
    program.need_scratch(x_room_.floats() + y_room_.floats() + filter_room_.floats());
    if (c.x.has_gradient) filters_ = plan_.backward_filters(program, c.weights);
  }

  // `dx` may be null. Two threads take a gradient each.
  void run(const Group& group, const float* x, const float* dy, float* dx) const {
    if (!threaded_ || dx == nullptr) return find_gradients(group, x, dy, dx, group.scratch());
    group.for_each(2, true, [&](std::size_t index, float* scratch) {
      find_gradients(group, index == 0 ? nullptr : x, dy, index == 0 ? dx : nullptr, scratch);
    });
  }

 private:
  // That of the weights if there is an x, and that of x if there is a dx.
  void find_gradients(const Group& group, const float* x, const float* dy, float* dx,
                      float* scratch) const {
    const std::size_t inputs = plan_.inputs;
    const std::size_t outputs = plan_.outputs;
    float* x_memory = scratch + y_room_.floats();
    const Spectrum sums = filter_room_.at(x_memory + x_room_.floats(), all(outputs));
    if (dx != nullptr) std::fill_n(dx, group.rows * inputs * plan_.x.height * plan_.x.width, 0.0F);
    for (std::size_t index = 0, runs = plan_.runs(group); index < runs; ++index) {
      const Share tiles = plan_.run(group, runs, index);
      const Spectrum out = y_room_.at(scratch, tiles);
      const Spectrum in = x_room_.at(x_memory, tiles);  // Of x, and then of dx.
      const Blocked spare = y_room_.before(scratch, tiles)[0];
      evaluate(plan_.y, dy, out);
      if (x != nullptr) interpolate_adjoint(plan_.x, x, in);
      for (std::size_t p = 0; p < kPoints; ++p) {
        if (x != nullptr) plan_.to_filters(tiles.count, in[p], out[p], spare, sums[p], index > 0);
        if (dx != nullptr) plan_.to_inputs(tiles.count, out[p], filters_[p], in[p]);
      }
      if (dx != nullptr) interpolate(plan_.x, in, dx);
    }
    if (x == nullptr) return;
    evaluate_adjoint(plan_.filters(inputs), sums, nullptr, group.gradient(weight_slot_));
    kernels::add_column_sums({group.rows * plan_.y.height * plan_.y.width, outputs}, dy, outputs,
                             group.gradient(bias_slot_));
  }

  Runs plan_;
  Room x_room_;
  Room y_room_;
  Room filter_room_;
  Spectrum filters_{};  // A row for each output.
  GradientSlot weight_slot_;
  GradientSlot bias_slot_;
  bool threaded_;
};

constexpr double kTransformCycles = 170;  // For a vector of channels of a tile.

// For a tile, from `k` channels to `n`.
double product_cost(const Plan& plan, std::size_t k, std::size_t n) {
  return kPoints * vectors_for(n) *
         ((plan.is_bfloat16() ? 0.28 : 0.5) * static_cast<double>(k) + 3);
}

// An example's share of transforming the filters, and of `group_cycles` for each vector of them in
// each group.
double filter_cost(const Program& program, const Plan& plan, double group_cycles) {
  const std::size_t group =
      by_points::suits(program, plan) ? program.rows() : program.typical_task_rows();
  const double for_each_vector =
      3 * kTransformCycles / static_cast<double>(program.uses_of_weights()) +
      group_cycles / static_cast<double>(group);
  return for_each_vector * static_cast<double>(plan.outputs) * vectors_for(plan.inputs);
}

}  // namespace

bool applies(const kernels::Window& window) {
  return window.stride == 1 && window.size >= 3 && window.size <= 5;
}

double forward_cost(const Program& program, const Convolving& c) {
  const Plan plan(program, c);
  const double tile = kTransformCycles * (vectors_for(plan.inputs) + vectors_for(plan.outputs)) +
                      product_cost(plan, plan.inputs, plan.outputs);
  return static_cast<double>(plan.tiles) * tile + filter_cost(program, plan, 80);
}

double backward_cost(const Program& program, const Convolving& c) {
  const Plan plan(program, c);
  const double gradient =
      kTransformCycles * vectors_for(plan.inputs) + product_cost(plan, plan.outputs, plan.inputs);
  const double tile =
      kTransformCycles * vectors_for(plan.outputs) + (c.x.has_gradient ? 2 : 1) * gradient;
  return static_cast<double>(plan.tiles) * tile + filter_cost(program, plan, 250);
}

void emit_forward(Program& program, const Convolving& c) {
  const Runs plan(program, c);
  if (by_points::suits(program, plan)) return by_points::emit_forward(program, c);
  const Forward forward(c, program);
  program.per_group(
      {c.x, c.y}, [=](const Group& g) { forward.run(g, g[c.x], g[c.y]); },
      2 * plan.multiply_adds());
  program.want_group_rows(plan.rows_for_a_run());
}

Value emit_backward(Program& program, const Convolving& c, const Value& dy) {
  const Runs plan(program, c);
  if (by_points::suits(program, plan)) return by_points::emit_backward(program, c, dy);
  const Backward backward(c, program);
  const bool has_dx = c.x.has_gradient;
  const Value dx = has_dx ? program.value(c.x.shape) : dy;
  program.per_group(
      {c.x, dy, dx},
      [=](const Group& g) { backward.run(g, g[c.x], g[dy], has_dx ? g[dx] : nullptr); },
      4 * plan.multiply_adds());
  // Each group turns its sums back into filters, which costs about as much as a run.
  program.want_group_rows(divide_up(4 * plan.run_tiles, plan.tiles));
  return dx;
}

}  // namespace schuss::net::winograd
