#include "schuss/train/checkpoint.h"

#include <algorithm>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/array/format_version.h"
#include "schuss/io/file/atomic_file.h"

namespace schuss {
namespace {

constexpr const char* kCheckpointKey = "schuss.checkpoint";
constexpr std::uint64_t kCheckpointVersion = 2;

}  // namespace

void save_checkpoint(const std::string& path, const State& state, Metadata identity) {
  std::vector<StoredTensor> tensors;
  for (const auto& [name, bytes] : state.entries()) {
    tensors.push_back({name, "U8", {bytes.size()}, bytes});
  }
  std::vector<std::vector<std::byte>> encodings;
  for (const State::Encoded& part : state.encoded()) {
    const std::vector<std::byte>& bytes = encodings.emplace_back(part.save());
    tensors.push_back({part.name, "U8", {bytes.size()}, bytes});
  }
  identity[kCheckpointKey] = std::to_string(kCheckpointVersion);
  write_file(path, encode_safetensors(std::move(tensors), std::move(identity)));
}

Safetensors open_checkpoint(const std::string& path) {
  Safetensors file(path);
  const auto version = file.metadata().find(kCheckpointKey);
  if (version == file.metadata().end()) {
    throw Error("{} is not a checkpoint; to start from a model's weights, use --init", file.name());
  }
  if (!is_known_version(version->second, kCheckpointVersion)) {
    throw Error("{} is a checkpoint of format {}, which needs a newer schuss", file.name(),
                quote(version->second));
  }
  return file;
}

void restore_checkpoint(const Safetensors& checkpoint, const State& state) {
  for (const auto& [name, bytes] : state.entries()) {
    const std::span<const std::byte> stored = checkpoint.tensor(name).bytes;
    if (stored.size() != bytes.size()) {
      throw Error("{} is from another kind of run: its {} has {} bytes, not {}", checkpoint.name(),
                  quote(name), stored.size(), bytes.size());
    }
    std::copy(stored.begin(), stored.end(), bytes.begin());
  }
  for (const State::Encoded& part : state.encoded()) {
    const std::span<const std::byte> stored = checkpoint.tensor(part.name).bytes;
    try {
      part.load(stored);
    } catch (const Error& error) {
      throw Error("{} is damaged: {}", checkpoint.name(), error.what());
    }
  }
}

}  // namespace schuss
