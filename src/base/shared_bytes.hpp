#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace convoy::detail {

/// Bytes that never change, and that copies share. They may be part of a mapped file, so that a
/// model's weights pass through memory one by one. A file can change, so those are not kept.
class SharedBytes {
 public:
  SharedBytes() = default;
  SharedBytes(std::string bytes);
  /// Bytes in the caller's memory are not copied either.
  static SharedBytes map(const Readable& source);

  [[nodiscard]] std::string_view view() const { return view_; }
  [[nodiscard]] const char* data() const { return view_.data(); }
  [[nodiscard]] size_t size() const { return view_.size(); }
  /// `inside` lies within these.
  [[nodiscard]] SharedBytes part(std::string_view inside) const;

  /// Says that they have been read. A file's pages then leave memory, until they are read again.
  void page_out() const;

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_, mapping_;
};

}  // namespace convoy::detail
