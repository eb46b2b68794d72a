//! Faster ways to compute the same thing. Each is kept only if it proves itself on the device.

use anyhow::Result;
use sparring_backend::{Verdict, first_line, relative_error};

use crate::memory::is_out_of_memory;

/// Timing is noisy, so a path is taken to be slower only below this share of the speed without it.
const SLOWER: f64 = 0.93;

/// A fast path's name, and the function that turns it on in the options.
pub type FastPath<Options> = (&'static str, fn(&mut Options));

/// What one set of options computed from fixed inputs, and how fast.
pub struct Trial {
    /// Each output is compared with the plain trial's by [`relative_error`].
    pub outputs: Vec<Vec<f32>>,
    pub per_second: f64,
}

/// Adds each of `paths` to the `plain` options in turn, unless its trial then fails, differs from
/// the plain one by more than `tolerance`, or is slower. Only a failure of the plain one is an error.
///
/// A path that runs out of memory is tried again after the others, since half precision may have made room.
pub fn adopt_fast_paths<Options: Clone>(
    plain: Options,
    paths: &[FastPath<Options>],
    tolerance: f64,
    trial: impl Fn(&Options) -> Result<Trial>,
) -> Result<(Options, Vec<Verdict>)> {
    let Trial { outputs: expected, per_second: mut speed } = trial(&plain)?;
    let mut options = plain;
    let mut try_path = |&(path, enable): &FastPath<Options>| {
        let mut candidate = options.clone();
        enable(&mut candidate);
        let mut verdict = Verdict { path, speed_up: None, dropped: None, is_wrong: false };
        let Trial { outputs, per_second } = match trial(&candidate) {
            Ok(trial) => trial,
            Err(error) => {
                verdict.dropped = Some(format!("it fails here: {}", first_line(&error)));
                return verdict;
            }
        };
        verdict.speed_up = Some(per_second / speed);
        let mut errors = outputs.iter().zip(&expected).map(|(a, b)| relative_error(a, b));
        if let Some(error) = errors.find(|&error| error.is_nan() || error > tolerance) {
            verdict.dropped = Some(format!("its results differ by {:.0}%", 100.0 * error));
            verdict.is_wrong = true;
        } else if per_second < SLOWER * speed {
            verdict.dropped =
                Some(format!("it runs at {:.0}% of the speed", 100.0 * per_second / speed));
        } else {
            options = candidate;
            speed = per_second;
        }
        verdict
    };
    let mut verdicts: Vec<_> = paths.iter().map(&mut try_path).collect();
    for (path, verdict) in paths.iter().zip(&mut verdicts) {
        if verdict.dropped.as_ref().is_some_and(is_out_of_memory) {
            *verdict = try_path(path);
        }
    }
    Ok((options, verdicts))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_fails_differs_or_is_slower_is_dropped_with_the_reason() {
        let paths: [FastPath<(f32, f64)>; 6] = [
            ("twice", |(_, speed)| *speed *= 2.0),
            ("broken", |(_, speed)| *speed = 0.0),
            ("wrong", |(output, _)| *output = 1.5),
            ("overflowing", |(output, _)| *output = f32::NAN),
            ("slow", |(_, speed)| *speed *= 0.75),
            ("rounded", |options| *options = (1.01, 3.0)),
        ];
        let trial = |&(output, per_second): &(f32, f64)| {
            anyhow::ensure!(per_second > 0.0, "no kernel\nframe #0");
            Ok(Trial { outputs: vec![vec![7.0], vec![output]], per_second })
        };
        let (options, verdicts) = adopt_fast_paths((1.0, 1.0), &paths, 0.05, trial).unwrap();
        assert_eq!(options, (1.01, 3.0));
        assert_eq!(
            verdicts.iter().map(Verdict::to_string).collect::<Vec<_>>(),
            [
                "using twice (2.00 times as fast)",
                "not using broken: it fails here: no kernel",
                "not using wrong: its results differ by 50%",
                "not using overflowing: its results differ by NaN%",
                "not using slow: it runs at 75% of the speed",
                "using rounded (1.50 times as fast)",
            ]
        );
        let wrong = verdicts.iter().filter(|verdict| verdict.is_wrong).map(|verdict| verdict.path);
        assert!(wrong.eq(["wrong", "overflowing"]));
    }

    #[test]
    fn a_graph_that_only_fits_in_half_precision_is_adopted() {
        let paths: [FastPath<(bool, bool)>; 2] =
            [("graph", |(graph, _)| *graph = true), ("half", |(_, half)| *half = true)];
        let trial = |&(graph, half): &(bool, bool)| {
            anyhow::ensure!(half || !graph, "CUDA out of memory");
            Ok(Trial { outputs: Vec::new(), per_second: 1.0 })
        };
        let (options, verdicts) = adopt_fast_paths((false, false), &paths, 0.05, trial).unwrap();
        assert_eq!(options, (true, true));
        assert!(verdicts.iter().all(|verdict| verdict.dropped.is_none()));
    }
}
