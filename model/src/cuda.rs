//! Streams, events and CUDA graphs, which tch lacks. `cuda.cpp` is the other half.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sparring_backend::Device;
use sparring_search::lock;
use tch::{TchError, Tensor};
use torch_sys::C_tensor;

use crate::layers::Result;

/// CUDA's own wait spins, which would take a core from search.
const POLL_INTERVAL: Duration = Duration::from_micros(50);
const STREAMS_IN_POOL: usize = 32;

type Status = *const c_char;

unsafe extern "C" {
    safe fn sparring_allow_tf32() -> Status;
    safe fn sparring_has_bf16(device: c_int, has_bf16: &mut bool) -> Status;
    safe fn sparring_limit_memory(device: c_int, bytes: usize) -> Status;
    fn sparring_copy_async(to: *mut C_tensor, from: *const C_tensor) -> Status;
    safe fn sparring_enter_new_stream(
        device: c_int,
        guard: &mut *mut c_void,
        id: &mut i64,
    ) -> Status;
    fn sparring_leave_stream(guard: *mut c_void) -> Status;
    safe fn sparring_record_event(device: c_int, event: &mut *mut c_void) -> Status;
    fn sparring_query_event(event: *mut c_void, is_done: &mut bool) -> Status;
    fn sparring_free_event(event: *mut c_void);
    safe fn sparring_begin_capture(graph: &mut *mut c_void) -> Status;
    fn sparring_end_capture(graph: *mut c_void) -> Status;
    fn sparring_replay_graph(graph: *mut c_void) -> Status;
    fn sparring_free_graph(graph: *mut c_void);
}

fn check(status: Status) -> Result<()> {
    if status.is_null() {
        return Ok(());
    }
    // SAFETY: the status has just been returned, so it is a live C string of this thread's.
    Err(TchError::Torch(unsafe { CStr::from_ptr(status) }.to_string_lossy().into()))
}

fn index(device: Device) -> c_int {
    if let Device::Gpu(index) = device { index as c_int } else { -1 }
}

/// Lets a GPU multiply f32 matrices on its tensor cores, as its convolutions do anyway. Where that
/// is refused, f32 is only slower.
pub fn allow_tf32() {
    sparring_allow_tf32();
}

/// Whether cuDNN convolves in bf16 on this GPU, which takes compute capability 8.
pub fn has_bf16(device: Device) -> bool {
    let mut has_bf16 = false;
    check(sparring_has_bf16(index(device), &mut has_bf16)).is_ok() && has_bf16
}

/// Lets tensors take at most `bytes` on `device`. Call it before any is made there.
pub fn limit_memory(device: Device, bytes: usize) -> Result<()> {
    check(sparring_limit_memory(index(device), bytes))
}

/// Queues a copy. If `from` is pinned, it must not change until the device has come that far.
pub fn copy_async(to: &mut Tensor, from: &Tensor) -> Result<()> {
    // SAFETY: both pointers are to tensors that are borrowed for the call.
    check(unsafe { sparring_copy_async(to.as_mut_ptr(), from.as_ptr()) })
}

/// Runs `work` in cuDNN's benchmark mode: it times its algorithms for each new convolution, and the
/// thread keeps the fastest. That stalls the whole device, so it is for warming up alone.
pub fn with_cudnn_benchmark<T>(work: impl FnOnce() -> T) -> T {
    tch::Cuda::cudnn_set_benchmark(true);
    let result = work();
    tch::Cuda::cudnn_set_benchmark(false);
    result
}

/// While it lives, this thread's work on a device goes to a stream of its own, beside that of other
/// threads. Dropping it waits for that work.
pub struct Stream {
    guard: *mut c_void,
    /// This may be `None` on a CPU, which has only one stream.
    lease: Option<Arc<Lease>>,
}

impl Stream {
    /// Takes a stream that nothing else uses, and on which no living graph was captured.
    pub fn enter(device: Device) -> Result<Self> {
        for _ in 0..STREAMS_IN_POOL {
            let mut guard = null_mut();
            let mut id = 0;
            check(sparring_enter_new_stream(index(device), &mut guard, &mut id))?;
            let mut stream = Self { guard, lease: None };
            stream.lease = Lease::take(index(device), id);
            if stream.lease.is_some() || !device.is_gpu() {
                return Ok(stream);
            }
        }
        Err(TchError::Torch("all of the device's streams are in use".into()))
    }
}

/// The sole right to one of the streams that libtorch hands out in turn. Graphs of one stream share cuBLAS's
/// workspace, and from PyTorch 2.12 to 2.14 destroying one of them frees it under the others.
struct Lease {
    device: c_int,
    stream: i64,
}

static LEASED: Mutex<BTreeSet<(c_int, i64)>> = Mutex::new(BTreeSet::new());

impl Lease {
    fn take(device: c_int, stream: i64) -> Option<Arc<Self>> {
        let is_free = lock(&LEASED).insert((device, stream));
        is_free.then(|| Arc::new(Self { device, stream }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&LEASED).remove(&(self.device, self.stream));
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the guard is ours alone, and the raw pointer keeps it on the thread that made it.
        unsafe { sparring_leave_stream(self.guard) };
    }
}

/// A point in a stream. The pointer is null on a CPU, whose work is done when a call returns.
pub struct Event(*mut c_void);

// SAFETY: a CUDA event may be used from any thread, and this is its only owner.
unsafe impl Send for Event {}

impl Event {
    /// Marks the end of the work that is now queued on this thread's stream.
    pub fn record(device: Device) -> Result<Self> {
        let mut event = null_mut();
        if device.is_gpu() {
            check(sparring_record_event(index(device), &mut event))?;
        }
        Ok(Self(event))
    }

    pub fn wait(self) -> Result<()> {
        let mut is_done = self.0.is_null();
        while !is_done {
            std::thread::sleep(POLL_INTERVAL);
            // SAFETY: the event is not null, and lives until `self` is dropped.
            check(unsafe { sparring_query_event(self.0, &mut is_done) })?;
        }
        Ok(())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours alone, or null, which `delete` allows.
        unsafe { sparring_free_event(self.0) }
    }
}

/// Kernels that were recorded once, and are then launched all at once.
pub struct Graph {
    graph: *mut c_void,
    _lease: Option<Arc<Lease>>,
}

// SAFETY: a captured graph may be launched from any thread, and this is its only owner.
unsafe impl Send for Graph {}

impl Graph {
    /// Records what `work` queues, without running it. Each replay reads the tensors that `work`
    /// read, which must outlive the graph, and overwrites those that it returned.
    ///
    /// The same work must already have run on `stream`, so that the libraries have set themselves
    /// up, and no other thread may be using the device.
    pub fn capture<T>(
        device: Device,
        stream: &Stream,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<(Self, T)> {
        if !device.is_gpu() {
            return Err(TchError::Torch("a CPU has no CUDA graphs".into()));
        }
        Event::record(device)?.wait()?;
        let mut graph = null_mut();
        check(sparring_begin_capture(&mut graph))?;
        let outputs = work();
        // SAFETY: the graph was made above. The capture is ended whatever became of the work.
        match check(unsafe { sparring_end_capture(graph) }) {
            Ok(()) => {
                let graph = Self { graph, _lease: stream.lease.clone() };
                Ok((graph, outputs?))
            }
            // The graph is leaked, because libtorch's allocator may still point to it.
            Err(error) => Err(outputs.err().unwrap_or(error)),
        }
    }

    /// Queues the kernels on this thread's stream.
    pub fn replay(&self) -> Result<()> {
        // SAFETY: the graph lives until `self` is dropped.
        check(unsafe { sparring_replay_graph(self.graph) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is ours alone.
        unsafe { sparring_free_graph(self.graph) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_stays_taken_for_as_long_as_a_graph_holds_its_lease() {
        let of_stream = Lease::take(7, 1).unwrap();
        let of_graph = of_stream.clone();
        drop(of_stream);
        assert!(Lease::take(7, 1).is_none());
        assert!(Lease::take(7, 2).is_some() && Lease::take(8, 1).is_some());
        drop(of_graph);
        assert!(Lease::take(7, 1).is_some());
    }
}
