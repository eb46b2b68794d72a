use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sparring_arena::rating::{Direction, Standing};
use sparring_arena::stats::Elo;

/// Where a run's games come from. Self-play is the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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

/// One line of `metrics.jsonl`. `docs/training.md` explains each field. Counts are totals. The rest
/// cover the time since the line before, and are absent if nothing of their kind happened in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub version: u32,
    pub seconds: f64,
    pub games: u64,
    pub positions: u64,
    pub steps: u64,
    pub window: u64,
    pub learning_rate: f64,
    pub simulations: Option<f64>,
    /// These two are 0, and are not written, until something of their kind has been counted.
    pub positions_per_second: f64,
    pub evals_per_second: f64,
    pub policy_loss: Option<f64>,
    pub value_loss: Option<f64>,
    pub margin_loss: Option<f64>,
    pub move_value_loss: Option<f64>,
    pub cache_hit_rate: Option<f64>,
    pub game_length: Option<f64>,
    /// White's share of the points.
    pub first_player_score: Option<f64>,
    pub draw_share: Option<f64>,
    pub mean_margin: Option<f64>,
    /// The latest rated checkpoint's Elo against `random`.
    pub elo: Option<f64>,
    pub elo_low: Option<f64>,
    pub elo_high: Option<f64>,
    /// Move accuracy on imported games that were held out.
    pub held_out_accuracy: Option<f64>,
    /// A run with a store counts the workers heard from lately, and gives the age of their oldest weights.
    pub workers: Option<usize>,
    pub weights_age_seconds: Option<f64>,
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
    /// The share of the time for which the devices worked, and the share of the threads' time that was used.
    pub device_busy: Option<f64>,
    pub cores_busy: Option<f64>,
    pub trend: Option<Direction>,
    pub gain_elo: Option<f64>,
    pub gain_elo_low: Option<f64>,
    pub gain_elo_high: Option<f64>,
    pub opponent_elo: Option<f64>,
    pub opponent_elo_low: Option<f64>,
    pub opponent_elo_high: Option<f64>,
    pub puzzle_accuracy: Option<f64>,
}

impl Row {
    pub fn standing(&self) -> Standing {
        let elo = |elo: Option<f64>, low: Option<f64>, high: Option<f64>| {
            Some(Elo { elo: elo?, low: low?, high: high? })
        };
        Standing {
            elo: elo(self.elo, self.elo_low, self.elo_high),
            trend: self.trend.zip(elo(self.gain_elo, self.gain_elo_low, self.gain_elo_high)),
            against_opponent: elo(self.opponent_elo, self.opponent_elo_low, self.opponent_elo_high),
            puzzle_accuracy: self.puzzle_accuracy,
        }
    }

    pub fn set_standing(&mut self, standing: Standing) {
        let parts =
            |elo: Option<Elo>| (elo.map(|e| e.elo), elo.map(|e| e.low), elo.map(|e| e.high));
        let (direction, gain) = standing.trend.unzip();
        (self.elo, self.elo_low, self.elo_high) = parts(standing.elo);
        (self.gain_elo, self.gain_elo_low, self.gain_elo_high) = parts(gain);
        (self.opponent_elo, self.opponent_elo_low, self.opponent_elo_high) =
            parts(standing.against_opponent);
        self.trend = direction;
        self.puzzle_accuracy = standing.puzzle_accuracy;
    }

    /// The fields that have a value.
    pub(crate) fn fields(&self) -> serde_json::Result<Map<String, Value>> {
        let mut fields: Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        fields.retain(|name, value| {
            !(value.is_null() || name.ends_with("_per_second") && *value == 0.0)
        });
        Ok(fields)
    }
}

/// Interpolates the seconds and the games at `step` between the rows of metrics around it.
pub fn moment_of(step: u64, metrics: &[Row]) -> (f64, f64) {
    let after = metrics.partition_point(|row| row.steps < step);
    let start = Row::default();
    let from = after.checked_sub(1).map_or(&start, |before| &metrics[before]);
    let to = metrics.get(after).unwrap_or(from);
    let share =
        step.saturating_sub(from.steps) as f64 / to.steps.saturating_sub(from.steps).max(1) as f64;
    let between = |from: f64, to: f64| from + share * (to - from);
    (between(from.seconds, to.seconds), between(from.games as f64, to.games as f64))
}
