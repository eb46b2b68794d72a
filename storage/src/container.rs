//! The container for games and trainer state: a header, checksummed frames, and an end mark.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::atomic::Draft;
use crate::{Damaged, check_version};

const MAGIC: &[u8; 8] = b"SPARRING";
/// A frame of no length, whose checksum is 0.
const END_MARK: [u8; 8] = [0; 8];
const COMPRESSION_LEVEL: i32 = 1;

/// What a file holds, and the newest layout of it that this release knows.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub tag: [u8; 4],
    pub version: u32,
    /// No frame is larger once unpacked.
    pub max_frame_bytes: usize,
}

impl Format {
    /// The checksum tells a damaged version number from a newer one.
    fn header(self, version: u32) -> Vec<u8> {
        let mut header = [&MAGIC[..], &self.tag, &version.to_le_bytes()].concat();
        header.extend(crc32fast::hash(&header).to_le_bytes());
        header
    }

    /// Returns the frame in two parts: the body's length and checksum, and the body.
    fn frame(self, item: &impl Serialize) -> Result<[Vec<u8>; 2]> {
        // An optimiser's state takes tens of megabytes, which a growing list would copy several times.
        let size = postcard::experimental::serialized_size(item)?;
        anyhow::ensure!(size <= self.max_frame_bytes, "too much data for one frame");
        let mut plain = vec![0; size];
        postcard::to_slice(item, &mut plain)?;
        let body = zstd::bulk::compress(&plain, COMPRESSION_LEVEL)?;
        let lead = [u32::try_from(body.len())?, crc32fast::hash(&body)].map(u32::to_le_bytes);
        Ok([lead.concat(), body])
    }
}

/// A whole container with one frame.
pub fn pack(format: Format, item: &impl Serialize) -> Result<Vec<u8>> {
    Ok([&format.header(format.version)[..], &format.frame(item)?.concat(), &END_MARK].concat())
}

pub struct Writer(Draft, Format);

impl Writer {
    pub fn create(path: &Path, format: Format) -> Result<Self> {
        Self::new(Draft::new(path)?, format)
    }

    pub fn new(mut draft: Draft, format: Format) -> Result<Self> {
        draft.write(&format.header(format.version))?;
        Ok(Self(draft, format))
    }

    pub fn push(&mut self, item: &impl Serialize) -> Result<()> {
        self.1.frame(item)?.iter().try_for_each(|part| self.0.write(part))
    }

    /// Ends the file, which is then ready to be committed.
    pub fn end(mut self) -> Result<Draft> {
        self.0.write(&END_MARK)?;
        Ok(self.0)
    }

    pub fn finish(self) -> Result<()> {
        self.end()?.commit()
    }
}

pub struct Reader<R = BufReader<File>> {
    source: R,
    path: PathBuf,
    format: Format,
    version: u32,
}

impl Reader {
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::new(BufReader::new(file), path, format)
    }
}

impl<R: Read> Reader<R> {
    /// `path` names the source in errors.
    pub fn new(source: R, path: &Path, format: Format) -> Result<Self> {
        let mut reader = Self { source, path: path.into(), format, version: 0 };
        let header: [u8; 20] = reader.bytes()?;
        let version = u32::from_le_bytes([header[12], header[13], header[14], header[15]]);
        if header[..] != format.header(version) {
            return Err(reader.damaged("its header is wrong"));
        }
        check_version(path, version, format.version)?;
        Ok(Self { version, ..reader })
    }

    /// The version that the file was written in, by which a caller chooses what to read frames as.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Returns `None` at the end mark.
    pub fn next_frame<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let length = u32::from_le_bytes(self.bytes()?);
        let checksum = u32::from_le_bytes(self.bytes()?);
        let limit = self.format.max_frame_bytes as u64;
        let mut body = Vec::new();
        (&mut self.source).take(limit.min(length.into())).read_to_end(&mut body)?;
        if body.len() != length as usize || crc32fast::hash(&body) != checksum {
            return Err(self.damaged("a checksum does not match"));
        }
        if body.is_empty() {
            let trailing = self.source.read(&mut [0])? > 0;
            return if trailing { Err(self.damaged("data follows its end")) } else { Ok(None) };
        }
        let mut plain = Vec::new();
        let unpacked = zstd::Decoder::new(&body[..])?.take(limit).read_to_end(&mut plain);
        unpacked.map_err(|error| self.damaged(error))?;
        postcard::from_bytes(&plain).map(Some).map_err(|error| self.damaged(error))
    }

    /// Reads the next frame. An end mark in its place means that the file is damaged.
    pub fn frame<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.next_frame()?.ok_or_else(|| self.damaged("it ends too soon"))
    }

    pub fn damaged(&self, cause: impl ToString) -> anyhow::Error {
        Damaged::new(&self.path, cause).into()
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        match self.source.read_exact(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Err(self.damaged("it is cut short"))
            }
            read => {
                read.map(|()| bytes).with_context(|| format!("cannot read {}", self.path.display()))
            }
        }
    }
}
