#include "data/pictures/tiff_file.hpp"

#include <array>
#include <cstdio>

#include "base/errors.hpp"
#include "data/pictures/binary_fields.hpp"

namespace convoy::detail {

TiffFile::TiffFile(std::string_view input) : input_(input) { open("r"); }

TiffFile::TiffFile(PendingFile& output, bool is_big) : output_(&output) {
  open(is_big ? "w8" : "w");
}

void TiffFile::open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  const auto on_close = [](thandle_t) { return 0; };
  handle_.reset(TIFFClientOpenExt("TIFF", mode, this, on_read, on_write, on_seek, on_close, on_size,
                                  nullptr, nullptr, options.get()));
  require_page(handle_ != nullptr);
}

bool TiffFile::turn_page() {
  if (TIFFLastDirectory(handle()) != 0) return false;
  require_page(TIFFReadDirectory(handle()) == 1);
  return true;
}

void TiffFile::turn_to_page(tdir_t page) { require_page(TIFFSetDirectory(handle(), page) == 1); }

void TiffFile::require_page(bool is_read) {
  if (is_read) failure_ = {};  // libtiff also reports tags that it can do without
  require(is_read);
}

void TiffFile::require(bool succeeded) const {
  if (failure_) failure_.rethrow();
  if (!succeeded) fail("{}", output_ ? "libtiff failed" : "it is truncated or damaged");
}

tmsize_t TiffFile::on_read(thandle_t self, void* to, tmsize_t count) {
  auto& file = *static_cast<TiffFile*>(self);
  if (file.position_ >= file.input_.size()) return 0;
  const size_t copied = file.input_.copy(static_cast<char*>(to), count, file.position_);
  file.position_ += copied;
  return copied;
}

tmsize_t TiffFile::on_write(thandle_t self, void* from, tmsize_t count) {
  auto& file = *static_cast<TiffFile*>(self);
  const auto write = [&] { file.output_->write_at(file.position_, as_chars(from, count)); };
  if (!file.output_ || !file.failure_.attempt(write)) return -1;
  file.position_ += count;
  return count;
}

toff_t TiffFile::on_seek(thandle_t self, toff_t offset, int origin) {
  auto& file = *static_cast<TiffFile*>(self);
  if (origin == SEEK_CUR) offset += file.position_;
  if (origin == SEEK_END) offset += on_size(self);
  return file.position_ = offset;
}

toff_t TiffFile::on_size(thandle_t self) { return static_cast<TiffFile*>(self)->size(); }

int TiffFile::on_error(TIFF*, void* self, const char*, const char* format, va_list values) {
  auto& file = *static_cast<TiffFile*>(self);
  std::array<char, 256> message{};
  std::vsnprintf(message.data(), message.size(), format, values);
  file.failure_.attempt([&] {
    if (file.output_) fail("{}", message.data());
    fail("it is truncated or damaged ({})", message.data());
  });
  return 1;  // keeps it from the global handler, which prints
}

/// Most warnings are of unknown tags. But the JPEG and fax decoders only warn of missing data.
int TiffFile::on_warning(TIFF*, void* self, const char* module, const char* format,
                         va_list values) {
  const std::string_view source = module ? module : "";
  if (source != "JPEGLib" && !source.starts_with("Fax")) return 1;
  std::array<char, 256> message{};
  std::vsnprintf(message.data(), message.size(), format, values);
  if (std::string_view(message.data()).find("remature") != std::string_view::npos) {
    static_cast<TiffFile*>(self)->failure_.record("it is truncated");
  }
  return 1;
}

}  // namespace convoy::detail
