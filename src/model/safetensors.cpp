#include "model/safetensors.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "graph/stored_tensor.hpp"
#include "graph/tensor_data.hpp"
#include "model/json_text.hpp"
#include "model/outputs.hpp"

namespace convoy::detail {
namespace {

using Json = nlohmann::json;
static_assert(std::endian::native == std::endian::little,
              "tensors are stored as they are in memory");

constexpr size_t length_bytes = sizeof(uint64_t);
/// In the order of DType.
constexpr std::array<std::string_view, 7> dtype_names{"F32", "F64", "BF16", "U8",
                                                      "U16", "I32", "I64"};

constexpr const char* checksum_key = "convoy.crc32";

Tensor read_tensor(const std::string& name, const Json& entry, const SharedBytes& data,
                   Device device) {
  const auto dtype_name = entry.at("dtype").get<std::string>();
  // Float16 is read as its bits, and widened.
  const bool is_half = dtype_name == "F16";
  const auto* dtype = std::ranges::find(dtype_names, is_half ? "U16" : dtype_name);
  if (dtype == dtype_names.end())
    fail("'{}' has the type {}, which Convoy lacks", name, dtype_name);
  const TensorType type(static_cast<DType>(dtype - dtype_names.begin()),
                        entry.at("shape").get<Shape>());
  const auto [begin, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
  if (end > data.size()) fail("it is truncated: the data of '{}' lies beyond its end", name);
  if (begin > end || std::cmp_not_equal(end - begin, type.bytes())) {
    fail("the data of '{}' does not have the size of {}", name, type);
  }
  const SharedBytes own = data.part(data.view().substr(begin, end - begin));
  if (!is_half) return from_stored_bytes(own, type, device);
  std::vector<float> values(type.size());
  for (size_t i = 0; i < values.size(); ++i) {
    _Float16 half = 0;
    std::memcpy(&half, own.data() + i * sizeof(half), sizeof(half));
    values[i] = half;
  }
  own.page_out();
  return Tensor::from_values(type.shape, values, device);
}

uint64_t header_length(std::string_view bytes) {
  if (bytes.size() <= length_bytes || bytes[length_bytes] != '{')
    fail("it is not a safetensors file");
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  limits::model_header.require(length);
  return length;
}

Json parse_header(std::string_view bytes) {
  const uint64_t length = header_length(bytes);
  if (length > bytes.size() - length_bytes) fail("it is truncated inside its header");
  Json header = parse_json(bytes.substr(length_bytes, length));
  limits::tensors.require(header.size() - header.count("__metadata__"));
  return header;
}

TensorFile parse(const SharedBytes& contents, Device device) {
  const std::string_view bytes = contents.view();
  const Json header = parse_header(bytes);
  const uint64_t length = header_length(bytes);
  TensorFile file;
  std::vector<std::pair<uint64_t, std::string>> order;
  uint64_t data_bytes = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      if (!entry.is_null()) entry.get_to(file.metadata);
      continue;
    }
    const auto [begin, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
    order.emplace_back(begin, name);
    data_bytes += std::min<uint64_t>(end - begin, bytes.size());
  }
  // Overlapping tensors could ask for any multiple of the file's size.
  if (data_bytes > bytes.size() - length_bytes - length)
    fail("it is truncated: some of its data is missing");
  if (file.metadata.contains(checksum_key) && !has_intact_seal(bytes, safetensors_seal))
    fail("it is damaged: its checksum does not match");

  contents.page_out();
  std::ranges::sort(order);
  const SharedBytes data = contents.part(bytes.substr(length_bytes + length));
  for (const auto& [begin, name] : order)
    file.tensors.push_back({name, read_tensor(name, header.at(name), data, device)});
  return file;
}

}  // namespace

void write_safetensors(const Path& path, const TensorFile& file) {
  // What no reader would take must not replace a file that one does.
  const auto require_within = [&](const limits::Limit& limit, int64_t count) {
    if (count > limit.most) fail("cannot write {}: {}", path.string(), limit.excess());
  };
  require_within(limits::tensors, std::ssize(file.tensors));
  std::map<std::string, std::string> metadata = file.metadata;
  metadata[checksum_key] = blank_seal;
  nlohmann::ordered_json header{{"__metadata__", metadata}};
  int64_t data_bytes = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const int64_t begin = std::exchange(data_bytes, data_bytes + type_of(tensor).bytes());
    header[name] = {{"dtype", dtype_names.at(static_cast<size_t>(tensor.dtype()))},
                    {"shape", tensor.shape()},
                    {"data_offsets", {begin, data_bytes}}};
  }
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  text.resize(ceil_div(std::ssize(text), 8) * 8, ' ');
  require_within(limits::model_header, std::ssize(text));

  const uint64_t length = text.size();
  std::string bytes(reinterpret_cast<const char*>(&length), length_bytes);
  bytes += text;
  for (const nn::NamedTensor& named : file.tensors) {
    std::vector<char> data(type_of(named.tensor).bytes());
    to_row_major_bytes(named.tensor, data.data());
    bytes.append(data.begin(), data.end());
  }
  fill_seal(bytes, safetensors_seal);
  write_file(path, bytes);
  sync_folder_of(path);
}

TensorFile read_safetensors(const Readable& source, Device device) try {
  if (source.path()) require_readable(*source.path());
  header_length(source.first(length_bytes + 1));  // before a large file of another kind is read
  return parse(SharedBytes::map(source), device);
} catch (const FileError&) {
  throw;
} catch (const MemoryError& error) {
  fail<MemoryError>("cannot read {}: {}", source.name(), error.what());
} catch (const Error& error) {
  fail("cannot read {}: {}", source.name(), error.what());
} catch (const Json::exception&) {
  fail("cannot read {}: its header is damaged", source.name());
}

void interpret_safetensors(const Readable& source, Device device,
                           const std::function<void(const TensorFile&)>& interpret) {
  const TensorFile file = read_safetensors(source, device);
  try {
    interpret(file);
  } catch (const MemoryError&) {
    throw;  // the file is not at fault
  } catch (const Error& error) {
    fail("cannot read {}: {}", source.name(), error.what());
  } catch (const Json::exception&) {
    fail("cannot read {}: its description of the model is damaged", source.name());
  }
}

std::vector<std::string> safetensors_keys(const Readable& source) try {
  const uint64_t length = header_length(source.first(length_bytes + 1));
  const Json header = parse_header(source.first(length_bytes + length));
  std::vector<std::string> keys;
  for (const Json& object : {header, header.value("__metadata__", Json::object())}) {
    for (const auto& [key, value] : object.items()) keys.push_back(key);
  }
  return keys;
} catch (const std::exception&) {
  return {};  // whoever reads the file reports the cause
}

}  // namespace convoy::detail
