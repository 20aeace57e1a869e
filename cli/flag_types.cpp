#include "flag_types.hpp"

#include <ranges>
#include "data/tables/text_file.hpp"

namespace convoy::detail::cli {
namespace {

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

Attribute parse_value(Setting::Form form, const std::string& text, const std::string& flag,
                      LocatedAttributes& settings) {
  using Form = Setting::Form;
  switch (form) {
    case Form::integer: return parse_number<int64_t>(text, flag);
    case Form::real: return parse_number<double>(text, flag);
    case Form::size: return parse_size(text, flag);
    case Form::reals: return parse_list(text, flag);
    case Form::range: return parse_levels(text, flag);
    case Form::names_file: break;
    default: return text;
  }
  const auto encoding = settings.values.find("encoding");
  return read_names(settings.files.emplace_back(text),
                    encoding == settings.values.end()
                        ? std::nullopt
                        : std::optional(std::get<std::string>(encoding->second)));
}

}  // namespace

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

void add_path(CLI::App& command, const std::string& flag, const std::string& kind,
              const std::string& help, std::optional<Path>& path) {
  add_flag_with_value(command, flag, kind, help, [&path](const std::string& text) { path = text; });
}

void add_setting(CLI::App& command, const Setting& setting, LocatedAttributes& settings) {
  const std::string flag = setting.flag();
  const std::string help =
      setting.names.empty() ? std::string(setting.help)
                            : fmt::format("{}: {}", setting.help, fmt::join(setting.names, ", "));
  const auto store = [flag, key = std::string(setting.key), &settings](Attribute value) {
    settings.values[key] = std::move(value);
    settings.places[key] = flag;
  };
  CLI::Option* option = nullptr;
  if (setting.form == Setting::Form::toggle) {
    option = command.add_flag_callback(flag, [=] { store(true); }, help);
  } else if (setting.form == Setting::Form::texts) {
    option = command.add_option_function<std::vector<std::string>>(flag, store, help);
  } else {
    const auto parse = [=, form = *setting.form, &settings](const std::string& text) {
      store(parse_value(form, text, flag, settings));
    };
    option = command.add_option_function<std::string>(flag, parse, help);
  }
  option->type_name(std::string(setting.value))->group(std::string(setting.group));
}

void add_settings(CLI::App& command, Setting::Scope scope, LocatedAttributes& settings,
                  std::string_view heading) {
  for (Setting setting : all_settings()) {
    const bool has_flag = !setting.group.empty() && (setting.scopes & scope) != 0;
    if (!has_flag || command.get_option_no_throw(setting.flag()) != nullptr) continue;
    if (!heading.empty()) setting.group = heading;
    add_setting(command, setting, settings);
  }
}

}  // namespace convoy::detail::cli
