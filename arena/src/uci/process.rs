//! A child process that talks in lines and cannot outlive, block or flood its parent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
use sparring_search::Stop;

use crate::Forfeit;

const MAX_LINE_BYTES: u64 = 1 << 16;
const LINES_BUFFERED: usize = 256;
const POLL: Duration = Duration::from_millis(50);
/// How long an engine gets to exit after `quit`, before it is killed.
const QUIT_TIME: Duration = Duration::from_millis(100);

pub struct Process {
    child: Box<dyn ChildWrapper>,
    input: Sender<String>,
    output: Receiver<String>,
}

impl Process {
    pub fn spawn(program: &str, arguments: &[String]) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut command = CommandWrap::from(command);
        // Its own group keeps Ctrl-C away from it, and lets us end whatever it starts.
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        // If this process is killed, Linux ends the child. Elsewhere it must notice that its input has closed.
        #[cfg(target_os = "linux")]
        command.wrap(process_wrap::std::PropagateThreadDeath::new(libc::SIGKILL)?);
        let mut child = command.spawn()?;
        let pipes = child.stdin().take().zip(child.stdout().take());
        let (input, to_write) = channel::<String>();
        let (read, output) = sync_channel(LINES_BUFFERED);
        let process = Self { child, input, output };
        let (mut stdin, stdout) =
            pipes.ok_or_else(|| io::Error::other("the child has no pipes"))?;
        std::thread::Builder::new()
            .spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes())))?;
        std::thread::Builder::new().spawn(move || {
            let mut stdout = BufReader::new(stdout);
            let mut line = Vec::new();
            while (&mut stdout)
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut line)
                .is_ok_and(|n| n > 0)
                && read.send(single_spaced(&line)).is_ok()
            {
                line.clear();
            }
        })?;
        Ok(process)
    }

    /// This never fails: a dead child is noticed when its answer is awaited.
    pub fn send(&self, line: &str) {
        let _ = self.input.send(format!("{line}\n"));
    }

    /// Reads up to the first line that starts with the word `awaited`, showing `heard` the others.
    pub fn await_line(
        &self,
        awaited: &str,
        time: Duration,
        stop: Stop<'_>,
        mut heard: impl FnMut(&str),
    ) -> Result<String, Forfeit> {
        let start = Instant::now();
        while start.elapsed() < time && !stop() {
            match self.output.recv_timeout(POLL.min(time.saturating_sub(start.elapsed()))) {
                Ok(line) if line.split_whitespace().next() == Some(awaited) => return Ok(line),
                Ok(line) => heard(&line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Forfeit(format!("crashed before it said '{awaited}'")));
                }
            }
        }
        Err(Forfeit(format!("hung: no '{awaited}' within {:.1} s", time.as_secs_f64())))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.send("quit");
        let _ = self.await_line("\0", QUIT_TIME, &|| false, |_| {});
        let _ = self.child.start_kill();
        let _ = self.child.wait();
    }
}

/// UCI allows any white space between words.
fn single_spaced(line: &[u8]) -> String {
    String::from_utf8_lossy(line).split_whitespace().collect::<Vec<_>>().join(" ")
}
