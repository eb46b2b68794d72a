use crate::files::opening::Opening;
use crate::{Game, Outcome, Side, uci_variant};

const LINE_WIDTH: usize = 79;

/// One game as PGN. `tags` come first; the result, variant and start are added.
pub fn write<G: Game>(
    game: &G,
    tags: &[(&str, String)],
    line: &Opening<G>,
    outcome: Outcome,
) -> String {
    let mut tags = tags.to_vec();
    tags.push(("Result", outcome.pgn().into()));
    tags.push(("Variant", uci_variant(&game.name())));
    if game.fen(&line.start) != game.fen(&game.start()) {
        tags.extend([("SetUp", "1".into()), ("FEN", game.fen(&line.start))]);
    }
    if outcome.margin > 0 {
        tags.push(("Margin", outcome.margin.to_string()));
    }
    let mut text = String::new();
    for (name, value) in tags {
        let escaped =
            value.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ");
        text += &format!("[{name} \"{escaped}\"]\n");
    }
    let mut row = String::new();
    for word in words(game, line).chain([outcome.pgn().into()]) {
        if row.len() + word.len() > LINE_WIDTH {
            text.extend(["\n", std::mem::take(&mut row).trim_end()]);
        }
        row.extend([&word, " "]);
    }
    text + "\n" + row.trim_end() + "\n\n"
}

fn words<G: Game>(game: &G, line: &Opening<G>) -> impl Iterator<Item = String> {
    let mut state = line.start.clone();
    let fullmoves = game.fen(&state).split(' ').nth(5).and_then(|field| field.parse().ok());
    let mut number: u64 = fullmoves.unwrap_or(1);
    line.moves.iter().enumerate().map(move |(ply, &choice)| {
        let san = game.san(&state, choice);
        let word = match game.mover(&state) {
            Side::White => format!("{number}. {san}"),
            Side::Black if ply == 0 => format!("{number}... {san}"),
            Side::Black => san,
        };
        number += u64::from(game.mover(&state) == Side::Black);
        game.play(&mut state, choice);
        word
    })
}
