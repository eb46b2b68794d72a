//! Intervals that cover the spread between seeds.

use sparring_arena::stats::Elo;

/// Student's t for a 95% interval, from one degree of freedom up.
const STUDENT_T: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Half the 95% interval of one setting's mean, from the variance pooled over all `settings`, each
/// with a value for every seed. `None` with one seed.
pub fn half_width(settings: &[Vec<f64>]) -> Option<f64> {
    let seeds = settings.first()?.len();
    let freedom = settings.len() * (seeds - 1);
    let t = STUDENT_T.get(freedom.checked_sub(1)?).copied().unwrap_or(1.96 + 2.6 / freedom as f64);
    let squares =
        |values: &Vec<f64>| values.iter().map(|value| (value - mean(values)).powi(2)).sum::<f64>();
    Some(t * (settings.iter().map(squares).sum::<f64>() / (freedom * seeds) as f64).sqrt())
}

/// A difference of two settings, from its interval by the games alone and the `half_width` of one mean.
/// The seeds' ratings already vary by the games' noise, so the wider of the two counts, not their sum.
pub fn widened(by_games: Elo, half_width: Option<f64>) -> Elo {
    let Elo { elo, high, .. } = by_games;
    let half_width = (high - elo).max(half_width.unwrap_or(0.0) * 2_f64.sqrt());
    Elo { elo, low: elo - half_width, high: elo + half_width }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_that_of_a_two_sample_t_test() {
        // The pooled variance is 250, with 4 degrees of freedom.
        let half_width = half_width(&[vec![0.0, 10.0, 20.0], vec![80.0, 100.0, 120.0]]);
        let by_games =
            |half_width: f64| Elo { elo: 90.0, low: 90.0 - half_width, high: 90.0 + half_width };
        assert!((widened(by_games(5.0), half_width).low - (90.0 - 35.9)).abs() < 0.1);
        assert_eq!(widened(by_games(50.0), half_width), by_games(50.0));
        assert_eq!(super::half_width(&[vec![1.0], vec![2.0]]), None);
    }
}
