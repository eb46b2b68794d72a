//! Text as editors save it, with any line ending, and perhaps compressed with zstd.
//!
//! A byte-order mark selects UTF-16, and all else is read as UTF-8. A Latin-1 file reads too: its
//! accented letters become spaces, and only names and comments have those.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::{BadInput, bad_input, refuse};

pub const MAX_LINE_BYTES: usize = 1 << 20;
/// For files that are read whole; games are streamed and have no such limit.
const MAX_FILE_BYTES: usize = 1 << 28;

pub fn open(path: &Path) -> Result<File, BadInput> {
    if path.is_dir() {
        refuse!("{} is a folder, and a file is needed", path.display());
    }
    File::open(path).map_err(|error| bad_input!("cannot read {}: {error}", path.display()))
}

/// A whole file, with `\n` ending each line.
pub fn read(path: &Path) -> Result<String, BadInput> {
    let read_all = || {
        let mut lines = Lines::new(open(path)?)?;
        let mut text = String::new();
        while let Some(line) = lines.next_line()? {
            text += &line;
            text.push('\n');
            if text.len() > MAX_FILE_BYTES {
                refuse!("the file is larger than {} MB", MAX_FILE_BYTES >> 20);
            }
        }
        Ok(text)
    };
    open(path)?;
    read_all().map_err(|error: BadInput| error.at(path.display()))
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
        let source = decompress(source).map_err(|error| bad_input!("{error}"))?;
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
        Ok(bytes.map(|bytes| {
            // Joined files keep their marks, and text from the web its no-break spaces.
            let line = String::from_utf8_lossy(&bytes).replace('\u{feff}', "");
            // `½-½` is all the notation that Latin-1 has beyond ASCII.
            let line = line.replace("\u{fffd}-\u{fffd}", "½-½");
            line.replace(['\u{a0}', char::REPLACEMENT_CHARACTER], " ")
        }))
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

fn decompress<'a>(source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut source = BufReader::new(source);
    Ok(match source.fill_buf()? {
        // Lichess's files begin with a skippable frame.
        #[cfg(not(target_arch = "wasm32"))]
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(source)?)
        }
        [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', b'1'..=b'9', ..] | [b'P', b'K', 3, 4, ..] => {
            return Err(io::Error::other("this is a gzip, bzip2 or zip archive; unpack it first"));
        }
        _ => Box::new(source),
    })
}
