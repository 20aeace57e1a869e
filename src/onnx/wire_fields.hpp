// What the readers of ONNX's messages share. They switch on a field's number together with its wire
// type, so that a field of the wrong type is skipped like an unknown one.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace convoy::detail::onnx::importing {

using Message = protozero::pbf_reader;

constexpr uint32_t varint_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}
constexpr uint32_t float_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::fixed32);
}
constexpr uint32_t double_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::fixed64);
}
/// Text, a message, or packed numbers.
constexpr uint32_t bytes_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

inline std::string_view field_bytes(Message& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

// Writers may pack a repeated field or not.

inline void append_integers(Message& message, std::vector<int64_t>& list) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    list.push_back(message.get_int64());
  } else {
    for (const int64_t number : message.get_packed_int64()) list.push_back(number);
  }
}

inline void append_floats(Message& message, std::vector<float>& list) {
  if (message.wire_type() == protozero::pbf_wire_type::fixed32) {
    list.push_back(message.get_float());
  } else {
    for (const float number : message.get_packed_float()) list.push_back(number);
  }
}

/// A StringStringEntryProto.
inline std::pair<std::string, std::string> read_entry(Message message) {
  std::pair<std::string, std::string> entry;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): entry.first = message.get_string(); break;
      case bytes_field(2): entry.second = message.get_string(); break;
      default: message.skip();
    }
  }
  return entry;
}

}  // namespace convoy::detail::onnx::importing
