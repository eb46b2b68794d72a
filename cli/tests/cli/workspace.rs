use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_sparring");
pub const WITH_LIBTORCH: &str = env!("CARGO_BIN_EXE_sparring-libtorch");
/// A run that takes moments.
pub const TINY: &str = "--seed 1 --threads 2 --set network.blocks=2 --set network.channels=8 --set training.batch=64 \
    --set run.batch=8 --set selfplay.simulations=8 --set selfplay.generation_moves=4 --set replay.min_window=300";

/// A scratch folder in which commands run, with an empty environment.
pub struct Workspace {
    folder: TempDir,
    /// This is the light build, unless a test needs libtorch.
    binary: &'static str,
}

impl Workspace {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), binary: BINARY }
    }

    pub fn with_libtorch(self) -> Self {
        Self { binary: WITH_LIBTORCH, ..self }
    }

    /// With a tiny run of `game` in `run`.
    pub fn trained(game: &str, games: u32) -> Self {
        let workspace = Self::new();
        workspace.json(&format!("train {game} --dir run --games {games} {TINY}"));
        workspace
    }

    /// With a copy of what `folder` holds.
    pub fn copy_of(folder: &Path) -> Self {
        let workspace = Self::new();
        let mut copy = Command::new("cp");
        succeeded(copy.arg("-r").arg(folder.join(".")).arg(workspace.path("")).output().unwrap());
        workspace
    }

    /// With the files of `tests/inputs`.
    pub fn with_inputs() -> Self {
        Self::copy_of(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/inputs").as_ref())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The files in a folder, sorted, as paths for the other methods.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|e| format!("{folder}/{}", e.unwrap().file_name().display())).collect();
        names.sort();
        names
    }

    pub fn newest_checkpoint(&self, run: &str) -> Vec<u8> {
        self.read(self.json(&format!("status {run}"))["checkpoint"].as_str().unwrap())
    }

    pub fn program(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shlex::split(arguments).unwrap()).current_dir(self.folder.path()).env_clear();
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.program(self.binary, arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.spawn(arguments).wait_with_output().unwrap()
    }

    pub fn typing(&self, arguments: &str, input: &str) -> String {
        let mut child = self.program(self.binary, arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        String::from_utf8(succeeded(child.wait_with_output().unwrap()).stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        result(self.run(&format!("{arguments} --json")))
    }

    /// Checks for exit status 2 and a message that names `cause`.
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let output = self.run(arguments);
        let said = stderr(&output);
        assert!(
            output.status.code() == Some(2) && said.contains(cause),
            "{arguments}: {}: {said}",
            output.status
        );
    }
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

pub fn succeeded(output: Output) -> Output {
    assert!(output.status.success(), "{}: {}", output.status, stderr(&output));
    output
}

pub fn result(output: Output) -> Value {
    serde_json::from_slice(&succeeded(output).stdout).unwrap()
}

pub fn signal(child: &Child, signal: i32) {
    // SAFETY: kill takes no pointers, and the id is that of our own unreaped child.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

/// The limit only turns a hang into a failure.
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
