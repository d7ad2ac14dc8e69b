#pragma once

// The container of a model file: safetensors, with a checksum among its metadata.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/tensors.h"
#include "lamella/base/options.h"

namespace lamella {

// The "format" in the metadata of a checkpoint, which uses the same container as a model.
inline constexpr std::string_view kCheckpointFormat = "lamella-checkpoint";

struct Safetensors {
  Settings metadata;
  Tensors tensors;
};

// Whether a file's first bytes are those of a safetensors file.
bool LooksLikeSafetensors(std::string_view first_bytes);

// The bytes of a file, unless it starts otherwise. Throws Error if it cannot be read or held.
std::optional<std::string> ReadSafetensors(const std::filesystem::path& path);

// Throws Error past the limit on a file's size, or on its header's.
std::string Serialize(const Safetensors& contents);

// Throws Error, or nlohmann's exception, unless the bytes are whole and every float is finite.
Safetensors Deserialize(std::string_view bytes);

}  // namespace lamella
