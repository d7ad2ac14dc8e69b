#pragma once

// Reads and writes the container of model files and checkpoints. It is the safetensors format, a
// JSON header followed by raw tensors, with a CRC-32 of the whole file among the header's metadata.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/tensors.h"
#include "lamella/base/options.h"

namespace lamella {

// A checkpoint uses the same container as a model, and the "format" in its metadata always starts
// with kCheckpointPrefix. Raise the version number after that prefix whenever the layout of any
// fit's serialised state changes.
inline constexpr std::string_view kCheckpointPrefix = "lamella-checkpoint";
inline constexpr std::string_view kCheckpointFormat = "lamella-checkpoint-2";

// The contents of a file: strings and tensors, each by name.
struct Safetensors {
  Settings metadata;
  Tensors tensors;
};

// Whether a file's first bytes are those of a safetensors file.
bool LooksLikeSafetensors(std::string_view first_bytes);

// Returns the bytes of a file, or nothing if it does not start like a safetensors file. Throws
// Error if it cannot be read, or is too large for memory.
std::optional<std::string> ReadSafetensors(const std::filesystem::path& path);

// Returns the bytes of a file. Throws Error if the file or its header would exceed its size limit.
std::string Serialize(const Safetensors& contents);

// Parses the bytes of a file. Throws Error, or nlohmann's exception, unless the checksum holds,
// every tensor lies within the file, and every float is finite.
Safetensors Deserialize(std::string_view bytes);

}  // namespace lamella
