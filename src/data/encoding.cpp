#include "data/encoding.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <memory>

#include "graph/errors.hpp"

namespace convoy::detail {

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(opened) == -1) fail("this system cannot decode {}", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  text.reserve(bytes.size());
  char* from = const_cast<char*>(bytes.data());  // which iconv only reads
  for (size_t left = bytes.size(); left > 0;) {
    std::array<char, 1 << 15> chunk;
    char* to = chunk.data();
    size_t room = chunk.size();
    const bool stopped = iconv(opened, &from, &left, &to, &room) == static_cast<size_t>(-1);
    if (stopped && errno != E2BIG) return std::nullopt;
    text.append(chunk.data(), to);
  }
  return text;
}

std::string name_in_utf8(const std::string& name) {
  return to_utf8(name, "UTF-8") ? name : to_utf8(name, "ISO-8859-1").value_or(name);
}

}  // namespace convoy::detail
