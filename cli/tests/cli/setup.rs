//! What `./run` says when it cannot build.

use crate::workspace::{Workspace, stderr};

fn run_with(workspace: &Workspace, variable: &str, value: &str) -> String {
    let mut run = workspace.program(concat!(env!("CARGO_MANIFEST_DIR"), "/../run"), "--version");
    let output =
        run.env("PATH", std::env::var("PATH").unwrap()).env(variable, value).output().unwrap();
    assert!(output.status.code() == Some(1) && output.stdout.is_empty());
    stderr(&output)
}

#[test]
fn a_missing_compiler_is_named_with_the_fix() {
    assert!(run_with(&Workspace::new(), "CXX", "no-such-compiler").contains("apt install g++"));
}

#[test]
fn a_wrong_libtorch_is_named_with_the_fix() {
    let workspace = Workspace::new();
    assert!(run_with(&workspace, "LIBTORCH", "old").contains("holds no libtorch"));
    workspace.write("old/lib/libtorch_cpu.so", "");
    let header = [("MAJOR", 2), ("MINOR", 4), ("PATCH", 1)]
        .map(|(part, n)| format!("#define TORCH_VERSION_{part} {n}\n"));
    workspace.write("old/include/torch/csrc/api/include/torch/version.h", header.concat());
    assert!(
        run_with(&workspace, "LIBTORCH", "old")
            .contains("holds libtorch 2.4.1, and 2.15.0 is needed")
    );
}
