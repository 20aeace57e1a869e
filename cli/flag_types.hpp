// The kinds of flag, and how the text of each is read.
#pragma once

#include <CLI/CLI.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/text_file.hpp"
#include "nn/recipe.hpp"

namespace convoy::detail::cli {

/// Always decimal: CLI11 would read a leading zero as octal.
template <class Number>
Number parse_number(std::string_view text, std::string_view flag) {
  const std::optional<Number> value = detail::number_in<Number>(text);
  if (!value) {
    fail<UsageError>("{} takes a {}number, not '{}'", flag,
                     std::is_integral_v<Number> ? "whole " : "", text);
  }
  return *value;
}

/// HxW, X:Y and X,Y,Z. In the first two, one number stands for both.
std::vector<int64_t> parse_size(std::string_view text, std::string_view flag);
std::vector<double> parse_levels(std::string_view text, std::string_view flag);
std::vector<double> parse_list(std::string_view text, std::string_view flag);

/// Adds a flag whose text `store` takes.
CLI::Option* add_flag_with_value(CLI::App& command, const std::string& flag,
                                 const std::string& kind, const std::string& help,
                                 const std::function<void(const std::string&)>& store);
/// Of at least 1.
void add_count(CLI::App& command, const std::string& flag, const std::string& help,
               const std::function<void(int)>& store);
void add_path(CLI::App& command, const std::string& flag, const std::string& kind,
              const std::string& help, std::optional<Path>& path);

/// Flags that stand for a recipe's keys: --val-fraction for val_fraction.
class SettingFlags {
 public:
  SettingFlags(CLI::App& command, LocatedAttributes& settings)
      : command_(&command), settings_(&settings) {}

  void group(std::string name) { group_ = std::move(name); }

  template <class Parse>
  void add(const std::string& flag, const std::string& kind, const std::string& help, Parse parse) {
    add_flag_with_value(*command_, flag, kind, help,
                        [=, settings = settings_](const std::string& text) {
                          store(*settings, flag, parse(text, flag));
                        })
        ->group(group_);
  }
  void text(const std::string& flag, const std::string& kind, const std::string& help) {
    add(flag, kind, help, [](const std::string& text, std::string_view) { return text; });
  }
  void whole(const std::string& flag, const std::string& help) {
    add(flag, "N", help, parse_number<int64_t>);
  }
  void real(const std::string& flag, const std::string& help) {
    add(flag, "X", help, parse_number<double>);
  }
  void names_in_file(const std::string& flag, const std::string& help) {
    add(flag, "FILE", help, [settings = settings_](const std::string& file, std::string_view) {
      const auto encoding = settings->values.find("encoding");
      return read_names(settings->files.emplace_back(file),
                        encoding == settings->values.end()
                            ? std::nullopt
                            : std::optional(std::get<std::string>(encoding->second)));
    });
  }
  void texts(const std::string& flag, const std::string& kind, const std::string& help) {
    command_
        ->add_option_function<std::vector<std::string>>(
            flag,
            [=, settings = settings_](const std::vector<std::string>& texts) {
              store(*settings, flag, texts);
            },
            help)
        ->type_name(kind)
        ->group(group_);
  }
  void toggle(const std::string& flag, const std::string& help) {
    command_
        ->add_flag_callback(
            flag, [=, settings = settings_] { store(*settings, flag, true); }, help)
        ->group(group_);
  }

 private:
  static void store(LocatedAttributes& settings, const std::string& flag, Attribute value) {
    std::string key = flag.substr(2);
    std::ranges::replace(key, '-', '_');
    settings.values[key] = std::move(value);
    settings.places[key] = flag;
  }

  CLI::App* command_;
  LocatedAttributes* settings_;
  std::string group_ = "Options";
};

}  // namespace convoy::detail::cli
