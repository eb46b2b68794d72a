//! How the C++ functions report an error. `status.h` is the other half.

use std::ffi::{CStr, c_char};

use tch::TchError;

pub type Status = *const c_char;

pub fn check(status: Status) -> Result<(), TchError> {
    if status.is_null() {
        return Ok(());
    }
    // SAFETY: the status has just been returned, so it is a live C string of this thread's.
    Err(TchError::Torch(unsafe { CStr::from_ptr(status) }.to_string_lossy().into()))
}
