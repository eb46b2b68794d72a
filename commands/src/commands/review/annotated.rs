//! A review as PGN: the game as it came, with the review's tags and notes beside its own.

use sparring_formats::pgn::{self, Entry, Note};
use sparring_games::{Game, Side};
use sparring_player::review::{Judgement, Review};
use sparring_storage::Seal;

pub const SEAL: Seal = Seal { marker: "[SparringReview \"" };

/// The first game of a file holds the seal.
pub fn write<G: Game>(
    game: &G,
    entry: &Entry,
    review: &Review<G>,
    player: &str,
    is_first: bool,
) -> String {
    let mut tags = entry.tags.clone();
    let accuracy = |side| review.accuracy(side).map(|accuracy| format!("{accuracy:.1}"));
    for (name, value) in [
        ("Annotator", Some(format!("Sparring review by {player}"))),
        ("WhiteAccuracy", accuracy(Side::White)),
        ("BlackAccuracy", accuracy(Side::Black)),
    ] {
        let Some(value) = value else { continue };
        tags.set_if_missing(name, &value);
        if tags.get(name) != Some(&value) {
            tags.set(&format!("Review{name}"), value);
        }
    }
    if is_first {
        tags.set_last(SEAL.tag(), Seal::BLANK);
    }
    let mut notes = entry.notes().to_vec();
    for (ply, notes) in notes.iter_mut().skip(1).enumerate() {
        for note in own_notes(game, review, ply) {
            add(notes, note);
        }
    }
    let on_the_board = || game.ending(&review.line.position(game));
    let outcome = match entry.result() {
        None if entry.tag("Result").is_none() => on_the_board(),
        stated => stated,
    };
    pgn::write(game, tags, &review.line, outcome, &notes)
}

fn own_notes<G: Game>(game: &G, review: &Review<G>, ply: usize) -> Vec<Note> {
    let verdict = &review.verdicts[ply];
    let value = sparring_records::evaluation(game, verdict.after.value, verdict.after.mate_plies);
    let mut notes = Vec::from_iter(verdict.judgement.glyph().map(Note::Glyph));
    notes.push(Note::Comment(format!("{} {value}", review.comment(ply)).trim().into()));
    if verdict.judgement != Judgement::Ok {
        notes.push(Note::variation(game, &review.best_lines[ply]));
    }
    notes
}

/// Glyphs come first, then the review's comment, whose `[%eval]` is thus the one that programs show.
/// Its variation comes after the game's own. A review of a review repeats nothing.
fn add(notes: &mut Vec<Note>, note: Note) {
    if notes.iter().any(|known| known.to_string() == note.to_string()) {
        return;
    }
    let place = match note {
        Note::Variation(_) => notes.len(),
        _ => notes.iter().take_while(|known| matches!(known, Note::Glyph(_))).count(),
    };
    notes.insert(place, note);
}
