//! The numbers that tune search. A run's `[selfplay]` table, a player's options and the UCI engine
//! all take them under these names.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sparring_errors::{BadInput, bad_input, refuse, suggestion};

use crate::Plan;

/// Declares [`Parameters`] from rows of `name: type = default in play, default in self-play, range;`.
macro_rules! parameters {
    ($($(#[$doc:meta])* $name:ident: $kind:ty = $play:expr, $self_play:expr, $range:expr;)*) => {
        /// ```
        /// let mut parameters = sparring_search::Parameters::PLAY;
        /// parameters.cpuct = 2.5;
        /// parameters.set("fpu", "0.1")?;
        /// assert_eq!(parameters.changes(), ",cpuct=2.5,fpu=0.1");
        /// # Ok::<(), sparring_errors::BadInput>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub struct Parameters {
            $($(#[$doc])* pub $name: $kind,)*
        }

        impl Parameters {
            pub const PLAY: Self = Self { $($name: $play,)* };
            pub const SELF_PLAY: Self = Self { $($name: $self_play,)* };
            pub const NAMES: &[&str] = &[$(stringify!($name),)*];

            /// Each name with its value, as [`Parameters::set`] reads it.
            pub fn list(&self) -> Vec<(&'static str, String)> {
                let show = |number: Option<f64>| number.map_or(AUTO.into(), |x| x.to_string());
                vec![$((stringify!($name), show(self.$name.number())),)*]
            }

            /// Changes nothing unless the name is known and the value is in its range.
            pub fn set(&mut self, name: &str, value: &str) -> Result<(), BadInput> {
                let mut changed = *self;
                match name {
                    $(stringify!($name) => {
                        let wanted = <$kind>::DESCRIPTION;
                        changed.$name = Number::parse(value)
                            .ok_or_else(|| bad_input!("{name} must be {wanted}, not '{value}'"))?;
                    })*
                    _ => refuse!("unknown option '{name}'; {}", suggestion(name, Self::NAMES.to_vec())),
                }
                changed.check().map(|()| *self = changed)
            }

            /// These parameters, but with the values of `other` for those that are `named`.
            #[must_use]
            pub fn with_values_of(mut self, other: &Self, named: &[String]) -> Self {
                $(if named.iter().any(|name| name == stringify!($name)) {
                    self.$name = other.$name;
                })*
                self
            }

            /// Refuses a value outside its range.
            pub fn check(&self) -> Result<(), BadInput> {
                $(if let Some(value) = self.$name.number().filter(|x| !($range).contains(x)) {
                    let name = stringify!($name);
                    let (least, most) = ($range).into_inner();
                    refuse!("{name} is {value}; set it between {least} and {most}");
                })*
                Ok(())
            }
        }
    };
}

parameters! {
    /// The weight of the prior beside the value, in PUCT.
    cpuct: f64 = 1.0, 1.5, 0.0..=100.0;
    /// PUCT adds `ln(1 + visits / cpuct_base)` to cpuct, as AlphaZero does.
    cpuct_base: f64 = 5000.0, 5000.0, 1.0..=1e9;
    /// First play urgency (FPU) reduction: how much worse than its parent PUCT takes an untried move
    /// to be, once the tried ones hold all of the prior.
    fpu: f64 = 0.3, 0.3, 0.0..=10.0;
    /// The policy's logits are divided by this, as in lc0. Above 1, search tries more moves.
    policy_temperature: f64 = 1.7, 1.0, 0.1..=10.0;
    /// 0 plays the best move. PUCT draws the move in proportion to visits^(1 / temperature); Gumbel
    /// search multiplies its Gumbel noise by it.
    temperature: f64 = 0.0, 1.0, 0.0..=100.0;
    /// The share of Dirichlet noise in the root's prior, in PUCT.
    noise_weight: f64 = 0.0, 0.25, 0.0..=1.0;
    /// The Dirichlet noise's α, times the number of moves.
    noise_concentration: f64 = 10.0, 10.0, 0.01..=1000.0;
    /// What [`Game::solve`](sparring_games::Game::solve) may spend on a position. `None` makes it the
    /// number of simulations. A run's settings always give a number.
    solver_budget: Option<u32> = None, None, 0.0..=100_000.0;
}

impl Parameters {
    /// The values that differ from [`Parameters::PLAY`], each as `,NAME=VALUE`.
    pub fn changes(&self) -> String {
        let values = self.list().into_iter().zip(Self::PLAY.list());
        let changed = values.filter(|(own, default)| own != default);
        changed.map(|((name, value), _)| format!(",{name}={value}")).collect()
    }

    /// The [changes](Self::changes) as a file stores them: `cpuct=2.5,fpu=0.1`, or nothing.
    pub fn to_options(&self) -> String {
        self.changes().trim_start_matches(',').into()
    }

    /// The inverse of [`Parameters::to_options`].
    pub fn from_options(text: &str) -> Result<Self, BadInput> {
        let mut parameters = Self::PLAY;
        for option in text.split_terminator(',') {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            parameters.set(name, value)?;
        }
        Ok(parameters)
    }

    /// Play with at most so many `simulations`, to be stopped after `time`.
    pub fn plan(&self, simulations: u32, time: Duration) -> Plan {
        let solver_budget = self.solver_budget.unwrap_or(simulations);
        Plan { solver_budget, ..Plan::play(simulations) }.within(time)
    }
}

const AUTO: &str = "auto";

trait Number: Sized {
    const DESCRIPTION: &str;

    fn number(self) -> Option<f64>;

    fn parse(text: &str) -> Option<Self>;
}

impl Number for f64 {
    const DESCRIPTION: &str = "a number";

    fn number(self) -> Option<f64> {
        Some(self)
    }

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl Number for Option<u32> {
    const DESCRIPTION: &str = "a whole number or auto";

    fn number(self) -> Option<f64> {
        self.map(f64::from)
    }

    fn parse(text: &str) -> Option<Self> {
        if text.eq_ignore_ascii_case(AUTO) { Some(None) } else { text.parse().ok().map(Some) }
    }
}
