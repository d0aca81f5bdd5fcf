#include "schuss/onnx/graph.h"

#include <limits>
#include <protozero/pbf_writer.hpp>
#include <type_traits>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"

namespace schuss::onnx {
namespace {

using protozero::pbf_writer;

// The fields of each message that are used.
struct ModelField {
  enum {
    kIrVersion = 1,
    kProducer = 2,
    kProducerVersion = 3,
    kGraph = 7,
    kOpset = 8,
    kMetadata = 14
  };
};
struct GraphField {
  enum { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
};
struct NodeField {
  enum { kInput = 1, kOutput = 2, kName = 3, kOperator = 4, kAttribute = 5, kDomain = 7 };
};
struct AttributeField {
  enum {
    kName = 1,
    kFloat = 2,
    kInteger = 3,
    kString = 4,
    kIntegers = 8,
    kStrings = 9,
    kType = 20
  };
};
struct TensorField {
  enum { kShape = 1, kType = 2, kStrings = 6, kName = 8, kBytes = 9 };
};
// Small messages have two fields: a name and a type, a key and a value, a domain and a version.
constexpr int kFirst = 1;
constexpr int kSecond = 2;

constexpr const char* kLearningDomain = "ai.onnx.ml";

void describe_value(pbf_writer value, const Name& name, Type type,
                    std::span<const std::size_t> row_shape) {
  value.add_string(kFirst, name);
  pbf_writer any_type(value, kSecond);
  pbf_writer tensor_type(any_type, kFirst);
  tensor_type.add_int32(kFirst, static_cast<int>(type));
  pbf_writer shape(tensor_type, kSecond);
  pbf_writer(shape, kFirst).add_string(kSecond, "N");
  for (const std::size_t length : row_shape) {
    pbf_writer dimension(shape, kFirst);
    length > 0 ? dimension.add_uint64(kFirst, length) : dimension.add_string(kSecond, "T_" + name);
  }
}

void write_attribute(pbf_writer out, const std::string& name,
                     const Attributes::mapped_type& value) {
  constexpr int kTypeCodes[] = {2, 1, 3, 7, 8};  // In the order of the variant.
  out.add_string(AttributeField::kName, name);
  out.add_int32(AttributeField::kType, kTypeCodes[value.index()]);
  if (const auto* one = std::get_if<std::int64_t>(&value))
    out.add_int64(AttributeField::kInteger, *one);
  if (const auto* one = std::get_if<float>(&value)) out.add_float(AttributeField::kFloat, *one);
  if (const auto* one = std::get_if<std::string>(&value))
    out.add_string(AttributeField::kString, *one);
  if (const auto* many = std::get_if<Integers>(&value)) {
    for (const std::int64_t one : *many) out.add_int64(AttributeField::kIntegers, one);
  }
  if (const auto* many = std::get_if<std::vector<std::string>>(&value)) {
    for (const std::string& one : *many) out.add_string(AttributeField::kStrings, one);
  }
}

void check_message_size(std::size_t bytes) {
  if (bytes > limits::kOnnxBytes) {
    throw Error("the model is past the limit of 2 GiB for an ONNX file");
  }
}

}  // namespace

Name Graph::unused_name(std::string wanted) {
  while (wanted.empty() || !names_.insert(wanted).second) wanted += '_';
  return wanted;
}

Name Graph::input(const std::string& name, Type type, std::span<const std::size_t> row_shape) {
  Name unique = unused_name(name);
  pbf_writer graph(fields_);
  describe_value({graph, GraphField::kInput}, unique, type, row_shape);
  return unique;
}

template <class T>
Name Graph::constant(std::span<const T> values, std::span<const std::size_t> shape,
                     const std::string& name) {
  constexpr Type kType = std::is_integral_v<T> ? Type::kInteger
                         : sizeof(T) == 4      ? Type::kFloat
                                               : Type::kDouble;
  check_message_size(fields_.size() + values.size_bytes());
  Name unique = unused_name(name.empty() ? fmt::format("/constant_{}", names_.size()) : name);
  pbf_writer graph(fields_);
  pbf_writer tensor(graph, GraphField::kInitializer);
  for (const std::size_t length : shape) tensor.add_uint64(TensorField::kShape, length);
  tensor.add_int32(TensorField::kType, static_cast<int>(kType));
  tensor.add_string(TensorField::kName, unique);
  tensor.add_bytes(TensorField::kBytes, reinterpret_cast<const char*>(values.data()),
                   values.size_bytes());
  return unique;
}

template Name Graph::constant(std::span<const float>, std::span<const std::size_t>, const Name&);
template Name Graph::constant(std::span<const double>, std::span<const std::size_t>, const Name&);
template Name Graph::constant(std::span<const std::int64_t>, std::span<const std::size_t>,
                              const Name&);

Name Graph::texts(std::span<const std::string> values) {
  Name unique = unused_name(fmt::format("/constant_{}", names_.size()));
  pbf_writer graph(fields_);
  pbf_writer tensor(graph, GraphField::kInitializer);
  tensor.add_uint64(TensorField::kShape, values.size());
  tensor.add_int32(TensorField::kType, static_cast<int>(Type::kString));
  tensor.add_string(TensorField::kName, unique);
  for (const std::string& value : values) tensor.add_string(TensorField::kStrings, value);
  return unique;
}

Name Graph::operator()(const std::string& op, const std::vector<Name>& inputs,
                       const Attributes& attributes) {
  return add_node(op, inputs, attributes, fmt::format("/{}_{}", op, names_.size()));
}

Name Graph::add_node(const std::string& op, const std::vector<Name>& inputs,
                     const Attributes& attributes, const std::string& output) {
  Name unique = unused_name(output);
  pbf_writer graph(fields_);
  pbf_writer node(graph, GraphField::kNode);
  for (const Name& name : inputs) node.add_string(NodeField::kInput, name);
  node.add_string(NodeField::kOutput, unique);
  if (op == "StringSplit") {
    node.add_string(NodeField::kOutput, unused_name(unique + "_counts"));
    has_string_split_ = true;
  }
  node.add_string(NodeField::kName, unique);
  node.add_string(NodeField::kOperator, op);
  for (const auto& [name, value] : attributes)
    write_attribute({node, NodeField::kAttribute}, name, value);
  if (op == "LabelEncoder") {
    node.add_string(NodeField::kDomain, kLearningDomain);
    has_label_encoder_ = true;
  }
  return unique;
}

void Graph::output(const Name& result, const std::string& name, Type type,
                   std::span<const std::size_t> row_shape) {
  const Name unique = add_node("Identity", {result}, {}, name);
  pbf_writer graph(fields_);
  describe_value({graph, GraphField::kOutput}, unique, type, row_shape);
}

std::string Graph::finish(std::map<std::string, std::string> metadata) && {
  metadata.merge(notes_);
  pbf_writer(fields_).add_string(GraphField::kName, "schuss");

  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(ModelField::kIrVersion, has_string_split_ ? 9 : 8);
  model.add_string(ModelField::kProducer, "schuss");
  model.add_string(ModelField::kProducerVersion, SCHUSS_VERSION);
  model.add_message(ModelField::kGraph, fields_);
  const auto use_set = [&](const char* domain, int version) {
    pbf_writer opset(model, ModelField::kOpset);
    opset.add_string(kFirst, domain);
    opset.add_int64(kSecond, version);
  };
  use_set("", has_string_split_ ? 20 : 17);
  if (has_label_encoder_) use_set(kLearningDomain, 2);
  for (const auto& [key, value] : metadata) {
    pbf_writer entry(model, ModelField::kMetadata);
    entry.add_string(kFirst, key);
    entry.add_string(kSecond, value);
  }
  check_message_size(bytes.size());
  return bytes;
}

}  // namespace schuss::onnx
