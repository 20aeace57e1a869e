#include "base/text.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

std::string normalized(std::string_view name, utf8proc_option_t form) {
  if (std::ranges::all_of(name, [](unsigned char byte) { return byte < 0x80; }))
    return std::string(name);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t length = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &bytes, form);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return length < 0 ? std::string(name) : std::string(bytes, bytes + length);
}

}  // namespace

Decoded decode(std::string_view bytes, const std::string& encoding) {
  // iconv would take an empty name for the locale's, and "//IGNORE" for leave to drop bytes.
  const bool is_a_name = !encoding.empty() && encoding.find('/') == std::string::npos;
  iconv_t opened = iconv_open("UTF-8", is_a_name ? encoding.c_str() : "none");
  if (reinterpret_cast<intptr_t>(opened) == -1)
    fail<UsageError>("'{}' is no known encoding; `iconv --list` shows their names", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  Decoded decoded;
  decoded.text.reserve(bytes.size());
  char* from = const_cast<char*>(bytes.data());  // which iconv only reads
  for (size_t left = bytes.size(); !decoded.is_whole;) {
    std::array<char, 1 << 15> chunk;
    char* to = chunk.data();
    size_t room = chunk.size();
    // A last call without input gives a letter that was held back for a possible accent.
    decoded.is_whole = left == 0;
    const size_t status = iconv(opened, decoded.is_whole ? nullptr : &from, &left, &to, &room);
    const bool is_invalid = status == static_cast<size_t>(-1) && errno != E2BIG;
    decoded.text.append(chunk.data(), to);
    if (is_invalid) break;
  }
  return decoded;
}

std::string composed(std::string_view name) { return normalized(name, UTF8PROC_COMPOSE); }
std::string decomposed(std::string_view name) { return normalized(name, UTF8PROC_DECOMPOSE); }

}  // namespace convoy::detail
