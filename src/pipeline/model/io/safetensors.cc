#include "pipeline/model/io/safetensors.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/machine.h"

namespace lamella {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are copied as they lie");

using Json = nlohmann::json;
using TensorValues = decltype(Tensor::values);

// In the order of TensorValues: the widest first. Tensors are written in this order, which aligns
// them.
constexpr std::array<std::string_view, std::variant_size_v<TensorValues>> kTypes = {"F64", "F32",
                                                                                    "U32", "U8"};

constexpr std::size_t kMostBytes = 16'000'000'000;
constexpr std::size_t kMostHeaderBytes = 100'000'000;  // that the format's other readers accept
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);

// The checksum opens the header, so it can be checked before anything is parsed. Keys are written
// in sorted order, and no other may sort before these two.
constexpr std::string_view kOpening = R"({"__metadata__":{"crc32":")";
constexpr std::string_view kZeros = "00000000";
constexpr std::size_t kChecksumAt = kLengthBytes + kOpening.size();

// If the header would be too long, each long metadata value is a U8 tensor under this prefix.
constexpr std::string_view kMovedMetadata = "metadata.";
constexpr std::size_t kLongMetadata = 64;

// The CRC-32 of a file with its own digits zeroed.
std::string Checksum(std::string_view bytes) {
  uLong crc = 0;
  for (const std::string_view part :
       {bytes.substr(0, kChecksumAt), kZeros, bytes.substr(kChecksumAt + kZeros.size())}) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return fmt::format("{:08x}", crc);
}

std::string_view BytesOf(const TensorValues& values) {
  return std::visit(
      [](const auto& all) {
        const auto bytes = std::as_bytes(std::span(all));
        return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      },
      values);
}

template <std::size_t kIndex = 0>
TensorValues ValuesFrom(std::string_view type, std::size_t count, std::string_view bytes) {
  if constexpr (kIndex == kTypes.size()) {
    Fail("a tensor has the unknown type {}", Quoted(type));
  } else {
    if (type != kTypes[kIndex]) return ValuesFrom<kIndex + 1>(type, count, bytes);
    using T = std::variant_alternative_t<kIndex, TensorValues>::value_type;
    if (count * sizeof(T) != bytes.size()) Fail("a tensor's shape does not match its size");
    std::vector<T> values(count);
    if (count > 0) std::memcpy(values.data(), bytes.data(), bytes.size());
    if (std::ranges::count_if(values, [](T value) { return std::isfinite(value); }) <
        std::ssize(values)) {
      Fail("a tensor holds a number that is not finite");
    }
    return values;
  }
}

Tensor TensorFrom(const Json& entry, std::string_view data) {
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
  if (begin > end || end > data.size()) Fail("a tensor lies outside the file");
  Tensor tensor{entry.at("shape").get<std::vector<std::size_t>>(), {}};
  std::size_t count = 1;
  for (const std::size_t size : tensor.shape) {
    if (size > 0 && count > data.size() / size) Fail("a tensor is larger than the file");
    count *= size;
  }
  tensor.values =
      ValuesFrom(entry.at("dtype").get<std::string>(), count, data.substr(begin, end - begin));
  return tensor;
}

// A file's header, and views of the tensors' bytes in the order in which they follow it.
struct Outline {
  std::string header;
  std::vector<std::string_view> data;
  std::size_t data_size = 0;
};

Outline OutlineOf(const Safetensors& contents, bool moves_metadata) {
  Outline outline;
  Json header;
  const auto add = [&](const std::string& name, std::string_view type,
                       const std::vector<std::size_t>& shape, std::string_view bytes) {
    const std::size_t begin = outline.data_size;
    outline.data_size += outline.data.emplace_back(bytes).size();
    header[name] = {
        {"dtype", type}, {"shape", shape}, {"data_offsets", {begin, outline.data_size}}};
  };
  for (std::size_t type = 0; type < kTypes.size(); ++type) {
    for (const auto& [name, tensor] : contents.tensors) {
      if (tensor.values.index() != type) continue;
      add(name, kTypes.at(type), tensor.shape, BytesOf(tensor.values));
    }
  }
  header["__metadata__"]["crc32"] = kZeros;
  for (const auto& [key, value] : contents.metadata) {
    if (moves_metadata && value.size() > kLongMetadata) {
      add(std::string(kMovedMetadata) + key, "U8", {value.size()}, value);
    } else {
      header["__metadata__"][key] = value;
    }
  }
  outline.header = header.dump();
  outline.header.resize((outline.header.size() + 7) / 8 * 8, ' ');
  return outline;
}

}  // namespace

bool LooksLikeSafetensors(std::string_view first_bytes) {
  // The high bytes of the header's length are zero, as they are in no text.
  return first_bytes.size() > kLengthBytes && first_bytes[kLengthBytes] == '{' &&
         first_bytes.substr(4, 4) == std::string_view("\0\0\0\0", 4);
}

std::optional<std::string> ReadSafetensors(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  const auto read_more = [&](std::size_t size) {
    const std::size_t had = bytes.size();
    if (had + size > kMostBytes) {
      Fail("{} is larger than the limit of 16 GB for a model", path.string());
    }
    // Memory is needed for the bytes, for their tensors, and for the model that is built from them.
    RequireMemory(3 * static_cast<double>(size), "opening " + path.string(), "free some");
    bytes.resize(had + size);
    bytes.resize(had + file.read(&bytes[had], static_cast<std::streamsize>(size)).gcount());
  };
  read_more(2 * kLengthBytes);
  if (!file.is_open() || file.bad()) {
    Fail("cannot read {}: {}", path.string(), std::generic_category().message(errno));
  }
  if (!LooksLikeSafetensors(bytes)) return std::nullopt;
  std::error_code unknown;  // as for a pipe
  const std::size_t size = std::filesystem::file_size(path, unknown);
  if (!unknown) read_more(size);
  while (file) read_more(std::max<std::size_t>(bytes.size(), 1 << 20));
  return bytes;
}

std::string Serialize(const Safetensors& contents) {
  Outline outline = OutlineOf(contents, false);
  if (outline.header.size() > kMostHeaderBytes) outline = OutlineOf(contents, true);
  const auto& [header, data, size] = outline;
  if (header.size() > kMostHeaderBytes) {
    Fail("the model has too many tensors for the header of a safetensors file; join fewer models");
  }
  if (size > kMostBytes) Fail("the model would be larger than the limit of 16 GB; make it smaller");
  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(std::uint64_t{header.size()});
  std::string bytes = std::string(length.begin(), length.end()) + header;
  bytes.reserve(bytes.size() + size);
  for (const std::string_view values : data) bytes += values;
  bytes.replace(kChecksumAt, kZeros.size(), Checksum(bytes));
  return bytes;
}

Safetensors Deserialize(std::string_view bytes) {
  if (bytes.size() < kChecksumAt + kZeros.size() ||
      !bytes.substr(kLengthBytes).starts_with(kOpening)) {
    Fail("it does not start as one does");
  }
  if (bytes.substr(kChecksumAt, kZeros.size()) != Checksum(bytes)) {
    Fail("its checksum is wrong, so it was damaged or cut short");
  }
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  bytes.remove_prefix(kLengthBytes);
  if (length > bytes.size()) Fail("its header is longer than the file");

  const std::string_view data = bytes.substr(length);
  const Json header = Json::parse(bytes.substr(0, length));
  Safetensors contents;
  std::size_t used = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      for (const auto& [key, value] : entry.items()) {
        contents.metadata[key] = value.get<std::string>();
      }
      continue;
    }
    Tensor tensor = TensorFrom(entry, data);
    used += BytesOf(tensor.values).size();
    if (used > data.size()) Fail("its tensors overlap");
    if (name.starts_with(kMovedMetadata)) {
      contents.metadata[name.substr(kMovedMetadata.size())] = BytesOf(tensor.values);
    } else {
      contents.tensors[name] = std::move(tensor);
    }
  }
  return contents;
}

}  // namespace lamella
