//! Compiles `src/cuda.cpp`, and links this crate's tests with libtorch.

mod link;

use std::path::{Path, PathBuf};

fn main() {
    let libraries = link::libraries().unwrap_or_default();
    println!("cargo::rustc-link-arg={}", link::argument(&libraries));
    println!("cargo::rustc-env=SPARRING_LIBTORCH_VERSION={}", version(&libraries));
    println!("cargo::rerun-if-changed=src/cuda.cpp");
    println!("cargo::rerun-if-env-changed=CUDA_HOME");
    let libraries = PathBuf::from(libraries);
    let torch = libraries.parent().unwrap_or(&libraries);
    let mut build = cc::Build::new();
    build.cpp(true).std("c++20").opt_level(1).warnings(false).file("src/cuda.cpp");
    build.includes(["include", "include/torch/csrc/api/include"].map(|at| torch.join(at)));
    build.define("GLOG_USE_GLOG_EXPORT", None);

    if libraries.join("libtorch_cuda.so").exists() {
        let mut with_graphs = build.clone();
        with_graphs.includes(cuda_headers(torch)).define("WITH_CUDA_GRAPHS", None);
        // CUDA's headers may be missing, or of another release. Only graphs need them.
        if with_graphs.try_compile("sparring_cuda").is_ok() {
            println!("cargo::rustc-link-lib=c10_cuda");
            return;
        }
        println!("cargo::warning=building without CUDA graphs; set CUDA_HOME to have them");
    }
    build.compile("sparring_cuda");
}

/// NVIDIA's wheels beside PyTorch come first. They lack `crt/`, which Triton and a toolkit have.
fn cuda_headers(torch: &Path) -> Vec<PathBuf> {
    let packages = torch.parent().unwrap_or(torch);
    let wheels = packages.join("nvidia").read_dir().into_iter().flatten().flatten();
    let toolkit = std::env::var_os("CUDA_HOME").unwrap_or_else(|| "/usr/local/cuda".into());
    let others = [packages.join("triton/backends/nvidia"), toolkit.into()];
    let roots = wheels.map(|wheel| wheel.path()).chain(others);
    roots.map(|root| root.join("include")).filter(|folder| folder.is_dir()).collect()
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
