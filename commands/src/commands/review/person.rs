//! One person's games, summed up by phase and by opening.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use sparring_formats::pgn::Entry;
use sparring_games::{Game, Side};
use sparring_player::review::Review;

use crate::console::{self, Output};

const PHASES: [&str; 3] = ["opening", "middlegame", "ending"];
/// The opening lasts for a ply for every so many squares, and the ending is the last such part of the game.
const PHASE_DIVISOR: usize = 4;
/// A game without an Opening or ECO tag is filed under so many plies.
const NAMING_PLIES: usize = 2;

/// What is summed over a set of moves.
#[derive(Clone, Copy, Default)]
struct Moves {
    accuracy: f64,
    /// The number of moves with each judgement.
    judged: [u32; 4],
}

impl Moves {
    fn add(&mut self, other: Self) {
        self.accuracy += other.accuracy;
        self.judged.iter_mut().zip(other.judged).for_each(|(own, more)| *own += more);
    }
}

/// The person's part in one game.
pub struct Part {
    opening: String,
    /// From 0 for a loss to 1 for a win, unless the game is unfinished.
    score: Option<f64>,
    phases: [Moves; 3],
}

impl Part {
    pub fn of<G: Game>(game: &G, entry: &Entry, review: &Review<G>, side: Side) -> Self {
        let plies = review.verdicts.len();
        let mut phases = [Moves::default(); 3];
        for (ply, verdict) in review.verdicts.iter().enumerate().filter(|(_, it)| it.side == side) {
            let phase = match ply {
                _ if ply < game.shape().squares() / PHASE_DIVISOR => 0,
                _ if ply < plies - plies / PHASE_DIVISOR => 1,
                _ => 2,
            };
            phases[phase].accuracy += f64::from(verdict.accuracy());
            phases[phase].judged[verdict.judgement as usize] += 1;
        }
        let first_moves = review.line.until(NAMING_PLIES.min(plies)).numbered(game);
        let first_moves: Vec<_> = first_moves.into_iter().map(|played| played.san).collect();
        let tags = ["Opening", "ECO"].into_iter().filter_map(|name| entry.tag(name));
        // What follows a colon is the variation.
        let mut names = tags.filter_map(|tag| tag.split(':').next());
        let name = names
            .find(|name| !["", "?"].contains(name))
            .map_or(first_moves.join(" "), String::from);
        let outcome = entry.result().or(game.ending(&review.line.position(game)));
        Self {
            opening: format!("{name}, as {side}"),
            score: outcome.map(|outcome| f64::from(outcome.score(side).signum() + 1) / 2.0),
            phases,
        }
    }
}

#[derive(Serialize)]
struct Line {
    name: String,
    games: usize,
    score: Option<f64>,
    moves: u32,
    accuracy: Option<f64>,
    inaccuracies: u32,
    mistakes: u32,
    blunders: u32,
}

impl Line {
    /// Sums the `phases` of these `parts`. Only whole games have a score.
    fn of(name: &str, parts: &[&Part], phases: &[usize]) -> Self {
        let mut sum = Moves::default();
        for part in parts {
            phases.iter().for_each(|&phase| sum.add(part.phases[phase]));
        }
        let scores: Vec<f64> = parts.iter().filter_map(|part| part.score).collect();
        let has_score = !scores.is_empty() && phases.len() == PHASES.len();
        let moves = sum.judged.iter().sum();
        let [_, inaccuracies, mistakes, blunders] = sum.judged;
        Self {
            name: name.into(),
            games: parts.len(),
            score: has_score.then(|| scores.iter().sum::<f64>() / scores.len() as f64),
            moves,
            accuracy: (moves > 0).then(|| sum.accuracy / f64::from(moves)),
            inaccuracies,
            mistakes,
            blunders,
        }
    }

    fn cells(&self) -> Vec<String> {
        let percent = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.0}%"));
        let mut cells = vec![self.name.clone(), self.games.to_string()];
        cells.push(percent(self.score.map(|score| 100.0 * score)));
        cells.push(self.moves.to_string());
        cells.push(percent(self.accuracy));
        cells.extend(
            [self.inaccuracies, self.mistakes, self.blunders].map(|count| count.to_string()),
        );
        cells
    }
}

pub fn sum_up(name: &str, parts: &[&Part]) -> Output {
    let every_phase = &[0, 1, 2];
    let all = Line::of(name, parts, every_phase);
    let phases: Vec<_> = (0..PHASES.len()).map(|at| Line::of(PHASES[at], parts, &[at])).collect();
    let mut by_opening = BTreeMap::<&str, Vec<&Part>>::new();
    parts.iter().for_each(|part| by_opening.entry(&part.opening).or_default().push(part));
    let mut openings: Vec<_> =
        by_opening.iter().map(|(name, parts)| Line::of(name, parts, every_phase)).collect();
    openings.sort_by_key(|line| std::cmp::Reverse(line.games));

    let heading =
        ["", "games", "score", "moves", "accuracy", "inaccuracies", "mistakes", "blunders"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for group in [std::slice::from_ref(&all), &phases, &openings] {
        rows.extend(group.iter().map(Line::cells));
        rows.push(vec![String::new(); heading.len()]);
    }
    let json = console::joined(json!(all), json!({ "phases": phases, "openings": openings }));
    Output::new(console::table(&rows, false), json)
}
