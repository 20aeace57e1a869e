#include "data/pictures/codecs.hpp"

#include "base/checksum.hpp"
#include "base/errors.hpp"

namespace convoy::detail {
namespace {

using namespace std::string_view_literals;

/// What the format has last, and the seal must precede.
std::string_view closing_of(SealForm form) {
  if (form == SealForm::png) return "\0\0\0\0IEND\xae\x42\x60\x82"sv;
  return form == SealForm::jpeg ? "\xff\xd9" : "";
}

std::string big_endian(uint32_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

std::string little_endian(uint32_t value) {
  const std::string bytes = big_endian(value, 4);
  return {bytes.rbegin(), bytes.rend()};
}

/// With the closing.
std::string seal_of(uint32_t checksum, SealForm form) {
  std::string seal =
      fmt::format("convoy.crc32{}{:08x}", form == SealForm::png ? '\0' : '=', checksum);
  if (form == SealForm::jpeg) seal = "\xff\xfe" + big_endian(seal.size() + 2, 2) + seal;
  if (form == SealForm::webp)
    seal = "cnvy" + little_endian(seal.size()) + seal + '\0';  // to an even length
  if (form == SealForm::png) {
    const std::string chunk = "tEXt" + seal;
    seal = big_endian(seal.size(), 4) + chunk + big_endian(extend_checksum(0, chunk), 4);
  }
  return seal += closing_of(form);
}

}  // namespace

void seal_picture(PendingFile& file, SealForm form) {
  const uint64_t before = file.size() - closing_of(form).size();
  // A RIFF file gives its length, less the eight bytes that do so.
  if (form == SealForm::webp) file.write_at(4, little_endian(before + seal_of(0, form).size() - 8));
  file.write_at(before, seal_of(file.checksum(before), form));
}

bool has_intact_picture_seal(std::string_view bytes, SealForm form) {
  const size_t length = seal_of(0, form).size();
  return bytes.size() > length &&
         bytes.ends_with(seal_of(extend_checksum(0, bytes.substr(0, bytes.size() - length)), form));
}

}  // namespace convoy::detail
