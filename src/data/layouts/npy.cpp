#include "data/layouts/npy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr size_t most_axes = 4;

/// IEEE's binary16: a sign, five bits of exponent and ten of fraction.
struct Float16 {
  uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double sign = bits >> 15 == 0 ? 1 : -1;
    if (exponent == 31) return fraction == 0 ? sign * INFINITY : NAN;
    return sign *
           std::ldexp(exponent == 0 ? fraction : 1024 + fraction, std::max(exponent, 1) - 25);
  }
};

/// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
/// Gives all that follows a key and its colon, or nothing.
std::string_view after_key(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) return {};
  return header.substr(std::min(header.find_first_not_of(' ', colon + 1), header.size()));
}

std::optional<std::string> parse_quoted(std::string_view text) {
  if (!text.starts_with('\'') && !text.starts_with('"')) return std::nullopt;
  return std::string(text.substr(1, text.find(text[0], 1) - 1));
}

std::optional<Shape> parse_tuple(std::string_view text) {
  if (!text.starts_with('(')) return std::nullopt;
  Shape shape;
  for (size_t place = 1;;) {
    place = text.find_first_not_of(", L", place);  // Python 2 wrote 3L
    if (place == std::string_view::npos) return std::nullopt;
    if (text[place] == ')') return shape;
    const auto [stop, error] =
        std::from_chars(text.data() + place, text.data() + text.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) return std::nullopt;
    place = stop - text.data();
  }
}

void append_utf8(std::string& text, uint32_t code) {
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) code = 0xfffd;
  constexpr std::array<uint32_t, 4> lead{0, 0xc0, 0xe0, 0xf0};
  int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(lead.at(following) | code >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (code >> 6 * following & 0x3f));
}

}  // namespace

NpyArray::NpyArray(const Path& path) : source_(path) {
  require_readable(path);
  std::ifstream file(path, std::ios::binary);
  read(static_cast<int64_t>(std::filesystem::file_size(path)), [&](void* to, int64_t bytes) {
    if (!file.read(static_cast<char*>(to), bytes)) refuse("reading it failed");
  });
}

NpyArray::NpyArray(const Path& archive, const ZipMember& member)
    : source_(fmt::format("{}:{}", archive.string(), Path(member.name).stem().string())) {
  ZipReader reader(archive, member);
  read(static_cast<int64_t>(member.bytes),
       [&](void* to, int64_t bytes) { reader.read(to, bytes); });
}

NpyArray::NpyArray(std::string source, const Tensor& elements) : source_(std::move(source)) {
  const Tensor readable = elements.dtype() == DType::bf16 ? elements.to(DType::f32) : elements;
  const TensorType& type = type_of(readable);
  const bool is_signed = type.dtype == DType::i32 || type.dtype == DType::i64;
  if (!is_float(type.dtype)) kind_ = is_signed ? Kind::integer : Kind::natural;
  element_bytes_ = bytes_of(type.dtype);
  set_shape(type.shape, false, type.bytes());
  bytes_ = allocate_tensor({DType::u8, {type.bytes()}}, Device::cpu());
  to_row_major_bytes(readable, address_of(bytes_));
}

void NpyArray::read(int64_t file_bytes, const ReadBytes& read_bytes) {
  int64_t left = file_bytes;
  const auto take = [&](int64_t bytes) {
    if (bytes > left) refuse("it is truncated inside its header");
    std::string text(bytes, '\0');
    read_bytes(text.data(), bytes);
    left -= bytes;
    return text;
  };
  if (left < std::ssize(npy_magic) || take(npy_magic.size()) != npy_magic) {
    refuse("it is not in NumPy's .npy format");
  }
  const int version = static_cast<uint8_t>(take(2)[0]);
  if (version < 1 || version > 3) refuse(fmt::format("its format has the version {}", version));
  int64_t header_bytes = 0;
  for (int place = 0; place < (version == 1 ? 2 : 4); ++place) {
    header_bytes |= int64_t{static_cast<uint8_t>(take(1)[0])} << 8 * place;
  }
  if (header_bytes > limits::array_header.most) refuse(limits::array_header.excess());
  const std::string header = take(header_bytes);

  if (after_key(header, "descr").starts_with('[')) {
    refuse("it holds records with named fields; save a plain array");
  }
  const auto description = parse_quoted(after_key(header, "descr"));
  const auto shape = parse_tuple(after_key(header, "shape"));
  const std::string_view order = after_key(header, "fortran_order");
  if (!description || !shape || !(order.starts_with("True") || order.starts_with("False"))) {
    refuse("its header is damaged");
  }
  const bool is_swapped = set_type(*description);
  set_shape(*shape, order.starts_with("True"), left);

  bytes_ = allocate_tensor({DType::u8, {left}}, Device::cpu());
  auto* data = static_cast<std::byte*>(address_of(bytes_));
  read_bytes(data, left);
  if (!is_swapped) return;
  const int64_t unit = kind_ == Kind::unicode ? 4 : element_bytes_;
  for (int64_t place = 0; place < left; place += unit) {
    std::reverse(data + place, data + place + unit);
  }
}

bool NpyArray::set_type(const std::string& description) {
  const char letter = description.size() > 1 ? description[1] : '?';
  if (letter == 'O') {
    refuse(
        "it holds pickled Python objects, which can run code when they are loaded; save an array "
        "of numbers or text, with samples of one size");
  }
  if (letter == 'c') refuse("it holds complex numbers");
  int size = 0;
  if (description.size() > 2) {
    std::from_chars(description.data() + 2, description.data() + description.size(), size);
  }
  const bool is_word = size == 1 || size == 2 || size == 4 || size == 8;
  const bool is_known = (letter == 'b' && size == 1) ||
                        ((letter == 'i' || letter == 'u') && is_word) ||
                        (letter == 'f' && size > 1 && (is_word || size == sizeof(long double))) ||
                        ((letter == 'S' || letter == 'U') && size > 0);
  if (!is_known) refuse(fmt::format("its type '{}' is neither a number nor text", description));
  kind_ = static_cast<Kind>(letter);
  element_bytes_ = int64_t{size} * (kind_ == Kind::unicode ? 4 : 1);
  return kind_ != Kind::bytes &&
         description[0] == (std::endian::native == std::endian::little ? '>' : '<');
}

void NpyArray::set_shape(Shape shape, bool is_column_major, int64_t data_bytes) {
  if (shape.empty() || shape.size() > most_axes) {
    refuse(fmt::format("its shape {} must have from 1 to {} axes", to_string(shape), most_axes));
  }
  // In floating point, where no header can make it overflow.
  const double promised = std::accumulate(shape.begin(), shape.end(),
                                          static_cast<double>(element_bytes_), std::multiplies{});
  if (promised == 0) refuse(fmt::format("it is empty: its shape is {}", to_string(shape)));
  if (promised > static_cast<double>(data_bytes)) {
    refuse(fmt::format("it is truncated: {} bytes cannot hold the {} of its header", data_bytes,
                       to_string(shape)));
  }
  if (promised < static_cast<double>(data_bytes)) refuse("it has more data than its header says");

  shape_ = std::move(shape);
  strides_.resize(rank());
  int64_t stride = 1;
  for (size_t step = 0; step < rank(); ++step) {
    const size_t axis = is_column_major ? step : rank() - 1 - step;
    strides_[axis] = stride;
    stride *= shape_[axis];
  }
}

int64_t NpyArray::sample_size() const {
  return std::accumulate(shape_.begin() + 1, shape_.end(), int64_t{1}, std::multiplies{});
}

void NpyArray::move_channels_last() {
  std::rotate(shape_.begin() + 1, shape_.begin() + 2, shape_.end());
  std::rotate(strides_.begin() + 1, strides_.begin() + 2, strides_.end());
}

template <class T>
void NpyArray::gather(int64_t index, std::span<double> numbers) const {
  std::array<int64_t, most_axes> sizes{1, 1, 1, 1};
  std::array<int64_t, most_axes> strides{};
  std::ranges::copy(shape_, sizes.begin());
  std::ranges::copy(strides_, strides.begin());
  const T* sample = static_cast<const T*>(address_of(bytes_)) + index * strides[0];
  auto number = numbers.begin();
  for (int64_t i = 0; i < sizes[1]; ++i) {
    for (int64_t j = 0; j < sizes[2]; ++j) {
      for (int64_t k = 0; k < sizes[3]; ++k) {
        *number++ = static_cast<double>(sample[i * strides[1] + j * strides[2] + k * strides[3]]);
      }
    }
  }
}

void NpyArray::read_sample(int64_t index, std::span<double> numbers) const {
  if (is_text()) refuse("it holds text, which only labels may be");
  using Gather = void (NpyArray::*)(int64_t, std::span<double>) const;
  // By the logarithm of the element's size.
  static constexpr std::array<Gather, 4> integers{
      &NpyArray::gather<int8_t>, &NpyArray::gather<int16_t>, &NpyArray::gather<int32_t>,
      &NpyArray::gather<int64_t>};
  static constexpr std::array<Gather, 4> naturals{
      &NpyArray::gather<uint8_t>, &NpyArray::gather<uint16_t>, &NpyArray::gather<uint32_t>,
      &NpyArray::gather<uint64_t>};
  static constexpr std::array<Gather, 4> reals{&NpyArray::gather<Float16>, &NpyArray::gather<float>,
                                               &NpyArray::gather<double>,
                                               &NpyArray::gather<long double>};
  const int width = std::countr_zero(static_cast<uint64_t>(element_bytes_));
  const Gather chosen = kind_ == Kind::real
                            ? reals.at(width - 1)
                            : (kind_ == Kind::integer ? integers : naturals).at(width);
  (this->*chosen)(index, numbers);
  // As in NumPy, any byte but zero is true.
  if (kind_ == Kind::boolean)
    std::ranges::transform(numbers, numbers.begin(), [](double byte) { return byte != 0; });
}

std::string NpyArray::text(int64_t index) const {
  const char* element =
      static_cast<const char*>(address_of(bytes_)) + index * strides_[0] * element_bytes_;
  // Shorter texts are padded with zeros.
  if (kind_ == Kind::bytes) return {element, strnlen(element, element_bytes_)};
  std::string text;
  for (int64_t place = 0; place < element_bytes_; place += 4) {
    uint32_t code = 0;
    std::memcpy(&code, element + place, 4);
    if (code == 0) break;
    append_utf8(text, code);
  }
  return text;
}

std::shared_ptr<void> NpyArray::memory_as(DType dtype) const {
  if (kind_ != (is_float(dtype) ? Kind::real : Kind::natural) ||
      element_bytes_ != bytes_of(dtype)) {
    return nullptr;
  }
  const Dims wanted = row_major_strides(shape_);
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (shape_[axis] > 1 && strides_[axis] != wanted.at(axis)) return nullptr;
  }
  return data_of(bytes_).memory;
}

void NpyArray::refuse(std::string_view cause) const { fail("cannot read {}: {}", source_, cause); }

}  // namespace convoy::detail
