#pragma once

// One reader for each format. Reader::Open chooses among them.

#include <memory>

#include <string_view>

#include "data/readers/byte_stream.h"
#include "data/readers/reader.h"
#include "data/readers/text_stream.h"

namespace lamella {

// How much text the guesses are made from.
inline constexpr std::size_t kSniffedBytes = std::size_t{128} << 10;

bool LooksLikeIdx(std::string_view first_bytes);
std::unique_ptr<Reader> OpenIdx(ByteStream bytes, const ReadOptions& options);

std::unique_ptr<Reader> OpenImages(const std::filesystem::path& path);

bool LooksLikeLibsvm(std::string_view first_lines);
std::unique_ptr<Reader> OpenLibsvm(TextStream text);

std::unique_ptr<Reader> OpenDelimited(TextStream text, const ReadOptions& options,
                                      const ExpectedSchema& expected);

}  // namespace lamella
