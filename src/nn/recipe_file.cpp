#include "nn/recipe.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail {
namespace {

class RecipeParser {
 public:
  explicit RecipeParser(std::string source) : source_(std::move(source)) {}

  /// The whole recipe has the form of a layer: keys, and perhaps a list of layers.
  [[nodiscard]] LayerSpec read(const toml::table& table, int depth = 0) {
    LayerSpec spec;
    spec.attributes.places[""] = place_of(table);
    add_keys(table, "", spec, depth);
    return spec;
  }

  /// Once the recipe is read.
  std::vector<LayerSpec> take_critic() { return std::move(critic_); }

 private:
  [[nodiscard]] std::string place_of(const toml::node& node) const {
    return fmt::format("{}:{}", source_, node.source().begin.line);
  }

  void add_keys(const toml::table& table, const std::string& prefix, LayerSpec& spec, int depth) {
    if (depth > limits::nesting.most)
      fail<UsageError>("{}: {}", place_of(table), limits::nesting.excess());
    for (const auto& [name, node] : table) {
      const std::string key = prefix + std::string(name.str());
      const bool is_of_critic = prefix == "critic." && name == "layers" && depth == 1;
      if (key == "layers" || is_of_critic) {
        if (!node.is_array_of_tables()) {
          fail<UsageError>("{}: 'layers' takes a list of tables, such as [[layers]]",
                           place_of(node));
        }
        for (const toml::node& layer : *node.as_array())
          (is_of_critic ? critic_ : spec.layers).push_back(read(*layer.as_table(), depth + 1));
      } else if (node.is_table()) {
        add_keys(*node.as_table(), key + ".", spec, depth + 1);
      } else {
        spec.attributes.values[key] = value_of(key, node);
        spec.attributes.places[key] = place_of(node);
      }
    }
  }

  template <class T>
  static std::vector<T> list_of(const toml::array& array) {
    std::vector<T> values;
    for (const toml::node& item : array) values.push_back(item.value_or(T{}));
    return values;
  }

  [[nodiscard]] Attribute value_of(const std::string& key, const toml::node& node) const {
    if (const auto* flag = node.as_boolean()) return flag->get();
    if (const auto* whole = node.as_integer()) return whole->get();
    if (const auto* number = node.as_floating_point()) return number->get();
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* array = node.as_array()) {
      if (std::ranges::all_of(*array, &toml::node::is_integer)) return list_of<int64_t>(*array);
      if (std::ranges::all_of(*array, &toml::node::is_number)) return list_of<double>(*array);
      if (std::ranges::all_of(*array, &toml::node::is_string)) return list_of<std::string>(*array);
    }
    fail<UsageError>("{}: '{}' is not a setting that takes this kind of value{}", place_of(node),
                     key, node.is_array_of_tables() ? suggestion(key, {"layers"}) : "");
  }

  std::string source_;
  std::vector<LayerSpec> critic_;
};

/// Where the string that opens at `start` ends.
size_t end_of_string(std::string_view text, size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const std::string_view closing = text.substr(start, text.substr(start, 3) == triple ? 3 : 1);
  size_t at = start + closing.size();
  while (at < text.size() && !text.substr(at).starts_with(closing))
    at += quote == '"' && text[at] == '\\' ? 2 : 1;
  // A long string may end in quotes of its own.
  return closing.size() == 1 ? at + 1 : text.find_first_not_of(quote, at);
}

/// toml++ makes a table for each part of a dotted key, and recurses through them without a limit.
int64_t most_parts_of_a_key(std::string_view text) {
  int64_t most = 1;
  int64_t parts = 1;
  for (size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (letter == '.') most = std::max(most, ++parts);
    if (letter == '=' || letter == ',' || letter == '\n') parts = 1;
    if (letter == '"' || letter == '\'') {
      at = end_of_string(text, at);
    } else {
      at = letter == '#' ? text.find('\n', at) : at + 1;
    }
  }
  return most;
}

void format_table(const Attributes& attributes, const std::vector<LayerSpec>& layers,
                  const std::string& path, std::string& text) {
  for (const auto& [key, value] : attributes)
    text += fmt::format("{} = {}\n", key, to_string(value));
  for (const LayerSpec& layer : layers) {
    text += fmt::format("\n[[{}layers]]\n", path);
    format_table(layer.attributes.values, layer.layers, path + "layers.", text);
  }
}

}  // namespace

RecipeFile parse_recipe(std::string_view text, const std::string& source) {
  if (std::ssize(text) > limits::recipe_bytes.most)
    fail<UsageError>("{}: {}", source, limits::recipe_bytes.excess());
  if (most_parts_of_a_key(text) > limits::nesting.most)
    fail<UsageError>("{}: {}", source, limits::nesting.excess());
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail<UsageError>("{} is in UTF-16; save it as UTF-8", source);
  }
  try {
    RecipeParser parser(source);
    LayerSpec whole = parser.read(toml::parse(text, std::string_view(source)));
    whole.attributes.places.erase("");
    return {std::move(whole.attributes), std::move(whole.layers), parser.take_critic()};
  } catch (const toml::parse_error& error) {
    fail<UsageError>("{}:{}: {}", source, error.source().begin.line, error.description());
  }
}

std::string format_recipe(const Attributes& settings, const std::vector<LayerSpec>& layers,
                          const std::vector<LayerSpec>& critic) {
  std::string text;
  format_table(settings, layers, "", text);
  format_table({}, critic, "critic.", text);
  return text;
}

}  // namespace convoy::detail
