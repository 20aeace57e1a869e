#include "flag_types.hpp"

#include <ranges>

namespace convoy::detail::cli {

CLI::Option* add_flag_with_value(CLI::App& command, const std::string& flag,
                                 const std::string& kind, const std::string& help,
                                 const std::function<void(const std::string&)>& store) {
  return command.add_option_function<std::string>(flag, store, help)->type_name(kind);
}

void add_count(CLI::App& command, const std::string& flag, const std::string& help,
               const std::function<void(int)>& store) {
  add_flag_with_value(command, flag, "N", help, [=](const std::string& text) {
    const int count = parse_number<int>(text, flag);
    if (count < 1) fail<UsageError>("{} must be at least 1, not {}", flag, count);
    store(count);
  });
}

// Where the separator is missing, npos + 1 is 0.
std::vector<int64_t> parse_size(std::string_view text, std::string_view flag) {
  const size_t cross = text.find('x');
  return {parse_number<int64_t>(text.substr(0, cross), flag),
          parse_number<int64_t>(text.substr(cross + 1), flag)};
}

std::vector<double> parse_levels(std::string_view text, std::string_view flag) {
  const size_t colon = text.find(':');
  return {parse_number<double>(text.substr(0, colon), flag),
          parse_number<double>(text.substr(colon + 1), flag)};
}

std::vector<double> parse_list(std::string_view text, std::string_view flag) {
  std::vector<double> values;
  for (const auto part : std::views::split(text, ','))
    values.push_back(parse_number<double>({part.begin(), part.end()}, flag));
  return values;
}

void add_path(CLI::App& command, const std::string& flag, const std::string& kind,
              const std::string& help, std::optional<Path>& path) {
  add_flag_with_value(command, flag, kind, help, [&path](const std::string& text) { path = text; });
}

}  // namespace convoy::detail::cli
