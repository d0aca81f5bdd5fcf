// Memory for numbers: Buffer owns and writes it, Array shares and reads it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace schuss {

/// Bytes in a cache line, and in the widest vector.
inline constexpr std::size_t kAlignment = 64;
inline constexpr std::size_t kAlignedFloats = kAlignment / sizeof(float);

constexpr std::size_t divide_up(std::size_t n, std::size_t d) { return (n + d - 1) / d; }
constexpr std::size_t round_up(std::size_t n, std::size_t d) { return divide_up(n, d) * d; }

namespace detail {
/// Zeroed and aligned, with kAlignment spare bytes at the end. Throws Error when memory runs out.
void* allocate(std::size_t count, std::size_t element_size);
void release(void* memory, std::size_t bytes) noexcept;
}  // namespace detail

/// A fixed number of zero-initialised values that start on a cache line. A vector load that starts
/// inside the buffer may run past its end. A large buffer takes memory only as it is touched, in
/// huge pages, so it is cheap to allocate for the worst case and `truncate` afterwards.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(static_cast<T*>(detail::allocate(size, sizeof(T))), Release{size * sizeof(T)}),
        size_(size) {}
  explicit Buffer(std::span<const T> values) : Buffer(values.size()) {
    std::copy(values.begin(), values.end(), begin());
  }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

  void truncate(std::size_t size) { size_ = std::min(size, size_); }

 private:
  struct Release {
    std::size_t bytes;
    void operator()(T* memory) const { detail::release(memory, bytes); }
  };
  std::unique_ptr<T, Release> data_{nullptr, Release{0}};
  std::size_t size_ = 0;
};

/// Read-only values with shared ownership, so copying a data set costs nothing. The memory may be
/// the caller's own, so nothing may read past its end.
template <class T>
class Array {
 public:
  Array() = default;
  Array(std::span<const T> values, std::shared_ptr<const void> owner)
      : values_(values), owner_(std::move(owner)) {}
  Array(Buffer<T>&& buffer) {  // Implicit: a finished buffer is an array.
    auto owner = std::make_shared<const Buffer<T>>(std::move(buffer));
    values_ = *owner;
    owner_ = std::move(owner);
  }

  const T* data() const { return values_.data(); }
  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  const T& operator[](std::size_t i) const { return values_[i]; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }

 private:
  std::span<const T> values_;
  std::shared_ptr<const void> owner_;
};

}  // namespace schuss
