#pragma once

// NonDataRowFilter keeps the lines that are not data out of a table: further header rows, repeats
// of the header, empty rows, and totals or footnotes at the end. It counts what it drops, for notes
// to the user. The option --tidy controls it.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/csv/parsed_block.h"
#include "data/readers/csv/sniffer.h"

namespace lamella {

// Whether a cell labels a row of totals, as "Total", "Sum:" and "North total" do.
bool IsTotalsLabel(std::string_view cell);

class NonDataRowFilter {
 public:
  // Keeps a reference to `sniffed`.
  NonDataRowFilter(const SniffResult& sniffed, const ReadOptions& options,
                   const ExpectedSchema& expected);

  // Advances the text from just below the first header to the first row of data. With
  // `keeps_every_row`, the filter drops only headers, and lines at the end that lack the table's
  // width.
  void Begin(TextStream& text, bool keeps_every_row);

  // Empty rows and repeated headers are found while parsing. Configure tells the parser to skip
  // them, and Add counts those that it skipped.
  void Configure(RecordPlan& plan) const;
  void Add(const ParsedBlock& block);

  // Returns `text`, which is whole lines, without any last lines that would be a footer if the file
  // ended there.
  [[nodiscard]] std::string_view WithoutFooter(std::string_view text) const;
  // Counts the footer that did end the file, given its first line's number. Returns its number of
  // rows.
  std::size_t AddFooter(std::string_view footer, std::size_t line);

  [[nodiscard]] Diagnostics Notes() const;

 private:
  struct ColumnSum {  // over the sampled rows
    double sum = 0;
    double largest = 0;  // the largest and the second largest absolute value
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
  std::size_t headers_ = 0;  // header rows that are skipped, at the top and wherever they recur
  std::size_t repeats_ = 0;
  std::size_t empty_rows_ = 0;
  std::size_t footers_ = 0;
  std::string first_footer_;
};

}  // namespace lamella
