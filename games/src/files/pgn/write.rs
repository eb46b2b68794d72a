use crate::files::opening::Opening;
use crate::{Game, Outcome, Side, uci_variant};

const LINE_WIDTH: usize = 79;

/// What follows one move.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Annotation<M> {
    /// A numeric annotation glyph, such as 4 for `??`.
    pub glyph: Option<u8>,
    pub comment: String,
    /// A line of play in place of the move.
    pub variation: Vec<M>,
}

impl<M> Default for Annotation<M> {
    fn default() -> Self {
        Self { glyph: None, comment: String::new(), variation: Vec::new() }
    }
}

/// The tags that every game has before its result. `players` are White and Black.
#[doc(hidden)]
pub fn roster(event: &str, round: u64, [white, black]: [String; 2]) -> Vec<(&'static str, String)> {
    vec![
        ("Event", event.into()),
        ("Site", "?".into()),
        ("Date", "????.??.??".into()),
        ("Round", round.to_string()),
        ("White", white),
        ("Black", black),
    ]
}

/// One game as PGN. `tags` come first; the result, variant and start are added.
pub fn write<G: Game>(
    game: &G,
    tags: &[(&str, String)],
    line: &Opening<G>,
    outcome: Outcome,
) -> String {
    write_annotated(game, tags, line, Some(outcome), &[])
}

/// As [`write`], for a game that may be unfinished, with `annotations` by ply.
#[doc(hidden)]
pub fn write_annotated<G: Game>(
    game: &G,
    tags: &[(&str, String)],
    line: &Opening<G>,
    outcome: Option<Outcome>,
    annotations: &[Annotation<G::Move>],
) -> String {
    let (mut tags, result) = (tags.to_vec(), outcome.map_or("*", |outcome| outcome.pgn()));
    tags.push(("Result", result.into()));
    tags.push(("Variant", uci_variant(&game.name())));
    let (fen, number) = (game.fen(&line.start), first_move_number(game, &line.start));
    if fen != game.fen(&game.start()) {
        tags.extend([("SetUp", "1".into()), ("FEN", fen)]);
    }
    if let Some(Outcome { margin: margin @ 1.., .. }) = outcome {
        tags.push(("Margin", margin.to_string()));
    }
    let mut text = String::new();
    for (name, value) in tags {
        let escaped =
            value.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ");
        text += &format!("[{name} \"{escaped}\"]\n");
    }
    let mut row = String::new();
    let words = words(game, line.start.clone(), number, &line.moves, annotations);
    for word in words.into_iter().chain([result.into()]) {
        if !row.is_empty() && row.len() + word.len() > LINE_WIDTH {
            text.extend(["\n", std::mem::take(&mut row).trim_end()]);
        }
        row.extend([&word, " "]);
    }
    text + "\n" + row.trim_end() + "\n\n"
}

/// What the FEN of `start` says, or else 1.
#[doc(hidden)]
pub fn first_move_number<G: Game>(game: &G, start: &G::State) -> u64 {
    game.fen(start).split(' ').nth(5).and_then(|field| field.parse().ok()).unwrap_or(1)
}

/// What must stay together on a line, for `moves` from the move of this `number` on.
fn words<G: Game>(
    game: &G,
    mut state: G::State,
    mut number: u64,
    moves: &[G::Move],
    annotations: &[Annotation<G::Move>],
) -> Vec<String> {
    let (mut all, mut is_interrupted) = (Vec::new(), true);
    for (ply, &choice) in moves.iter().enumerate() {
        let san = game.pgn_move(&state, choice);
        all.push(match game.mover(&state) {
            Side::White => format!("{number}. {san}"),
            Side::Black if is_interrupted => format!("{number}... {san}"),
            Side::Black => san,
        });
        let before = all.len();
        if let Some(Annotation { glyph, comment, variation }) = annotations.get(ply) {
            all.extend(glyph.map(|glyph| format!("${glyph}")));
            if !comment.is_empty() {
                all.push(format!("{{ {} }}", comment.replace('}', ")")));
            }
            if !variation.is_empty() {
                all.push("(".into());
                all.extend(words(game, state.clone(), number, variation, &[]));
                all.push(")".into());
            }
        }
        is_interrupted = all.len() > before;
        number += u64::from(game.mover(&state) == Side::Black);
        game.play(&mut state, choice);
    }
    all
}
