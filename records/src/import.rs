//! Turns people's games into records to learn from.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use sparring_formats::pgn::{Entry, Reader};
use sparring_formats::text;
use sparring_games::{Explain, Game};
use sparring_search::Value;
use sparring_storage::Destination;

use crate::{GamesReader, GamesWriter, MoveTarget, Record, TrainingTarget};

const PLACES_NAMED: usize = 5;

#[derive(Debug, Default, Serialize)]
pub struct ImportReport {
    pub games: u64,
    pub positions: u64,
    pub skipped: u64,
    pub reasons: BTreeMap<&'static str, Skipped>,
}

#[derive(Debug, Default, Serialize)]
pub struct Skipped {
    pub games: u64,
    pub first_places: Vec<String>,
}

/// Games that were imported with a warning, by the kind of warning.
pub type Doubts = BTreeMap<&'static str, Skipped>;

impl Skipped {
    fn add(&mut self, place: impl FnOnce() -> String) {
        self.games += 1;
        self.first_places.extend((self.first_places.len() < PLACES_NAMED).then(place));
    }
}

/// Streams `files` into `out`, which appears only if there is something to keep. `watch` may wrap each
/// file, to show progress or to end the import by failing a read.
pub fn import<'a, G: Game>(
    game: &G,
    files: &[PathBuf],
    out: &Path,
    min_rating: Option<u32>,
    watch: &dyn Fn(Box<dyn Read>) -> Box<dyn Read + 'a>,
) -> Result<(ImportReport, Doubts)> {
    files.iter().try_for_each(|path| text::open(path).map(drop))?;
    let is_import = |path: &Path| holds_imported_games(path, &game.name()).unwrap_or(false);
    let mut destination = Destination::claim(out, "imported games, unchanged", is_import)?;
    let mut writer = GamesWriter::new(destination.draft()?, &game.name())?;
    let mut report = ImportReport::default();
    let mut doubts = Doubts::new();
    for path in files {
        let in_file = |error: sparring_errors::BadInput| error.at(path.display());
        let mut games = Reader::new(watch(text::open(path)?)).map_err(in_file)?;
        while let Some(entry) = games.next_game().map_err(in_file)? {
            let place = |detail: &str| format!("{}: line {}: {detail}", path.display(), entry.line);
            match convert(game, &entry, min_rating) {
                Ok((record, doubted)) => {
                    report.games += 1;
                    report.positions += record.targets.len() as u64;
                    writer.push(record)?;
                    for (kind, detail) in doubted {
                        doubts.entry(kind).or_default().add(|| place(&detail));
                    }
                }
                Err((reason, detail)) => {
                    report.skipped += 1;
                    report.reasons.entry(reason).or_default().add(|| place(&detail));
                }
            }
        }
    }
    if report.games > 0 {
        destination.commit(writer.end()?)?;
    }
    Ok((report, doubts))
}

/// Tells imported games from a run's replay files, which have the same format but targets from search.
fn holds_imported_games(path: &Path, game: &str) -> Result<bool> {
    let mut games = GamesReader::open(path, game)?;
    let is_imported = |target: &TrainingTarget| target.search.is_none() && target.policy.len() == 1;
    while let Some(record) = games.next_game()? {
        if !record.targets.iter().all(is_imported) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Why a game was skipped or doubted: the kind of reason, and its detail.
type Reason = (&'static str, String);

/// Returns the game's record with any warnings about it, or the reason to skip it.
fn convert<G: Game>(
    game: &G,
    entry: &Entry,
    min_rating: Option<u32>,
) -> Result<(Record, Vec<Reason>), Reason> {
    if let Some(variant) = entry.other_variant(game) {
        return Err(("other_variant", format!("the variant is {variant:?}")));
    }
    let rating =
        |tag| entry.tag(tag).and_then(|text| text.trim_end_matches('?').parse::<u32>().ok());
    if let Some(least) = min_rating
        .filter(|_| !entry.is_broken())
        .filter(|&least| rating("WhiteElo").min(rating("BlackElo")) < Some(least))
    {
        return Err(("low_rating", format!("a player is unrated or below {least}")));
    }
    let line = entry.replay(game).map_err(|error| ("broken", error.0))?;
    let outcome = entry.result().ok_or(("no_result", "the game has no result".into()))?;
    if line.moves.is_empty() {
        return Err(("no_moves", "the game has no moves".into()));
    }
    let on_the_board = game.ending(&line.position(game));
    if entry.cut_off && on_the_board.is_none() {
        return Err(("broken", "the file ends before the game does".into()));
    }
    if let Some(detail) = entry.contradiction(on_the_board) {
        return Err(("wrong_result", detail));
    }
    // A forfeit says nothing of who stood better.
    let outcome = Some(outcome).filter(|_| on_the_board.is_some() || !entry.is_forfeit());
    let doubts = [
        outcome.is_none().then(|| {
            (
                "result_not_learned",
                "it ended on time or by forfeit, so only its moves are learned".into(),
            )
        }),
        entry.may_be_chess(game, &line).then(|| {
            ("may_be_chess", "it has no Variant tag and no drop, and may be ordinary chess".into())
        }),
        entry
            .tag("FEN")
            .and_then(|fen| game.explainer().fen_warning(fen))
            .map(|warning| ("start_changed", warning)),
    ];

    let start = Some(game.fen(&line.start)).filter(|fen| *fen != game.fen(&game.start()));
    let mut record = Record { start, outcome, ..Record::default() };
    let mut state = line.start;
    for (ply, choice) in (0..).zip(line.moves) {
        let action = game.action(&state, choice);
        let value = outcome.map(|outcome| Value::from(outcome).seen_by(game.mover(&state)));
        let utility = value.map(|value| value.advantage());
        // Chances that are all zero add nothing to the cross-entropy.
        let target = value.unwrap_or_default().to_array();
        record.targets.push(TrainingTarget::new(
            ply,
            vec![MoveTarget::new(action, 1.0, utility)],
            target,
        ));
        record.actions.push(action);
        game.play(&mut state, choice);
    }
    Ok((record, doubts.into_iter().flatten().collect()))
}
