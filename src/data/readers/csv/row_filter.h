#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/csv/parsed_block.h"
#include "data/readers/csv/sniffer.h"

namespace lamella {

// Such as Total, Sum: or North total.
bool IsTotalsLabel(std::string_view cell);

// Keeps the rows that are not data out of a table, and tells of them.
class NonDataRowFilter {
 public:
  // Keeps a reference to what was sniffed. With --tidy no it leaves every row in.
  NonDataRowFilter(const SniffResult& sniffed, const ReadOptions& options,
                   const ExpectedSchema& expected);

  // Moves the text, which is just below the first header, to the first row. If it is to keep every
  // row, it skips only headers, and lines at the end that do not have the table's width.
  void Begin(TextStream& text, bool keeps_every_row);

  // For the rows that only parsing finds.
  void Configure(RecordPlan& plan) const;
  void Add(const ParsedBlock& block);

  // Some whole lines, less those at the end that would not be data if they ended the file.
  [[nodiscard]] std::string_view WithoutFooter(std::string_view text) const;
  // Call this with the lines that did, and the number of the first. Returns how many rows they are.
  std::size_t AddFooter(std::string_view footer, std::size_t line);

  [[nodiscard]] Diagnostics Notes() const;

 private:
  struct ColumnSum {  // of the sample
    double sum = 0;
    double largest = 0;  // these two by size
    double second = 0;
  };

  void AddUpSample();
  [[nodiscard]] std::string_view WithoutEmptyRows(std::string_view text) const;
  [[nodiscard]] bool IsFootnote(const Record& record) const;
  [[nodiscard]] bool IsTotals(const Record& record) const;

  const SniffResult& sniffed_;
  bool on_;
  bool fills_;
  bool expects_further_headers_;
  bool keeps_every_row_ = false;
  std::vector<ColumnSum> sums_;
  std::size_t headers_ = 0;  // that are skipped at the top, and wherever they are repeated
  std::size_t repeats_ = 0;
  std::size_t empty_rows_ = 0;
  std::size_t footers_ = 0;
  std::string first_footer_;
};

}  // namespace lamella
