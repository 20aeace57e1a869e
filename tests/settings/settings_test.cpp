#include "settings/settings.hpp"

#include <sstream>

#include "settings/request.hpp"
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

TEST(Request, FlagsTakeAlongWhatWasChosenForWhatTheyReplace) {
  const ScratchFolder folder;
  const auto keys_left = [&](const std::string& recipe, const std::string& flags) {
    write_file(folder / "r.toml", recipe + "\nlr = 0.1\nweight_decay = 1\nbatch = 3");
    std::vector<std::string> keys;
    for (const auto& [key, value] :
         read_request(folder / "r.toml", parse_recipe(flags, "flags")).chosen.write())
      keys.push_back(key);
    return fmt::format("{}", fmt::join(keys, " "));
  };
  const std::string pretrained = "weights = 'resnet18.a1_in1k'", muon = "optimizer = 'muon'";
  EXPECT_EQ(keys_left(muon, "optimizer = 'sgd'"), "batch optimizer");
  EXPECT_EQ(keys_left(muon, muon), "batch lr optimizer weight_decay");
  EXPECT_EQ(keys_left("", muon), "batch lr optimizer weight_decay");
  EXPECT_EQ(keys_left(pretrained, "model = 'unet'"), "batch model weight_decay");
  EXPECT_EQ(keys_left(pretrained, "model = 'resnet18'"), "batch lr model weight_decay weights");
  EXPECT_EQ(keys_left("model = 'small'\n" + muon, pretrained), "batch weights");
  EXPECT_EQ(keys_left("", pretrained), "batch lr weight_decay weights");
  EXPECT_EQ(keys_left("weights = 'none'", "model = 'earlier.safetensors'"),
            "batch lr model weight_decay");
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
