//! Which libtorch `./run` takes, and what it says when it cannot build or cannot use a GPU.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::workspace::{BINARY, TINY, WITH_LIBTORCH, Workspace, stderr, succeeded};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Puts what marks a libtorch of `version` into `folder`.
fn fake_libtorch(workspace: &Workspace, folder: &str, version: &str) {
    for library in ["libtorch.so", "libtorch_cpu.so"] {
        workspace.write(&format!("{folder}/lib/{library}"), "");
    }
    let parts = ["MAJOR", "MINOR", "PATCH"].into_iter().zip(version.split('.'));
    let header: Vec<_> =
        parts.map(|(part, n)| format!("#define TORCH_VERSION_{part} {n}\n")).collect();
    workspace.write(
        &format!("{folder}/include/torch/csrc/api/include/torch/version.h"),
        header.concat(),
    );
}

fn fake_program(workspace: &Workspace, name: &str, script: &str) {
    workspace.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(workspace.path(&format!("bin/{name}")), Permissions::from_mode(0o755))
        .unwrap();
}

/// With the workspace's fake programs first on the path, and a cache of its own.
fn among_fakes(workspace: &Workspace, program: &str, arguments: &str) -> Command {
    let mut command = workspace.program(program, arguments);
    let path = format!("{}:{}", workspace.path("bin").display(), std::env::var("PATH").unwrap());
    command.env("PATH", path).env("SPARRING_CACHE", workspace.path("cache"));
    command
}

/// The name of the folder in which the chosen libtorch lies.
fn chosen_libtorch(workspace: &Workspace, variables: &[(&str, &str)]) -> String {
    let script = format!(
        "-c 'set -eu; . \"$0\"; find_libtorch; echo \"$LIBTORCH\"' '{ROOT}/scripts/libtorch.sh'"
    );
    let output =
        among_fakes(workspace, "/bin/bash", &script).envs(variables.iter().copied()).output();
    let path = String::from_utf8(succeeded(output.unwrap()).stdout).unwrap();
    path.trim().rsplit('/').nth(1).unwrap().into()
}

fn run_with(workspace: &Workspace, variable: &str, value: &str) -> String {
    let mut run = workspace.program(&format!("{ROOT}/run"), "--version");
    run.env("PATH", std::env::var("PATH").unwrap()).env("SPARRING_TORCH", "newest");
    let output = run.env(variable, value).output().unwrap();
    assert!(output.status.code() == Some(1) && output.stdout.is_empty());
    stderr(&output)
}

#[test]
fn a_missing_compiler_is_named_with_the_fix() {
    assert!(run_with(&Workspace::new(), "CC", "no-such-compiler").contains("apt install gcc"));
    assert!(run_with(&Workspace::new(), "CXX", "no-such-compiler").contains("apt install g++"));
}

#[test]
fn a_wrong_libtorch_is_named_with_the_fix() {
    let workspace = Workspace::new();
    assert!(run_with(&workspace, "LIBTORCH", "old").contains("holds no libtorch"));
    fake_libtorch(&workspace, "old", "2.8.1");
    assert!(
        run_with(&workspace, "LIBTORCH", "old")
            .contains("holds libtorch 2.8.1, and 2.9.0 or later is needed")
    );
    assert!(
        run_with(&workspace, "SPARRING_TORCH", "2.8")
            .contains("a version from 2.9.0 up, not '2.8'")
    );
}

#[test]
fn pythons_own_pytorch_is_used_from_2_9_up_and_else_a_download_that_fits_the_gpu() {
    let workspace = Workspace::new();
    for version in ["2.9.1", "2.10.0", "2.15.0"] {
        fake_libtorch(&workspace, &format!("cache/torch-{version}/torch"), version);
    }
    fake_program(&workspace, "python3", "echo \"$PWD/site-packages/torch\"");
    for (own, gpus, asked, expected) in [
        ("2.9.0", "", "", "site-packages"),
        ("2.11.0", "550.54.15, 8.6", "", "site-packages"),
        ("3.0.0", "", "", "site-packages"),
        ("2.11.0", "", "newest", "torch-2.15.0"),
        ("2.11.0", "", "2.10", "torch-2.10.0"),
        ("2.8.0", "NVIDIA-SMI has failed", "", "torch-2.15.0"),
        ("2.8.0", "580.65.06, 12.0", "", "torch-2.15.0"),
        ("2.8.0", "570.86.10, 9.0", "", "torch-2.10.0"),
        ("2.8.0", "580.65.06, 8.6\n580.65.06, 7.0", "", "torch-2.10.0"),
    ] {
        fake_libtorch(&workspace, "site-packages/torch", own);
        fake_program(&workspace, "nvidia-smi", &format!("echo '{gpus}'"));
        assert_eq!(
            chosen_libtorch(&workspace, &[("SPARRING_TORCH", asked)]),
            expected,
            "{own} {gpus}"
        );
    }
}

#[test]
fn preparing_twice_changes_nothing_that_cargo_watches() {
    let workspace = Workspace::new();
    fake_libtorch(&workspace, "torch", "2.11.0");
    let script = "-c '. \"$0\"; prepare_build; once=$(export); prepare_build; [ \"$once\" = \"$(export)\" ]'";
    let arguments = format!("{script} '{ROOT}/scripts/libtorch.sh'");
    let mut bash = among_fakes(&workspace, "/bin/bash", &arguments);
    succeeded(bash.env("LIBTORCH", workspace.path("torch")).output().unwrap());
}

#[test]
fn condas_pytorch_is_followed_to_its_headers() {
    let workspace = Workspace::new();
    fake_libtorch(&workspace, "envs/mine", "2.9.1");
    workspace.write("package/lib/other", "");
    let [library, link] =
        ["envs/mine", "package"].map(|at| workspace.path(&format!("{at}/lib/libtorch_cpu.so")));
    std::os::unix::fs::symlink(library, link).unwrap();
    fake_program(&workspace, "python3", "echo \"$PWD/package\"");
    assert_eq!(chosen_libtorch(&workspace, &[]), "envs");
}

#[test]
fn a_download_leaves_out_what_is_never_loaded() {
    let workspace = Workspace::new();
    fake_libtorch(&workspace, "wheel/torch", "2.14.1");
    let requires = [
        "sympy",
        "triton~=3.8",
        "cuda-toolkit[cublas,cusolver,nvtx]==13.0",
        "nvidia-cudnn-cu13==9",
    ];
    workspace.write(
        "wheel/torch-2.14.1.dist-info/METADATA",
        requires.map(|name| format!("Requires-Dist: {name}\n")).concat(),
    );
    let pip = "for last; do :; done
        case $* in
        *--no-deps*) echo \"$last\" >asked; cp -r wheel cache/torch.partial/site ;;
        *--requirement*) cat \"$last\" >>asked ;;
        esac";
    fake_program(&workspace, "python3", pip);
    fake_program(&workspace, "nvidia-smi", "exit 9");
    assert_eq!(chosen_libtorch(&workspace, &[]), "torch-2.14.1");
    assert_eq!(
        workspace.text("asked"),
        "torch>=2.9.0,<=2.15.0\ncuda-toolkit[cublas]==13.0\nnvidia-cudnn-cu13==9\nnvidia-cuda-crt==13.*\n"
    );
}

#[test]
fn train_and_doctor_say_why_a_gpu_goes_unused() {
    let workspace = Workspace::new();
    fake_program(&workspace, "nvidia-smi", "echo '470.256.02, 8.6'");
    let said = |binary: &str, arguments: &str| {
        let output = among_fakes(&workspace, binary, arguments)
            .env("CUDA_VISIBLE_DEVICES", "")
            .output()
            .unwrap();
        stderr(&output) + &String::from_utf8(output.stdout).unwrap()
    };
    let train = format!("train clobber:4x4 --games 1 {TINY}");
    let has_cuda =
        std::path::Path::new(env!("SPARRING_LIBTORCH_LIBRARIES")).join("libtorch_cuda.so").exists();
    let reason = if has_cuda { "driver 470 is too old" } else { "CPU-only" };
    for (binary, reason) in [(WITH_LIBTORCH, reason), (BINARY, "SPARRING_TORCH=newest ./run")] {
        for arguments in ["doctor", &train, &format!("{train} --device cuda")] {
            assert!(said(binary, arguments).contains(reason), "{}", said(binary, arguments));
        }
        assert!(!said(binary, &format!("{train} --device cpu")).contains("GPU"));
    }
}

#[test]
fn libtorch_is_built_in_for_a_gpu_or_on_request_and_not_for_a_pytorch_alone() {
    let workspace = Workspace::new();
    fake_libtorch(&workspace, "site-packages/torch", "2.11.0");
    fake_libtorch(&workspace, "cache/torch-2.15.0/torch", "2.15.0");
    fake_program(&workspace, "python3", "echo \"$PWD/site-packages/torch\"");
    fake_program(&workspace, "cargo", "echo \"$*\" >\"$SPARRING_CACHE/built\"; exit 1");
    let has_libtorch = |variables: &[(&str, &str)]| {
        let mut run = among_fakes(&workspace, &format!("{ROOT}/run"), "--version");
        let target = workspace.path("target");
        run.env("CARGO_TARGET_DIR", target).envs(variables.iter().copied()).output().unwrap();
        workspace.text("cache/built").contains("--features sparring/libtorch")
    };
    let has_gpu = workspace.json("doctor")["no_cuda_reason"] != "this machine has no NVIDIA GPU";
    assert_eq!(has_libtorch(&[]), has_gpu);
    assert!(has_libtorch(&[("LIBTORCH", "site-packages/torch")]));
    assert!(has_libtorch(&[("SPARRING_TORCH", "newest")]));
    fake_program(&workspace, "nvidia-smi", "echo '580.65.06, 9.0'");
    assert!(has_libtorch(&[]));
}
