// The state behind each of the estimators.
#include "schuss/sklearn/estimator.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/shared_ptr.h>

#include <mutex>

#include "bindings.h"

namespace schuss::python {
namespace {

using sklearn::Epoch;
using sklearn::Estimator;
using GivenTensors = std::map<std::string, Vector<double>>;

sklearn::Options estimator_options(const nb::dict& given) {
  sklearn::Options options;
  set_options(describe(options), given);
  return options;
}

sklearn::Tensors copies_of(const GivenTensors& given) {
  sklearn::Tensors tensors;
  for (const auto& [name, values] : given)
    tensors[name].assign(values.data(), values.data() + values.size());
  return tensors;
}

nb::tuple figures_in(const Epoch& epoch) {
  return nb::make_tuple(epoch.samples_seen, epoch.updates, epoch.seconds, epoch.loss,
                        epoch.validation_score);
}

// Python threads may share an estimator, such as one that predicts while another trains.
class SharedEstimator {
 public:
  SharedEstimator(const nb::dict& options, std::vector<std::string> classes)
      : options_(option_values(options)),
        estimator_(estimator_options(options), std::move(classes)) {}

  explicit SharedEstimator(const nb::bytes& encoded)
      : estimator_(sklearn::decode({encoded.c_str(), encoded.size()})) {}

  nb::tuple encode() {
    const auto lock = take_turn();
    const std::string bytes = sklearn::encode(estimator_.learnt());
    return nb::make_tuple(nb::bytes(bytes.data(), bytes.size()));
  }

  // Returns whether it ran out of epochs.
  bool fit(const Dataset& data, SharedEstimator* warm, const GivenTensors& start,
           const nb::object& callback, int threads) {
    sklearn::Hooks hooks = {.poll = kUntilInterrupted, .on_notices = warn};
    if (!callback.is_none()) {
      hooks.on_epoch = [&](std::size_t number, const Epoch& epoch, TrainedModel model) {
        const nb::gil_scoped_acquire gil;
        return nb::cast<bool>(
            callback(number, figures_in(epoch), std::make_shared<Predictor>(std::move(model))));
      };
    }
    std::optional<sklearn::Learnt> earlier;
    if (warm != nullptr) {
      const auto lock = warm->take_turn();
      earlier = warm->estimator_.learnt();
    }
    const auto lock = take_turn();
    return without_gil(threads, [&](ThreadPool& pool) {
      return estimator_.fit(data, earlier ? &*earlier : nullptr, copies_of(start), pool, hooks);
    });
  }

  void partial_fit(const Dataset& data, const GivenTensors& start, int threads) {
    const auto work = [&](ThreadPool& pool) {
      estimator_.partial_fit(data, copies_of(start), pool,
                             {.poll = kUntilInterrupted, .on_notices = warn});
    };
    const auto lock = take_turn();
    const std::size_t weights = estimator_.weight_count();
    if (weights > 0 && data.rows() * weights < kLittleWork) return work(*BorrowedPool(1));
    without_gil(threads, work);
  }

  void set_options(const nb::dict& given) {
    const auto lock = take_turn();
    auto values = option_values(given);
    if (values == options_) return;
    estimator_.set_options(estimator_options(given));
    options_ = std::move(values);
  }

  void set_classes(std::vector<std::string> classes) {
    const auto lock = take_turn();
    estimator_.set_classes(std::move(classes));
  }

  void set_tensors(const GivenTensors& given) {
    const auto lock = take_turn();
    estimator_.set_tensors(copies_of(given));
  }

  std::shared_ptr<const Predictor> predictor() {
    const auto lock = take_turn();
    return estimator_.predictor();
  }

  nb::dict tensors() {
    const auto lock = take_turn();
    const sklearn::Tensors values = estimator_.tensors();
    const Layout& layout = estimator_.predictor()->trained().model->layout();
    nb::dict arrays;
    for (const Tensor& tensor : layout.tensors()) {
      arrays[tensor.name.c_str()] = to_numpy(Buffer<double>(values.at(tensor.name)), tensor.shape);
    }
    return arrays;
  }

  nb::list history() {
    const auto lock = take_turn();
    nb::list epochs;
    for (const Epoch& epoch : estimator_.history()) epochs.append(figures_in(epoch));
    return epochs;
  }

  // Epochs, examples and updates.
  nb::tuple counts() {
    const auto lock = take_turn();
    const Epoch& last = estimator_.last();
    return nb::make_tuple(estimator_.history().size(), last.samples_seen, last.updates);
  }

 private:
  // The holder may be waiting for the GIL.
  std::unique_lock<std::mutex> take_turn() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const ReleasedGil released;
      lock.lock();
    }
    return lock;
  }

  std::mutex mutex_;
  std::map<std::string, std::string> options_;
  Estimator estimator_;
};

void bind_estimator(nb::module_& module) {
  nb::class_<SharedEstimator>(module, "Estimator")
      .def(nb::init<const nb::dict&, std::vector<std::string>>())
      .def("__getstate__", &SharedEstimator::encode)
      .def("__setstate__",
           [](SharedEstimator* self, const nb::tuple& state) {  // The bytes are its last item.
             new (self) SharedEstimator(nb::cast<nb::bytes>(state[state.size() - 1]));
           })
      .def("fit", &SharedEstimator::fit, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("partial_fit", &SharedEstimator::partial_fit)
      .def("set_options", &SharedEstimator::set_options)
      .def("set_classes", &SharedEstimator::set_classes)
      .def("set_tensors", &SharedEstimator::set_tensors)
      .def("predictor", &SharedEstimator::predictor)
      .def("tensors", &SharedEstimator::tensors)
      .def("history", &SharedEstimator::history)
      .def("counts", &SharedEstimator::counts);
}

const Feature kEstimator(bind_estimator);

}  // namespace
}  // namespace schuss::python
