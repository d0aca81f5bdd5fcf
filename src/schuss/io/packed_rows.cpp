// The head has its own length, then every number, string and array length. The arrays follow, each
// on a multiple of 8 bytes.
#include "schuss/io/packed_rows.h"

#include <array>
#include <cstring>

#include "schuss/data/dataset_parts.h"

namespace schuss {
namespace {

constexpr std::size_t kPackedWord = 8;

struct RowPacker {
  std::string& head;
  std::vector<std::span<const std::byte>>& parts;

  template <class T>
  void operator()(const T& plain) {
    static_assert(std::is_trivially_copyable_v<T>);
    head.append(reinterpret_cast<const char*>(&plain), sizeof plain);
  }
  void operator()(const std::string& text) {
    (*this)(text.size());
    head += text;
  }
  template <class T>
  void operator()(const Array<T>& values) {
    static constexpr std::array<std::byte, kPackedWord> kPadding{};
    (*this)(values.size());
    const auto bytes = std::as_bytes(std::span(values));
    if (!bytes.empty()) parts.push_back(bytes);
    if (const std::size_t gap = -bytes.size() % kPackedWord)
      parts.emplace_back(kPadding.data(), gap);
  }

  template <class... Forms>
  void shape(const std::variant<Forms...>& form) {
    (*this)(form.index());
  }
  template <class T>
  void shape(const std::optional<T>& part) {
    (*this)(part.has_value());
  }
  template <class T>
  void shape(const std::vector<T>& list) {
    (*this)(list.size());
  }
};

class RowUnpacker {
 public:
  explicit RowUnpacker(const Array<std::byte>& bytes)
      : owner_(std::make_shared<Array<std::byte>>(bytes)),
        head_(bytes.data()),
        arrays_(bytes.data() + next<std::size_t>()) {}

  template <class T>
  void operator()(T& plain) {
    plain = next<T>();
  }
  void operator()(std::string& text) {
    const auto size = next<std::size_t>();
    text.assign(reinterpret_cast<const char*>(std::exchange(head_, head_ + size)), size);
  }
  template <class T>
  void operator()(Array<T>& values) {
    const auto size = next<std::size_t>();
    values = {{reinterpret_cast<const T*>(arrays_), size}, owner_};
    arrays_ += round_up(size * sizeof(T), kPackedWord);
  }

  template <class... Forms>
  void shape(std::variant<Forms...>& form) {
    auto index = next<std::size_t>();
    ((index-- == 0 ? void(form = Forms()) : void()), ...);
  }
  template <class T>
  void shape(std::optional<T>& part) {
    if (next<bool>()) part = T();
  }
  template <class T>
  void shape(std::vector<T>& list) {
    list.resize(next<std::size_t>());
  }

 private:
  template <class T>
  T next() {
    T plain;
    std::memcpy(&plain, std::exchange(head_, head_ + sizeof plain), sizeof plain);
    return plain;
  }

  std::shared_ptr<const void> owner_;
  const std::byte* head_;
  const std::byte* arrays_;
};

}  // namespace

PackedRows::PackedRows(Dataset data)
    : data_(std::move(data)), head_(sizeof size_, '\0'), parts_(1) {
  RowPacker packer = {head_, parts_};
  DatasetParts{packer}(data_);
  const std::size_t length = round_up(head_.size(), kPackedWord);
  head_.resize(length);
  std::memcpy(head_.data(), &length, sizeof length);
  parts_.front() = std::as_bytes(std::span(head_));
  for (const auto part : parts_) size_ += part.size();
}

Buffer<std::byte> PackedRows::joined() const {
  Buffer<std::byte> bytes(size_);
  std::byte* out = bytes.data();
  for (const auto part : parts_) out = std::copy(part.begin(), part.end(), out);
  return bytes;
}

Dataset unpack_rows(const Array<std::byte>& bytes) {
  Dataset data;
  RowUnpacker unpacker(bytes);
  DatasetParts{unpacker}(data);
  return data;
}

}  // namespace schuss
