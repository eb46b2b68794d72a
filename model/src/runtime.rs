//! Process-wide set-up of libtorch, and moving data to a device.

use std::sync::Once;

use tch::kind::Element;
use tch::{TchError, Tensor};

/// Call on each thread before it uses libtorch.
///
/// Sparring spreads its own work over the cores, which scales better with small networks, so
/// libtorch is kept to the calling thread.
pub fn prepare_thread() {
    static PROCESS: Once = Once::new();
    PROCESS.call_once(|| {
        tch::set_num_threads(1);
        keep_freed_memory();
        crate::cuda::allow_tf32();
    });
    // Asking is what makes libtorch apply the limit to this thread.
    tch::get_num_threads();
}

/// glibc hands large blocks back to the kernel at once, so every layer's output would be paged in
/// afresh. It also sweeps up its fast bins each time such a block is freed.
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: mallopt only sets allocator parameters, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
        libc::mallopt(libc::M_TOP_PAD, 64 << 20);
        libc::mallopt(libc::M_MXFAST, 0);
    }
}

/// A copy of `data` on `device`. For a GPU it goes through libtorch's pool of pinned buffers, so
/// the host does not wait; the pool holds a buffer back until its copy is done.
pub fn upload<T: Element>(data: &[T], device: tch::Device) -> Result<Tensor, TchError> {
    let host = Tensor::f_from_slice(data)?;
    pinned(host, device)?.f_to_device_(device, T::KIND, true, false)
}

/// Copies `host` to pinned (page-locked) memory, which a GPU can read asynchronously.
pub fn pinned(host: Tensor, device: tch::Device) -> Result<Tensor, TchError> {
    // `pin_memory` would print a deprecation warning at every call, for the device that tch passes.
    if device.is_cuda() { host.f_internal_pin_memory(device) } else { Ok(host) }
}
