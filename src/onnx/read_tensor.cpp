#include "onnx/read_tensor.hpp"

#include <algorithm>
#include <bit>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "onnx/elements.hpp"
#include "onnx/wire_fields.hpp"

namespace convoy::detail::onnx::importing {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are copied as they are stored");

struct TensorFields {
  NamedArray named{{}, {ElementType::undefined, {}, {}}};
  /// The fields that hold the array's bytes as they are, and those that come one by one.
  std::vector<std::string_view> runs;
  std::string singles;
  /// The typed fields for integers, which also hold booleans and the bits of 16-bit floats.
  std::vector<int64_t> integers;
  bool is_external = false;
  std::map<std::string, std::string> external;
};

void append_low_bytes(std::string& bytes, uint64_t word, size_t count) {
  bytes.append(std::bit_cast<std::array<char, sizeof(word)>>(word).data(), count);
}

TensorFields read_tensor_fields(Message message) {
  TensorFields fields;
  Array& array = fields.named.array;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(1):
      case bytes_field(1): append_integers(message, array.shape); break;
      case varint_field(2): array.type = element_type_numbered(message.get_int64()); break;
      case bytes_field(8): fields.named.name = message.get_string(); break;
      // Packed floats and doubles are laid out as raw data is.
      case bytes_field(4):
      case bytes_field(9):
      case bytes_field(10): fields.runs.push_back(field_bytes(message)); break;
      case float_field(4): append_low_bytes(fields.singles, message.get_fixed32(), 4); break;
      case double_field(10): append_low_bytes(fields.singles, message.get_fixed64(), 8); break;
      case varint_field(5):
      case bytes_field(5):
      case varint_field(7):
      case bytes_field(7): append_integers(message, fields.integers); break;
      case bytes_field(13): fields.external.insert(read_entry(message.get_message())); break;
      case varint_field(14): fields.is_external = message.get_int64() == 1; break;
      default: message.skip();
    }
  }
  return fields;
}

SharedBytes bytes_in(const SharedBytes& message, const TensorFields& fields) {
  if (fields.runs.size() == 1 && fields.singles.empty()) return message.part(fields.runs.front());
  std::string joined;
  for (const std::string_view run : fields.runs) joined += run;
  return joined + fields.singles;
}

uint64_t declared_bytes(const Array& array) {
  constexpr int64_t most = int64_t{1} << 48;
  int64_t bound = 1;
  uint64_t bytes = element_bytes(array.type);
  for (const int64_t extent : array.shape) {
    if (extent < 0 || extent > most / bound)
      fail("no tensor can have the shape [{}]", fmt::join(array.shape, ", "));
    bound *= std::max<int64_t>(extent, 1);
    bytes *= extent;
  }
  return bytes;
}

uint64_t external_number(const std::map<std::string, std::string>& entries, const std::string& key,
                         uint64_t fallback) {
  const auto found = entries.find(key);
  if (found == entries.end()) return fallback;
  const std::string& text = found->second;
  const std::optional<uint64_t> number = number_in<uint64_t>(text);
  if (!number) fail("the {} of its external data is '{}', which is no count of bytes", key, text);
  return *number;
}

/// With every link resolved.
Path locate_inside(const Path& folder, const Path& location) {
  const auto refuse = [&] {
    fail("its external data, '{}', is not inside the model's folder", location.string());
  };
  if (location.empty() || location.is_absolute() || std::ranges::count(location, Path("..")) > 0)
    refuse();
  require_readable(folder / location);
  const Path root = std::filesystem::canonical(folder);
  Path target = std::filesystem::canonical(folder / location);
  if (std::ranges::mismatch(root, target).in1 != root.end()) refuse();
  return target;
}

}  // namespace

NamedArray TensorReader::read(const SharedBytes& message) {
  TensorFields fields = read_tensor_fields({message.data(), message.size()});
  Array& array = fields.named.array;
  try {
    const size_t width = element_bytes(array.type);
    const uint64_t bytes = declared_bytes(array);
    for (const int64_t number : fields.integers) append_low_bytes(fields.singles, number, width);
    if (width > 0) array.bytes = bytes_in(message, fields);
    if (width > 0 && fields.is_external) array.bytes = read_external(fields.external, bytes);
    if (array.bytes.size() != bytes) {
      fail("{} of shape [{}] takes {} bytes, but the file has {}", element_name(array.type),
           fmt::join(array.shape, ", "), bytes, array.bytes.size());
    }
  } catch (const std::runtime_error& error) {
    fail("tensor '{}': {}", fields.named.name, error.what());
  }
  return std::move(fields.named);
}

SharedBytes TensorReader::read_external(const std::map<std::string, std::string>& entries,
                                        uint64_t bytes) {
  const auto location = entries.find("location");
  if (location == entries.end()) fail("its external data has no location");
  if (!folder_) fail("its data is in another file, so the model must be loaded by its path");
  const Path path = locate_inside(*folder_, location->second);
  if (!files_.contains(path)) files_[path] = SharedBytes::map(path);
  const SharedBytes& file = files_[path];
  const uint64_t size = file.size();
  const uint64_t offset = external_number(entries, "offset", 0);
  if (const uint64_t length = external_number(entries, "length", bytes); length != bytes)
    fail("it takes {} bytes, but its external data is said to have {}", bytes, length);
  if (offset > size || bytes > size - offset) {
    fail("it takes {} bytes from offset {}, but {} has only {}", bytes, offset, location->second,
         size);
  }
  taken_[path] += bytes;
  if (taken_[path] > size)
    fail("the tensors in {} add up to more than its {} bytes", location->second, size);
  return file.part(file.view().substr(offset, bytes));
}

}  // namespace convoy::detail::onnx::importing
