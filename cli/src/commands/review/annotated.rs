//! A review as PGN.

use sparring_games::files::pgn::{self, Annotation, Entry};
use sparring_games::{Game, Side};
use sparring_player::review::{Judgement, Review};

const ANNOTATOR: &str = "Sparring review by";
/// The tags that are written anew.
const REPLACED: [&str; 8] =
    ["Result", "Variant", "SetUp", "FEN", "Margin", "Annotator", "WhiteAccuracy", "BlackAccuracy"];

/// By the first bytes of a file.
pub fn is_ours(start: &[u8]) -> bool {
    String::from_utf8_lossy(start).contains(&format!("[Annotator \"{ANNOTATOR}"))
}

pub fn write<G: Game>(game: &G, entry: &Entry, review: &Review<G>, player: &str) -> String {
    let mut tags = pgn::roster("?", 1, ["?".into(), "?".into()]);
    tags.push(("Annotator", format!("{ANNOTATOR} {player}")));
    let mut tags: Vec<(&str, String)> = tags;
    for (name, value) in entry.tags() {
        let is_plain =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match tags.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            _ if !is_plain || REPLACED.iter().any(|own| own.eq_ignore_ascii_case(name)) => {}
            Some((_, known)) => *known = value.into(),
            None => tags.push((name, value.into())),
        }
    }
    for (tag, side) in [("WhiteAccuracy", Side::White), ("BlackAccuracy", Side::Black)] {
        tags.extend(review.accuracy(side).map(|accuracy| (tag, format!("{accuracy:.1}"))));
    }
    let annotations = review.verdicts.iter().enumerate().map(|(ply, verdict)| {
        let value = sparring_records::evaluation(game, verdict.after.value);
        let is_faulty = verdict.judgement != Judgement::Ok;
        Annotation {
            glyph: verdict.judgement.glyph(),
            comment: format!("{} {value}", review.comment(ply)).trim().into(),
            variation: if is_faulty { verdict.best.clone() } else { Vec::new() },
        }
    });
    let outcome = game.ending(&review.line.position(game)).or(entry.result());
    pgn::write_annotated(game, &tags, &review.line, outcome, &annotations.collect::<Vec<_>>())
}
