//! A review as the terminal shows it.

use sparring_formats::pgn::Entry;
use sparring_games::{Game, Side};
use sparring_player::review::{Judgement, Review};

use crate::console;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const GRAPH_ROWS: usize = 4;
const GRAPH_COLUMNS: usize = 72;

pub fn write<G: Game>(game: &G, entry: &Entry, review: &Review<G>) -> String {
    let mut text = format!("{}\n\n{}\n", title(game, entry, review), graph(&review.chances()));
    text += &console::table(&accuracies(review), false);
    text += &format!("\n{}\n\n", review.summary().0);
    for (ply, played) in review.line.numbered(game).into_iter().enumerate() {
        let judgement = review.verdicts[ply].judgement;
        if judgement != Judgement::Ok {
            let symbol = judgement.symbol();
            let line = review.better_line(ply).join(" ");
            text += &format!("{played}{symbol}  {}\n    {line}\n", review.comment(ply));
        }
    }
    text + "\n"
}

pub fn title<G: Game>(game: &G, entry: &Entry, review: &Review<G>) -> String {
    let name = |side| entry.tag(side).filter(|&name| name != "?").unwrap_or(side);
    let outcome = game.ending(&review.line.position(game)).or(entry.result());
    let result = outcome.map_or("unfinished".into(), |outcome| outcome.to_string());
    format!("{} against {} at {}: {result}", name("White"), name("Black"), game.name())
}

/// A heading, and a row for each side.
pub fn accuracies<G: Game>(review: &Review<G>) -> Vec<Vec<String>> {
    let heading = ["", "accuracy", "inaccuracies", "mistakes", "blunders"].map(String::from);
    let row = |side: Side| {
        let accuracy = review.accuracy(side).map_or("-".into(), |share| format!("{share:.0}%"));
        let counts = Judgement::ALL[1..].iter().map(|&kind| review.count(side, kind).to_string());
        [side.to_string(), accuracy].into_iter().chain(counts).collect()
    };
    vec![heading.into(), row(Side::White), row(Side::Black)]
}

/// White's chances in block characters.
fn graph(chances: &[f32]) -> String {
    let columns = (GRAPH_COLUMNS / chances.len()).clamp(1, 3) * chances.len().min(GRAPH_COLUMNS);
    let row = |row: usize| {
        let bar = |column: usize| {
            let height =
                chances[column * chances.len() / columns] * (GRAPH_ROWS * BARS.len()) as f32;
            let eighths = (height.round() as usize).max(1).saturating_sub(row * BARS.len());
            eighths.min(BARS.len()).checked_sub(1).map_or(' ', |index| BARS[index])
        };
        let label = match row {
            0 => "Black wins",
            _ if row + 1 == GRAPH_ROWS => "White wins",
            _ => "",
        };
        format!("{label:10} │{}\n", (0..columns).map(bar).collect::<String>().trim_end())
    };
    (0..GRAPH_ROWS).rev().map(row).collect()
}
