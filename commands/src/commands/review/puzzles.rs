//! A review's faults, as a table that `puzzles` and the page both take.

use anyhow::Result;
use sparring_games::{Game, Side};
use sparring_player::review::{Analyse, Judgement, Review, as_good_as};
use sparring_storage::Seal;

pub const SEAL: Seal = Seal { marker: "# Written by sparring review, with the checksum " };

/// Returns a row for each fault of `side`, or of both sides. It lists every move that is as good as the best.
pub fn rows<G: Game>(
    game: &G,
    review: &Review<G>,
    side: Option<Side>,
    simulations: u32,
    analyse: Analyse<'_, G>,
) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for (ply, verdict) in review.verdicts.iter().enumerate() {
        if verdict.judgement == Judgement::Ok || side.is_some_and(|side| side != verdict.side) {
            continue;
        }
        let line = review.line.until(ply);
        let state = line.position(game);
        let played = review.line.moves[ply];
        let best = verdict.best[0];
        let mut others = game.moves(&state);
        others.retain(|choice| ![played, best].contains(choice));
        let others = as_good_as(game, &line, best, &others, simulations, analyse)?;
        let good: Vec<_> =
            [best].into_iter().chain(others).map(|choice| game.uci(choice)).collect();
        let cells =
            [game.name(), game.fen(&state), good.join(" "), game.uci(played), ply.to_string()];
        rows.push(cells.join("\t") + "\n");
    }
    Ok(rows)
}

pub fn table<'a>(rows: impl Iterator<Item = &'a String>) -> Vec<u8> {
    let rows: String = rows.map(String::as_str).collect();
    SEAL.applied_to(format!(
        "game\tfen\tbest_moves\tplayed\tply\n{rows}{}{}\n",
        SEAL.marker,
        Seal::BLANK
    ))
}
