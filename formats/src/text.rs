//! Text as editors save it: in UTF-8, Latin-1 or marked UTF-16, with any line ending, and perhaps
//! compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs::{UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytes;
use sparring_errors::{BadInput, bad_input, refuse};

pub const MAX_LINE_BYTES: usize = 1 << 20;
/// The limit on a file that is read whole. PGN is streamed and has no such limit.
const MAX_FILE_BYTES: usize = 1 << 28;

/// Whether `path` is `-`, which stands for standard input wherever text is read.
pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn open(path: &Path) -> Result<Box<dyn Read>, BadInput> {
    if is_standard_input(path) {
        return Ok(Box::new(io::stdin()));
    }
    if path.is_dir() {
        refuse!("{} is a folder, and a file is needed", path.display());
    }
    match File::open(path) {
        Ok(file) => Ok(Box::new(file)),
        Err(error) => refuse!("cannot read {}: {error}", path.display()),
    }
}

/// A whole file, with `\n` ending each line. Standard input is remembered, so that it can be read
/// again as a file can.
pub fn read(path: &Path) -> Result<String, BadInput> {
    static STANDARD_INPUT: LazyLock<Result<String, BadInput>> =
        LazyLock::new(|| read_all(io::stdin()));
    let text = if is_standard_input(path) { STANDARD_INPUT.clone() } else { read_all(open(path)?) };
    text.map_err(|error| error.at(path.display()))
}

/// All the text of a stream, as [`read`] gives it.
pub fn read_all(source: impl Read) -> Result<String, BadInput> {
    let mut lines = Lines::new(source)?;
    let mut text = String::new();
    while let Some(line) = lines.next_line()? {
        text += &line;
        text.push('\n');
        if text.len() > MAX_FILE_BYTES {
            refuse!("the file is larger than {} MB", MAX_FILE_BYTES >> 20);
        }
    }
    Ok(text)
}

/// The lines that are neither blank nor `#` comments, trimmed, with their numbers.
pub fn content_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let numbered = (1..).zip(text.lines().map(str::trim));
    numbered.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// Decodes a stream line by line, in constant memory.
pub struct Lines<'a> {
    source: BufReader<DecodeReaderBytes<Box<dyn Read + 'a>, Vec<u8>>>,
    number: usize,
    after_carriage_return: bool,
    is_cut_short: bool,
    lacks_line_end: bool,
}

impl<'a> Lines<'a> {
    pub fn new(source: impl Read + 'a) -> Result<Self, BadInput> {
        #[cfg(not(target_arch = "wasm32"))]
        let source = super::unpack::unpack(source).map_err(|error| bad_input!("{error}"))?;
        #[cfg(target_arch = "wasm32")]
        let source: Box<dyn Read + 'a> = Box::new(source);
        Ok(Self {
            source: BufReader::new(DecodeReaderBytes::new(source)),
            number: 0,
            after_carriage_return: false,
            is_cut_short: false,
            lacks_line_end: false,
        })
    }

    /// The number of the line last returned.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Whether the last error was a compressed stream that ends too soon.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// Whether the stream has ended in mid-line.
    pub(crate) fn lacks_line_end(&self) -> bool {
        self.lacks_line_end
    }

    pub fn next_line(&mut self) -> Result<Option<String>, BadInput> {
        self.number += 1;
        let bytes = self.next_bytes().map_err(|error| {
            self.is_cut_short = error.kind() == io::ErrorKind::UnexpectedEof;
            let cause =
                if self.is_cut_short { "the file is cut short".into() } else { error.to_string() };
            bad_input!("line {}: {cause}", self.number)
        })?;
        Ok(bytes.as_deref().map(decode))
    }

    fn next_bytes(&mut self) -> io::Result<Option<Vec<u8>>> {
        if std::mem::take(&mut self.after_carriage_return)
            && self.source.fill_buf()?.starts_with(b"\n")
        {
            self.source.consume(1);
        }
        let mut line = Vec::new();
        loop {
            let buffer = self.source.fill_buf()?;
            if buffer.is_empty() {
                self.lacks_line_end |= !line.is_empty();
                return Ok((!line.is_empty()).then_some(line));
            }
            let end = buffer.iter().position(|byte| b"\r\n\0".contains(byte));
            let taken = end.unwrap_or(buffer.len());
            let terminator = end.map(|end| buffer[end]);
            line.extend_from_slice(&buffer[..taken]);
            self.source.consume(taken + usize::from(end.is_some()));
            if line.len() > MAX_LINE_BYTES {
                return Err(io::Error::other(format!("longer than {MAX_LINE_BYTES} bytes")));
            }
            match terminator {
                Some(0) => {
                    return Err(io::Error::other(
                        "this is binary data, or UTF-16 without its byte-order mark",
                    ));
                }
                Some(byte) => {
                    self.after_carriage_return = byte == b'\r';
                    return Ok(Some(line));
                }
                None => {}
            }
        }
    }
}

/// Each line is decoded by itself, because collections of games are joined from files of either encoding.
fn decode(line: &[u8]) -> String {
    // Windows-1252 is Latin-1 with the dashes and quotation marks that Windows adds.
    let encoding = if str::from_utf8(line).is_ok() { UTF_8 } else { WINDOWS_1252 };
    encoding.decode(line).0.into_owned()
}
