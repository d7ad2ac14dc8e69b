#pragma once

// These functions write all of the program's output to the terminal. Results go to standard output,
// and messages and progress go to standard error.

#include <optional>
#include <string>
#include <string_view>

#include "lamella/lamella.h"

namespace lamella::cli {

// Writes to standard output. Throws Error if that fails.
void PrintResult(std::string_view text);

// Prints the summary of a command that writes a file. The summary goes to standard output, or to
// standard error if the file is standard output under another name, such as /dev/stdout.
class SummaryPrinter {
 public:
  // The printer must be constructed before the file is replaced.
  explicit SummaryPrinter(const std::string& file);

  void Print(std::string_view text) const;

 private:
  bool to_standard_error_;
};

// Writes one line, such as "error: ...", to standard error. Control characters are escaped.
void PrintMessage(std::string_view kind, std::string_view message);

// Writes a line for each diagnostic, which starts with its severity.
void PrintDiagnostics(const Diagnostics& diagnostics);

// Shows progress on standard error: a bar on a terminal, and elsewhere a line every ten seconds.
// The bar is wiped when the display is destroyed, so a temporary display covers exactly one call.
class ProgressDisplay {
 public:
  ProgressDisplay(Control given, bool shown);
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  Control control;  // the caller's Control, extended to report to this display if it is shown

 private:
  void Show(const Progress& progress);

  bool terminal_;
  std::optional<double> shown_at_;
};

}  // namespace lamella::cli
