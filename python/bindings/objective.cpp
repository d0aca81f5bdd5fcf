// The user's own objective: a Python function from weights and rows to a loss and its gradient.
#include <algorithm>

#include "bindings.h"
#include "schuss/optim/gradient_check.h"
#include "schuss/train/trainer.h"

namespace schuss::python {
namespace {

// The GIL stays held, since nearly all of the time goes into the function, and the trainer calls
// it on this thread alone. Python gets copies, so nothing that it keeps or changes can do harm.
class PythonObjective final : public Objective {
 public:
  // The function gives a gradient of `size` values. `curvature` gives a square of that size.
  PythonObjective(nb::object function, nb::object curvature, std::size_t size)
      : function_(std::move(function)), curvature_(std::move(curvature)), size_(size) {
    layout_.add({"weights", {size}});
  }

  const Layout& layout() const override { return layout_; }

  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override {
    const nb::object result = call(function_, weights, batch);
    const auto gradient = values_of(result[1], size_);
    for (std::size_t i = 0; i < size_; ++i) target[i] += static_cast<float>(scale * gradient(i));
    return nb::cast<double>(result[0]);
  }

  Curvature curvature() const override {
    return curvature_.is_none() ? Curvature::kNone : Curvature::kFull;
  }

  void add_curvature(std::span<const float> weights, const Batch& batch,
                     std::span<double> target) override {
    const auto hessian = values_of(call(curvature_, weights, batch), size_ * size_);
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = i; j < size_; ++j)
        target[i * weights.size() + j] += hessian(i * size_ + j);
    }
  }

 private:
  nb::object call(const nb::object& function, std::span<const float> weights,
                  const Batch& batch) const {
    return function(to_numpy(weights.first(size_)), to_numpy(batch.rows));
  }

  static Vector<double> values_of(const nb::object& array, std::size_t size) {
    auto values = nb::cast<Vector<double>>(array);
    if (values.size() != size) throw Error("expected {} values, not {}", size, values.size());
    return values;
  }

  nb::object function_;
  nb::object curvature_;
  std::size_t size_;
  Layout layout_;
};

Buffer<float> padded(const Vector<float>& values, const Layout& layout) {
  Buffer<float> weights(layout.size());
  std::copy_n(values.data(), values.size(), weights.begin());
  return weights;
}

nb::dict minimize_function(const nb::object& function, const nb::object& curvature,
                           const Vector<float>& start, std::size_t rows, const nb::dict& given,
                           const nb::object& callback) {
  TrainerOptions options;
  set_options({describe_method(options), describe_stopping(options)}, given);
  PythonObjective objective(function, curvature, start.size());
  Buffer<float> weights = padded(start, objective.layout());
  Observers observers = {.on_progress = kUntilInterrupted};
  observers.converged = [&](const Progress& progress, std::span<const float> now) {
    return nb::cast<bool>(callback(progress.epochs_done, progress.samples_seen, progress.updates,
                                   progress.seconds, progress.loss,
                                   to_numpy(now.first(start.size()))));
  };
  const TrainerSummary summary =
      minimize(objective, weights, all_rows(rows), options, *BorrowedPool(1), observers);
  if (summary.stop_reason == StopReason::kDiverged) {
    throw Error("the run diverged at update {}: lower --lr or leave it out, and try check_gradient",
                summary.progress.updates);
  }
  nb::dict result;
  result["weights"] = to_numpy(std::move(weights), {start.size()});
  result["stop_reason"] = to_str(name_of(summary.stop_reason));
  result["lr"] = *summary.options.lr;
  return result;
}

nb::tuple check_function(const nb::object& function, const Vector<float>& weights, std::size_t rows,
                         std::size_t samples) {
  PythonObjective objective(function, nb::none(), weights.size());
  const GradientCheck check =
      check_gradient(objective, padded(weights, objective.layout()), {all_rows(rows)}, samples);
  return nb::make_tuple(check.error, check.worst);
}

void bind_objective(nb::module_& module) {
  module.def("minimize", minimize_function, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg());
  module.def("check_gradient", check_function);
}

const Feature kObjective(bind_objective);

}  // namespace
}  // namespace schuss::python
