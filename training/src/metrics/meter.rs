use sparring_games::Side;
use sparring_search::Counts;
use sparring_selfplay::Record;

use super::Metrics;

/// Adds up self-play between two lines of metrics.
#[derive(Debug, Default)]
pub struct Meter {
    pub counts: Counts,
    positions: u64,
    games: u64,
    plies: u64,
    decided: u64,
    white_wins: u64,
    margins: u64,
}

impl Meter {
    pub fn add_game(&mut self, record: &Record) {
        let winner = record.outcome.and_then(|outcome| outcome.winner);
        self.games += 1;
        self.positions += record.targets.len() as u64;
        self.plies += record.actions.len() as u64;
        self.decided += u64::from(winner.is_some());
        self.white_wins += u64::from(winner == Some(Side::White));
        self.margins += record.outcome.map_or(0, |outcome| outcome.margin.into());
    }

    /// The rates and means over the last `seconds`.
    pub fn read(self, seconds: f64, has_margins: bool) -> Metrics {
        let per_game = |total: f64| (self.games > 0).then(|| total / self.games as f64);
        let Counts { evaluations, cache_hits, .. } = self.counts;
        let draws = (self.games - self.decided) as f64;
        Metrics {
            positions_per_second: self.positions as f64 / seconds.max(1e-6),
            evals_per_second: evaluations as f64 / seconds.max(1e-6),
            cache_hit_rate: (evaluations > 0)
                .then(|| cache_hits as f64 / (cache_hits + evaluations) as f64),
            game_length: per_game(self.plies as f64),
            first_player_score: per_game(self.white_wins as f64 + draws / 2.0),
            draw_share: per_game(draws),
            mean_margin: per_game(self.margins as f64).filter(|_| has_margins),
            ..Metrics::default()
        }
    }
}
