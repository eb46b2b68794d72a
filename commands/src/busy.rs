//! How busy a run keeps its GPUs and its cores.

use sparring_metrics::Row;

use crate::console::percent;

/// The figures cover this many seconds, or the last row if that is longer.
const SECONDS: f64 = 300.0;

/// Each is a share of the time. A run that has no inference server has no figure for a device.
pub struct Busy {
    pub device: Option<f64>,
    pub cores: Option<f64>,
}

impl Busy {
    pub fn lately(rows: &[Row]) -> Self {
        Self {
            device: recent_mean(rows, |row| row.device_busy),
            cores: recent_mean(rows, |row| row.cores_busy),
        }
    }

    /// Returns, for example, `GPU 97.0%, cores 61.5%`.
    pub fn describe(&self) -> Option<String> {
        let cores = format!("cores {}", percent(self.cores?));
        Some(match self.device {
            Some(device) => format!("GPU {}, {cores}", percent(device)),
            None => cores,
        })
    }
}

/// The mean of a share over the last rows that have it, each weighted by the time that it covers.
fn recent_mean(rows: &[Row], share: fn(&Row) -> Option<f64>) -> Option<f64> {
    let since = rows.last()?.seconds - SECONDS;
    let mut sum = 0.0;
    let mut seconds = 0.0;
    let mut before = 0.0;
    for row in rows {
        let interval = row.seconds - std::mem::replace(&mut before, row.seconds);
        if let Some(share) = share(row).filter(|_| row.seconds > since) {
            sum += interval * share;
            seconds += interval;
        }
    }
    (seconds > 0.0).then(|| sum / seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recent_rows_count_by_their_length() {
        let row = |(seconds, busy)| Row { seconds, cores_busy: Some(busy), ..Row::default() };
        let busy = Busy::lately(&[(1000.0, 0.0), (1300.0, 1.0), (1400.0, 0.2)].map(row));
        assert_eq!((busy.device, busy.cores), (None, Some(0.8)));
    }
}
