#include "schuss/io/array/safetensors.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include <functional>
#include "schuss/base/error.h"
#include "schuss/base/fingerprint.h"
#include "schuss/base/json.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/io/array/number_type.h"
#include "schuss/io/file/input.h"
#include "schuss/io/file/zip.h"

namespace schuss {
namespace {

constexpr const char* kChecksumKey = "schuss.checksum";

NumberType tensor_type(const std::string& name) {
  static const std::map<std::string, NumberType> types = {
      {"F16", {NumberType::kFloat, 2}},    {"BF16", {NumberType::kBrainFloat, 2}},
      {"F32", {NumberType::kFloat, 4}},    {"F64", {NumberType::kFloat, 8}},
      {"I8", {NumberType::kSigned, 1}},    {"I16", {NumberType::kSigned, 2}},
      {"I32", {NumberType::kSigned, 4}},   {"I64", {NumberType::kSigned, 8}},
      {"U8", {NumberType::kUnsigned, 1}},  {"U16", {NumberType::kUnsigned, 2}},
      {"U32", {NumberType::kUnsigned, 4}}, {"U64", {NumberType::kUnsigned, 8}},
      {"BOOL", {NumberType::kUnsigned, 1}}};
  const auto found = types.find(name);
  if (found == types.end()) {
    throw Error("the tensor type {} is not supported; convert it to F32", quote(name));
  }
  return found->second;
}

void sort_by_name(std::vector<StoredTensor>& tensors) {
  std::sort(tensors.begin(), tensors.end(),
            [](const StoredTensor& a, const StoredTensor& b) { return a.name < b.name; });
}

// Does not depend on where tensors lie, so it survives another program's rewriting of the file.
std::string checksum_of(const std::vector<StoredTensor>& by_name, const Metadata& metadata) {
  Fingerprint sum;
  for (const auto& [key, value] : metadata) {
    if (key.starts_with("schuss.") && key != kChecksumKey)
      sum.add(fmt::format("{}={}", key, value));
  }
  for (const StoredTensor& tensor : by_name) {
    sum.add(tensor.name);
    sum.add(tensor.bytes);
  }
  return sum.hex();
}

std::size_t byte_count(const StoredTensor& tensor) {
  std::size_t bytes = tensor_type(tensor.type).bytes;
  for (const std::size_t length : tensor.shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes)) {
      throw Error("the shape of tensor {} is impossibly large", quote(tensor.name));
    }
  }
  return bytes;
}

std::vector<std::size_t> whole_numbers(const Json& entry, const char* key) {
  const Json& list = entry.at(key);
  if (!list.is_array() ||
      !std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_number_unsigned))) {
    throw Error("a tensor's {} is not a list of whole numbers", key);
  }
  return list.get<std::vector<std::size_t>>();
}

// Why a file with these first eight bytes is no safetensors file.
std::string_view why_foreign(std::string_view start) {
  if (is_zip(start)) return "it is an archive, as from torch.save; use safetensors.torch.save_file";
  if (start.starts_with("\x80\x02"))
    return "it is a pickle, as from torch.save; use safetensors.torch.save_file";
  if (start == "version ") return "it is a Git LFS pointer; git lfs pull fetches the file itself";
  // The fields of the format's version and the producer's name.
  if (start[0] == '\x08' && start[2] == '\x12')
    return "it is an ONNX file, for ONNX Runtime; give the model that it was exported from";
  if (start.starts_with('<')) return "it is a web page; download the file that the page links to";
  return "it does not start as a safetensors file does (a command that applies a model takes the "
         "model first, and then the data)";
}

}  // namespace

std::string encode_safetensors(std::vector<StoredTensor> tensors, Metadata metadata) {
  sort_by_name(tensors);
  metadata[kChecksumKey] = checksum_of(tensors, metadata);
  // Wider types go first, which keeps every tensor aligned for readers that map the file.
  std::stable_sort(tensors.begin(), tensors.end(), [](const auto& a, const auto& b) {
    return tensor_type(a.type).bytes > tensor_type(b.type).bytes;
  });

  Json header = {{"__metadata__", metadata}};
  std::size_t offset = 0;
  for (const StoredTensor& tensor : tensors) {
    header[tensor.name] = {{"dtype", tensor.type},
                           {"shape", tensor.shape},
                           {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string text = to_text(header);
  text.resize(round_up(text.size(), 8), ' ');
  if (text.size() > limits::kHeaderBytes) {
    throw Error("the model's description exceeds the file format's limit of {} bytes",
                with_commas(limits::kHeaderBytes));
  }

  const std::uint64_t length = text.size();
  std::string file;
  file.reserve(sizeof length + length + offset);
  file.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
  for (const StoredTensor& tensor : tensors) {
    file.append(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
  }
  return file;
}

Safetensors::Safetensors(const std::string& path) {
  Input input(path);
  name_ = input.name();
  load([&](std::span<std::byte> out) { return input.read(out); },
       input.size_bound().value_or(std::numeric_limits<std::size_t>::max()));
}

Safetensors::Safetensors(std::string name, std::string_view bytes) : name_(std::move(name)) {
  const auto read = [&](std::span<std::byte> out) {
    const std::size_t count = bytes.copy(reinterpret_cast<char*>(out.data()), out.size());
    bytes.remove_prefix(count);
    return count;
  };
  load(read, bytes.size());
}

template <class Read>
void Safetensors::load(const Read& read, std::size_t size_bound) try {
  const auto read_all = [&](auto&& out) {
    const auto bytes = std::as_writable_bytes(std::span(out));
    if (read(bytes) < bytes.size()) throw Error("it is truncated");
  };
  std::uint64_t length[1] = {};
  read_all(length);
  if (const std::string_view start(reinterpret_cast<const char*>(length), sizeof length);
      is_zip(start) || length[0] > limits::kHeaderBytes) {
    throw Error("{}", why_foreign(start));
  }
  if (length[0] > size_bound) throw Error("it is truncated");
  std::string header(length[0], ' ');
  read_all(header);

  std::size_t data_bytes = 0;
  const std::vector<std::size_t> starts = parse_header(header, data_bytes);
  if (data_bytes > size_bound) throw Error("it is truncated");
  data_ = Buffer<std::byte>(data_bytes);
  read_all(data_);
  if (std::byte extra{}; read(std::span(&extra, 1)) > 0) throw Error("bytes follow its tensors");
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    tensors_[i].bytes = std::span(data_).subspan(starts[i], byte_count(tensors_[i]));
  }

  sort_by_name(tensors_);
  const auto stored = metadata_.find(kChecksumKey);
  if (stored != metadata_.end() && stored->second != checksum_of(tensors_, metadata_)) {
    throw Error(
        "its contents do not match its checksum; if you changed them, take {} out of its metadata",
        kChecksumKey);
  }
} catch (const Error& error) {
  throw Error("{} is damaged, or is not a model file: {}", name_, error.what());
} catch (const Json::exception&) {
  throw Error("{} is damaged, or is not a model file: its header lacks the format's fields", name_);
}

// Returns where each tensor starts. The format demands that they fill the data without gaps.
std::vector<std::size_t> Safetensors::parse_header(std::string_view header,
                                                   std::size_t& data_bytes) {
  const Json entries = parse_json(header);
  if (!entries.is_object()) throw Error("its header is not a JSON object");
  std::vector<std::size_t> starts;
  std::vector<std::pair<std::size_t, std::size_t>> extents;
  for (const auto& [name, entry] : entries.items()) {
    if (name == "__metadata__") {
      if (!entry.is_null()) metadata_ = entry.get<Metadata>();
      continue;
    }
    tensors_.push_back({name, entry.at("dtype").get<std::string>(), whole_numbers(entry, "shape")});
    const std::vector<std::size_t> offsets = whole_numbers(entry, "data_offsets");
    if (offsets.size() != 2) throw Error("tensor {} needs two data_offsets", quote(name));
    const auto [start, end] = std::pair(offsets[0], offsets[1]);
    if (end < start || end - start != byte_count(tensors_.back())) {
      throw Error("the size of tensor {} does not fit its shape", quote(name));
    }
    starts.push_back(start);
    extents.emplace_back(start, end);
  }
  std::sort(extents.begin(), extents.end());
  for (const auto& [start, end] : extents) {
    if (start != data_bytes) throw Error("its tensors overlap or leave a gap");
    data_bytes = end;
  }
  return starts;
}

const StoredTensor& Safetensors::tensor(const std::string& name) const {
  const auto found = std::partition_point(tensors_.begin(), tensors_.end(),
                                          [&](const StoredTensor& t) { return t.name < name; });
  if (found == tensors_.end() || found->name != name) {
    throw Error("{} has no tensor named {}", name_, quote(name));
  }
  return *found;
}

Buffer<float> floats_of(const StoredTensor& tensor) {
  const NumberType type = tensor_type(tensor.type);
  Buffer<float> values(tensor.bytes.size() / type.bytes);
  convert_numbers<float>(type, tensor.bytes.data(), values);
  return values;
}

}  // namespace schuss
