#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "data/slab.h"
#include "data/sniffer.h"

namespace lamella {

// Such as Total, Sum: or North total.
bool NamesTotals(std::string_view cell);

// Keeps the rows that are not data out of a table, and tells of them.
class Tidier {
 public:
  // Keeps a reference to what was sniffed. If not `on`, it leaves every row in.
  Tidier(const Sniffed& sniffed, bool on) : sniffed_(sniffed), on_(on && sniffed.fields > 1) {}

  // For the rows that only parsing finds.
  void Instruct(RecordPlan& plan, bool keeps_empty_rows) const;
  void Add(const Slab& slab);

  // Some whole lines, less those at the end that would not be data if they ended the file.
  [[nodiscard]] std::string_view WithoutTail(std::string_view text) const;
  // Call this with the lines that did.
  void AddTail(std::string_view tail);

  [[nodiscard]] std::vector<std::string> Notes() const;

 private:
  [[nodiscard]] std::string_view WithoutEmptyRows(std::string_view text) const;

  const Sniffed& sniffed_;
  bool on_;
  std::size_t empty_rows_ = 0;
  std::size_t headers_ = 0;
  bool has_totals_ = false;
};

}  // namespace lamella
