//! A finished review, in words and as JSON.

use serde_json::{Value, json};
use sparring_games::{Game, GameLine, Side};

use super::{Fault, Judgement, THRESHOLDS, Verdict, Worth};

/// A move that loses this much expected score has an accuracy of 1/e.
const ACCURACY_SCALE: f32 = 0.23;

pub struct Review<G: Game> {
    pub(super) game: G,
    pub line: GameLine<G>,
    /// The worth of the start, unless the game has no moves.
    start: Option<Worth>,
    pub verdicts: Vec<Verdict<G::Move>>,
    /// Each verdict's best line, from the position before its move.
    pub best_lines: Vec<GameLine<G>>,
    /// The index of the move that lost the game.
    pub losing_move: Option<usize>,
}

/// Finds the move before which the loser could provably avoid the loss, and after which it never could.
fn losing_move<M>(verdicts: &[Verdict<M>]) -> Option<usize> {
    let end = verdicts.last()?.after;
    let winner = [Side::White, Side::Black].into_iter().find(|&side| end.is_won_by(side))?;
    let last = verdicts.iter().rposition(|verdict| !verdict.before.is_won_by(winner))?;
    let Verdict { side, before, after, .. } = verdicts[last];
    (side != winner && before.is_proved && after.is_won_by(winner)).then_some(last)
}

impl<M> Verdict<M> {
    /// The expected score that the move gave away. A [`Fault`] counts as at least a blunder.
    pub(super) fn loss(&self) -> f32 {
        let least = if self.fault.is_some() { THRESHOLDS[2] } else { 0.0 };
        (self.before.score(self.side) - self.after.score(self.side)).max(least)
    }

    /// The move's accuracy in percent: `100 · exp(−loss / 0.23)`.
    pub fn accuracy(&self) -> f32 {
        100.0 * (-self.loss() / ACCURACY_SCALE).exp()
    }
}

impl<G: Game> Review<G> {
    pub(super) fn new(
        game: G,
        line: GameLine<G>,
        start: Option<Worth>,
        verdicts: Vec<Verdict<G::Move>>,
    ) -> Self {
        let mut state = line.start.clone();
        let mut best_lines = Vec::new();
        for (verdict, &played) in verdicts.iter().zip(&line.moves) {
            best_lines.push(GameLine { start: state.clone(), moves: verdict.best.clone() });
            game.play(&mut state, played);
        }
        Self { losing_move: losing_move(&verdicts), game, line, start, verdicts, best_lines }
    }

    /// White's expected score at the start and after each move. Empty for a game without moves.
    pub fn chances(&self) -> Vec<f32> {
        let worths =
            self.start.into_iter().chain(self.verdicts.iter().map(|verdict| verdict.after));
        worths.map(|worth| worth.score(Side::White)).collect()
    }

    /// A side's accuracy is the mean of its moves'.
    pub fn accuracy(&self, side: Side) -> Option<f32> {
        let own = self.verdicts.iter().filter(|verdict| verdict.side == side);
        let each: Vec<f32> = own.map(Verdict::accuracy).collect();
        (!each.is_empty()).then(|| each.iter().sum::<f32>() / each.len() as f32)
    }

    pub fn count(&self, side: Side, judgement: Judgement) -> usize {
        self.verdicts.iter().filter(|it| it.side == side && it.judgement == judgement).count()
    }

    /// The best line in place of the move of this index.
    pub fn better_line(&self, ply: usize) -> Vec<String> {
        self.best_lines[ply].numbered(&self.game).into_iter().map(|played| played.san).collect()
    }

    /// What is wrong with the move of this index. Empty if nothing is.
    pub fn comment(&self, ply: usize) -> String {
        let verdict @ Verdict { side, judgement, before, after, fault, .. } = &self.verdicts[ply];
        let result = |score: f32| ["loss", "draw", "win"][(2.0 * score).round() as usize];
        let [from, to] = [before, after].map(|worth| worth.score(*side));
        let reason = match fault {
            _ if *judgement == Judgement::Ok => return String::new(),
            Some(Fault::MissedMate) => "misses a forced mate".into(),
            Some(Fault::AllowedMate) => "allows a forced mate".into(),
            Some(Fault::ProvedWorse) => {
                format!("turns a proved {} into a {}", result(from), result(to))
            }
            None => {
                format!("leaves {side} {:.0}% instead of {:.0}%", 100.0 * to, 100.0 * from)
            }
        };
        let decisive = if self.losing_move == Some(ply) { " This move lost the game." } else { "" };
        let best = &self.better_line(ply)[0];
        format!("{}: {reason}.{decisive} {best} was best.", verdict.judgement.name())
    }

    pub fn to_json(&self) -> Value {
        let game = &self.game;
        let numbered = self.line.numbered(&self.game);
        let moves = self.verdicts.iter().enumerate().map(|(ply, verdict)| {
            let line: Vec<_> = verdict.best.iter().map(|&choice| game.uci(choice)).collect();
            json!({
                "ply": ply + 1, "side": verdict.side, "move": game.uci(self.line.moves[ply]),
                "san": numbered[ply].san, "best_move": line[0], "judgement": verdict.judgement,
                "line": line, "white": verdict.after.score(Side::White),
                "proved": verdict.after.is_proved, "comment": self.comment(ply),
            })
        });
        let (summary, decisive) = self.summary();
        json!({
            "summary": summary, "decisive_ply": decisive.map(|index| index + 1),
            "white_at_start": self.chances().first(),
            "moves": moves.collect::<Vec<_>>(),
            "accuracy": { "white": self.accuracy(Side::White), "black": self.accuracy(Side::Black) },
            "losing_ply": self.losing_move.map(|index| index + 1),
        })
    }
}
