#pragma once

// What this process may use of its machine.

#include <filesystem>
#include <string_view>

namespace lamella {

// In CPUs: the tightest quota of its control groups, or infinity.
double CpuQuota(const std::filesystem::path& root = "/");

// The bytes that it can still get: within its own limits, and beside the other processes of its
// control groups and of the machine.
double FreeBytes(const std::filesystem::path& root = "/");

// Throws Error if so many more bytes cannot be had. The message is "<work> needs ...; <remedy>".
void RequireMemory(double bytes, std::string_view work, std::string_view remedy);

}  // namespace lamella
