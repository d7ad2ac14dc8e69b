#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lamella/lamella.h"

namespace lamella::cli {

// Results, on standard output. Throws Error if they cannot be written.
void PrintResult(std::string_view text);

// Prints what a command has to say beside the file that it writes. That goes to standard output,
// unless the file is standard output under another name, such as /dev/stdout.
class SummaryPrinter {
 public:
  // It must be made before the file is replaced.
  explicit SummaryPrinter(const std::string& file);

  void Print(std::string_view text) const;

 private:
  bool to_standard_error_;
};

// One line on standard error, such as "error: ...", with control characters made harmless.
void PrintMessage(std::string_view kind, std::string_view message);

void PrintNotes(std::span<const std::string> notes);

// Shows progress on standard error: a bar on a terminal, and elsewhere a line every ten seconds.
// The bar is wiped when the display ends.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void Show(const Progress& progress);

 private:
  bool terminal_;
  std::optional<double> shown_at_;
};

}  // namespace lamella::cli
