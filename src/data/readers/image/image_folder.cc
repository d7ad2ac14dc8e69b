// Reads a folder of images, or one image, as a table of their paths. An image's label is the
// top-level subfolder that it lies in, however deep.

#include <algorithm>

#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/readers/image/images.h"
#include "data/readers/registry.h"

namespace lamella {
namespace {

namespace fs = std::filesystem;

// Whether a file is clutter that file managers and archivers leave behind.
bool IsHidden(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" ||
         name == "desktop.ini";
}

class ImageReader : public Reader {
 public:
  explicit ImageReader(const fs::path& path) {
    const bool folder = fs::is_directory(path);
    source_.description = folder ? "a folder of images" : "an image";
    source_.folder = folder ? path : path.parent_path();
    source_.fields = {kImageColumn};
    if (folder) List(path);
    if (!folder) Add(path.filename());
    if (std::ranges::any_of(paths_, &fs::path::has_parent_path)) {
      source_.fields.emplace_back(kLabelColumn);
    }
  }

 private:
  void List(const fs::path& folder) try {
    constexpr int kDeepest = 16;
    std::vector<std::string> others;
    for (fs::recursive_directory_iterator next(folder,
                                               fs::directory_options::follow_directory_symlink);
         next != fs::end(next); ++next) {
      const std::string name = next->path().filename().string();
      if (next.depth() > kDeepest) {
        Fail("{} has over {} levels; do its links form a loop?", folder.string(), kDeepest);
      }
      if (IsHidden(name)) {
        next.disable_recursion_pending();
      } else if (!next->is_directory()) {
        const fs::path path = next->path().lexically_relative(folder);
        IsImageName(name) ? Add(path) : others.push_back(path.string());
      }
    }
    std::ranges::sort(paths_);
    std::ranges::sort(others);
    RefuseSplits(folder);
    if (paths_.empty()) {
      Fail("{} is a folder with no PNG, JPEG, PGM or PPM file{}", folder.string(),
           others.empty()
               ? ""
               : "; for a table, name the file, such as " + Quoted((folder / others[0]).string()));
    }
    if (others.empty()) return;
    AddDiagnostic(source_,
                  Note("files-skipped", "passed over {} not named as PNG, JPEG, PGM or PPM: {}",
                       Count(others.size(), "file"), QuotedList(others)));
  } catch (const fs::filesystem_error& error) {
    Fail("cannot list {}: {}", (error.path1().empty() ? folder : error.path1()).string(),
         error.code().message());
  }

  // Rejects a folder that holds a train/test split, such as train/cat/1.jpg beside test/cat/2.jpg.
  void RefuseSplits(const fs::path& folder) const {
    const auto in_split = [](const fs::path& path) {
      const std::string top = Folded(path.begin()->string());
      return std::distance(path.begin(), path.end()) > 2 && (top == "train" || top == "training");
    };
    const auto other_split = [](const fs::path& path) {
      const std::string top = Folded(path.begin()->string());
      return top.starts_with("test") || top.starts_with("val");
    };
    const auto found = std::ranges::find_if(paths_, in_split);
    if (found == paths_.end() || std::ranges::none_of(paths_, other_split)) return;
    Fail("{} holds parts of a split, and not classes; name one, such as {}", folder.string(),
         Quoted((folder / *found->begin()).string()));
  }

  void Add(const fs::path& path) {
    if (FindNonText(path.string()) != std::string::npos) {
      Fail("the name {} is not UTF-8 text; rename it", Quoted(path.string()));
    }
    paths_.push_back(path);
  }

  std::vector<Column> EmptyColumns() override {
    std::vector<Column> columns = {{source_.fields[0], TextColumn()}};
    if (source_.fields.size() > 1) columns.push_back({source_.fields[1], TextColumn()});
    return columns;
  }

  [[nodiscard]] double Progress() const override {
    return static_cast<double>(done_) / static_cast<double>(paths_.size());
  }

  bool Append(Table& table, ThreadPool& /*pool*/) override {
    constexpr std::size_t kChunkRows = 4096;
    if (done_ == paths_.size()) return false;
    SetLine(table, table.rows(), done_ + 1);
    for (const std::size_t end = std::min(done_ + kChunkRows, paths_.size()); done_ < end;
         ++done_) {
      const fs::path& path = paths_[done_];
      for (std::size_t i = 0; Column & column : ColumnsIn(table)) {
        auto& text = std::get<TextColumn>(column.cells);
        const fs::path cell = i++ == 0 ? path : path.has_parent_path() ? *path.begin() : "";
        text.Add(cell.string());
      }
    }
    return true;
  }

  std::vector<fs::path> paths_;  // relative to the folder
  std::size_t done_ = 0;
};

}  // namespace

extern const FormatType kImagesFormat = {
    Format::kImages,
    "",
    {.implicit_label = true,
     .rows_are_files = true,
     .label_hint = "put the images in a subfolder for each class"},
    [](DataFile& file) {
      return file.is_folder || (IsImageName(file.name) && LooksLikeImage(file.head));
    },
    [](DataFile& file) -> std::unique_ptr<Reader> {
      if (file.options.format) {
        Fail<UsageError>("--format is not for images, which {} holds", file.name);
      }
      return std::make_unique<ImageReader>(file.path);
    }};

}  // namespace lamella
