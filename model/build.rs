//! Links libtorch so that binaries find it with an empty environment. Shared by every crate that
//! makes a binary or a test with libtorch in it, because link arguments do not pass downstream.

pub fn main() {
    println!("cargo::rerun-if-changed=../model/build.rs");
    let folder = std::env::var("DEP_TCH_LIBTORCH_LIB").unwrap_or_default();
    println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    println!("cargo::rustc-env=SPARRING_LIBTORCH_VERSION={}", version(&folder));
    println!("cargo::rustc-env=SPARRING_LIBTORCH_LIBRARIES={folder}");
    // libtorch.so is what pulls in the CUDA library. No symbol of it is used, so the linker would
    // drop it, and the GPU would silently go unused.
    println!("cargo::rustc-link-arg=-Wl,--no-as-needed");
    println!("cargo::rustc-link-arg=-ltorch");
    // A crate that depends on `sparring` gets the same as DEP_SPARRING_LINK_ARG.
    println!("cargo:link_arg=-Wl,-rpath,{folder},--no-as-needed,-ltorch");
}

fn version(folder: &str) -> String {
    let read =
        |place| std::fs::read_to_string(format!("{folder}/../include/torch/{place}/version.h"));
    let header: String =
        ["headeronly", "csrc/api/include/torch"].into_iter().flat_map(read).collect();
    let part = |name| {
        let prefix = format!("#define TORCH_VERSION_{name} ");
        header.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap_or("?").trim()
    };
    ["MAJOR", "MINOR", "PATCH"].map(part).join(".")
}
