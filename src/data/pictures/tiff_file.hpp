#pragma once

#include <tiffio.h>
#include <memory>
#include "base/files.hpp"
#include "data/pictures/callback_failure.hpp"

namespace convoy::detail {

/// A libtiff handle on bytes in memory or on a pending file. It has error handlers of its own, so
/// it prints nothing and shares nothing with other threads.
class TiffFile {
 public:
  explicit TiffFile(std::string_view input);
  /// BigTIFF has the offsets for more than 4 GiB, but fewer programs read it.
  TiffFile(PendingFile& output, bool is_big);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* handle() const { return handle_.get(); }
  /// In bytes.
  [[nodiscard]] uint64_t size() const { return output_ ? output_->size() : input_.size(); }
  /// Goes on to the next page, and says whether there was one.
  bool turn_page();
  void turn_to_page(tdir_t page);
  /// Throws what libtiff reported, if a call failed or let damage pass.
  void require(bool succeeded) const;

  /// The tag's value, or else the format's default, or else `fallback`.
  template <class T>
  [[nodiscard]] T get(uint32_t tag, T fallback = 0) const {
    TIFFGetFieldDefaulted(handle(), tag, &fallback);
    return fallback;
  }
  template <class... Values>
  void set(uint32_t tag, Values... values) {
    require(TIFFSetField(handle(), tag, values...) == 1);
  }

 private:
  void open(const char* mode);
  void require_page(bool is_read);
  static tmsize_t on_read(thandle_t self, void* to, tmsize_t count);
  static tmsize_t on_write(thandle_t self, void* from, tmsize_t count);
  static toff_t on_seek(thandle_t self, toff_t offset, int origin);
  static toff_t on_size(thandle_t self);
  static int on_error(TIFF*, void* self, const char* module, const char* format, va_list values);
  static int on_warning(TIFF*, void* self, const char* module, const char* format, va_list values);

  std::string_view input_;
  PendingFile* output_ = nullptr;
  uint64_t position_ = 0;
  CallbackFailure failure_;
  /// Last, because closing it calls back.
  std::unique_ptr<TIFF, decltype(&TIFFClose)> handle_{nullptr, TIFFClose};
};

// Which of a TIFF's pages is its picture.

/// Turns to the page of which any others are thumbnails or a pyramid's levels. Throws if the file
/// holds several pictures.
void turn_to_only_picture(TiffFile& tiff);

}  // namespace convoy::detail
