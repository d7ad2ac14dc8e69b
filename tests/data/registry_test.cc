// The registry of input formats, and the traits that the rest of the library goes by.

#include "data/readers/registry.h"

#include <map>

#include "support/support.h"

namespace lamella::test {
namespace {

using namespace std::string_literals;

TEST(Formats, AreRecognisedAndHaveTheTraitsOfTheirTables) {
  // A file of each format, with one row. A new format needs an entry here.
  const std::map<Format, std::pair<std::string, std::string>> samples = {
      {Format::kTable, {"data", "x,y\n1,2\n"}},
      {Format::kLibsvm, {"data", "1 1:2 2:3\n"}},
      {Format::kIdx, {"data", "\0\0\x08\x01\0\0\0\x01\x07"s}},
      {Format::kImages, {"data.pgm", "P2 1 1 9 4"}}};
  const Folder folder;
  for (const FormatType* type : FormatTypes()) {
    const auto& [name, bytes] = samples.at(type->format);
    const std::filesystem::path path = folder.Write(name, bytes);
    const Table table = ReadTable(path);
    EXPECT_EQ(table.source().format, type->format);
    EXPECT_TRUE(table.source().IsFile());
    EXPECT_THAT(table.Where(0), HasSubstr(type->traits.has_lines ? ", line " : ", row "));
    if (!type->name.empty()) {
      EXPECT_EQ(ReadTable(path, {.format = type->format}).rows(), 1);
    }
    if (!type->traits.has_dialect) {
      EXPECT_THAT(MessageOf<UsageError>([&] { return ReadTable(path, {.fill = true}); }),
                  HasSubstr("are for tables"));
    }
    if (!type->traits.has_label_file) {
      EXPECT_THAT(MessageOf<UsageError>([&] { return ReadTable(path, {.labels = "labels"}); }),
                  HasSubstr("--labels goes with an IDX file"));
    }
  }
}

TEST(Source, IsNoFileIfTheTableWasBuiltInMemory) {
  Table table;
  table.Add("word", std::vector<std::string>{"cat"});
  EXPECT_FALSE(table.source().IsFile());
  EXPECT_FALSE(table.Windowed({"word", 3}).source().IsFile());
  EXPECT_TRUE(ReadText("word,y\ncat,1\n").Windowed({"word", 3}).source().IsFile());
}

TEST(LetterWindow, KeepsTheUnitAndTheBoundsOfOtherColumns) {
  const Table table = ReadText("word,mass\ncat,5 kg\nox,<2 kg\nhen,1 kg\n").Windowed({"word", 3});
  const auto& mass = std::get<NumberColumn>(table.Find("mass")->cells);
  EXPECT_EQ(mass.unit, "kg");
  EXPECT_EQ(mass.bounds.first_row, 3);
}

TEST(Source, HasADiagnosticForEachNote) {
  const Table table = ReadText("A title\nx,y,z\n1,2,3\n4,5,6\n7,8,9\n");
  ASSERT_EQ(table.source().diagnostics.size(), 1);
  EXPECT_EQ(table.source().diagnostics[0].option(), "skip");
  EXPECT_THAT(table.source().notes, ElementsAre(table.source().diagnostics[0].message.text()));
}

}  // namespace
}  // namespace lamella::test
