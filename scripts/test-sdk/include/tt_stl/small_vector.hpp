#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>

namespace ttsl {

// Laid out as the library's is. The worker makes only short ones, of plain numbers.
template <typename T, size_t kInline = 8>
class SmallVector {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() = default;
  template <typename Iterator>
  SmallVector(Iterator first, Iterator last) {
    std::for_each(first, last, [this](const T& item) { push_back(item); });
  }
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
  SmallVector(const SmallVector& other) : SmallVector(other.begin(), other.end()) {}
  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    size_ = 0;
    for (const T& item : other) push_back(item);
    return *this;
  }
  ~SmallVector() {
    if (items_ != inline_) std::free(items_);
  }

  void push_back(const T& item) {
    if (size_ == capacity_) std::abort();
    items_[size_++] = item;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() const { return items_; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }
  T& operator[](size_t index) const { return items_[index]; }

 private:
  T* items_ = inline_;
  uint32_t size_ = 0;
  uint32_t capacity_ = kInline;
  T inline_[kInline];
};

}  // namespace ttsl
