#include "data/tables/table_format.hpp"

#include "data/table_files.hpp"

namespace convoy::detail {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Column::Role;

class TableFormatting : public WithTableFiles {
 protected:
  TableFormat measure(std::string_view text, const ColumnChoices& choices = {}) {
    warnings.clear();
    return format_of(table_of(text), choices, warnings);
  }
  std::vector<float> encode(const TableFormat& format, std::string_view text) {
    warnings.clear();
    return inputs_of(format, table_of(text, format.hints()), warnings);
  }
  std::vector<Column::Role> roles(std::string_view text, const ColumnChoices& choices = {}) {
    std::vector<Column::Role> found;
    for (const Column& column : measure(text, choices).columns) found.push_back(column.role);
    return found;
  }
  TableFormat flats() {
    return measure("floor_area,town,price\n10,Ulm,1\n30,Bonn,2\n", {.targets = {"price"}});
  }

  Warnings warnings;
};

TEST_F(TableFormatting, FindsColumnsByNameInAnyOrder) {
  const TableFormat format = flats();
  EXPECT_EQ(format.width(), 3);
  for (const char* text :
       {"floor_area,town,price\n40,Ulm,9", "price,town,floor_area\n,Ulm,40",
        "Town;note;Floor Area\nULM;x;40,0", "Flats,for,sale\ntown,floor_area\nUlm,40"}) {
    EXPECT_THAT(encode(format, text), ElementsAre(2, 0, 1)) << text;
    EXPECT_THAT(warnings, IsEmpty());
  }
  EXPECT_ERROR(encode(format, "area,town\n40,Ulm"),
               "no column 'floor_area', which the model needs; its other columns are area");
}

TEST_F(TableFormatting, MatchesByOrderWithoutAHeader) {
  const TableFormat format = flats();
  EXPECT_THAT(encode(format, "40,Ulm,9"), ElementsAre(2, 0, 1));
  EXPECT_THAT(encode(format, "40,Ulm"), ElementsAre(2, 0, 1));
  EXPECT_THAT(warnings, just("matched by their order"));
  EXPECT_ERROR(encode(format, "40,Ulm,9,9"), "has 4 columns, but the model learnt from 3");

  const TableFormat target_first = measure("a,1,5\nb,3,7\n", {.targets = {"1"}});
  EXPECT_THAT(encode(target_first, "3,5"), ElementsAre(1, -1));
  EXPECT_THAT(encode(target_first, "a,3,"), ElementsAre(1, 0));
  EXPECT_THAT(encode(measure("p,q\nred,big\nblue,big\n"), "red,big"), ElementsAre(0, 1, 1));
}

TEST_F(TableFormatting, FillsMissingCellsWithOneWarningAColumn) {
  const std::string text = "a,b\n1,x\nNA,\n5,x\nn/a,x\n";
  EXPECT_THAT(encode(measure(text), text), ElementsAre(-1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 0, 1));
  EXPECT_THAT(
      warnings,
      ElementsAre(EndsWith("line 3, column 'a': 'NA' is filled with the training mean, 3 "
                           "(2 such cells in all)"),
                  EndsWith("line 3, column 'b': an empty cell counts as a category of its own")));
}

TEST_F(TableFormatting, NamesABadCell) {
  EXPECT_ERROR(measure("a,b\n1,2\n3,#DIV/0!\n5,6\n"),
               "line 3, column 'b': '#DIV/0!' is not a number");
  EXPECT_ERROR(measure("inf,0.5\n1,2\n3,4\n"), "line 1, column '1': 'inf' is not a number");
  EXPECT_ERROR(measure("a,b\n1.5,1\n2.5,1\n\"3,5\",1\n"), "'3,5' is not a number");
  EXPECT_ERROR(measure(lines("a,b", 20, [](int i) { return fmt::format("1,{} kg", i); })),
               "'0 kg' is not a number");
  EXPECT_ERROR(encode(flats(), "floor_area,town\ninf,Ulm\n"), "line 2, column 'floor_area': 'inf'");
}

TEST_F(TableFormatting, AnUnknownCategorySetsNoInput) {
  EXPECT_THAT(encode(flats(), "floor_area,town\n20,Kiel\n20,Jena\n"), testing::Each(0));
  EXPECT_THAT(warnings, just("line 2, column 'town': 'Kiel' is not among the model's categories"));
}

TEST_F(TableFormatting, CategoriesAreOrderedAndBounded) {
  const TableFormat zones = measure("zone\n10\n2.0\n2\n007\n", {.categorical = {"zone"}});
  EXPECT_THAT(zones.columns[0].categories, ElementsAre("2", "007", "10"));
  const auto town = [](int i) { return fmt::format("t{}", i < 300 ? i : 299); };
  const TableFormat towns = measure(lines("town", 900, town));
  EXPECT_EQ(towns.width(), 256);
  EXPECT_EQ(towns.columns[0].categories.back(), "t299");
  EXPECT_THAT(warnings, just("256 commonest of its 300"));
  measure("a,b\nYes,1\nyes,2\n");
  EXPECT_THAT(warnings, just("'Yes' and 'yes' differ only in case"));
}

TEST_F(TableFormatting, ColumnsThatHardlyVariedStayTame) {
  const TableFormat format = measure(
      lines("flat,rare", 1000, [](int i) { return fmt::format("0.1,{}", i == 0 ? 1 : 0); }));
  const std::vector<float> inputs = encode(format, "flat,rare\n0.1,1\n99,16\n-1e30,-1e30\n");
  EXPECT_THAT(inputs, ElementsAre(0, testing::FloatNear(8.32, 0.01), 0,
                                  testing::FloatNear(11.22, 0.01), 0, -15));
}

TEST_F(TableFormatting, AnIdentifierIsLeftOutAndNamesTheRows) {
  const std::string text = lines("PassengerId,name,n,acid,void", 12, [](int i) {
    return fmt::format("{},P{},{},{},", 900 - 7 * i, i, i + 1, i * i);
  });
  EXPECT_THAT(roles(text), ElementsAre(id, ignored, ignored, number, ignored));
  EXPECT_THAT(warnings, testing::Contains(HasSubstr("looks like an identifier")).Times(3));
  EXPECT_THAT(measure(text).row_names(table_of(text).select({1})), ElementsAre("893"));
  EXPECT_THAT(roles(text, {.id = "name"}), ElementsAre(number, id, number, number, ignored));
  EXPECT_THAT(roles(text, {.targets = {"acid"}, .ignore = {"1", "name", "void"}}),
              ElementsAre(ignored, ignored, number, target, ignored));
  EXPECT_THAT(roles("shop_id,x\n4,1\n4,2\n"), ElementsAre(number, number));
  EXPECT_THAT(warnings, just("named like an identifier, but is used"));
  EXPECT_THAT(flats().row_names(table_of("town,floor_area\n\nUlm,1")),
              ElementsAre(EndsWith("t.csv:3")));
}

TEST_F(TableFormatting, RefusesWrongChoices) {
  const std::string text = "height,weight\n1,2\n";
  EXPECT_ERROR(measure(text, {.targets = {"hieght"}}), "did you mean 'height'?");
  EXPECT_ERROR(measure(text, {.ignore = {"colour"}}), "choose from height, weight");
  EXPECT_ERROR(measure(text, {.id = "3"}), "numbered from 1 to 2");
  EXPECT_ERROR(measure(text, {.targets = {"2"}, .ignore = {"weight"}}), "is the target");
  EXPECT_ERROR(measure(text, {.targets = {"2"}, .ignore = {"1"}}), "no column to learn from");
}

TEST_F(TableFormatting, AnArrayIsLikeAFileWithoutAHeader) {
  const Table array("x.npy", Tensor::from_values<float>({3, 2}, {1, 7, NAN, 8, 5, 7}));
  EXPECT_EQ(array.fingerprint(), table_of("1,7\n,8\n5,7\n").fingerprint());
  const TableFormat format = format_of(array, {.categorical = {"2"}}, warnings);
  EXPECT_THAT(inputs_of(format, array.select({1, 2}), warnings), ElementsAre(0, 0, 1, 1, 1, 0));
  EXPECT_THAT(warnings, just("x.npy[1], column '1': an empty cell is filled"));
  EXPECT_THAT(encode(format, "5,8,cat"), ElementsAre(1, 0, 1));
  const Table infinite("y.npy", Tensor::from_values<double>({1, 2}, {INFINITY, 7}));
  EXPECT_ERROR(format.encode(infinite, warnings), "y.npy[0], column '1': 'inf' is not a number");
  EXPECT_ERROR(Table("z.npy", Tensor::full({3}, 0)), "shape is [3]");
}

TEST_F(TableFormatting, ACategoryIsFoundInAnySpellingThatIsUnambiguous) {
  const TableFormat format =
      measure("kind\n1.1\n1.10\n2.5\ncaf\u00e9\n", {.categorical = {"kind"}});
  EXPECT_THAT(format.columns[0].categories, ElementsAre("1.1", "1.10", "2.5", "caf\u00e9"));
  const Table others = table_of("kind\n1.10\n2.50\ncafe\u0301\n1.100\n", format.hints());
  EXPECT_THAT(format.encode(others, warnings).to_values(), ElementsAre(1, 2, 3, -1));
}

TEST_F(TableFormatting, RefusesADamagedFormat) {
  const auto validate = [](std::vector<Column> columns) {
    TableFormat{std::move(columns)}.validate();
  };
  EXPECT_NO_THROW(flats().validate());
  EXPECT_ERROR(validate({}), "no input column");
  EXPECT_ERROR(validate({{"a"}, {"a"}}), "column 'a' twice");
  EXPECT_ERROR(validate({{"a", number, NAN}}), "impossible mean or deviation");
  EXPECT_ERROR(validate({{"a", number, 0, -1}}), "impossible mean or deviation");
  EXPECT_ERROR(validate({{"a", category}}), "has no categories");
  EXPECT_ERROR(validate({{"a", category, 0, 1, {"x", "x"}}}), "a category twice");
  EXPECT_ERROR(validate({{"a"}, {"b", Column::Role::id}, {"c", Column::Role::id}}),
               "more than one id");
}

}  // namespace
}  // namespace convoy::detail
