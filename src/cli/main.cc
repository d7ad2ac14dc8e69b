// The entry point of the `lamella` program. It catches signals, and turns each way that a command
// can end into an exit status.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <exception>
#include <filesystem>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"

namespace lamella::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongCall = 2;
constexpr int kSignalled = 128;  // plus the signal's number

std::atomic<int> caught_signal = 0;

// The handlers are installed without SA_RESTART, so a read that waits on a pipe returns too.
void CatchSignals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, SIGHUP stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  (void)std::signal(SIGXFSZ, SIG_IGN);  // a write past a size limit then fails like any other
}

// One of LIBSVM's programs is chosen by the first argument, or by the name of a link to this one.
void Run(int argc, char** argv) {
  const Control control{.should_stop = [] { return caught_signal != 0; }};
  const std::vector<std::string> words(argv, argv + argc);
  for (std::size_t i = 0; i < std::min<std::size_t>(words.size(), 2); ++i) {
    const std::string name =
        i == 0 ? std::filesystem::path(words[0]).filename().string() : words[1];
    for (const LibsvmProgram& program : LibsvmPrograms()) {
      if (name == program.name) return program.run(std::span(words).subspan(i + 1), control);
    }
  }
  RunProgram(argc, argv, control);
}

int Complain(std::string_view message, int status) {
  const int signal = caught_signal;
  PrintMessage("error", signal != 0 ? "interrupted" : message);
  return signal != 0 ? kSignalled + signal : status;
}

int Main(int argc, char** argv) try {
  CatchSignals();
  Run(argc, argv);
  return 0;
} catch (const UsageError& error) {
  return Complain(error.what(), kWrongCall);
} catch (const std::bad_alloc&) {
  return Complain("out of memory; use fewer rows or columns, or a smaller --hidden or --cache",
                  kFailure);
} catch (const std::exception& error) {
  return Complain(error.what(), kFailure);
}

}  // namespace
}  // namespace lamella::cli

int main(int argc, char** argv) { return lamella::cli::Main(argc, argv); }
