// The limits of the machine, of floats and of the model file, and cancelling an export.

#include <climits>
#include <cmath>
#include <cstring>

#include "base/machine.h"
#include "kernels/dense.h"
#include "kernels/gates.h"
#include "kernels/spatial.h"
#include "pipeline/model/io/safetensors.h"
#include "support/support.h"

namespace lamella::test {
namespace {

namespace fs = std::filesystem;
using kernels::Activation;
using kernels::Panels;

// The files of /proc and /sys, for a process that uses 1,024 bytes.
class MockMachine : public testing::Test {
 protected:
  MockMachine() { Write("proc/self/status", "RssAnon: 1 kB\n"); }

  void Write(const std::string& name, std::string_view text) {
    fs::create_directories((root_.path() / name).parent_path());
    root_.Write(name, text);
  }
  [[nodiscard]] const fs::path& root() const { return root_.path(); }

 private:
  Folder root_;
};

TEST_F(MockMachine, HasAQuotaWhateverTheOrderOfTheControllers) {
  Write("sys/fs/cgroup/cpu,cpuacct/docker/x/cpu.cfs_quota_us", "150000\n");
  Write("sys/fs/cgroup/cpu,cpuacct/docker/x/cpu.cfs_period_us", "100000\n");
  for (const char* line : {"4:cpuacct,cpu:/docker/x\n", "4:cpu,cpuacct:/docker/x\n"}) {
    Write("proc/self/cgroup", line);
    EXPECT_EQ(CpuQuota(root()), 1.5) << line;
  }
  Write("proc/self/cgroup", "4:cpuset:/docker/x\n");
  EXPECT_TRUE(std::isinf(CpuQuota(root())));
}

TEST_F(MockMachine, LeavesRoomForTheOtherProcessesOfAGroupButNotForCachedFiles) {
  Write("proc/self/cgroup", "0::/jobs/own\n");
  Write("sys/fs/cgroup/jobs/own/memory.max", "max\n");
  Write("sys/fs/cgroup/jobs/memory.max", "100000\n");
  EXPECT_EQ(FreeBytes(root()), 100'000 - 1024);
  Write("sys/fs/cgroup/jobs/memory.current", "90000\n");
  Write("sys/fs/cgroup/jobs/memory.stat", "anon 60000\ninactive_file 20000\nactive_file 10000\n");
  EXPECT_EQ(FreeBytes(root()), 40'000);
}

TEST_F(MockMachine, CountsTheUsageOfAVersionOneGroupAndItsChildren) {
  Write("proc/self/cgroup", "7:hugetlb,memory:/docker/x\n");
  const std::string group = "sys/fs/cgroup/memory,hugetlb/";  // as seen from within a container
  Write(group + "memory.limit_in_bytes", "100000\n");
  Write(group + "memory.usage_in_bytes", "90000\n");
  Write(group + "memory.stat", "inactive_file 5\ntotal_inactive_file 20000\n");
  EXPECT_EQ(FreeBytes(root()), 30'000);
}

class NotANumber : public OnEachTarget {
 protected:
  // Zeros, but for NaN in the first column of one row.
  static Panels WithNaN(std::size_t rows, std::size_t cols, std::size_t row) {
    Panels matrix(rows, cols);
    kernels::Clear(matrix.view());
    matrix.view()(row, 0) = NAN;
    return matrix;
  }
};

INSTANTIATE_TEST_SUITE_P(EachTarget, NotANumber, OnEachTarget::All(), OnEachTarget::NameOf);

TEST_P(NotANumber, PassesThroughEachActivation) {
  using enum Activation;
  for (const Activation activation : {kLinear, kRelu, kSigmoid, kTanh, kSilu, kThreshold}) {
    Panels sums = WithNaN(1, 2, 0);
    kernels::Activate(activation, {}, sums.view(), {});
    EXPECT_TRUE(std::isnan(sums.view()(0, 0))) << static_cast<int>(activation);
    EXPECT_TRUE(std::isfinite(sums.view()(0, 1)));
  }
}

TEST_P(NotANumber, PassesThroughAGatedUnit) {
  Panels state(1, kernels::kPanel);
  Panels gates(1, 4 * kernels::kPanel);
  kernels::Clear(state.view());
  kernels::Clear(gates.view());
  Panels next(1, kernels::kPanel);
  kernels::GruForward(state.view(), WithNaN(1, 3 * kernels::kPanel, 0).view(), gates.view(),
                      next.view());
  EXPECT_TRUE(std::isnan(next.view()(0, 0)));
  EXPECT_EQ(next.view()(0, 1), 0);
}

TEST_P(NotANumber, PassesThroughAMaxPoolFromAnyPosition) {
  for (std::size_t position = 0; position < 4; ++position) {
    Panels pooled(1, 2);
    kernels::Pool({2, 2, 2, 2}, WithNaN(4, 2, position).view(), pooled.view());
    EXPECT_TRUE(std::isnan(pooled.view()(0, 0))) << position;
    EXPECT_EQ(pooled.view()(0, 1), 0);
  }
}

TEST(Safetensors, MovesMetadataOutOfAHeaderThatOtherReadersWouldRefuse) {
  Safetensors file{{{"format", "lamella"}}, {{"weights", VectorTensor(std::vector{1.0, 2.0})}}};
  // Each quote takes two bytes of JSON.
  for (const char* member : {"member.0.schema", "member.1.schema"}) {
    file.metadata[member] = std::string(26'000'000, '"');
  }
  const std::string bytes = Serialize(file);
  std::uint64_t header_length = 0;
  std::memcpy(&header_length, bytes.data(), sizeof(header_length));
  EXPECT_LT(header_length, 1000);
  Safetensors read = Deserialize(bytes);
  read.metadata.erase("crc32");
  EXPECT_TRUE(read.metadata == file.metadata);
  EXPECT_EQ(read.tensors.size(), 1);
}

TEST(Export, StopsAtAnyColumnWhenCancelledAndWritesNothing) {
  constexpr int kColumns = 300;
  Table table;
  for (int column = 0; column <= kColumns; ++column) {
    table.Add(std::to_string(column), std::vector<double>{0.5, 1.5 + column, -2.5, 4.5});
  }
  const Model model = Train(table, {.targets = {"0"}, .learner = "lms"}).model;
  const Folder folder;
  int polls = 0;
  int allowed = INT_MAX;
  const Control control{.threads = 1, .should_stop = [&] { return ++polls > allowed; }};
  Export(model, folder.path() / "whole.c", {}, control);
  const int all = polls;
  EXPECT_GT(all, 2 * kColumns);
  for (allowed = 0; allowed < all; allowed += all / 10) {
    polls = 0;
    EXPECT_THROW(Export(model, folder.path() / "cut.c", {}, control), Interrupted) << allowed;
    EXPECT_FALSE(fs::exists(folder.path() / "cut.c"));
  }
}

}  // namespace
}  // namespace lamella::test
