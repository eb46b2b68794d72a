//! Surviving a shortage of memory on a device.

use std::cell::Cell;
use std::fmt::Display;
use std::io::Write;
use std::ops::Range;
use std::panic;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::RwLock;
use sparring_search::catch_panic;
use tch::TchError;

/// How libtorch's allocators, cuBLAS and cuDNN say that memory has run out. cuDNN finds no engine when none of
/// them can have its workspace.
const OUT_OF_MEMORY: [&str; 5] = [
    "out of memory",
    "can't allocate memory",
    "ALLOC_FAILED",
    "ALLOCATION_FAILED",
    "was unable to find an engine",
];

pub fn is_out_of_memory(error: &impl Display) -> bool {
    let message = format!("{error:#}");
    OUT_OF_MEMORY.iter().any(|words| message.contains(words))
}

/// Does `work`, and returns any shortage of memory as an error.
///
/// In tch, even the fallible form of an operation panics if it takes a scalar: the scalar is dropped before the
/// error is read, and its `drop` unwraps that error. So a panic becomes an error here, and one
/// for want of memory is not printed.
pub fn catch_out_of_memory<T>(work: impl FnOnce() -> Result<T, TchError>) -> Result<T, TchError> {
    thread_local! {
        static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !(IS_CATCHING.get() && is_out_of_memory(panic)) {
                print(panic);
            }
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    let result = catch_panic(|| Ok(work()));
    IS_CATCHING.set(was_catching);
    result.unwrap_or_else(|panic| Err(TchError::Torch(panic.to_string())))
}

pub fn warn_of_smaller_pieces(rows: usize) {
    let _ = writeln!(
        std::io::stderr(),
        "warning: out of memory; evaluating {rows} positions at a time"
    );
}

/// Training takes all the memory for a moment when it finds its own limit, so inference waits before giving way.
const WAIT_FOR_MEMORY: Duration = Duration::from_millis(100);

/// Work that cannot be split gives up after so many waits.
const MOST_WAITS: usize = 30;

/// Inference holds this for reading while it works on a piece. Its threads can keep the memory full between them
/// for any length of time, so work that cannot be split pauses them by holding it for writing. The
/// standard library's lock will not do, because a reader that comes straight back starves its writer.
static INFERENCE: RwLock<()> = RwLock::new(());

/// Does `work` that cannot be split. If memory is short, it tries again while inference is paused. So `work` must
/// be safe to repeat, and must not wait for other threads.
pub fn wait_for_memory<T>(mut work: impl FnMut() -> Result<T, TchError>) -> Result<T, TchError> {
    let mut result = catch_out_of_memory(&mut work);
    for _ in 0..MOST_WAITS {
        if !result.as_ref().is_err_and(is_out_of_memory) {
            break;
        }
        std::thread::sleep(WAIT_FOR_MEMORY);
        let _paused = INFERENCE.write();
        result = catch_out_of_memory(&mut work);
    }
    result
}

/// Works through `rows` in pieces of at most `largest`, which is halved, with a warning, whenever the device
/// runs out of memory.
pub fn in_fitting_pieces(
    rows: usize,
    largest: &AtomicUsize,
    mut work: impl FnMut(Range<usize>) -> Result<(), TchError>,
) -> Result<(), TchError> {
    let mut done = 0;
    let mut has_waited = false;
    while done < rows {
        let piece = (rows - done).min(largest.load(Ordering::Relaxed));
        let mut attempt = || work(done..done + piece);
        let result = {
            let _working = INFERENCE.read();
            catch_out_of_memory(&mut attempt)
        };
        match result {
            Ok(()) => done += piece,
            Err(error) if !is_out_of_memory(&error) => return Err(error),
            Err(_) if !has_waited => {
                std::thread::sleep(WAIT_FOR_MEMORY);
                has_waited = true;
                continue;
            }
            Err(_) if piece > 1 => {
                let half = piece / 2;
                largest.fetch_min(half, Ordering::Relaxed);
                warn_of_smaller_pieces(half);
            }
            Err(_) => {
                wait_for_memory(attempt)?;
                done += piece;
            }
        }
        has_waited = false;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;
    use std::sync::{Barrier, Mutex};

    use tch::Tensor;

    use super::*;

    #[test]
    fn each_library_is_understood_when_memory_runs_out() {
        for message in [
            "CUDA out of memory. Tried to allocate 20.00 MiB",
            "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
            "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
            "FIND was unable to find an engine to execute this computation",
            "GET was unable to find an engine to execute this computation",
        ] {
            assert!(is_out_of_memory(&TchError::Torch(message.into())), "{message}");
        }
        assert!(!is_out_of_memory(&"CUDA error: an illegal memory access was encountered"));
    }

    #[test]
    fn an_operation_with_a_scalar_runs_out_of_memory_without_a_panic() {
        let vast = Tensor::from_slice(&[1f32]).expand([1 << 50], false);
        let error = catch_out_of_memory(|| vast.f_mul_scalar(2.0)).unwrap_err();
        assert!(is_out_of_memory(&error));
        let other = catch_out_of_memory::<()>(|| panic!("a fault")).unwrap_err();
        assert!(!is_out_of_memory(&other) && other.to_string().contains("a fault"));
    }

    #[test]
    fn work_that_cannot_be_split_waits_out_a_shortage_but_no_other_error() {
        let failure = |message: &str| Err(TchError::Torch(message.into()));
        let mut results = [failure("out of memory"), Ok(1), failure("a fault"), Ok(2)].into_iter();
        assert_eq!(wait_for_memory(|| results.next().unwrap()).unwrap(), 1);
        assert!(wait_for_memory(|| results.next().unwrap()).is_err());
    }

    #[test]
    fn work_that_cannot_be_split_gets_the_memory_that_inference_would_never_let_go() {
        let memory = Mutex::new(());
        let has_begun = Barrier::new(2);
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                in_fitting_pieces(usize::MAX, &AtomicUsize::new(2), |rows| {
                    let _taken = memory.lock().unwrap();
                    if rows.start == 0 {
                        has_begun.wait();
                    }
                    std::thread::sleep(Duration::from_millis(20));
                    match is_done.load(Ordering::Relaxed) {
                        true => Err(TchError::Torch("the test is over".into())),
                        false => Ok(()),
                    }
                })
            });
            has_begun.wait();
            let take = || memory.try_lock().map_err(|_| TchError::Torch("out of memory".into()));
            let result = wait_for_memory(|| take().map(drop));
            is_done.store(true, Ordering::Relaxed);
            result.unwrap();
        });
    }

    #[test]
    fn a_single_position_waits_out_a_longer_shortage() {
        let mut shortages = 3;
        let work = |_| {
            shortages -= 1;
            if shortages < 0 { Ok(()) } else { Err(TchError::Torch("out of memory".into())) }
        };
        in_fitting_pieces(1, &AtomicUsize::new(1), work).unwrap();
    }

    #[test]
    fn a_passing_shortage_does_not_shrink_the_batch() {
        let largest = AtomicUsize::new(64);
        let mut results = [Err(TchError::Torch("out of memory".into())), Ok(())].into_iter();
        in_fitting_pieces(64, &largest, |_| results.next().unwrap()).unwrap();
        assert_eq!(largest.into_inner(), 64);
    }

    #[test]
    fn a_batch_that_does_not_fit_is_halved_until_it_does() {
        let largest = AtomicUsize::new(usize::MAX);
        let mut pieces = Vec::new();
        let work = |rows: Range<usize>| {
            let length = if rows.len() > 30 { 1 << 50 } else { 1 };
            Tensor::f_empty([length], (tch::Kind::Float, tch::Device::Cpu))
                .map(|_| pieces.push(rows))
        };
        in_fitting_pieces(90, &largest, work).unwrap();
        assert_eq!(pieces, [0..22, 22..44, 44..66, 66..88, 88..90]);
    }
}
