// NumPy's .npy and .npz files, written here byte by byte.
#include <zlib.h>

#include <algorithm>
#include <bit>

#include "base/errors.hpp"
#include "data/layouts/source.hpp"
#include "graph/tensor_type.hpp"
#include "support/testing.hpp"

namespace convoy::detail {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

std::string little_endian(uint64_t value, int bytes) {
  std::string text;
  for (int place = 0; place < bytes; ++place) text += static_cast<char>(value >> 8 * place);
  return text;
}

std::string npy_header(std::string_view type, const Shape& shape, bool is_fortran = false) {
  const std::string text = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({},), }}\n",
                                       type, is_fortran ? "True" : "False", fmt::join(shape, ", "));
  return "\x93NUMPY" + little_endian(1, 2) + little_endian(text.size(), 2) + text;
}

template <class T>
std::string npy(std::string_view type, const Shape& shape, const std::vector<T>& values,
                bool is_fortran = false) {
  std::string file = npy_header(type, shape, is_fortran);
  for (const T value : values) {
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (type.starts_with('>')) std::ranges::reverse(bytes);
    file.append(bytes.data(), bytes.size());
  }
  return file;
}

/// Bytes that count up from 0.
std::string counting_npy(const Shape& shape, bool is_fortran = false) {
  std::vector<uint8_t> values(TensorType(DType::u8, shape).size());
  std::ranges::generate(values, [next = 0]() mutable { return next++; });
  return npy("|u1", shape, values, is_fortran);
}

std::string deflated(const std::string& data) {
  uLongf size = compressBound(data.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(data.data()), data.size());
  return packed.substr(2, size - 6);  // without zlib's header and checksum
}

struct ZipForm {
  bool is_deflated = false;
  bool is_zip64 = false;
};

using NamedContents = std::vector<std::pair<std::string, std::string>>;

std::string npz(const NamedContents& arrays, ZipForm form = {}) {
  const auto& le = little_endian;
  const auto narrow = [&](uint64_t value) { return le(form.is_zip64 ? UINT32_MAX : value, 4); };
  std::string body;
  std::string directory;
  for (const auto& [stem, data] : arrays) {
    const std::string name = stem + ".npy";
    const std::string packed = form.is_deflated ? deflated(data) : data;
    const std::string extension = form.is_zip64 ? le(1, 2) + le(24, 2) + le(data.size(), 8) +
                                                      le(packed.size(), 8) + le(body.size(), 8)
                                                : "";
    const std::string common =
        le(45, 4) + le(form.is_deflated ? 8 : 0, 2) + le(0, 4) +
        le(crc32(0, reinterpret_cast<const Bytef*>(data.data()), data.size()), 4) +
        narrow(packed.size()) + narrow(data.size()) + le(name.size(), 2) + le(extension.size(), 2);
    directory += "PK\1\2" + le(45, 2) + common + std::string(10, '\0') + narrow(body.size()) +
                 name + extension;
    body += "PK\3\4" + common + name + extension + packed;
  }
  std::string end;
  if (form.is_zip64) {
    end = "PK\6\6" + le(44, 8) + le(45, 4) + le(0, 8) + le(arrays.size(), 8) +
          le(arrays.size(), 8) + le(directory.size(), 8) + le(body.size(), 8) + "PK\6\7" +
          le(0, 4) + le(body.size() + directory.size(), 8) + le(1, 4);
  }
  return body + directory + end + "PK\5\6" + le(0, 4) + le(arrays.size(), 2) +
         le(arrays.size(), 2) + narrow(directory.size()) + narrow(body.size()) + le(0, 2);
}

class NumpyFiles : public testing::Test {
 protected:
  Path saved(std::string_view name, const std::string& contents) {
    write_file(folder_ / name, contents);
    return folder_ / name;
  }
  Samples load(const std::string& inputs) {
    return DataSource(saved("alone.npy", inputs)).load(Part::train, {});
  }
  Tensor pixels_in(const std::string& inputs) { return load(inputs).pictures.whole_array(); }
  /// Four pictures of 2x2 with these targets.
  Samples with_targets(const std::string& targets, TargetKind kind = TargetKind::any,
                       const std::string& name = "y") {
    const Path path = saved("a.npz", npz({{"x", counting_npy({4, 2, 2})}, {name, targets}}));
    return DataSource(path).load(Part::train, {.targets = kind});
  }

  template <class T>
  void expect_both_byte_orders(const std::string& type, const std::vector<T>& stored, DType dtype,
                               const std::vector<double>& expected) {
    for (const char* order : {"<", ">"}) {
      const Tensor pixels = pixels_in(npy(order + type, {1, 1, std::ssize(stored)}, stored));
      EXPECT_EQ(pixels.dtype(), dtype) << order << type;
      EXPECT_EQ(pixels.to_values<double>(), expected) << order << type;
    }
  }

  test::ScratchFolder folder_;
};

TEST_F(NumpyFiles, WholePixelsTakeTheSmallestTypeThatTheirOwnAllows) {
  expect_both_byte_orders<uint8_t>("u1", {0, 255}, DType::u8, {0, 255});
  expect_both_byte_orders<uint8_t>("b1", {0, 1}, DType::u8, {0, 255});
  expect_both_byte_orders<uint8_t>("b1", {2, 255}, DType::u8, {255, 255});
  expect_both_byte_orders<uint16_t>("u2", {1, 2}, DType::u16, {1, 2});
  expect_both_byte_orders<int16_t>("i2", {1, 2}, DType::u16, {1, 2});
  expect_both_byte_orders<int32_t>("i4", {1, 255}, DType::u8, {1, 255});
  expect_both_byte_orders<uint32_t>("u4", {1, 256}, DType::u16, {1, 256});
  expect_both_byte_orders<int64_t>("i8", {1, 65535}, DType::u16, {1, 65535});
  expect_both_byte_orders<float>("f4", {0, 200}, DType::u8, {0, 200});
}

TEST_F(NumpyFiles, OtherPixelsBecomeFloats) {
  expect_both_byte_orders<int8_t>("i1", {-3, 4}, DType::f32, {-3, 4});
  expect_both_byte_orders<uint64_t>("u8", {1, 65536}, DType::f32, {1, 65536});
  expect_both_byte_orders<float>("f4", {0, 1}, DType::f32, {0, 1});
  expect_both_byte_orders<double>("f8", {0.25, 7}, DType::f32, {0.25, 7});
  expect_both_byte_orders<uint16_t>("f2", {0x3800, 0xc100, 0x0001, 0x7bff}, DType::f32,
                                    {0.5, -2.5, 0x1p-24, 65504});
}

TEST_F(NumpyFiles, PixelsMustBeFinite) {
  EXPECT_ERROR(load(npy<float>("<f4", {2, 1, 1}, {0, NAN})), "alone.npy[1] holds nan");
  EXPECT_ERROR(load(npy<uint16_t>("<f2", {1, 1, 1}, {0x7c00})), "holds inf");
  EXPECT_ERROR(load(npy<double>("<f8", {1, 1, 1}, {1e300})), "not a finite 32-bit number");
}

TEST_F(NumpyFiles, ChannelsComeFirstOrLast) {
  const Tensor first = pixels_in(counting_npy({1, 3, 2, 2}));
  EXPECT_THAT(first.shape(), ElementsAre(1, 3, 2, 2));
  EXPECT_THAT(first.to_values<uint8_t>(), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
  const Tensor last = pixels_in(counting_npy({1, 2, 2, 3}));
  EXPECT_THAT(last.shape(), ElementsAre(1, 3, 2, 2));
  EXPECT_THAT(last.to_values<uint8_t>(), ElementsAre(0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11));
  EXPECT_THAT(pixels_in(counting_npy({1, 5, 5, 9})).shape(), ElementsAre(1, 9, 5, 5));
  EXPECT_THAT(pixels_in(counting_npy({1, 2, 6, 7})).shape(), ElementsAre(1, 2, 6, 7));
}

TEST_F(NumpyFiles, FortranOrder) {
  const Tensor pixels = pixels_in(counting_npy({2, 2, 3}, true));
  EXPECT_THAT(pixels.shape(), ElementsAre(2, 1, 2, 3));
  EXPECT_THAT(pixels.to_values<uint8_t>(), ElementsAre(0, 4, 8, 2, 6, 10, 1, 5, 9, 3, 7, 11));
}

TEST_F(NumpyFiles, TwoAxesMakeATable) {
  const Samples samples = load(counting_npy({5, 3}));
  EXPECT_EQ(samples.table.count(), 5);
  EXPECT_THAT(samples.table.names(), ElementsAre("1", "2", "3"));
  EXPECT_TRUE(samples.pictures.empty());
}

TEST_F(NumpyFiles, TargetsAreLabelsOrNumbersAsAsked) {
  const std::string whole = npy<int64_t>("<i8", {4, 1}, {10, 2, 10, 2});
  EXPECT_THAT(with_targets(whole).labels.names, ElementsAre("2", "10"));
  EXPECT_THAT(with_targets(whole).labels.indices, ElementsAre(1, 0, 1, 0));
  EXPECT_THAT(with_targets(whole, TargetKind::numbers).numbers.values, ElementsAre(10, 2, 10, 2));
  EXPECT_TRUE(with_targets(whole, TargetKind::none).labels.empty());

  const std::string real = npy<float>("<f4", {4}, {1, 0.5, 2, 3});
  EXPECT_THAT(with_targets(real).numbers.values, ElementsAre(1, 0.5, 2, 3));
  EXPECT_ERROR(with_targets(real, TargetKind::labels), "a.npz:y[1] is 0.5");
  EXPECT_ERROR(with_targets(npy<float>("<f4", {4}, {1, 2, NAN, 3})), "y[2] holds nan");
  EXPECT_ERROR(with_targets(counting_npy({3})), "has 3 targets, but there are 4 samples");
}

TEST_F(NumpyFiles, RowsOfTargetsAreOneHotLabelsOrNumbers) {
  const std::string one_hot = npy<float>("<f4", {4, 2}, {0, 1, 1, 0, 1, 0, 0, 1});
  EXPECT_THAT(with_targets(one_hot).labels.indices, ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(with_targets(counting_npy({4, 2})).numbers.names, ElementsAre("y1", "y2"));
  EXPECT_ERROR(with_targets(counting_npy({4, 2}), TargetKind::labels), "not one-hot");
}

TEST_F(NumpyFiles, LabelsMayBeText) {
  const std::vector<char32_t> wide{U'é', 0, U'猫', U'🐈', U'a', U'b', U'é', 0};
  for (const char* type : {"<U2", ">U2"}) {
    EXPECT_THAT(with_targets(npy(type, {4}, wide)).labels.names, ElementsAre("ab", "é", "猫🐈"));
  }
  const std::string narrow = npy<char>("|S2", {4}, {'n', 'o', 'y', 0, 'y', 0, 'n', 'o'});
  EXPECT_THAT(with_targets(narrow).labels.names, ElementsAre("no", "y"));
  EXPECT_ERROR(load(narrow), "only labels may be");
}

TEST_F(NumpyFiles, TargetsMayBeMasksOrPictures) {
  EXPECT_TRUE(with_targets(counting_npy({4, 2, 2})).are_masks);
  const Samples pictures = with_targets(counting_npy({4, 4, 4}));
  EXPECT_FALSE(pictures.are_masks);
  EXPECT_THAT(pictures.paired.whole_array().shape(), ElementsAre(4, 1, 4, 4));
  EXPECT_TRUE(with_targets(counting_npy({4, 4, 4}), TargetKind::any, "masks").are_masks);

  const Samples one_hot = with_targets(npy<float>("<f4", {4, 1, 1, 3},  //
                                                  {0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(one_hot.are_masks);
  EXPECT_THAT(one_hot.paired.whole_array().to_values<uint8_t>(), ElementsAre(2, 0, 1, 2));
}

TEST_F(NumpyFiles, AnArchiveOfAnyFormHoldsSeveralParts) {
  const NamedContents arrays{{"X_train", counting_npy({6, 2, 2})},
                             {"x_train_mean", counting_npy({2, 2})},
                             {"y_train", counting_npy({6})},
                             {"label_names", npy_header("|O", {6}) + "pickle"},
                             {"test_images", counting_npy({2, 2, 2})}};
  for (const ZipForm form : {ZipForm{false, false}, {true, false}, {false, true}, {true, true}}) {
    const Path path = saved("all.npz", npz(arrays, form));
    const DataSource source(path);
    EXPECT_THAT(source.parts(), ElementsAre(Part::train, Part::test));
    EXPECT_THAT(source.files(), ElementsAre(path));
    const Samples train = source.load(Part::train, {.targets = TargetKind::labels});
    EXPECT_THAT(train.pictures.read(5).pixels.to_values<uint8_t>(), ElementsAre(20, 21, 22, 23));
    EXPECT_EQ(train.labels.names.size(), 6);
    EXPECT_TRUE(source.load(Part::test, {.targets = TargetKind::labels}).labels.empty());

    const Samples inputs = read_inputs(path);
    EXPECT_EQ(inputs.pictures.name(1), path.string() + ":test_images[1]");
    EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr("only test is read")));
  }
}

TEST_F(NumpyFiles, ALargeArrayIsUnpackedInSteps) {
  std::vector<uint8_t> noise(3 << 19);
  std::ranges::generate(noise, [state = 1U]() mutable { return (state *= 69069) >> 24; });
  const Path path = saved("a.npz", npz({{"x", npy("|u1", {3, 512, 1024}, noise)}}, {true}));
  EXPECT_TRUE(read_inputs(path).pictures.whole_array().to_values<uint8_t>() == noise);
}

TEST_F(NumpyFiles, FilesNameTheParts) {
  const std::string pair = npz({{"arr_0", counting_npy({4, 2, 2})}, {"arr_1", counting_npy({4})}});
  saved("train.npz", pair);
  saved("x_val.npy", counting_npy({2, 2, 2}));
  saved("y_val.npy", npy<uint8_t>("|u1", {2}, {7, 9}));
  const DataSource source(folder_ / "");
  EXPECT_THAT(source.parts(), ElementsAre(Part::train, Part::val));
  EXPECT_EQ(source.load(Part::train, {}).numbers.values.size(), 4);
  for (const DataSource& either : {source, DataSource(folder_ / "x_val.npy")}) {
    EXPECT_THAT(either.load(Part::val, {}).labels.names, ElementsAre("7", "9"));
  }
}

TEST_F(NumpyFiles, AmbiguousNamesAreReported) {
  const std::string array = counting_npy({2, 2, 2});
  EXPECT_ERROR(DataSource(saved("a.npz", npz({{"p", array}, {"q", array}}))), "arrays [p, q]");
  EXPECT_ERROR(DataSource(saved("a.npz", npz({{"x", array}, {"images", array}}))),
               "look like the inputs");
  const DataSource source(
      saved("a.npz", npz({{"x", array}, {"labels", counting_npy({2})}, {"masks", array}})));
  EXPECT_ERROR(source.load(Part::train, {}), "choose one with --target");
  EXPECT_TRUE(source.load(Part::train, {.columns = {.targets = {"masks"}}}).are_masks);
}

TEST_F(NumpyFiles, WhatCannotBeReadIsRefusedWithItsCause) {
  EXPECT_ERROR(load(npy_header("|O", {3}) + "pickle"), "pickled Python objects");
  EXPECT_ERROR(load(npy_header("<c8", {1}) + "12345678"), "complex");
  EXPECT_ERROR(load(npy_header("<M8[s]", {1}) + "12345678"), "neither a number nor text");
  EXPECT_ERROR(load(npy_header("<f4", {INT64_MAX, INT64_MAX, 4})), "truncated");
  EXPECT_ERROR(load(npy_header("<f4", {-1, 4})), "header is damaged");
  EXPECT_ERROR(load(npy_header("<f4", {0, 4})), "is empty");
  EXPECT_ERROR(load(counting_npy({1, 1, 1, 1, 1})), "from 1 to 4 axes");
  EXPECT_ERROR(load(counting_npy({2, 2}) + "x"), "more data");
  EXPECT_ERROR(load("<html>404</html>"), "not in NumPy's .npy format");
  EXPECT_ERROR(DataSource(saved("a.npz", "<html>404</html>")), "not a zip archive");
}

TEST_F(NumpyFiles, DamageNeverChangesAPixelUnnoticed) {
  const std::string array = counting_npy({2, 2, 2});
  for (const ZipForm form : {ZipForm{false, false}, {true, true}}) {
    const std::string whole = npz({{"x", array}}, form);
    for (size_t place = 0; place < whole.size(); ++place) {
      EXPECT_ERROR(read_inputs(saved("a.npz", whole.substr(0, place))), "a.npz");
      std::string damaged = whole;
      damaged[place] ^= 0x55;
      try {
        const Samples samples = read_inputs(saved("a.npz", damaged));
        EXPECT_THAT(samples.pictures.whole_array().to_values<uint8_t>(),
                    ElementsAreArray(array.substr(array.size() - 8)));
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("a.npz"));
      }
    }
  }
}

}  // namespace
}  // namespace convoy::detail
