#pragma once

// These functions find how much CPU and memory this process may use, from Linux's /proc, its
// cgroups and its resource limits. Tests pass a `root` other than "/".

#include <filesystem>
#include <string_view>

namespace lamella {

// Returns the tightest CPU quota of the process's cgroups, in CPUs, or infinity if there is none.
double CpuQuota(const std::filesystem::path& root = "/");

// Returns how many more bytes the process can allocate, within its own limits and given what other
// processes in its cgroups and on the machine are using.
double FreeBytes(const std::filesystem::path& root = "/");

// Throws Error if `bytes` exceeds FreeBytes(). The message is "<work> needs ...; <remedy>".
void RequireMemory(double bytes, std::string_view work, const char* remedy);

}  // namespace lamella
