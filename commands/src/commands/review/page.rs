//! A review as a section of a page.

use sparring_formats::pgn::{Entry, Note};
use sparring_games::{Game, Side};
use sparring_player::review::{Judgement, Review};

use super::summary;
use crate::html::{self, escape};

pub fn write<G: Game>(game: &G, entry: &Entry, review: &Review<G>) -> String {
    let mut moves = String::new();
    let mut faults = String::new();
    let mut remarks = Vec::new();
    moves += &notes(&entry.notes()[0]);
    for (index, played) in review.line.numbered(game).into_iter().enumerate() {
        let ply = index + 1;
        let judgement = review.verdicts[index].judgement;
        let class = judgement.name().to_lowercase();
        let san = escape(&played.san) + judgement.symbol();
        let button =
            |text: &str| format!("<button class=\"{class}\" data-ply=\"{ply}\">{text}</button> ");
        let numbered = escape(&played.to_string()) + judgement.symbol();
        moves += &button(if index > 0 && played.side == Side::Black { &san } else { &numbered });
        moves += &notes(&entry.notes()[ply]);
        remarks.push(review.comment(index));
        if judgement != Judgement::Ok {
            let comment = escape(&remarks[index]);
            let line = escape(&review.better_line(index).join(" "));
            faults += &format!(
                "<li>{}{comment} <span class=\"quiet\">{line}</span></li>",
                button(&numbered)
            );
        }
    }
    let rows: String =
        entry.tags.iter().map(|(name, value)| html::row("td", [name, value])).collect();
    let tags = format!("<details><summary>Tags</summary><table>{rows}</table></details>");
    let summary = match review.summary() {
        (text, Some(index)) => {
            format!("<button data-ply=\"{}\">{}</button>", index + 1, escape(&text))
        }
        (text, None) => escape(&text),
    };
    format!(
        "<section class=\"game review\"><h1>{}</h1><figure>{}</figure><div><figure>\
         <figcaption>White's chances</figcaption>{}</figure>{}<p class=\"moves\">{summary}</p><p class=\"moves\">{moves}</p><ul>{faults}</ul>\
         {tags}</div></section>",
        escape(&summary::title(game, entry, review)),
        html::board(game, &review.line, &remarks),
        review.graph(),
        html::table(&summary::accuracies(review)),
    )
}

/// The game's own notes on a move.
fn notes(notes: &[Note]) -> String {
    let shown = |note: &Note| format!("<span class=\"quiet\">{}</span> ", escape(&note.plain()));
    notes.iter().map(shown).collect()
}
