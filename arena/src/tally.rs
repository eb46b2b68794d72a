use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use sparring_games::Game;

use crate::stats::{Elo, Pentanomial};
use crate::{Ending, GameReport};

/// The standing of a match, for its first player.
#[derive(Debug, Default)]
pub struct Tally {
    pub wins: u64,
    pub draws: u64,
    pub losses: u64,
    pub pairs: Pentanomial,
    /// The sum of the margins of the wins, less those of the losses.
    pub margin_total: i64,
    /// Games that went move for move like an earlier one.
    pub repeated: u64,
    pub at_length_limit: u64,
    /// How often each player, by index, forfeited for each reason.
    pub forfeits: BTreeMap<(usize, String), u64>,
    seen: HashSet<u64>,
    /// The previous game's index and half-points, and whether it only echoed an earlier one.
    previous: Option<(u64, usize, bool)>,
}

impl Tally {
    pub fn games(&self) -> u64 {
        self.wins + self.draws + self.losses
    }

    /// A win counts 1, and a draw ½.
    pub fn points(&self) -> f64 {
        self.wins as f64 + self.draws as f64 / 2.0
    }

    pub fn score(&self) -> f64 {
        if self.games() == 0 {
            return 0.5;
        }
        self.points() / self.games() as f64
    }

    pub fn elo(&self) -> Elo {
        self.pairs.elo()
    }

    /// Whether a whole pass through the book has only repeated itself, so that more is useless.
    pub fn is_only_repeating(&self) -> bool {
        self.games() / 2 > 2 * self.pairs.count()
    }

    /// Takes games in the order of their indices.
    pub fn add<G: Game>(&mut self, game: &G, report: &GameReport<G>) {
        let sign = report.outcome.score(report.first_side).signum();
        let half_points = (sign + 1) as usize;
        *[&mut self.losses, &mut self.draws, &mut self.wins][half_points] += 1;
        self.margin_total += i64::from(sign) * i64::from(report.outcome.margin);
        match &report.ending {
            Ending::OnTheBoard => {}
            Ending::LengthLimit => self.at_length_limit += 1,
            Ending::Forfeit(player, why) => {
                *self.forfeits.entry((*player, why.0.clone())).or_default() += 1
            }
        }

        let mut hasher = DefaultHasher::new();
        (report.first_side, game.fen(&report.line.start)).hash(&mut hasher);
        report.line.moves.iter().for_each(|&choice| game.uci(choice).hash(&mut hasher));
        let is_repeat = !self.seen.insert(hasher.finish());
        self.repeated += u64::from(is_repeat);

        // A pair that repeats because the book ran out is no new evidence.
        let is_echo = is_repeat && report.reused_opening;
        if let Some((index, points, was_echo)) =
            self.previous.replace((report.index, half_points, is_echo))
            && index == report.index ^ 1
            && !(is_echo && was_echo)
        {
            self.pairs.0[points + half_points] += 1;
        }
    }
}
