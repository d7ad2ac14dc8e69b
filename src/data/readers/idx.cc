// Reads MNIST's format: two zero bytes, a type, a number of dimensions, their sizes, and then the
// values. All numbers are big-endian.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/readers/registry.h"

namespace lamella {
namespace {

constexpr std::size_t kChunkValues = std::size_t{1} << 20;
constexpr std::size_t kMostWidth = std::size_t{1} << 24;

template <class T>
T BigEndian(const char* bytes) {
  std::array<char, sizeof(T)> ordered{};
  std::copy_n(bytes, sizeof(T), ordered.begin());
  if (std::endian::native == std::endian::little) std::ranges::reverse(ordered);
  return std::bit_cast<T>(ordered);
}

// Calls use(T()) for the type with this code, and returns false if there is none.
template <class Use>
bool WithType(char code, const Use& use) {
  const auto attempt = [&](char own_code, auto zero) {
    return code == own_code && (use(zero), true);
  };
  return attempt(0x08, std::uint8_t()) || attempt(0x09, std::int8_t()) ||
         attempt(0x0B, std::int16_t()) || attempt(0x0C, std::int32_t()) || attempt(0x0D, float()) ||
         attempt(0x0E, double());
}

bool LooksLikeIdx(std::string_view first_bytes) {
  return first_bytes.size() >= 4 && first_bytes[0] == 0 && first_bytes[1] == 0 &&
         WithType(first_bytes[2], [](auto) {}) && first_bytes[3] > 0;
}

class IdxFile {
 public:
  explicit IdxFile(ByteStream bytes) : bytes_(std::move(bytes)) {
    if (!LooksLikeIdx(bytes_.head())) Fail("{} is not an IDX file", name());
    const char* magic = Take(4);
    type_ = magic[2];
    const char dimensions = magic[3];
    rows_ = BigEndian<std::uint32_t>(Take(4));
    for (char i = 1; i < dimensions; ++i) {
      const auto size = BigEndian<std::uint32_t>(Take(4));
      width_ *= size;
      sides_.push_back(size);
      if (width_ == 0 || width_ > kMostWidth) {
        Fail("{} claims {} values in a row, but there must be 1 to {}", name(), width_, kMostWidth);
      }
    }
  }

  [[nodiscard]] const std::string& name() const { return bytes_.name(); }
  [[nodiscard]] const ByteStream& bytes() const { return bytes_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::string shape() const {
    return sides_.empty() ? "1" : fmt::to_string(fmt::join(sides_, " x "));
  }

  // Two dimensions are the lines and columns of an image, and a third its channels.
  [[nodiscard]] std::optional<MapShape> map() const {
    if (sides_.size() < 2 || sides_.size() > 3) return std::nullopt;
    return MapShape{sides_[1], sides_[0], width_ / sides_[0] / sides_[1]};
  }

  template <class Out>
  std::vector<Out> Read(std::size_t rows) {
    std::vector<Out> values(rows * width_);
    WithType(type_, [&]<class T>(T) {
      const char* from = Take(values.size() * sizeof(T));
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = static_cast<Out>(BigEndian<T>(from + i * sizeof(T)));
      }
    });
    return values;
  }

  void RequireEnd() {
    char more = 0;
    if (bytes_.Read(&more, 1) > 0) {
      Fail("{} goes on after the {} that it claims", name(), Count(rows_, "row"));
    }
  }

 private:
  const char* Take(std::size_t size) {
    buffer_.resize(size);
    if (bytes_.Read(buffer_.data(), size) < size) {
      Fail("{} ends before the {} that it claims; copy it again", name(), Count(rows_, "row"));
    }
    return buffer_.data();
  }

  ByteStream bytes_;
  std::string buffer_;
  char type_ = 0;
  std::size_t rows_ = 0;
  std::size_t width_ = 1;
  std::vector<std::size_t> sides_;
};

class IdxReader : public Reader {
 public:
  IdxReader(ByteStream bytes, const std::string& labels) : values_(std::move(bytes)) {
    source_.description = fmt::format("IDX format, {} values each", values_.shape());
    source_.fields = {"pixels"};
    if (labels.empty()) return;
    source_.fields.emplace_back(kLabelColumn);
    labels_.emplace(ByteStream(labels));
    if (labels_->rows() != values_.rows() || labels_->width() != 1) {
      Fail("{} has {}, so --labels must have as many single values, but {} has {} of {}",
           values_.name(), Count(values_.rows(), "row"), labels_->name(),
           Count(labels_->rows(), "row"), labels_->shape());
    }
  }

 private:
  std::vector<Column> EmptyColumns() override {
    std::vector<Column> columns = {
        {source_.fields[0], DenseColumn{values_.width(), {}, values_.map()}}};
    if (labels_) columns.push_back({kLabelColumn, NumberColumn()});
    return columns;
  }

  [[nodiscard]] double Progress() const override { return values_.bytes().Progress(); }

  bool Append(Table& table, ThreadPool& /*pool*/) override {
    const std::size_t rows = std::min(values_.rows() - done_, 1 + kChunkValues / values_.width());
    if (rows == 0) {
      values_.RequireEnd();
      if (labels_) labels_->RequireEnd();
      return false;
    }
    const std::vector<float> values = values_.Read<float>(rows);
    if (labels_) {
      Numbers& labels = std::get<NumberColumn>(ColumnsIn(table)[1].cells).values;
      for (const double label : labels_->Read<double>(rows)) labels.push_back(label);
    }
    SetLine(table, table.rows(), done_ + 1);
    done_ += rows;
    lamella::Append(std::get<DenseColumn>(ColumnsIn(table)[0].cells).values, values);
    return true;
  }

  IdxFile values_;
  std::optional<IdxFile> labels_;
  std::size_t done_ = 0;
};

}  // namespace

extern const FormatType kIdxFormat = {Format::kIdx,
                                      "idx",
                                      {.implicit_label = true,
                                       .has_label_file = true,
                                       .label_hint = "name the file with its labels in --labels"},
                                      [](DataFile& file) { return LooksLikeIdx(file.head); },
                                      [](DataFile& file) -> std::unique_ptr<Reader> {
                                        return std::make_unique<IdxReader>(std::move(file.bytes()),
                                                                           file.options.labels);
                                      }};

}  // namespace lamella
