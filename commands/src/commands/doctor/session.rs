//! Runs the steps of the self-test in a scratch folder, and keeps their results.
//!
//! Commands run as processes of their own, so one that crashes or hangs costs only its step.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::console;

/// All steps together end within this time, and each command within `COMMAND_LIMIT`.
const LIMIT: Duration = Duration::from_secs(530);
const COMMAND_LIMIT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Debug, Serialize)]
pub struct StepResult {
    pub name: String,
    pub ok: bool,
    pub seconds: f64,
    /// What the step found, or why it failed.
    pub detail: String,
}

pub struct Session<'a> {
    program: PathBuf,
    folder: TempDir,
    deadline: Instant,
    stop: &'a dyn Fn() -> bool,
}

/// A command that is under way. Dropping it ends the process.
pub struct Running {
    child: Child,
    arguments: String,
    /// The folder that holds what the command prints.
    output: TempDir,
    deadline: Instant,
}

/// What a command that has succeeded printed.
pub struct Finished {
    pub json: Value,
    pub notes: String,
}

impl<'a> Session<'a> {
    pub fn new(program: PathBuf, stop: &'a dyn Fn() -> bool) -> Result<Self> {
        let folder = TempDir::new().context("cannot make a folder for the self-test")?;
        Ok(Self { program, folder, deadline: Instant::now() + LIMIT, stop })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Does a step, unless the time is up, and says how it went.
    pub fn step(&self, name: &str, work: impl FnOnce() -> Result<String>) -> StepResult {
        let began = Instant::now();
        let result = self.check_time(self.deadline).and_then(|()| work());
        let seconds = began.elapsed().as_secs_f64();
        let ok = result.is_ok();
        let detail = result.unwrap_or_else(|error| format!("{error:#}"));
        let verdict = if ok { "ok" } else { "FAILED" };
        console::say(format!("{name}: {verdict} in {seconds:.0} s: {detail}"));
        StepResult { name: name.into(), ok, seconds, detail }
    }

    /// Runs this program with `arguments`, which are split at spaces, and with `--json`.
    pub fn command(&self, arguments: &str) -> Result<Finished> {
        self.wait(self.start(arguments)?)
    }

    pub fn start(&self, arguments: &str) -> Result<Running> {
        let output = TempDir::new_in(self.folder.path())?;
        let child = Command::new(&self.program)
            .args(arguments.split_whitespace())
            .arg("--json")
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .stdout(File::create(output.path().join("stdout"))?)
            .stderr(File::create(output.path().join("stderr"))?)
            .spawn()
            .with_context(|| format!("cannot run {}", self.program.display()))?;
        let deadline = self.deadline.min(Instant::now() + COMMAND_LIMIT);
        Ok(Running { child, arguments: arguments.into(), output, deadline })
    }

    /// If the command fails, the error holds all that it said.
    pub fn wait(&self, mut running: Running) -> Result<Finished> {
        let ended = self.wait_for_success(&mut running);
        let read = |name| fs::read_to_string(running.output.path().join(name));
        let notes = read("stderr")?;
        let printed = read("stdout")?;
        if let Err(error) = ended {
            bail!("`{}`: {error}\n{notes}{printed}", running.arguments);
        }
        Ok(Finished { json: serde_json::from_str(&printed)?, notes })
    }

    fn wait_for_success(&self, running: &mut Running) -> Result<()> {
        loop {
            if let Some(status) = running.child.try_wait()? {
                ensure!(status.success(), "{status}");
                return Ok(());
            }
            self.check_time(running.deadline)?;
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn check_time(&self, deadline: Instant) -> Result<()> {
        ensure!(!(self.stop)(), "stopped");
        ensure!(Instant::now() < deadline, "out of time");
        Ok(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Finished {
    pub fn number(&self, field: &str) -> Result<f64> {
        self.json[field].as_f64().with_context(|| format!("there is no {field} in {}", self.json))
    }

    /// Returns the first line of the notes that has these `words`.
    pub fn note(&self, words: &str) -> Result<&str> {
        let line = self.notes.lines().find(|line| line.contains(words));
        line.with_context(|| format!("it never said '{words}':\n{}", self.notes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_fails_or_hangs_fails_its_step_with_what_it_said() {
        let mut session = Session::new("/bin/sh".into(), &|| false).unwrap();
        fs::write(session.path("works"), "echo '{\"steps\": 3}'").unwrap();
        fs::write(session.path("fails"), "echo no kernel >&2; exit 1").unwrap();
        fs::write(session.path("hangs"), "exec sleep 1000").unwrap();
        let step = |session: &Session<'_>, script| {
            let result =
                session.step(script, || Ok(session.command(script)?.number("steps")?.to_string()));
            (result.ok, result.detail)
        };
        assert_eq!(step(&session, "fails"), (false, "`fails`: exit status: 1\nno kernel\n".into()));
        assert_eq!(step(&session, "works"), (true, "3".into()));
        session.deadline = Instant::now() + POLL_INTERVAL;
        let (ok, detail) = step(&session, "hangs");
        assert!(!ok && detail.contains("out of time"), "{detail}");
    }
}
