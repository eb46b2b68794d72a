//! A checksum inside a file, which shows that the whole file is still as a command wrote it.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;

use crate::Destination;

/// A marker is looked for in so much of a file's start, which holds the tags of any game, and then in
/// its last bytes.
const START_BYTES: u64 = 16 << 20;
const END_BYTES: u64 = 256;

/// Eight hexadecimal digits after a marker: the CRC-32 of all the file's other bytes. Each kind of
/// output has its own marker, in a place where its format allows a remark.
#[derive(Clone, Copy, Debug)]
pub struct Seal {
    pub marker: &'static str,
}

impl Seal {
    /// What a writer puts after the marker, for [`Seal::apply`] to fill in.
    pub const BLANK: &str = "00000000";

    /// Refuses a file at `path` unless it is empty, or has this seal and is unchanged.
    pub fn claim(self, path: &Path, kind: &str) -> Result<Destination> {
        Destination::claim(path, &format!("{kind}, unchanged"), |path| self.is_intact(path))
    }

    pub fn is_intact(self, path: &Path) -> bool {
        let check = || {
            let mut file = File::open(path)?;
            let Some(place) = self.place(&mut file)? else { return Ok(false) };
            let (stored, right) = digits(&mut file, place)?;
            io::Result::Ok(stored == right.as_bytes())
        };
        check().unwrap_or(false)
    }

    /// The name of the PGN tag that holds this seal, whose marker must be `[NAME "`.
    pub fn tag(self) -> &'static str {
        self.marker.trim_matches(['[', ' ', '"'])
    }

    /// Fills in the digits. A file without the marker stays as it is.
    pub fn apply(self, file: &mut (impl Read + Write + Seek)) -> io::Result<()> {
        let Some(place) = self.place(file)? else { return Ok(()) };
        let (_, right) = digits(file, place)?;
        file.seek(SeekFrom::Start(place))?;
        file.write_all(right.as_bytes())
    }

    /// Returns `bytes` with the digits filled in.
    pub fn applied_to(self, bytes: impl Into<Vec<u8>>) -> Vec<u8> {
        let mut file = Cursor::new(bytes.into());
        self.apply(&mut file).expect("bytes in memory can be read and written");
        file.into_inner()
    }

    /// Returns the offset of the digits, or `None` if the file lacks the marker.
    fn place(self, file: &mut (impl Read + Seek)) -> io::Result<Option<u64>> {
        let marker = self.marker.as_bytes();
        let end = file.seek(SeekFrom::End(0))?.saturating_sub(END_BYTES);
        for (offset, length) in [(0, START_BYTES), (end, END_BYTES)] {
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(offset))?;
            file.by_ref().take(length).read_to_end(&mut bytes)?;
            let mut windows = bytes.windows(marker.len() + Self::BLANK.len());
            if let Some(index) = windows.position(|window| window.starts_with(marker)) {
                return Ok(Some(offset + (index + marker.len()) as u64));
            }
        }
        Ok(None)
    }
}

/// Returns the digits that are stored at `place`, and the correct ones.
fn digits(file: &mut (impl Read + Seek), place: u64) -> io::Result<([u8; 8], String)> {
    let mut checksum = Checksum::default();
    let mut stored = [0; 8];
    file.rewind()?;
    io::copy(&mut file.by_ref().take(place), &mut checksum)?;
    file.read_exact(&mut stored)?;
    io::copy(file, &mut checksum)?;
    Ok((stored, format!("{:08x}", checksum.0.finalize())))
}

#[derive(Default)]
struct Checksum(crc32fast::Hasher);

impl Write for Checksum {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_change_breaks_a_seal() {
        let seal = Seal { marker: "seal " };
        let file = tempfile::NamedTempFile::new().unwrap();
        let is_intact = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            seal.is_intact(file.path())
        };
        let sealed = seal.applied_to("before, seal 00000000, after");
        assert!(is_intact(&sealed) && !is_intact(&[&sealed[..], b"\n"].concat()));
        for index in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[index] ^= 1;
            assert!(!is_intact(&changed) && !is_intact(&sealed[..index]), "{index}");
        }
        let large = [vec![0; START_BYTES as usize], b"seal 00000000".into()].concat();
        assert!(is_intact(&seal.applied_to(large)));
    }
}
