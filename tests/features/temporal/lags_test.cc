// A whole table and live rows must get the same lags from one SeriesEncoder.

#include "data/row_codec.h"
#include "features/temporal/lag_buffer.h"
#include "features/temporal/timeline.h"
#include "support/support.h"

namespace lamella::test {
namespace {

// Time 3 has two rows, time 5 has none, and some values are missing or zero.
constexpr const char* kIrregularSeries =
    "t,y,weather\n0,0,sun\n1,2,rain\n2,,\n3,4,sun\n3,8,fog\n4,300,sun\n6,1,rain\n7,5,sun\n";

SeriesEncoder EncoderOfIrregularSeries(bool relative) {
  return {.clock = {{"t"}},
          .lagged = {{"y", false, {1, 3}}, {"weather", true, {1, 2}}},
          .relative = relative};
}

TEST(Lags, AverageRepeatedTimesAndCarryValuesOverMissingOnes) {
  const Table table = ReadText(kIrregularSeries);
  const SeriesEncoder encoder = EncoderOfIrregularSeries(false);
  const Table lagged = Timeline(encoder, table).WithLags();
  EXPECT_THAT(CellsOf(lagged, "y[-1]"), ElementsAre("", "0", "2", "2", "2", "6", "300", "1"));
  EXPECT_THAT(CellsOf(lagged, "y[-3]"), ElementsAre("", "0", "0", "0", "0", "2", "6", "300"));
  EXPECT_THAT(CellsOf(lagged, "weather[-1]"),
              ElementsAre("", "sun", "rain", "", "", "fog", "sun", "rain"));
}

TEST(Lags, AreTheSameForLiveRowsAsForTheWholeTable) {
  const Table table = ReadText(kIrregularSeries);
  for (const bool relative : {false, true}) {
    const SeriesEncoder encoder = EncoderOfIrregularSeries(relative);
    const Table whole = Timeline(encoder, table).WithLags();
    LagBuffer buffer;
    EncodingWarnings warnings;
    for (std::size_t i = 0; i < table.rows(); ++i) {
      Table row = RowCodec::Slice(table, {i, i + 1});
      EXPECT_EQ(buffer.Add(encoder, row, warnings), i != 4);
      for (const ColumnInfo& column : encoder.AddedColumns()) {
        EXPECT_EQ(CellsOf(row, column.name)[0], CellsOf(whole, column.name)[i])
            << column.name << " in row " << i;
      }
    }
  }
}

}  // namespace
}  // namespace lamella::test
