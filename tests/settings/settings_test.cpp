#include "settings/settings.hpp"

#include <sstream>

#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

/// The row of the manual's table whose first cell has the key.
std::string documented_row(std::string_view key) {
  std::istringstream lines(read_file(Path(CONVOY_DOCS) / "recipes.md"));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("| `") && line.find(fmt::format("`{}`", key)) < line.find('|', 1))
      return line;
  }
  return "";
}

TEST(SettingsTable, AgreesWithTheManual) {
  for (const Setting& setting : all_settings()) {
    if ((setting.scopes & Setting::for_runs) == 0) continue;
    const std::string row = documented_row(setting.key);
    ASSERT_NE(row, "") << setting.key;
    const bool has_flag = !row.substr(row.find('|', 1)).starts_with("| |");
    EXPECT_EQ(has_flag, !setting.group.empty()) << row;
    for (const std::string_view name :
         setting.key == "task" ? decltype(setting.names)() : setting.names)
      EXPECT_THAT(row, testing::HasSubstr(name));
    if (!setting.fallback) continue;
    std::string fallback = to_string(*setting.fallback);
    if (fallback.ends_with(".0")) fallback.resize(fallback.size() - 2);
    EXPECT_THAT(row, testing::HasSubstr(fallback));
  }
}

TEST(SettingsTable, HoldsOnlyWhatWasChosenUntilItIsCompleted) {
  const Attributes given{
      {"batch", 12L}, {"patches_per_read", 8L}, {"optimizer", std::string("sgd")}};
  const Choices chosen = Choices::read({given});
  EXPECT_EQ(chosen.write(), given);
  const Settings settings(chosen);
  EXPECT_EQ(settings.patches_per_read, 4);
  EXPECT_EQ(settings.lr, 0.05);
  EXPECT_EQ(settings.momentum, 0.9);
}

TEST(SettingsTable, RefusesEachNumberOutsideItsRange) {
  for (const Setting& setting : all_settings()) {
    if (!setting.range) continue;
    const bool is_whole =
        setting.form == Setting::Form::integer || setting.form == Setting::Form::size;
    for (const double number : {(*setting.range)[0] - 1, (*setting.range)[1] + 1}) {
      const Attribute value = is_whole ? Attribute(static_cast<int64_t>(number)) : number;
      EXPECT_ERROR(Choices::read({{{std::string(setting.key), value}}}, setting.scopes),
                   "must be from");
    }
  }
}

TEST(SettingsTable, KeepsEachScopeToItsOwnKeys) {
  EXPECT_ERROR(Choices::read({{{"threshold", 0.5}}}), "unknown key 'threshold'");
  EXPECT_ERROR(Choices::read({{{"epochs", 1L}}}, Setting::for_models), "unknown key 'epochs'");
}

}  // namespace
}  // namespace convoy::test
