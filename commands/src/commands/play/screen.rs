//! What the person sees and types. The terminal stays in its usual mode, so a kill leaves it sound.

use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::sync::mpsc::{Receiver, sync_channel};

use crate::console::harmless;

const MAX_LINE_BYTES: u64 = 4096;
const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(Clone, Copy)]
pub struct Screen {
    /// With `--json` the game goes to stderr, which keeps stdout for the result.
    uses_stderr: bool,
    /// Whether lines can be redrawn.
    is_live: bool,
}

impl Screen {
    pub fn new(json: bool) -> Self {
        let is_terminal =
            if json { io::stderr().is_terminal() } else { io::stdout().is_terminal() };
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self { uses_stderr: json, is_live: is_terminal && !is_dumb }
    }

    pub fn has_colour(self) -> bool {
        self.is_live && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
    }

    pub fn say(self, text: &str) {
        self.draw(&harmless(text));
    }

    /// Prints text of our own, which may have escape codes for colours.
    pub fn draw(self, text: &str) {
        self.write(&format!("{}{text}\n", if self.is_live { CLEAR_LINE } else { "" }));
    }

    /// Prints a line that the next output replaces.
    pub fn flash(self, text: &str) {
        if self.is_live {
            self.write(&format!("{CLEAR_LINE}{text}"));
        }
    }

    /// Prints the prompt, under a status line that [`Screen::update`] can change.
    pub fn prompt(self, status: Option<&str>) {
        status.inspect(|status| self.say(status));
        self.write("> ");
    }

    /// Redraws the status line, and leaves the cursor and what has been typed where they are.
    pub fn update(self, status: &str) {
        if self.is_live {
            self.write(&format!("\x1b7\x1b[A{CLEAR_LINE}{status}\x1b8"));
        }
    }

    fn write(self, text: &str) {
        let mut screen: Box<dyn Write> =
            if self.uses_stderr { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        let _ = screen.write_all(text.as_bytes()).and_then(|()| screen.flush());
    }
}

/// The lines that are typed. A thread reads them, so that the clocks can tick meanwhile.
pub fn typed_lines() -> io::Result<Receiver<String>> {
    let (sender, lines) = sync_channel(0);
    std::thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock();
        let mut line = Vec::new();
        while (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|n| n > 0)
            && sender.send(String::from_utf8_lossy(&line).trim().into()).is_ok()
        {
            line.clear();
        }
    })?;
    Ok(lines)
}
