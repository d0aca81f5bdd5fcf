#include "schuss/sklearn/learnt.h"

#include <algorithm>
#include <array>

#include "schuss/io/array/format_version.h"

namespace schuss::sklearn {
namespace {

constexpr std::uint64_t kPickleVersion = 2;
constexpr std::string_view kRunPrefix = "run.";
constexpr std::string_view kAssignedPrefix = "assigned.";

template <class Range>
StoredTensor as_tensor(std::string name, const Range& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {std::move(name), "U8", {bytes.size()}, bytes};
}

template <class T>
std::vector<T> values_in(const Safetensors& file, const std::string& name) {
  const std::span<const std::byte> bytes = file.tensor(name).bytes;
  std::vector<T> values(bytes.size() / sizeof(T));
  const auto target = std::as_writable_bytes(std::span(values));
  std::copy_n(bytes.begin(), target.size(), target.begin());
  return values;
}

template <class T>
T value_in(const Safetensors& file, const std::string& name) {
  return values_in<T>(file, name).at(0);
}

}  // namespace

std::string encode(const Learnt& learnt) {
  const std::string model = encode_model(learnt.predictor->trained());
  const auto& [preconditioner, moments, handover] = learnt.state;
  const std::array counts = {handover.samples_seen, handover.updates, handover.epochs_done};
  std::vector<StoredTensor> tensors = {as_tensor("model", model),
                                       as_tensor("centre", preconditioner.scaling().centre),
                                       as_tensor("scale", preconditioner.scaling().scale),
                                       as_tensor("history", learnt.history),
                                       as_tensor("last", std::span(&learnt.last, 1)),
                                       as_tensor("parts_from", std::span(&learnt.parts_from, 1)),
                                       as_tensor("counts", counts),
                                       as_tensor("notes", std::span(&learnt.notes, 1)),
                                       as_tensor("totals", std::span(&moments.totals, 1)),
                                       as_tensor("present", moments.present),
                                       as_tensor("values", moments.values),
                                       as_tensor("squares", moments.squares)};
  for (const auto& [name, bytes] : handover.state) {
    tensors.push_back(as_tensor(std::string(kRunPrefix) + name, bytes));
  }
  for (const auto& [name, values] : learnt.assigned) {
    tensors.push_back(as_tensor(std::string(kAssignedPrefix) + name, values));
  }
  return encode_safetensors(std::move(tensors), {{"version", std::to_string(kPickleVersion)}});
}

Learnt decode(std::string_view bytes) {
  const Safetensors file("the pickled estimator", bytes);
  const auto version = file.metadata().find("version");
  const bool has_version = version != file.metadata().end();
  if (has_version && !is_known_version(version->second, kPickleVersion))
    throw Error("{} needs a newer schuss", file.name());
  Learnt learnt = {.history = values_in<Epoch>(file, "history"),
                   .last = value_in<Epoch>(file, "last"),
                   .parts_from = value_in<std::uint64_t>(file, "parts_from")};
  auto& [preconditioner, moments, handover] = learnt.state;
  preconditioner =
      Preconditioner({values_in<float>(file, "centre"), values_in<float>(file, "scale")});
  for (const StoredTensor& tensor : file.tensors()) {
    if (!tensor.name.starts_with(kRunPrefix)) continue;
    handover.state[tensor.name.substr(kRunPrefix.size())].assign(tensor.bytes.begin(),
                                                                 tensor.bytes.end());
  }
  const std::span<const std::byte> model = file.tensor("model").bytes;
  TrainedModel trained = decode_model(
      {file.name(), std::string_view(reinterpret_cast<const char*>(model.data()), model.size())});
  if (has_version) {
    const auto counts = values_in<std::uint64_t>(file, "counts");
    handover = {counts.at(0), counts.at(1), counts.at(2), std::move(handover.state)};
    learnt.notes = value_in<OnlineNotes>(file, "notes");
    moments = {value_in<FeatureMoments::Totals>(file, "totals"), values_in<double>(file, "present"),
               values_in<double>(file, "values"), values_in<double>(file, "squares")};
  } else {  // The first version kept the model in the preconditioner's units.
    preconditioner.to_original(trained.model->layout(), trained.weights);
    handover.samples_seen = learnt.last.samples_seen;
    if (handover.state.erase("updates") > 0)
      handover.updates = value_in<std::uint64_t>(file, "run.updates");
  }
  for (const Tensor& tensor : trained.model->layout().tensors()) {
    const std::string name = std::string(kAssignedPrefix) + tensor.name;
    if (std::ranges::count(file.tensors(), name, &StoredTensor::name) == 0) continue;
    learnt.assigned[tensor.name] = values_in<double>(file, name);
  }
  if (!learnt.assigned.empty()) {
    learnt.assigned =
        with_replaced(tensors_of(trained.preprocessor, trained.model->layout(), trained.weights),
                      learnt.assigned);
  }
  learnt.predictor = std::make_shared<const Predictor>(std::move(trained));
  return learnt;
}

}  // namespace schuss::sklearn
