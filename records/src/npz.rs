//! NumPy's `.npz`: a zip archive with a `.npy` file for each array.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use sparring_games::Game;
use sparring_storage::Seal;
use sparring_storage::atomic::Scratch;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::{Array, GamesReader, GamesWriter, StoredGames, Totals, arrays, positions};

/// The seal is stored as the zip archive's comment.
const SEAL: Seal = Seal { marker: "Sparring games " };

/// An archive takes one array after the other, and each must begin with its length. So the games are
/// copied once, where a live trainer cannot delete them, and the copy is read for each array.
/// `watch` is told the share that is done, and may fail to end the work.
pub fn write_npz<G: Game>(
    game: &G,
    mut games: StoredGames,
    out: &Path,
    watch: &dyn Fn(f64) -> Result<()>,
) -> Result<Totals> {
    let failure = || format!("cannot write {}", out.display());
    let mut destination = SEAL.claim(out, "an earlier export of games")?;
    let draft = destination.draft()?;
    let scratch = Scratch::new(out)?;
    let copy = &scratch.path().join("games");
    let mut writer = GamesWriter::create(copy, &games.game)?;
    let mut totals = Totals::default();
    let mut fen_width = 0;
    while let Some(record) = games.next_game()? {
        watch(0.0)?;
        totals.add(&record);
        let positions = positions(game, &record, games.td_lambda)?;
        let widths = positions.iter().map(|position| game.fen(&position.state).chars().count());
        fen_width = widths.fold(fen_width, usize::max);
        writer.push(record)?;
    }
    writer.finish()?;

    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
    let options = options.compression_level(Some(1)).large_file(true);
    let mut archive = ZipWriter::new(BufWriter::new(draft.file()));
    let arrays = arrays(game, fen_width);
    for (index, array) in arrays.iter().enumerate() {
        archive.start_file(format!("{}.npy", array.name), options).with_context(failure)?;
        archive.write_all(&header(array, totals.positions)).with_context(failure)?;
        let mut reader = GamesReader::open(copy, &games.game)?;
        let mut number = 0;
        let mut rows = Vec::new();
        while let Some(record) = reader.next_game()? {
            watch((index as f64 + number as f64 / totals.games as f64) / arrays.len() as f64)?;
            for position in positions(game, &record, games.td_lambda)? {
                array.write(game, &position, number, &mut rows);
            }
            archive.write_all(&std::mem::take(&mut rows)).with_context(failure)?;
            number += 1;
        }
    }
    archive.set_comment([SEAL.marker, Seal::BLANK].concat()).with_context(failure)?;
    archive.finish().with_context(failure)?.flush().with_context(failure)?;
    SEAL.apply(&mut draft.file()).with_context(failure)?;
    destination.commit(draft).map(|()| totals)
}

/// Returns a header of `.npy` version 1.0, padded so that the data starts at a multiple of 64 bytes.
fn header<G: Game>(Array { dtype, shape, .. }: &Array<G>, rows: u64) -> Vec<u8> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let sizes: String = shape.iter().map(|size| format!(" {size},")).collect();
    let fields =
        format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({rows},{sizes})}}");
    let length = (MAGIC.len() + 2 + fields.len() + 1).next_multiple_of(64) - MAGIC.len() - 2;
    let text = format!("{fields:width$}\n", width = length - 1);
    [MAGIC, &(length as u16).to_le_bytes(), text.as_bytes()].concat()
}
