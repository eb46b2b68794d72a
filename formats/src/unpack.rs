//! Compressed streams and zip archives.

use std::io::{self, BufReader, Cursor, PipeReader, Read, Write};
use std::thread::{self, JoinHandle};

use infer::archive;
use zip::ZipArchive;

/// The bytes that are read to recognise a format. They must cover any skippable frames of zstd.
const START_BYTES: u64 = 1 << 12;

/// What `source` holds, whether it is plain, gzip, bzip2, xz, zstd or zip.
///
/// Lichess's files were packed in parallel, so each decoder must go on past its first stream.
pub fn unpack<'a>(mut source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    source.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    let whole = BufReader::new(Cursor::new(start.clone()).chain(source));
    Ok(match &start {
        start if archive::is_gz(start) => Box::new(flate2::bufread::MultiGzDecoder::new(whole)),
        start if archive::is_bz2(start) => Box::new(bzip2::bufread::MultiBzDecoder::new(whole)),
        start if archive::is_xz(start) => Box::new(lzma_rust2::XzReader::new(whole, true)),
        start if archive::is_zst(start) => Box::new(zstd::Decoder::with_buffer(whole)?),
        start if archive::is_zip(start) => Box::new(ZipMembers::new(whole)?),
        _ => Box::new(whole),
    })
}

/// The files of a zip archive, one after the other. A member borrows its archive, so a thread owns
/// both and feeds a pipe.
struct ZipMembers {
    pipe: PipeReader,
    feeder: Option<JoinHandle<io::Result<()>>>,
}

impl ZipMembers {
    fn new(mut source: impl Read) -> io::Result<Self> {
        // An archive's index is at its end, and the source may be unable to seek.
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut source, &mut copy)?;
        let mut archive = ZipArchive::new(copy)?;
        let (pipe, mut input) = io::pipe()?;
        let feed = move || {
            let mut separator = "";
            for index in 0..archive.len() {
                let mut member = archive.by_index(index)?;
                // macOS adds hidden files, such as `.DS_Store` and `__MACOSX/._games.pgn`.
                let is_hidden =
                    member.name()?.rsplit('/').take(1).any(|name| name.starts_with('.'));
                if member.is_file() && !is_hidden {
                    input.write_all(separator.as_bytes())?;
                    io::copy(&mut member, &mut input)?;
                    separator = "\n";
                }
            }
            Ok(())
        };
        Ok(Self { pipe, feeder: Some(thread::Builder::new().spawn(feed)?) })
    }
}

impl Read for ZipMembers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        if let Some(feeder) = self.feeder.take_if(|_| count == 0 && !buffer.is_empty()) {
            feeder.join().map_err(|_| io::Error::other("the zip archive cannot be unpacked"))??;
        }
        Ok(count)
    }
}
