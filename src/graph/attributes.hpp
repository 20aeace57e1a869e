// Named values, and their exchange with structs that list their fields in a member function:
//
//   void attributes(auto& visit) { visit("stride", stride); visit("groups", groups); }
//
// That one list prints an operator, keys its plan, stores it, and reads it from a recipe.
// An enum takes part by having a function `names_of(Enum)` that lists its names in order.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "convoy/error.hpp"

namespace convoy::detail {

using Attribute = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>,
                               std::vector<double>, std::vector<std::string>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

template <class Enum>
std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<size_t>(value));
}

/// As TOML would write it.
CONVOY_EXPORT std::string to_string(const Attribute& attribute);
/// "{groups=1, stride=[2, 2]}", or nothing when there are none.
CONVOY_EXPORT std::string to_string(const Attributes& attributes);

/// Carries its key, so that the reader of a file can add the line.
class AttributeError : public UsageError {
 public:
  AttributeError(std::string_view key, const std::string& message)
      : UsageError(message), key(key) {}
  std::string key;
};

class AttributeWriter {
 public:
  template <class T>
  void operator()(std::string_view key, const T& field) {
    if constexpr (std::is_enum_v<T>) {
      (*this)(key, std::string(name_of(field)));
    } else {
      written.emplace(key, field);
    }
  }
  void operator()(std::string_view key, const std::array<int64_t, 2>& field) {
    written.emplace(key, std::vector(field.begin(), field.end()));
  }
  template <class T>
  void operator()(std::string_view key, const std::optional<T>& field) {
    if (field) (*this)(key, *field);
  }

  Attributes written;
};

/// Fills the fields whose keys are present, and leaves the others at their defaults.
class CONVOY_EXPORT AttributeReader {
 public:
  explicit AttributeReader(const Attributes& source) : source_(&source) {}

  template <class T>
  void operator()(std::string_view key, T& field) {
    known_.push_back(key);
    if (const auto found = source_->find(key); found != source_->end()) {
      read(key, found->second, field);
    }
  }
  template <class T>
  T required(std::string_view key) {
    T field{};
    (*this)(key, field);
    if (!source_->contains(key)) missing_ = key;
    return field;
  }

  /// Throws for a key that nobody asked for, or for a required one that is absent. In that
  /// order, since a mistyped key is the likelier cause of both.
  void finish() const;

 private:
  static void read(std::string_view key, const Attribute& value, bool& field);
  static void read(std::string_view key, const Attribute& value, int64_t& field);
  static void read(std::string_view key, const Attribute& value, double& field);
  static void read(std::string_view key, const Attribute& value, std::string& field);
  static void read(std::string_view key, const Attribute& value, std::vector<int64_t>& field);
  /// One number stands for a list of one.
  static void read(std::string_view key, const Attribute& value, std::vector<double>& field);
  static void read(std::string_view key, const Attribute& value, std::vector<std::string>& field);
  /// One number stands for both.
  static void read(std::string_view key, const Attribute& value, std::array<int64_t, 2>& field);
  static size_t choose(std::string_view key, const Attribute& value,
                       const std::vector<std::string_view>& names);

  template <class T>
  static void read(std::string_view key, const Attribute& value, std::optional<T>& field) {
    read(key, value, field.emplace());
  }
  template <class Enum, std::enable_if_t<std::is_enum_v<Enum>, int> = 0>
  static void read(std::string_view key, const Attribute& value, Enum& field) {
    field = static_cast<Enum>(choose(key, value, names_of(field)));
  }

  const Attributes* source_;
  std::vector<std::string_view> known_;
  std::string_view missing_;
};

template <class T>
Attributes write_attributes([[maybe_unused]] T fields) {
  AttributeWriter writer;
  if constexpr (requires { fields.attributes(writer); }) fields.attributes(writer);
  return std::move(writer.written);
}

template <class T>
T read_attributes(const Attributes& source, T fields = {}) {
  AttributeReader reader(source);
  if constexpr (requires { fields.attributes(reader); }) fields.attributes(reader);
  reader.finish();
  return fields;
}

}  // namespace convoy::detail
