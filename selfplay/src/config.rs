use serde::{Deserialize, Serialize};
use sparring_games::Shape;
use sparring_search::{Parameters, Plan, SelectionRule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchRule {
    Gumbel,
    /// Plain AlphaZero: Dirichlet noise, visit-count targets, early moves drawn by visits.
    Puct,
}

/// The `[selfplay]` table of a run's settings; `docs/training.md` explains each key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SelfPlayConfig {
    pub search: SearchRule,
    pub simulations: u32,
    pub root_moves: usize,
    pub value_scale: f64,
    #[serde(flatten)]
    pub parameters: Parameters,
    pub random_plies: usize,
    pub proved_share: f64,
    pub generation_moves: usize,
}

impl SelfPlayConfig {
    /// Returns a game's defaults for this number of `simulations` per move.
    pub fn new(shape: &Shape, simulations: u32) -> Self {
        // Among 16 moves, 32 simulations give none more than four visits: too few for tactics.
        let most_root_moves = if shape.has_many_move_types() && simulations <= 32 { 8 } else { 16 };
        Self {
            search: SearchRule::Gumbel,
            simulations,
            root_moves: (simulations as usize / 2).clamp(2, most_root_moves),
            value_scale: 0.1,
            parameters: Parameters::SELF_PLAY,
            random_plies: (shape.squares() * 2 / 5).min(12),
            proved_share: 0.25,
            generation_moves: 32,
        }
    }

    pub(crate) fn plan(&self) -> Plan {
        let rule = match self.search {
            SearchRule::Gumbel => {
                SelectionRule::Gumbel { width: self.root_moves, scale: self.value_scale as f32 }
            }
            SearchRule::Puct => SelectionRule::Puct,
        };
        let solver_budget = self.parameters.solver_budget.unwrap_or(self.simulations);
        Plan { rule, simulations: self.simulations, solver_budget, is_self_play: true }
    }
}
