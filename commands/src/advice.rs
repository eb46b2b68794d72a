//! The likely cause when a run has stopped gaining, and what to do about it.

use sparring_arena::rating::Direction;

use crate::history::{History, lately};

/// A held-out value loss this many times the training loss means overfitting.
const OVERFITTING: f64 = 1.2;
/// Below this KL divergence from the prior to its target, in nats, search mostly confirms the policy.
const LEAST_POLICY_KL: f64 = 0.05;

/// What the metrics of a flat run show.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    Overfitting,
    ShallowSearch,
    /// The network may be too small, but the run measures that by itself, and more precisely than its ratings do.
    SlowGain,
    SmallNetwork,
}

impl Cause {
    /// Takes the held-out value loss over the training loss, the policy's KL divergence, and whether the run
    /// grows its own network.
    fn of(loss_ratio: Option<f64>, policy_kl: Option<f64>, grows: bool) -> Self {
        if loss_ratio.is_some_and(|ratio| ratio > OVERFITTING) {
            Self::Overfitting
        } else if policy_kl.is_some_and(|divergence| divergence < LEAST_POLICY_KL) {
            Self::ShallowSearch
        } else if grows {
            Self::SlowGain
        } else {
            Self::SmallNetwork
        }
    }
}

/// Returns `None` for a run that is gaining, or of which too little is known.
pub fn of(run: &History) -> Option<String> {
    let name = &run.name;
    match run.direction() {
        Direction::Rising | Direction::Unknown => None,
        Direction::Hidden => Some(format!(
            "Nearly every pair of rating games is decided by its opening. `sparring rate {name},sims=0` \
             compares the networks without search."
        )),
        Direction::Falling => Some(format!(
            "The learning rate may be too high, or a change of settings may have done harm; {name}:best is \
             the best rated checkpoint."
        )),
        Direction::Flat => Some(format!(
            "{} To stop here, `sparring finish {name}` makes its strongest player.",
            remedy(run)
        )),
    }
}

fn remedy(run: &History) -> String {
    let held_out = lately(&run.metrics, |row| row.held_out_value_loss);
    let loss_ratio =
        held_out.zip(lately(&run.metrics, |row| row.value_loss)).map(|(new, seen)| new / seen);
    let policy_kl = lately(&run.metrics, |row| row.policy_kl);
    let grows = run.setting("growth.network") == Some("true");
    let setting = |key| run.setting(key).and_then(|value| value.parse::<f64>().ok()).unwrap_or(0.0);
    let (cause, change) = match Cause::of(loss_ratio, policy_kl, grows) {
        Cause::SlowGain => {
            return "Search still corrects the policy, so the gain may only be too slow for the ratings to show. \
                    Let the run go on: it grows its network once that has levelled off."
                .into();
        }
        Cause::Overfitting => (
            "The network does much better on the games that it has learned from than on new ones",
            format!(
                "training.samples_per_position={}",
                setting("training.samples_per_position") / 2.0
            ),
        ),
        Cause::ShallowSearch => (
            "Search finds little that the policy does not know",
            format!(
                "selfplay.simulations={}",
                2.0 * lately(&run.metrics, |row| row.simulations)
                    .unwrap_or(setting("selfplay.simulations"))
                    .round()
            ),
        ),
        Cause::SmallNetwork => (
            "Search still corrects the policy, so the network is probably too small to learn more",
            format!(
                "network.channels={}",
                (run.architecture.channels * 3 / 2).next_multiple_of(16)
            ),
        ),
    };
    format!("{cause}; resume with `--set {change}`.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overfitting_is_named_before_the_search_and_the_search_before_the_network() {
        assert_eq!(Cause::of(Some(1.5), Some(0.01), true), Cause::Overfitting);
        assert_eq!(Cause::of(Some(1.0), Some(0.01), true), Cause::ShallowSearch);
        assert_eq!(Cause::of(Some(1.0), Some(0.4), false), Cause::SmallNetwork);
    }

    #[test]
    fn a_run_that_grows_its_network_is_not_told_to_set_a_size() {
        assert_eq!(Cause::of(Some(1.0), Some(0.4), true), Cause::SlowGain);
    }
}
