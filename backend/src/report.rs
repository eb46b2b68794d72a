//! What a backend reports about its fast paths and its load.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The integer type that the convolutions multiply, if they are quantised.
    pub quantisation: Option<&'static str>,
    pub fast_paths: Vec<Verdict>,
    /// The usage of each inference server.
    pub usage: Vec<Usage>,
}

/// What an inference server has done since it started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub positions: u64,
    /// The rows of its batches, which are the positions and their padding.
    pub rows: u64,
    /// The bytes of input planes and legal moves that were sent to the device.
    pub bytes_to_device: u64,
    /// The time for which it had at least one batch in hand.
    pub occupied: Duration,
}

/// Whether a fast path (a faster way to compute the same thing) was adopted.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub path: &'static str,
    /// Its speed over that of the paths that were kept before it.
    pub speed_up: Option<f64>,
    /// The reason why the path is not used, or `None` if it is.
    pub dropped: Option<String>,
    /// Whether it was dropped because its results differ from the plain path's.
    pub is_wrong: bool,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.dropped {
            Some(reason) => write!(f, "not using {}: {reason}", self.path),
            None => {
                write!(f, "using {} ({:.2} times as fast)", self.path, self.speed_up.unwrap_or(1.0))
            }
        }
    }
}

/// Returns `‖actual − expected‖ / ‖expected‖`, in the Euclidean norm.
pub fn relative_error(actual: &[f32], expected: &[f32]) -> f64 {
    let square = |x: f32| f64::from(x).powi(2);
    let missed: f64 = actual.iter().zip(expected).map(|(a, b)| square(a - b)).sum();
    (missed / expected.iter().copied().map(square).sum::<f64>()).sqrt()
}

/// Returns an error's message without the backtrace that libtorch appends.
pub fn first_line(error: &impl fmt::Display) -> String {
    format!("{error:#}").lines().next().unwrap_or_default().into()
}
