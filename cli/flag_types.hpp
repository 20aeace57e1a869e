// The kinds of flag, and how the text of each is read.
#pragma once

#include <CLI/CLI.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "settings/settings.hpp"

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

/// Adds a flag whose text `store` takes.
CLI::Option* add_flag_with_value(CLI::App& command, const std::string& flag,
                                 const std::string& kind, const std::string& help,
                                 const std::function<void(const std::string&)>& store);
/// Of at least 1.
void add_count(CLI::App& command, const std::string& flag, const std::string& help,
               const std::function<void(int)>& store);
void add_path(CLI::App& command, const std::string& flag, const std::string& kind,
              const std::string& help, std::optional<Path>& path);

/// Adds the flag of one setting, whose value goes into `settings`.
void add_setting(CLI::App& command, const Setting& setting, LocatedAttributes& settings);
/// Adds those of a scope, under one heading or, if that is empty, each under its own. It passes
/// over flags that the command has already.
void add_settings(CLI::App& command, Setting::Scope scope, LocatedAttributes& settings,
                  std::string_view heading = {});

}  // namespace convoy::detail::cli
