// What tch lacks of libtorch's GPU interface. `cuda.rs` is the only caller. Each function returns
// null, or the text of an error, which is valid until that thread's next call.

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/core/impl/alloc_cpu.h>
#ifdef WITH_CUDA_GRAPHS
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>

// This is declared here because its header needs cuSPARSE's and cuSOLVER's.
namespace at::cuda {
cudaDeviceProp* getDeviceProperties(c10::DeviceIndex device);
}
#endif

#include <algorithm>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <string>

namespace {

template <class Work> const char* caught(Work work) {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const c10::Error& error) {
    message = error.what_without_backtrace();
  } catch (const std::exception& error) {
    message = error.what();
  }
  return message.c_str();
}

// As in tch, a negative index stands for the CPU.
c10::Device device_at(int index) {
  return index < 0 ? c10::Device(c10::kCPU) : c10::Device(c10::kCUDA, index);
}

#ifdef WITH_CUDA_GRAPHS
struct Graph : at::cuda::CUDAGraph {
  void begin() {
    // A graph has its own memory, and the allocator cannot give up cached blocks during a capture.
    c10::cuda::CUDACachingAllocator::emptyCache();
    // In this mode, what other threads do meanwhile is no error.
    capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  }
};

void limit_gpu_memory(int index, size_t bytes) {
  double total = at::cuda::getDeviceProperties(index)->totalGlobalMem;
  c10::cuda::CUDACachingAllocator::setMemoryFraction(std::min(1.0, bytes / total), index);
}
#else
struct Graph {
  void begin() { throw std::runtime_error("this build has none, for want of CUDA's headers"); }
  void capture_end() {}
  void replay() {}
};

void limit_gpu_memory(int, size_t) {
  throw std::runtime_error("this build cannot limit a GPU's memory, for want of CUDA's headers");
}
#endif

// Makes a CPU that stands in for a GPU run out of memory as one does. A block's size is kept in a
// header before it, which is as long as libtorch's alignment.
struct LimitedCpuAllocator final : c10::Allocator {
  static constexpr size_t header = 64;
  static inline std::atomic<size_t> limit, used;

  c10::DataPtr allocate(size_t bytes) override {
    // The check and the count are one step, or two threads could pass the limit together.
    size_t before = used;
    do {
      TORCH_CHECK(before + bytes <= limit, "out of memory: tensors may take ", limit.load(), " bytes");
    } while (!used.compare_exchange_weak(before, before + bytes));
    auto* block = static_cast<char*>(c10::alloc_cpu(header + bytes));
    *reinterpret_cast<size_t*>(block) = bytes;
    return {block + header, block + header, release, c10::Device(c10::kCPU)};
  }

  static void release(void* data) {
    auto* block = static_cast<char*>(data) - header;
    used -= *reinterpret_cast<size_t*>(block);
    c10::free_cpu(block);
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

} // namespace

extern "C" {

const char* sparring_allow_tf32() {
  return caught([] { at::globalContext().setAllowTF32CuBLAS(true); });
}

const char* sparring_has_bf16(int index, bool* has_bf16) {
  return caught([&] {
    c10::DeviceGuard on_device(device_at(index));
    *has_bf16 = at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
  });
}

const char* sparring_limit_memory(int index, size_t bytes) {
  return caught([&] {
    if (index >= 0) {
      return limit_gpu_memory(index, bytes);
    }
    LimitedCpuAllocator::limit = bytes;
    c10::SetCPUAllocator(new LimitedCpuAllocator, /*priority=*/1);
  });
}

const char* sparring_copy_async(at::Tensor* to, const at::Tensor* from) {
  return caught([&] { to->copy_(*from, /*non_blocking=*/true); });
}

const char* sparring_enter_new_stream(int index, void** guard, int64_t* id) {
  return caught([&] {
    auto device = device_at(index);
    auto stream = c10::impl::VirtualGuardImpl(device.type()).getNewStream(device);
    *guard = new c10::StreamGuard(stream);
    *id = stream.id();
  });
}

const char* sparring_leave_stream(void* guard) {
  std::unique_ptr<c10::StreamGuard> entered(static_cast<c10::StreamGuard*>(guard));
  return caught([&] { entered->current_stream().synchronize(); });
}

const char* sparring_record_event(int index, void** event) {
  return caught([&] {
    auto recorded = std::make_unique<c10::Event>(c10::kCUDA);
    recorded->record(c10::impl::VirtualGuardImpl(c10::kCUDA).getStream(device_at(index)));
    *event = recorded.release();
  });
}

const char* sparring_query_event(void* event, bool* is_done) {
  return caught([&] { *is_done = static_cast<c10::Event*>(event)->query(); });
}

void sparring_free_event(void* event) { delete static_cast<c10::Event*>(event); }

const char* sparring_begin_capture(void** graph) {
  return caught([&] {
    auto capturing = std::make_unique<Graph>();
    capturing->begin();
    *graph = capturing.release();
  });
}

const char* sparring_end_capture(void* graph) {
  return caught([&] { static_cast<Graph*>(graph)->capture_end(); });
}

const char* sparring_replay_graph(void* graph) {
  return caught([&] { static_cast<Graph*>(graph)->replay(); });
}

void sparring_free_graph(void* graph) { delete static_cast<Graph*>(graph); }

} // extern "C"
