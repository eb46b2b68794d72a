//! How a program finds libtorch with an empty environment. The build scripts of several crates share this,
//! because link arguments do not pass downstream.

/// Returns the folder of libtorch's libraries, in a crate that depends on `torch-sys`.
pub fn libraries() -> Option<String> {
    std::env::var("DEP_TCH_LIBTORCH_LIB").ok()
}

/// `libtorch.so` is what pulls in the CUDA library. No symbol of it is used, so without `--no-as-needed`
/// the linker would drop it, and the GPU would silently go unused.
pub fn argument(libraries: &str) -> String {
    format!("-Wl,-rpath,{libraries},--no-as-needed,-ltorch")
}
