// The safetensors format: 8 bytes of header length, a JSON header, and the tensors' bytes.
// https://github.com/huggingface/safetensors#format
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

struct StoredTensor {
  std::string name;
  std::string type;  ///< As the format names it: F32, U8, ...
  std::vector<std::size_t> shape;
  std::span<const std::byte> bytes;
};

/// The values of a tensor of any type.
Buffer<float> floats_of(const StoredTensor& tensor);

using Metadata = std::map<std::string, std::string>;

/// The file's bytes. The metadata gains a checksum of the tensors and of its own "schuss." keys.
std::string encode_safetensors(std::vector<StoredTensor> tensors, Metadata metadata);

class Safetensors {
 public:
  /// Throws Error if the file breaks the format, or has a checksum of ours that does not match.
  explicit Safetensors(const std::string& path);
  /// The same for bytes in memory, which messages call `name`.
  Safetensors(std::string name, std::string_view bytes);

  const std::string& name() const { return name_; }
  const Metadata& metadata() const { return metadata_; }
  const std::vector<StoredTensor>& tensors() const { return tensors_; }
  /// Throws Error if there is none of that name.
  const StoredTensor& tensor(const std::string& name) const;

 private:
  template <class Read>
  void load(const Read& read, std::size_t size_bound);
  std::vector<std::size_t> parse_header(std::string_view header, std::size_t& data_bytes);

  std::string name_;
  Metadata metadata_;
  std::vector<StoredTensor> tensors_;
  Buffer<std::byte> data_;
};

}  // namespace schuss
