//! A record as PGN, with search's values.

use anyhow::Result;
use sparring_games::files::book::Opening;
use sparring_games::files::pgn::{self, Annotation};
use sparring_games::{Game, Side};
use sparring_search::{Value, Wdl};
use sparring_selfplay::Record;

/// A move that search chose is followed by the value that it found.
pub fn to_pgn<G: Game>(game: &G, record: &Record, round: u64) -> Result<String> {
    let replayed = record.replay(game)?;
    let mut annotations = vec![Annotation::default(); replayed.moves.len()];
    for target in &record.targets {
        let Some(search) = target.search else { continue };
        let comment = evaluation(game, Value::new(search.mover, target.value.into()));
        annotations[usize::from(target.ply)].comment =
            comment + if search.proved { " proved" } else { "" };
    }
    let step = record.targets.iter().rev().find_map(|target| target.search?.network_step);
    let player = step.map_or("?".into(), |step| format!("Sparring, step {step}"));
    let mut tags = pgn::roster("Sparring training", round, [player.clone(), player]);
    tags.extend(record.outcome.is_none().then(|| ("Termination", "unterminated".into())));
    let line = Opening { start: replayed.start, moves: replayed.moves };
    Ok(pgn::write_annotated(game, &tags, &line, record.outcome, &annotations))
}

/// A value as the commands of a comment, for White: in pawns, as chances in thousandths, and as a margin.
pub fn evaluation<G: Game>(game: &G, value: Value) -> String {
    let wdl: Wdl = value.seen_by(Side::White);
    let (pawns, [win, draw, loss]) = (f64::from(wdl.centipawns()) / 100.0, wdl.permille());
    let margin = (game.shape().max_margin > 0).then(|| format!(" [%margin {:.1}]", wdl.margin));
    format!("[%eval {pawns:.2}] [%wdl {win} {draw} {loss}]{}", margin.unwrap_or_default())
}
