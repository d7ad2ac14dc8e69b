#include <sched.h>

#include <atomic>
#include <thread>

#include "base/bind.h"
#include "base/machine.h"
#include "base/parallel/fit_monitor.h"
#include "base/parallel/load_balancer.h"
#include "base/parallel/thread_pool.h"
#include "base/strings.h"
#include "support/support.h"

namespace lamella::test {
namespace {

namespace fs = std::filesystem;

TEST(Options, NameTheValueAndTheRule) {
  const auto message = [](const std::string& name, const std::string& value) {
    TrainOptions options;
    return MessageOf<UsageError>([&] { Apply({{name, value}}, options.Declare(), "train"); });
  };
  EXPECT_EQ(message("seed", "1.5"), "--seed takes a whole number that is at least 0, not '1.5'");
  EXPECT_EQ(message("validation", "1"),
            "--validation takes a number that is at least 0 and below 1, not '1'");
  EXPECT_EQ(message("time-limit", "nan"), "--time-limit takes a number that is above 0, not 'nan'");
  EXPECT_EQ(message("scale", "yes"), "--scale takes auto|none, not 'yes'");
  EXPECT_EQ(message("sede", "1"), "train has no option 'sede'");
}

TEST(Options, ReadBackWhatTheyPrint) {
  TrainOptions options{
      .targets = {"a,b", "c\\", "d"}, .validation = fs::path("0.5"), .time_limit = 0.1};
  TrainOptions copy;
  Apply(Values(options.Declare()), copy.Declare(), "train");
  EXPECT_EQ(copy.targets, options.targets);
  EXPECT_EQ(copy.time_limit, 0.1);
  EXPECT_EQ(std::get<fs::path>(copy.validation), "./0.5");
}

TEST(Options, HoldFieldsThatWereSetDirectly) {
  EXPECT_THROW(Train(Toy(50), {.targets = {"label"}, .validation = 1.5}), UsageError);
  EXPECT_THROW(Train(Toy(50), {.targets = {"label"}}, {.threads = 0}), UsageError);
  EXPECT_THROW(ReadText("a\n1\n", {.delimiter = '"'}), UsageError);
}

TEST(Text, IsMadeSafeForATerminal) {
  EXPECT_EQ(Printable("é\x1b[0m\n\xff\xc2\x9b"), "é\\x1b[0m\\x0a\\xff\\xc2\\x9b");
  EXPECT_EQ(DisplayWidth("é漢"), 3);
  EXPECT_EQ(FindNonText(std::string(3000, 'a') + "é\xe9"), 3002);
  EXPECT_EQ(FindNonText(std::string("a\0", 2)), 1);
}

TEST(ThreadPool, RunsEachItemOnceAndPassesOnTheFirstFailure) {
  const Control control{.threads = 5};
  ThreadPool pool(control);
  const auto fail = [](std::size_t member) {
    if (member >= 2) throw Error(std::to_string(member));
  };
  EXPECT_EQ(MessageOf([&] { pool.Run(5, fail); }), "2");
  for (const std::size_t count : {0, 1, 3, 101}) {
    std::vector<int> visits(count);
    pool.ForEach(count, [&](std::size_t i) { ++visits[i]; });
    EXPECT_EQ(visits, std::vector<int>(count, 1));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // until the workers sleep
  }
}

TEST(WorkQueue, HandsOutEachIndexOnceAndNoneAfterAFailure) {
  const Control control{.threads = 3};
  ThreadPool pool(control);
  std::vector<int> visits(101);
  WorkQueue queue(visits.size());
  pool.Run(3, [&](std::size_t) { queue.Drain([&](std::size_t i) { ++visits[i]; }); });
  EXPECT_EQ(visits, std::vector<int>(101, 1));

  WorkQueue failing(5);
  EXPECT_EQ(MessageOf([&] { failing.Drain([](std::size_t) { throw Error("first"); }); }), "first");
  failing.Drain([](std::size_t i) { ADD_FAILURE() << i; });
}

TEST(FitMonitor, PollsOnlyOnItsCreatingThreadAndTellsCancellationFromTheDeadline) {
  int polls = 0;
  const Control control{.should_stop = [&] { return ++polls > 0; }};
  FitMonitor cancelled(control);
  std::thread([&] { EXPECT_FALSE(cancelled.ShouldStop()); }).join();
  EXPECT_EQ(polls, 0);
  EXPECT_TRUE(cancelled.ShouldStop() && cancelled.cancelled());
  std::thread([&] { EXPECT_TRUE(cancelled.ShouldStop()); }).join();

  const Control patient;
  FitMonitor late(patient, 0.0);
  EXPECT_TRUE(late.ShouldStop());
  EXPECT_FALSE(late.cancelled());
}

TEST(FitMonitor, StopsTheOtherJobsWhenOneThrows) {
  const Control control{.threads = 2};
  ThreadPool pool(control);
  FitMonitor monitor(control);
  const auto job = [&](std::size_t i) {
    if (i == 1) throw Error("cause");
    while (!monitor.ShouldStop()) std::this_thread::yield();
    throw Interrupted();
  };
  monitor.ForEach(pool, 0, job);
  EXPECT_EQ(MessageOf([&] { monitor.ForEach(pool, 2, job); }), "cause");
}

TEST(ThreadPool, FollowsTheAffinityMask) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(AvailableCpus(), 1);
  }).join();
}

TEST(Machine, HasTheTightestQuotaOfItsControlGroups) {
  const Folder root;
  for (const char* folder :
       {"proc/self", "sys/fs/cgroup/jobs/own", "sys/fs/cgroup/cpu,cpuacct/old"}) {
    std::filesystem::create_directories(root.path() / folder);
  }
  root.Write("sys/fs/cgroup/jobs/cpu.max", "100000 100000\n");
  root.Write("sys/fs/cgroup/jobs/own/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us", "250000\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
  root.Write("proc/self/cgroup", "0::/jobs/own\n");
  EXPECT_EQ(CpuQuota(root.path()), 1);
  root.Write("proc/self/cgroup", "5:cpuset:/jobs\n4:cpu,cpuacct:/old\n");
  EXPECT_EQ(CpuQuota(root.path()), 2.5);
}

TEST(LoadBalancer, CoversAllWorkAsItMovesItFromASlowThread) {
  const Control control{.threads = 3};
  ThreadPool pool(control);
  LoadBalancer balancer(3);
  std::size_t slow_share = 0;
  for (int round = 0; round < 20; ++round) {
    std::vector<int> visits(300);
    balancer.Run(pool, visits.size(), [&](std::size_t thread, IndexRange share) {
      for (std::size_t i = share.begin; i < share.end; ++i) ++visits[i];
      if (thread != 1) return;
      slow_share = share.size();
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
    });
    ASSERT_EQ(visits, std::vector<int>(300, 1));
  }
  EXPECT_LT(slow_share, 100);
}

TEST(OutputFile, ReplacesAFileOnlyOnCommit) {
  const Folder folder;
  const fs::path path = folder.Write("out", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  OutputFile(path).Write("abandoned");
  EXPECT_EQ(ReadFile(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);

  fs::create_symlink(path, folder.path() / "link");
  OutputFile file(folder.path() / "link");
  file.Write("new");
  file.Commit();
  EXPECT_EQ(ReadFile(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(OutputFile, ReportsAFullDisk) {
  EXPECT_EQ(MessageOf([] { OutputFile("/dev/full").Write("x"); }),
            "cannot write /dev/full: No space left on device");
}

}  // namespace
}  // namespace lamella::test
