// Builds an ONNX model: a Protocol Buffers message, by the field numbers of onnx.proto.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace schuss::onnx {

/// ONNX's own codes.
enum class Type { kFloat = 1, kInteger = 7, kString = 8, kBoolean = 9, kDouble = 11 };

/// The name of a tensor in the graph.
using Name = std::string;
using Integers = std::vector<std::int64_t>;
using Attributes =
    std::map<std::string,
             std::variant<std::int64_t, float, std::string, Integers, std::vector<std::string>>>;

class Graph {
 public:
  /// For any number of rows of this shape, in which a 0 is any length. A name that is taken gets an
  /// underscore after it.
  Name input(const std::string& name, Type type, std::span<const std::size_t> row_shape);

  /// T is float, double or std::int64_t.
  template <class T>
  Name constant(std::span<const T> values, std::span<const std::size_t> shape,
                const std::string& name = "");
  template <class T>
  Name list(const std::vector<T>& values) {
    return constant<T>(values, std::vector{values.size()});
  }
  template <class T>
  Name scalar(T value) {
    return constant<T>({&value, 1}, {});
  }

  /// A constant list of strings.
  Name texts(std::span<const std::string> values);

  /// Adds an operator, and returns its first output. The file declares operator set 17, or 20 if it
  /// has StringSplit, so any other operator must mean the same in both, or be LabelEncoder.
  Name operator()(const std::string& op, const std::vector<Name>& inputs,
                  const Attributes& attributes = {});
  Name cast(const Name& x, Type to) { return (*this)("Cast", {x}, {{"to", std::int64_t(to)}}); }
  /// For each row of a matrix, as a column.
  Name sum_of_squares(const Name& x) {
    return (*this)("ReduceSum", {(*this)("Mul", {x, x}), list(Integers{1})});
  }

  /// Outputs keep the order in which they are added. A name that is taken gets an underscore.
  void output(const Name& result, const std::string& name, Type type,
              std::span<const std::size_t> row_shape);

  /// Adds an entry to the file's metadata.
  void note(const std::string& key, std::string value) { notes_[key] = std::move(value); }

  /// The bytes of the model.
  std::string finish(std::map<std::string, std::string> metadata) &&;

 private:
  Name unused_name(std::string wanted);
  Name add_node(const std::string& op, const std::vector<Name>& inputs,
                const Attributes& attributes, const std::string& output);

  std::string fields_;  ///< Of the GraphProto.
  std::set<Name> names_;
  std::map<std::string, std::string> notes_;
  bool has_label_encoder_ = false;
  bool has_string_split_ = false;
};

}  // namespace schuss::onnx
