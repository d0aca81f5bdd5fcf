// A slab's spectra are in the first thread's scratch memory, which all threads then use.
#include <algorithm>

#include "schuss/kernels/columns.h"
#include "schuss/models/net/layers/winograd_plan.h"

namespace schuss::net::winograd::by_points {
namespace {

// Calls `work(tiles)` on all threads, for whole images at a time.
template <class Work>
void for_each_few_images(const Group& g, const Plan& plan, const Work& work) {
  const std::size_t parts = std::min<std::size_t>(g.rows, 16);
  g.for_each(parts, [&](std::size_t part, int /*thread*/) {
    work(Share(g.rows * plan.tiles, parts, part, plan.tiles));
  });
}

}  // namespace

bool suits(const Program& program, const Plan& plan) {
  const std::size_t task_tiles = program.typical_task_rows() * plan.tiles;
  return program.training() && program.rows() > 1 && plan.inputs * plan.outputs >= 128 * 128 &&
         4 * task_tiles * (plan.inputs + plan.outputs) <= plan.inputs * plan.outputs;
}

void emit_forward(Program& program, const Convolving& c) {
  const Plan plan(program, c);
  const Spectrum filters = plan.forward_filters(program, c.weights);
  const Room x_room(program.rows() * plan.tiles, plan.inputs);
  const Room y_room(program.rows() * plan.tiles, plan.outputs);
  program.need_scratch(x_room.floats() + y_room.floats());
  program.fetch_for_each_slab(kPoints * plan.inputs * plan.outputs);
  program.per_slab({c.x, c.y}, [=](const Group& g) {
    const Spectrum in = x_room.at(g.scratch(0), all(g.rows * plan.tiles));
    const Spectrum out = y_room.at(g.scratch(0) + x_room.floats(), all(in.count));
    for_each_few_images(g, plan, [&](Share tiles) {
      kernels::winograd::interpolate_adjoint(plan.x, g[c.x], part_of(in, tiles));
    });
    g.for_each(kPoints, [&](std::size_t p, int /*thread*/) {
      plan.to_outputs(in.count, in[p], filters[p], out[p]);
    });
    for_each_few_images(g, plan, [&](Share tiles) {
      kernels::winograd::evaluate_adjoint(plan.y, part_of(out, tiles),
                                          g.pass.weights + c.weights.bias_offset, g[c.y]);
    });
  });
}

Value emit_backward(Program& program, const Convolving& c, const Value& dy) {
  const Plan plan(program, c);
  const bool has_dx = c.x.has_gradient;
  const Spectrum filters = has_dx ? plan.backward_filters(program, c.weights) : Spectrum();
  const Room x_room(program.rows() * plan.tiles, plan.inputs);
  const Room y_room(program.rows() * plan.tiles, plan.outputs);
  const Room sum_room(plan.outputs, plan.inputs);
  program.need_scratch(y_room.floats() + x_room.floats() + sum_room.floats());
  const Value dx = has_dx ? program.value(c.x.shape) : dy;
  program.per_slab({c.x, dy, dx}, [=](const Group& g) {
    float* const x_memory = g.scratch(0) + y_room.floats();
    const Share tiles = all(g.rows * plan.tiles);
    const Spectrum out = y_room.at(g.scratch(0), tiles);
    const Spectrum in = x_room.at(x_memory, tiles);  // Of x, and then of dx.
    const Spectrum sums = sum_room.at(x_memory + x_room.floats(), all(plan.outputs));
    for_each_few_images(g, plan, [&](Share own) {
      kernels::winograd::evaluate(plan.y, g[dy], part_of(out, own));
      kernels::winograd::interpolate_adjoint(plan.x, g[c.x], part_of(in, own));
    });
    g.for_each(kPoints, [&](std::size_t p, int thread) {
      const Blocked spare = y_room.before(g.scratch(thread), tiles)[0];
      plan.to_filters(tiles.count, in[p], out[p], spare, sums[p], false);
      if (has_dx) plan.to_inputs(tiles.count, out[p], filters[p], in[p]);
    });
    g.for_each(divide_up(plan.outputs, kAlignedFloats), [&](std::size_t part, int /*thread*/) {
      const Share own(plan.outputs, divide_up(plan.outputs, kAlignedFloats), part, kAlignedFloats);
      kernels::winograd::evaluate_adjoint(plan.filters(plan.inputs), part_of(sums, own), nullptr,
                                          g.pass.target + c.weights.weight_offset);
      kernels::add_column_sums({g.rows * dy.shape.pixels(), own.count}, g[dy] + own.first,
                               plan.outputs, g.pass.target + c.weights.bias_offset + own.first);
    });
    if (!has_dx) return;
    for_each_few_images(g, plan, [&](Share own) {
      std::fill_n(g[dx] + own.first / plan.tiles * dx.size(), own.count / plan.tiles * dx.size(),
                  0.0F);
      kernels::winograd::interpolate(plan.x, part_of(in, own), g[dx]);
    });
  });
  return dx;
}

}  // namespace schuss::net::winograd::by_points
