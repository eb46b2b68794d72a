//! What limits a run, and what would help.

/// Self-play within this share of the raw network is limited by the network, not by the trainer.
const AT_THE_LIMIT: f64 = 0.85;
/// A device that is needed for less of the time than this waits for search.
const FULLY_USED: f64 = 0.9;

/// Self-play and training, each measured with the machine to itself.
#[derive(Clone, Copy)]
pub struct Load {
    /// Self-play's evaluations over the raw network's.
    pub ratio: f64,
    /// The seconds of training that one second of self-play earns.
    pub training: f64,
    /// The share of self-play's time for which a pipeline's devices had a batch.
    pub device_busy: Option<f64>,
    pub has_spare_cores: bool,
}

impl Load {
    /// The limit's name, and the same in a sentence with advice.
    pub fn limit(self) -> (&'static str, &'static str) {
        let inference = self.device_busy.unwrap_or(self.ratio.min(1.0));
        // In a pipeline, training takes up the time for which a device would wait.
        let search_limits = match self.device_busy {
            Some(_) => inference + self.training < FULLY_USED,
            None => 1.0 - inference > inference.max(self.training),
        };
        if search_limits && self.has_spare_cores {
            ("search", "search sets the pace, and cores are idle: raise --threads")
        } else if search_limits {
            (
                "search",
                "search sets the pace: a larger network costs little, and a lower selfplay.solver_budget is faster",
            )
        } else if self.training > inference {
            (
                "training",
                "training takes the most time: a smaller network or fewer training.samples_per_position would play more games",
            )
        } else if self.device_busy.is_some() && self.ratio < AT_THE_LIMIT * inference {
            (
                "overhead",
                "the device is occupied, but evaluates less than it can: try a larger run.batch, and see that nothing else uses it",
            )
        } else {
            (
                "network",
                "the network's evaluations take the most time: only a smaller network or more hardware is much faster",
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_cost_is_named_and_threads_are_only_advised_where_there_are_some() {
        for (ratio, training, device_busy, expected) in [
            (0.9, 0.5, None, "network"),
            (0.9, 1.2, None, "training"),
            (0.3, 0.4, None, "search"),
            (0.4, 0.1, Some(0.5), "search"),
            (0.7, 0.3, Some(0.7), "network"),
            (0.3, 0.8, Some(0.3), "training"),
            (0.5, 0.2, Some(0.99), "overhead"),
            (1.3, 0.2, Some(0.99), "network"),
        ] {
            for has_spare_cores in [false, true] {
                let (limit, advice) =
                    Load { ratio, training, device_busy, has_spare_cores }.limit();
                assert_eq!(limit, expected, "{ratio} {training} {device_busy:?}");
                assert_eq!(advice.contains("--threads"), has_spare_cores && limit == "search");
            }
        }
    }
}
