#include <atomic>

#include "base/errors.hpp"
#include "data/feeds/feed.hpp"
#include "data/feeds/prefetcher.hpp"
#include "data/pictures/pixels.hpp"
#include "data/reading.hpp"
#include "graph/generator.hpp"
#include "graph/host_threads.hpp"
#include "graph/trace.hpp"
#include "plan/program.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;
using testing::Each;

/// Each level tells its sample and its place, on the grid of a picture `grain` times smaller.
Tensor labelled_picture(int64_t sample, Size2 size, int64_t grain) {
  return generate(
             {1, 1, size[0], size[1]},
             [&](const Index& at) { return sample * 1024 + at[2] / grain * 32 + at[3] / grain; })
      .to_tensor(DType::u16);
}

PictureSource frame_source() {
  return {
      .samples = 11,
      .inputs = {[](int64_t i) { return labelled_picture(i, {3, 4}, 1); }, DType::u16, 1, {3, 4}},
      .targets = Tensor::from_values<int64_t>({11}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10})};
}

/// The first picture is smaller than a patch.
PictureSource patch_pairs() {
  const auto column = [](int64_t grain) {
    std::vector<Size2> sizes(7);
    for (int64_t i = 0; i < 7; ++i) sizes[i] = {(2 + 3 * i) * grain, (20 - i) * grain};
    return PictureColumn{[=](int64_t i) { return labelled_picture(i, sizes[i], grain); },
                         DType::u16,
                         1,
                         {4 * grain, 5 * grain},
                         sizes,
                         grain};
  };
  return {.samples = 7, .inputs = column(1), .paired = column(2), .patches_per_read = 2};
}

class ThreadCount {
 public:
  explicit ThreadCount(int threads) { set_threads(threads); }
  ~ThreadCount() { set_threads(before_); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;

 private:
  int before_ = host_threads();
};

class Feeds : public OnEachDevice {
 protected:
  /// The inputs and the targets of each of several steps, in turn.
  static Tensors batches_of(const std::unique_ptr<Feed>& feed, int steps = 12) {
    const auto take = [&](const Tensors&) {
      Trace::current()->set_clock(make_clock(5, 0, device()));
      const Batch batch = feed->trace_batch();
      return Tensors{batch.inputs.to(DType::f32), batch.targets.to(DType::f32)};
    };
    Program program(trace_function(take, {}), {});
    Tensors all;
    for (int step = 0; step < steps; ++step) {
      feed->prepare(5, step);
      for (const Tensor& tensor : program.run()) all.push_back(tensor);
    }
    return all;
  }
};

TEST_P(Feeds, StreamingGivesTheResidentBatchesOnAnyNumberOfThreads) {
  for (const PictureSource& source : {frame_source(), patch_pairs()}) {
    const Sampler sampler = Sampler::repeating(std::vector<int64_t>(source.samples, 2), 3);
    const Tensors resident = batches_of(make_resident_feed(source, sampler, device()));
    EXPECT_FALSE(equal(resident[0], resident[2]));
    for (const int threads : {1, 5}) {
      const ThreadCount count(threads);
      const Tensors streamed = batches_of(make_streamed_feed(source, sampler, device()));
      for (size_t i = 0; i < resident.size(); ++i)
        EXPECT_TRUE(equal(streamed[i], resident[i])) << i;
    }
  }
}

TEST_P(Feeds, APatchAndItsTargetShowTheSamePlace) {
  const Tensors batches = batches_of(make_resident_feed(patch_pairs(), {7, 3}, device()));
  for (size_t i = 0; i < batches.size(); i += 2) {
    EXPECT_TRUE(equal(rescale(batches[i], 2, {Interpolation::nearest}), batches[i + 1]));
  }
}

TEST_P(Feeds, AnEarlierSampleStandsInForOneThatIsLost) {
  PictureSource source = frame_source();
  source.inputs.read = [read = source.inputs.read](int64_t i) {
    if (i == 6) fail("cannot read picture 6");
    return read(i);
  };
  const std::unique_ptr<Feed> feed = make_streamed_feed(source, {11, 3}, device());
  const Tensors batches = batches_of(feed, 24);
  for (size_t i = 0; i < batches.size(); i += 2) {
    const std::vector<float> levels = batches[i].to_values();
    for (size_t n = 0; const float target : batches[i + 1].to_values())
      EXPECT_EQ(levels[12 * n++], target == 6 ? 0 : 1024 * target);
  }
  EXPECT_EQ(feed->lost().count, 1);
  EXPECT_EQ(feed->lost().reason, "cannot read picture 6");
}

TEST_P(Feeds, BalancingReadsEachClassEquallyOften) {
  std::vector<int64_t> classes(60, 0);
  std::fill_n(classes.begin(), 7, 1);
  classes.back() = 2;
  const Sampler sampler = Sampler::balanced(Labels::from_numbers(classes), 13);
  EXPECT_EQ(sampler.steps_in_epoch(), 4);
  // 52 samples for each of three classes are twelve batches.
  const Tensors batches = batches_of(make_row_feed({labels(classes), labels(classes)}, sampler));
  std::vector<int> counts(3);
  for (size_t i = 0; i < batches.size(); i += 2) {
    for (const int64_t label : batches[i].to_values<int64_t>()) ++counts[label];
  }
  EXPECT_THAT(counts, Each(52));
}

RUN_ON_EACH_DEVICE(Feeds);

TEST(Prefetcher, NeverRunsFurtherAheadThanItsSlots) {
  const ThreadCount count(4);
  std::atomic<int64_t> taken = 10;
  std::atomic<bool> ran_ahead = false;
  std::array<std::array<int64_t, 3>, Prefetcher::slots> slots{};
  Prefetcher prefetcher(10, 3, [&](int64_t step, int64_t part) {
    if (step >= taken + Prefetcher::slots) ran_ahead = true;
    slots.at(step % Prefetcher::slots).at(part) = step;
  });
  while (taken < 200) {
    prefetcher.take([&](int64_t slot) { EXPECT_THAT(slots.at(slot), Each(taken++)); });
  }
  EXPECT_FALSE(ran_ahead);
}

TEST(ForEachInParallel, ReportsTheFirstFailure) {
  const ThreadCount count(6);
  const auto work = [](int64_t i) {
    if (i >= 40) fail("item {}.", i);
  };
  for (int round = 0; round < 20; ++round)
    EXPECT_ERROR(for_each_in_parallel(100, work), "item 40.");
}

}  // namespace
}  // namespace convoy::test
