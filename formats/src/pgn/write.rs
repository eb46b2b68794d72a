//! Writes a game with all of its tags and notes.

use sparring_games::{Game, GameLine, Outcome, Side, uci_variant};

use super::{Note, Tags};

const LINE_WIDTH: usize = 79;

/// Writes one game as PGN, as unfinished if it has no `outcome`. `notes[0]` precedes the first move, and
/// `notes[n]` follows the `n`th. The result, the variant and the start are added where `tags` lacks them.
pub fn write<G: Game>(
    game: &G,
    mut tags: Tags,
    line: &GameLine<G>,
    outcome: Option<Outcome>,
    notes: &[Vec<Note>],
) -> String {
    let result = outcome.map_or("*", |outcome| outcome.pgn());
    tags.set_if_missing("Result", result);
    tags.set_if_missing("Variant", uci_variant(&game.name()));
    let fen = game.fen(&line.start);
    if fen != game.fen(&game.start()) {
        tags.set_if_missing("SetUp", 1);
        tags.set_if_missing("FEN", fen);
    }
    if let Some(Outcome { margin: margin @ 1.., .. }) = outcome {
        tags.set_if_missing("Margin", margin);
    }
    let mut text = String::new();
    for (name, value) in tags.iter() {
        let escaped =
            value.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ");
        text += &format!("[{name} \"{escaped}\"]\n");
    }
    let mut words = words(game, line, notes);
    words.push(result.into());
    format!("{text}\n{}\n\n", wrapped(&words))
}

impl Note {
    /// Makes a variation of `line`, which starts from the position before the move that it replaces.
    pub fn variation<G: Game>(game: &G, line: &GameLine<G>) -> Self {
        Self::Variation(words(game, line, &[]))
    }
}

/// The pieces of the movetext, each of which stays together on a line.
fn words<G: Game>(game: &G, line: &GameLine<G>, notes: &[Vec<Note>]) -> Vec<String> {
    let notes_after = |plies: usize| notes.get(plies).map_or(&[][..], Vec::as_slice);
    let mut state = line.start.clone();
    let mut number = line.first_move_number(game);
    let mut words = Vec::new();
    add_notes(&mut words, notes_after(0));
    for (ply, &choice) in line.moves.iter().enumerate() {
        let san = game.pgn_move(&state, choice);
        let is_interrupted = ply == 0 || !notes_after(ply).is_empty();
        words.push(match game.mover(&state) {
            Side::White => format!("{number}. {san}"),
            Side::Black if is_interrupted => format!("{number}... {san}"),
            Side::Black => san,
        });
        add_notes(&mut words, notes_after(ply + 1));
        number += u64::from(game.mover(&state) == Side::Black);
        game.play(&mut state, choice);
    }
    words
}

fn add_notes(words: &mut Vec<String>, notes: &[Note]) {
    for note in notes {
        if let Note::Variation(inner) = note {
            words.push("(".into());
            words.extend(inner.iter().cloned());
            words.push(")".into());
        } else {
            words.push(note.to_string());
        }
    }
}

fn wrapped(words: &[String]) -> String {
    let mut text = String::new();
    let mut width = 0;
    for word in words {
        // At the start of a line, these would begin a tag or an escape.
        let may_start_line = !word.starts_with(['[', '%']);
        if width > 0 && width + word.len() >= LINE_WIDTH && may_start_line {
            text.push('\n');
            width = 0;
        } else if width > 0 {
            text.push(' ');
            width += 1;
        }
        text += word;
        width = word.rsplit_once('\n').map_or(width + word.len(), |(_, last)| last.len());
    }
    text
}
