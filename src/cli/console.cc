#include "cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace lamella::cli {
namespace {

constexpr std::string_view kWipeLine = "\r\x1b[K";

// Nothing can be done about a failure to report.
void ToStandardError(std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stderr);
}

std::size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// A terminal and /dev/null hold nothing that a summary could spoil.
bool SharesStandardOutput(const std::string& path) {
  struct stat file {};
  struct stat output {};
  return stat(path.c_str(), &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
         file.st_dev == output.st_dev && file.st_ino == output.st_ino && !S_ISCHR(file.st_mode);
}

}  // namespace

SummaryPrinter::SummaryPrinter(const std::string& file)
    : to_standard_error_(SharesStandardOutput(file)) {}

void SummaryPrinter::Print(std::string_view text) const {
  to_standard_error_ ? ToStandardError(text) : PrintResult(text);
}

void PrintResult(std::string_view text) { OutputFile("-").Write(text); }

void PrintMessage(std::string_view kind, std::string_view message) {
  ToStandardError(fmt::format("{}: {}\n", kind, Printable(message)));
}

void PrintDiagnostics(const Diagnostics& diagnostics) {
  for (const Diagnostic& own : diagnostics) PrintMessage(Name(own.severity), own.message.text());
}

ProgressDisplay::ProgressDisplay(Control given, bool shown)
    : control(std::move(given)), terminal_(isatty(STDERR_FILENO) == 1) {
  if (shown) control.on_progress = [this](const Progress& progress) { Show(progress); };
}

ProgressDisplay::~ProgressDisplay() {
  if (terminal_ && shown_at_) ToStandardError(kWipeLine);
}

void ProgressDisplay::Show(const Progress& progress) {
  constexpr std::size_t kBarWidth = 20;
  if (progress.seconds < shown_at_) shown_at_ = 0;  // another fit has begun
  const bool due = terminal_ ? !shown_at_ || progress.seconds >= *shown_at_ + 0.09
                             : progress.seconds >= shown_at_.value_or(0) + 10;
  if (!due) return;
  shown_at_ = progress.seconds;

  std::string line = progress.Describe();
  if (!terminal_) return ToStandardError(line + "\n");

  const std::string done(static_cast<std::size_t>(progress.fraction * kBarWidth), '#');
  line = fmt::format("[{:.<{}}] {}", done, kBarWidth, line);
  // A line that wrapped could not be wiped.
  ToStandardError(std::string(kWipeLine) + line.substr(0, TerminalWidth() - 1));
}

}  // namespace lamella::cli
