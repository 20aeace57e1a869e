#include "base/shared_bytes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

#include "base/errors.hpp"

namespace convoy::detail {

SharedBytes::SharedBytes(std::string bytes) {
  const auto owned = std::make_shared<const std::string>(std::move(bytes));
  owner_ = owned;
  view_ = *owned;
}

SharedBytes SharedBytes::map(const Readable& source) {
  SharedBytes bytes;
  if (!source.path()) return bytes.part(*source.memory());
  require_readable(*source.path());
  const int file = open(source.path()->c_str(), O_RDONLY | O_CLOEXEC);
  const off_t size = lseek(file, 0, SEEK_END);
  void* const first = size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
  const int error = errno;
  close(file);
  if (size == 0) return bytes;
  if (first == MAP_FAILED)
    fail<FileError>("cannot read {}: {}", source.name(), std::generic_category().message(error));
  bytes.owner_ = std::shared_ptr<void>(first, [size](void* mapped) { munmap(mapped, size); });
  bytes.view_ = bytes.mapping_ = {static_cast<const char*>(first), static_cast<size_t>(size)};
  return bytes;
}

SharedBytes SharedBytes::part(std::string_view inside) const {
  SharedBytes some = *this;
  some.view_ = inside;
  return some;
}

// Reading a page maps its neighbours too, so the whole file goes.
void SharedBytes::page_out() const {
  constexpr size_t worth_a_call = 256 << 10;
  if (!mapping_.empty() && size() >= worth_a_call)
    madvise(const_cast<char*>(mapping_.data()), mapping_.size(), MADV_DONTNEED);
}

}  // namespace convoy::detail
