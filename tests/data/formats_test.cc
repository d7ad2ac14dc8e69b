// LIBSVM and IDX files.

#include <fmt/core.h>

#include "base/random.h"
#include "data/readers/libsvm_lines.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using namespace std::string_literals;

// Short plain entries take a fast path, which must round as strtod does.
TEST(Libsvm, ReadsTheSameValuesAsStrtodForAnySpelling) {
  Random random(0, Purpose::kSplit);
  const auto digits = [&](std::size_t count) {
    std::string text(count, '0');
    for (char& digit : text) digit = static_cast<char>('0' + random.Below(10));
    return text;
  };
  std::string text;
  std::vector<std::uint32_t> indices;
  std::vector<double> values;
  for (int row = 0; row < Trials(2000); ++row) {
    text += "1";
    for (std::uint32_t index = random.Below(9); index < 400'000'000;
         index += 1 + random.Below(index + 1)) {
      std::string value = (random.Below(3) == 0 ? "-" : "") + digits(random.Below(20) == 0 ? 3 : 1);
      if (random.Below(4) > 0) value += "." + digits(random.Below(10));
      if (random.Below(40) == 0) value += "e-3";
      text += fmt::format("{}{}:{}", random.Below(20) == 0 ? " \t" : " ", index, value);
      indices.push_back(index);
      values.push_back(std::strtod(value.c_str(), nullptr));
    }
    text += row % 2 == 0 ? "\n" : " \r\n";
  }
  const Folder folder;
  TextStream stream(ByteStream(folder.Write("data", text)), "utf-8");
  const Control control{.threads = 1};
  ThreadPool pool(control);
  std::vector<LibsvmLines> pieces;
  ReadLibsvmLines(stream, 1, 1 << 20, pool, pieces);
  ASSERT_GT(pieces[0].values.size(), 10'000);
  EXPECT_TRUE(
      std::ranges::equal(pieces[0].indices, std::span(indices).first(pieces[0].indices.size())));
  EXPECT_TRUE(
      std::ranges::equal(pieces[0].values, std::span(values).first(pieces[0].values.size())));
}

TEST(Libsvm, ReadsLabelsAndEntries) {
  const Table table =
      ReadText("# about\n-1\n+1 0:2 3000000000:1E-1 \r\n\n1.0 7:0 5:-3 # note\n2:1\n");
  EXPECT_EQ(table.source().format, Format::kLibsvm);
  EXPECT_THAT(CellsOf(table, "label"), ElementsAre("-1", "1", "1", ""));
  const auto& features = std::get<SparseColumn>(table.Find("features")->cells);
  EXPECT_THAT(features.starts, ElementsAre(0, 0, 2, 4, 5));
  EXPECT_THAT(features.indices, ElementsAre(0, 3'000'000'000, 5, 7, 2));
  EXPECT_THAT(features.values, ElementsAre(2, 0.1F, -3, 0, 1));
  EXPECT_THAT(table.Where(2), testing::EndsWith("line 5"));
}

TEST(Libsvm, NamesTheLineOfABadEntry) {
  for (const char* line : {"1 4:", "1 4:.", "1 4:1 4:2", "1 4:nan", "1 -4:1", "1 4", "x 4:1",
                           "1 5000000000:1", "1 4:1e99"}) {
    EXPECT_THAT(MessageOf([&] { return ReadText("1 1:1\n"s + line); }), HasSubstr("line 2"))
        << line;
  }
  EXPECT_THAT(MessageOf([] { return ReadText("1 4:\n1 1:1\n"); }), HasSubstr("line 1"));
}

TEST(Libsvm, IsNotMistakenForATableOfTimes) {
  for (const char* text : {"1\t05:25:00\n2\t15:25:00\n", "1\t15:25:00\n", "1 05:25\n", "1\t5:25\n",
                           "12:30,5\n", "1\t12:30\t7\n", "12:30\t7\n"}) {
    EXPECT_EQ(ReadText(text).source().format, Format::kTable) << text;
  }
}

const std::string kImages = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x03\x00\x01\x02\x03\x04\xff"s;

TEST(Idx, ReadsValuesAndLabels) {
  const Folder folder;
  const std::string labels = folder.Write("labels", "\0\0\x0b\x01\0\0\0\x02\xff\xfe\x01\x00"s);
  const Table table = ReadText(kImages, {.labels = labels});
  const auto& pixels = std::get<DenseColumn>(table.Find("pixels")->cells);
  EXPECT_EQ(pixels.width, 3);
  EXPECT_THAT(pixels.values, ElementsAre(0, 1, 2, 3, 4, 255));
  EXPECT_THAT(CellsOf(table, "label"), ElementsAre("-2", "256"));
  const Table floats = ReadText("\0\0\x0d\x01\0\0\0\x01\x3f\xc0\0\0"s);
  EXPECT_THAT(std::get<DenseColumn>(floats.columns()[0].cells).values, ElementsAre(1.5));
}

TEST(Idx, DoesNotTrustItsHeader) {
  const Folder folder;
  const std::string one_label = folder.Write("labels", "\0\0\x08\x01\0\0\0\x01\x07"s);
  EXPECT_THAT(MessageOf([&] { return ReadText(kImages, {.labels = one_label}); }),
              HasSubstr("--labels"));
  EXPECT_THAT(MessageOf([] { return ReadText(kImages.substr(0, 20)); }), HasSubstr("ends before"));
  EXPECT_THAT(MessageOf([] { return ReadText(kImages + "x"); }), HasSubstr("goes on after"));
  EXPECT_THAT(MessageOf([] { return ReadText("\0\0\x08\x02\x7f\xff\xff\xff\x7f\xff\xff\xff"s); }),
              HasSubstr("claims"));
}

}  // namespace
}  // namespace lamella::test
