use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sparring_arena::rating::Direction;
use sparring_arena::stats::Elo;

use super::Metrics;

/// Where a run's games come from. Self-play is the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Phase {
    SmallBoard,
    Teacher,
    Imported,
    #[default]
    SelfPlay,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SmallBoard => "learning a small board",
            Self::Teacher => "learning from the teacher",
            Self::Imported => "reading imported games",
            Self::SelfPlay => "self-play",
        })
    }
}

/// One line of `metrics.jsonl`. `docs/training.md` explains each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Row {
    #[serde(flatten)]
    pub metrics: Metrics,
    pub phase: Phase,
    pub phase_progress: Option<f64>,
    pub imported_games: Option<u64>,
    pub imported_positions: Option<u64>,
    pub policy_entropy: Option<f64>,
    pub policy_kl: Option<f64>,
    pub held_out_policy_loss: Option<f64>,
    pub held_out_value_loss: Option<f64>,
    pub gradient_norm: Option<f64>,
    pub proved_share: Option<f64>,
    pub selfplay_time_share: Option<f64>,
    pub training_time_share: Option<f64>,
    pub rating_time_share: Option<f64>,
    pub saving_time_share: Option<f64>,
    pub trend: Option<Direction>,
    pub gain_elo: Option<f64>,
    pub gain_elo_low: Option<f64>,
    pub gain_elo_high: Option<f64>,
    pub opponent_elo: Option<f64>,
    pub opponent_elo_low: Option<f64>,
    pub opponent_elo_high: Option<f64>,
    pub puzzle_accuracy: Option<f64>,
}

impl Deref for Row {
    type Target = Metrics;

    fn deref(&self) -> &Metrics {
        &self.metrics
    }
}

impl Row {
    /// What the latest rated checkpoints have gained on earlier ones.
    pub fn gain(&self) -> Option<Elo> {
        Some(Elo { elo: self.gain_elo?, low: self.gain_elo_low?, high: self.gain_elo_high? })
    }

    /// The latest checkpoint that has met `run.opponent`, against that player.
    pub fn against_opponent(&self) -> Option<Elo> {
        let (low, high) = (self.opponent_elo_low?, self.opponent_elo_high?);
        Some(Elo { elo: self.opponent_elo?, low, high })
    }

    /// Those that have a value.
    pub(super) fn fields(&self) -> serde_json::Result<Map<String, Value>> {
        let mut fields: Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        fields.retain(|name, value| {
            !(value.is_null() || name.ends_with("_per_second") && *value == 0.0)
        });
        Ok(fields)
    }
}

/// The figures that every row repeats until they are measured again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    pub elo: Option<Elo>,
    pub trend: Option<(Direction, Elo)>,
    pub against_opponent: Option<Elo>,
    pub puzzle_accuracy: Option<f64>,
    pub held_out_accuracy: Option<f64>,
}

impl Standing {
    pub fn of(row: &Row) -> Self {
        Self {
            elo: row.rating(),
            trend: row.trend.zip(row.gain()),
            against_opponent: row.against_opponent(),
            puzzle_accuracy: row.puzzle_accuracy,
            held_out_accuracy: row.held_out_accuracy,
        }
    }

    /// Takes the ratings of `newer`, and those of its accuracies that it has.
    pub fn update(&mut self, newer: Self) {
        *self = Self {
            puzzle_accuracy: newer.puzzle_accuracy.or(self.puzzle_accuracy),
            held_out_accuracy: newer.held_out_accuracy.or(self.held_out_accuracy),
            ..newer
        };
    }

    pub fn fill(self, row: &mut Row) {
        let parts =
            |elo: Option<Elo>| (elo.map(|e| e.elo), elo.map(|e| e.low), elo.map(|e| e.high));
        let (direction, gain) = self.trend.unzip();
        (row.metrics.elo, row.metrics.elo_low, row.metrics.elo_high) = parts(self.elo);
        (row.gain_elo, row.gain_elo_low, row.gain_elo_high) = parts(gain);
        (row.opponent_elo, row.opponent_elo_low, row.opponent_elo_high) =
            parts(self.against_opponent);
        (row.trend, row.puzzle_accuracy) = (direction, self.puzzle_accuracy);
        row.metrics.held_out_accuracy = self.held_out_accuracy;
    }
}
