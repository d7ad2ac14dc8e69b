// LIBSVM's model files and its files of ranges.

#include "target.h"

void lamella::fuzz::Try(std::string_view bytes) {
  const MemoryFile file(bytes);
  const MemoryFile rows("1 1:0.5 2:-1\n-1 3:2\n");
  OutputFile output("/dev/null");
  if (bytes.starts_with('x') || bytes.starts_with('y')) {
    libsvm::Scale(rows.path(), {.restore = file.path()}, output, kOneThread);
  } else {
    libsvm::Predict(rows.path(), file.path(), bytes.size() % 2 == 0, output, kOneThread);
  }
}
